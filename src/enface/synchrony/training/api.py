"""`enface train sync`: a little video and hours of speech to a lip predictor."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from enface.core.arrays import Floats
from enface.core.files import PathLike, Paths
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file
from enface.core.threads import serial_libraries
from enface.datasets.audiovisual import LipMeasures, TrainingClip, TrainingClips, feature_cache
from enface.datasets.sounds import read_held_out, sounds_digest
from enface.learning.extra import require_speech_extra


@serial_libraries()
def train_sync(
    folder: PathLike,
    output: PathLike,
    *,
    speech: PathLike,
    noise: PathLike,
    transcripts: Paths = (),
    audio_track: int | None = None,
    teacher: PathLike | None = None,
    steps: int | None = None,
    bf16: bool = False,
    device: str = "auto",
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Train the network that predicts lips from sound. A stopped run resumes when it is repeated.

    Parameters
    ----------
    folder
        A prepared corpus or raw videos: some minutes of people talking, with clean sound in sync.
        A subfolder for each person keeps one with many clips from outweighing the others.
    output
        The .safetensors file to write.
    speech, noise
        Folders of sound files: hours of clean speech by many people, and noises to mix in.
    transcripts
        Tables that give each `clip` its `split`, as for `prepare`.
    teacher
        A wav2vec 2.0 model's folder or its name on the model hub; by default the base model.
    steps
        The number of training steps, by default 2,000.
    """
    require_speech_extra("training a lip predictor")
    from enface.core.devices import choose_device
    from enface.learning.augmentation.sounds import Voice, filmed_voice
    from enface.learning.checkpoint import checkpoint_of
    from enface.learning.store import save_model
    from enface.synchrony.training.scenes import SceneMaker, with_activity
    from enface.synchrony.training.student import PLAN, Lesson, train_student
    from enface.synchrony.training.teacher import SpeechModel, fit_teacher
    from enface.text.recognition.models import WAV2VEC

    output, cache = Path(output), feature_cache(Path(output))
    choose_device(device)
    plan = replace(PLAN, steps=PLAN.steps if steps is None else steps, bf16=bf16, seed=seed)
    videos = TrainingClips(
        folder, transcripts=transcripts, method=None, audio_track=audio_track, cache=cache
    )
    parts = videos.training, videos.validation
    with reserved_file(output, overwrite=overwrite, sources=[e.path for p in parts for e in p]):
        speech_model = SpeechModel(str(teacher or WAV2VEC))
        noises, voices = read_held_out(noise, progress), read_held_out(speech, progress)
        clips = [videos.read(part, LipMeasures(), progress) for part in parts]
        fitted = fit_teacher(speech_model, clips[0], progress)

        def scenes(
            filmed: Sequence[TrainingClip], unfilmed: Sequence[Floats], sounds: Sequence[Floats]
        ) -> SceneMaker:
            taught = []
            for done, samples in enumerate(unfilmed, 1):
                lips = fitted.cached_lips(samples, cache)
                taught.append(Voice(samples, with_activity(samples, lips)))
                progress("giving lips to the speech", done, len(unfilmed))
            real = [
                replace(voice, lips=with_activity(voice.samples, voice.lips))
                for voice in map(filmed_voice, filmed)
            ]
            return SceneMaker(real, taught, sounds, seed)

        training, validation = map(scenes, clips, voices, noises)
        everything = [*noises, *voices, *([clip.samples for clip in part] for part in clips)]
        network = train_student(
            Lesson(training, validation, fitted.directions),
            plan,
            checkpoint=checkpoint_of(output),
            data_identity=sounds_digest(everything),
            device=device,
            progress=progress,
        )
        network.views, network.notes = videos.views, {"steps": plan.steps, "clips": len(clips[0])}
        save_model(network, output)
        checkpoint_of(output).unlink()
        videos.clear_cache()
    return output
