"""Training an enhancer from folders of videos and sounds."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from enface.choices import parse_name
from enface.corpus.transcripts import Labels
from enface.enhancement import corpus
from enface.enhancement.catalog import MODELS, model_file
from enface.errors import InputError, UsageError
from enface.files import PathLike, Paths, check_targets
from enface.frontal.renderer import parse_method
from enface.learning.extra import require_speech_extra
from enface.media.listing import list_media, media_paths
from enface.progress import Progress, silent

Item = TypeVar("Item")

_HELD_OUT_EVERY = 10


def train_enhance(
    folder: PathLike,
    output: PathLike,
    *,
    model: str = "mask",
    start_from: PathLike | None = None,
    noise: PathLike | None = None,
    speech: PathLike | None = None,
    transcripts: Paths = (),
    method: str = "dynamic",
    steps: int | None = None,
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
        A folder of clips, each of one person talking, with clean sound.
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
    """
    output, method = Path(output), parse_method(method)
    model = parse_name(model, MODELS, option="--model")
    _check_options(model, start_from, noise, speech)
    require_speech_extra("training an enhancer")
    import torch

    from enface.enhancement.mask import training as masks
    from enface.enhancement.mask.enhancer import MaskEnhancer
    from enface.enhancement.mask.network import MaskNetwork
    from enface.enhancement.vae import training as vaes
    from enface.enhancement.vae.features import Eyes
    from enface.enhancement.vae.network import SpeechVae
    from enface.learning.loop import choose_device
    from enface.learning.store import StoredModel, load_model, save_model

    choose_device(device)
    start = model_file("mask") if start_from == "shipped" else start_from
    earlier = None if start is None else load_model(start, MaskNetwork)
    plan = masks.FINE_TUNING if earlier else masks.PLAN if model == "mask" else vaes.PLAN
    plan = replace(plan, steps=plan.steps if steps is None else steps, bf16=bf16, seed=seed)
    parts = _parts(folder, transcripts)
    starts = [] if start is None else [Path(start)]
    check_targets([output], overwrite=overwrite, sources=[*parts[0], *parts[1], *starts])
    noises = _read_sounds(noise, progress) if noise else [[], []]
    voices = _read_sounds(speech, progress) if speech else [[], []]

    eyes = None if model == "mask" else Eyes(model)
    watch = MaskEnhancer.watch if eyes is None else eyes.watch if eyes.features else None
    clips = [corpus.read_recordings(p, watch, method=method, progress=progress) for p in parts]
    if not all(clips):
        raise InputError(f"{folder}: no usable clip is left to train on, or none to validate on")
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    everything = [*noises, *voices, *([clip.samples for clip in part] for part in clips)]
    run: dict[str, Any] = {"checkpoint": checkpoint, "device": device, "progress": progress}
    run["data_identity"] = " ".join([method, _digest(everything), *(s.name for s in starts)])
    network: StoredModel
    if eyes is None:
        training, validation = map(masks.Material, clips, voices, noises)
        network = masks.train_mask(training, validation, plan, start_from=earlier, **run)
    else:
        torch.manual_seed(seed)
        vae = SpeechVae(variant=model, features=eyes.features, trunk=eyes.trunk)
        network = vaes.train_vae(vae, clips[0], clips[1], plan, **run)
    network.notes = {"method": method, "steps": plan.steps, "clips": len(clips[0])}
    save_model(network, output)
    checkpoint.unlink()
    return output


def _check_options(
    model: str, start_from: PathLike | None, noise: PathLike | None, speech: PathLike | None
) -> None:
    if model == "mask" and noise is None:
        raise UsageError("the mask model needs --noise, a folder of noise recordings")
    if model != "mask" and (start_from or noise or speech):
        raise UsageError("--start-from, --noise and --speech go with the mask model only")


def _parts(folder: PathLike, transcripts: Paths) -> list[list[Path]]:
    """The videos to train and to validate on. Those of the test split are never used."""
    labels = Labels(Path(folder), list_media(folder), transcripts)
    train, val, rest = ([Path(folder, n) for n in labels.in_split(s)] for s in ("train", "val", ""))
    training = train or rest
    if not training:
        raise InputError(f"{folder}: has no video in the train split")
    return [training, val] if val else _hold_out(training, folder)


def _hold_out(items: list[Item], folder: PathLike) -> list[list[Item]]:
    if len(items) < 2:
        raise InputError(f"{folder}: needs two usable files or more, to train and to validate on")
    training = [item for number, item in enumerate(items) if number % _HELD_OUT_EVERY]
    return [training, items[::_HELD_OUT_EVERY]]


def _read_sounds(folder: PathLike, progress: Progress) -> list[list[Any]]:
    paths = media_paths(folder, "sounds")
    return _hold_out(corpus.read_sounds(paths, progress), folder)


def _digest(groups: Sequence[Sequence[Any]]) -> str:
    digest = hashlib.sha256()
    for sounds in groups:
        for samples in sounds:
            digest.update(np.ascontiguousarray(samples).data)
        digest.update(b"/")
    return digest.hexdigest()
