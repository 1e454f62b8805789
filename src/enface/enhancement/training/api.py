"""Training an enhancer from folders of videos and sounds."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from enface.core.choices import parse_name
from enface.core.errors import UsageError
from enface.core.files import PathLike, Paths
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file
from enface.core.threads import serial_libraries
from enface.datasets.audiovisual import LipMeasures, TrainingClips, feature_cache
from enface.datasets.sounds import read_held_out, sounds_digest
from enface.enhancement.catalog import MODELS, ModelName, model_file
from enface.face.render.settings import Method
from enface.learning.extra import require_speech_extra


@serial_libraries()
def train_enhance(
    folder: PathLike,
    output: PathLike,
    *,
    model: ModelName = "mask",
    start_from: Literal["shipped"] | PathLike | None = None,
    noise: PathLike | None = None,
    speech: PathLike | None = None,
    transcripts: Paths = (),
    method: Method | None = None,
    audio_track: int | None = None,
    steps: int | None = None,
    learning_rate: float | None = None,
    bf16: bool = False,
    device: str = "auto",
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Train an enhancer, resuming from `<output>.checkpoint` if an earlier run left it.

    Parameters
    ----------
    folder
        A prepared corpus or raw videos: each clip of one person talking, with clean sound.
    output
        The .safetensors file to write.
    model
        `mask`, `a-vae`, `av-cvae` or `res-av-cvae`.
    start_from
        A mask model to fine-tune, at a fifth of the rate: its file, or `shipped`.
    noise, speech
        Folders of sound files for the mask model. It needs the noises; speech by many people
        is what lets it work on strangers.
    transcripts
        Tables that give each `clip` its `split`, as for `prepare`. Without a `val` split, every
        tenth clip validates, as every tenth sound file always does.
    method
        How head motion is removed: by default as the corpus records, or else `dynamic`.
    steps
        The number of training steps. By default 12,050 for the mask model, 1,000 to fine-tune it,
        and 8,000 for a VAE.
    learning_rate
        The peak learning rate. By default 0.003, or 0.0006 to fine-tune.
    """
    output = Path(output)
    model = parse_name(model, MODELS, parameter="model")
    _check_options(model, start_from, noise, speech)
    require_speech_extra("training an enhancer")
    import torch

    from enface.core.devices import choose_device
    from enface.enhancement.mask.network import MaskNetwork
    from enface.enhancement.training import mask as masks
    from enface.enhancement.training import vae as vaes
    from enface.enhancement.vae.features import MouthEncoder
    from enface.enhancement.vae.network import SpeechVae
    from enface.learning.checkpoint import checkpoint_of
    from enface.learning.store import StoredModel, load_model, save_model

    choose_device(device)
    start = model_file("mask") if start_from == "shipped" else start_from
    earlier = None if start is None else load_model(start, MaskNetwork)
    plan = masks.FINE_TUNING if earlier else masks.PLAN if model == "mask" else vaes.PLAN
    plan = replace(plan, steps=plan.steps if steps is None else steps, bf16=bf16, seed=seed)
    if learning_rate is not None:
        plan = replace(plan, learning_rate=learning_rate)
    videos = TrainingClips(
        folder,
        transcripts=transcripts,
        method=method,
        audio_track=audio_track,
        cache=feature_cache(output),
    )
    parts, starts = (videos.training, videos.validation), [Path(start)] if start else []
    sources = [*(example.path for part in parts for example in part), *starts]
    with reserved_file(output, overwrite=overwrite, sources=sources):
        noises, voices = read_held_out(noise, progress), read_held_out(speech, progress)
        encoder = None if model == "mask" else MouthEncoder(model)
        clips = [videos.read(part, encoder or LipMeasures(), progress) for part in parts]
        everything = [*noises, *voices, *([clip.samples for clip in part] for part in clips)]
        identity = [videos.views.method, sounds_digest(everything), *(path.name for path in starts)]
        run: dict[str, Any] = {
            "checkpoint": checkpoint_of(output),
            "data_identity": " ".join(identity),
            "device": device,
            "progress": progress,
        }
        network: StoredModel
        if encoder is None:
            training, validation = map(masks.Material, clips, voices, noises)
            network = masks.train_mask(training, validation, plan, start_from=earlier, **run)
        else:
            torch.manual_seed(seed)
            vae = SpeechVae(variant=model, features=encoder.features, trunk=encoder.trunk)
            network = vaes.train_vae(vae, clips[0], clips[1], plan, **run)
        network.views, network.notes = videos.views, {"steps": plan.steps, "clips": len(clips[0])}
        save_model(network, output)
        checkpoint_of(output).unlink()
        videos.clear_cache()
    return output


def _check_options(
    model: str, start_from: PathLike | None, noise: PathLike | None, speech: PathLike | None
) -> None:
    if model == "mask" and noise is None:
        raise UsageError("the mask model needs `noise`, a folder of noise recordings")
    if model != "mask" and (start_from or noise or speech):
        raise UsageError("`start_from`, `noise` and `speech` go with the mask model only")
