"""Cleaning a file, or an array."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from enface.clip import Clip
from enface.core.arrays import Floats
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, check_targets
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file, reserved_folder
from enface.enhancement.catalog import ModelName, load_enhancer, model_file
from enface.enhancement.destination import (
    FORMATS,
    SOUND_FORMATS,
    Destination,
    HeldSound,
    check_format,
)
from enface.enhancement.enhancer import Enhancer, Removal, cleaned, separate
from enface.enhancement.report import EnhanceReport, Tally
from enface.enhancement.talkers import Talker, chosen_talker, every_talker
from enface.face.lips.features import lip_features, no_features
from enface.face.lips.measures import LIP_MEASURES
from enface.face.render.settings import Method
from enface.face.tracking.choice import FaceChoice, parse_face, wants_everyone
from enface.face.tracking.tracks import Track
from enface.media.audio import NoSoundError, Sound
from enface.media.container import open_input, picture_stream
from enface.media.video import Video

MIN_RATE, MAX_RATE, MAX_CHANNELS = 4000, 192_000, 8
_NEXT_TO_NOTHING = 0.05
# Sound before the first frame is cut off only if it is too short to hold a word.
_LEAD_IN_SECONDS = 0.1

logger = logging.getLogger(__name__)


def enhance(
    source: PathLike,
    output: PathLike,
    *,
    audio: PathLike | None = None,
    face: FaceChoice | Literal["all"] = "largest",
    only_seen: bool = False,
    noise_only: bool = False,
    strength: float = 1.0,
    removed: PathLike | None = None,
    model: ModelName | PathLike = "mask",
    method: Method | None = None,
    overwrite: bool = False,
    report: Callable[[EnhanceReport], object] | None = None,
    progress: Progress = silent,
) -> Path:
    """Free the seen person's voice from noise and from voices that talk over it.

    Parameters
    ----------
    source
        A video or a sound file. Where the lips cannot be followed, only noise is removed.
    output
        A .wav or .flac file, or a video, into which the picture is copied. For the face `all`, a
        folder that gets face-1.wav, face-2.wav and so on.
    audio
        Sound to clean in place of the video's own. It starts with the first frame.
    face
        `largest`, `left`, `right`, `speaking`, a number from 1, or `all`.
    only_seen
        Also remove a voice that speaks while the seen person listens, such as an interviewer's.
    noise_only
        Remove no voice.
    strength
        From 0, which changes nothing, to 1.
    removed
        A .wav or .flac file that gets what was taken out.
    model
        `mask`, `a-vae`, `av-cvae`, `res-av-cvae`, or a file of `enface train enhance`.
    method
        How head motion is removed. By default, as it was when the model was trained.
    report
        Is called with an `EnhanceReport` for each result.
    """
    source, output, everyone = Path(source), Path(output), wants_everyone(face)
    choice = "largest" if everyone else parse_face(face, others=["all"])
    removal = _removal(strength, noise_only, only_seen)
    extras = [] if removed is None else [Path(removed)]
    _check_outputs(output, extras, everyone=everyone, noise_only=noise_only)
    video, sound = _open(source, audio)
    if everyone and video is None:
        raise InputError(f"{source}: has no picture, so `face='all'` finds no one")
    enhancer = load_enhancer(model, only_seen=only_seen or everyone)
    views, sources = enhancer.views.with_method(method), [source, sound.path, model_file(model)]
    paths = [] if everyone else [output, *extras]
    with ExitStack() as stack:
        if everyone:
            stack.enter_context(reserved_folder(output))
        for path in paths:
            stack.enter_context(reserved_file(path, overwrite=overwrite, sources=sources))
        destinations = [Destination(path, sound, video) for path in paths]
        jobs: Iterable[tuple[Talker, Sequence[Destination]]]
        if video is None or not enhancer.features:
            if only_seen:
                logger.warning("%s: has no picture, so every voice is kept", source)
            jobs = [(Talker(None, no_features(enhancer.features)), destinations)]
        else:
            clip = stack.enter_context(Clip(source, settings=views, progress=progress))
            if everyone:
                clip.choose()  # refuses a video without a face
                paths = [output / f"face-{n}.wav" for n in range(1, len(clip.people) + 1)]
                check_targets(paths, overwrite=overwrite, sources=sources)
                tracks = ([Destination(path, sound, video)] for path in paths)
                jobs = zip(every_talker(enhancer, clip, audio), tracks, strict=True)
            else:
                jobs = [(chosen_talker(enhancer, clip, choice, audio), destinations)]
        delay = sound.start - video.start if video and audio is None else 0.0
        for talker, targets in jobs:
            result = _clean(enhancer, sound, delay, talker, removal, targets, progress)
            if report:
                report(result)
    return output


def enhance_samples(
    samples: ArrayLike,
    *,
    rate: int,
    track: Track | None = None,
    only_seen: bool = False,
    noise_only: bool = False,
    strength: float = 1.0,
    model: ModelName | PathLike = "mask",
) -> Floats:
    """Clean (samples,) or (channels, samples) floats. The options are those of `enhance`.

    The first sample lies at time zero of `track`, which `enface.track` gives. The result is
    float32, of the same shape and on the same scale.
    """
    sound, removal = np.asarray(samples, np.float32), _removal(strength, noise_only, only_seen)
    if sound.ndim not in (1, 2):
        raise InputError(f"samples: expected (samples,) or (channels, samples), not {sound.shape}")
    channels = np.atleast_2d(sound)
    _check_limits("samples", rate, len(channels))
    enhancer = load_enhancer(model, only_seen=only_seen)
    visual = no_features(enhancer.features)
    if track is not None and enhancer.features:
        if enhancer.features != LIP_MEASURES:
            raise UsageError(f"{model}: looks at pixels, which a track lacks; use enface.enhance")
        visual = lip_features([track])
    return cleaned(enhancer, channels, visual, rate=rate, removal=removal).reshape(sound.shape)


def _clean(
    enhancer: Enhancer,
    sound: Sound,
    delay: float,
    talker: Talker,
    removal: Removal,
    targets: Sequence[Destination],
    progress: Progress,
) -> EnhanceReport:
    """Write what is kept to the first target, and what is removed to a second, if there is one."""
    path = targets[0].path
    start = delay  # on the picture's clock
    if path.suffix.lower() in SOUND_FORMATS:  # such a file cannot say that it starts late
        if delay > -_LEAD_IN_SECONDS:
            start = 0.0
        else:
            logger.warning("%s: starts %.2f s before the first frame, as its input", path, -delay)
    with open_input(sound.path) as container:
        total = round((container.duration or 0) / 1e6) or None
    blocks, tally, done = sound.blocks(start=sound.start - delay + start), Tally(sound.rate), 0
    removal = replace(removal, others_turns=talker.others_turns)
    with HeldSound(sound.channels) as kept, HeldSound(sound.channels) as taken:
        progress("cleaning, seconds", done, total)
        for parts in separate(
            enhancer, blocks, talker.visual, rate=sound.rate, start=start, removal=removal
        ):
            tally.add(parts)
            kept.add(parts.kept)
            if len(targets) > 1:
                taken.add(parts.noise + parts.other_voices)
            done += parts.kept.shape[1]
            progress("cleaning, seconds", round(done / sound.rate), total)
        for target, held in zip(targets, (kept, taken), strict=False):
            target.write(held, delay=start)
    result = tally.report(path, talker.face)
    if result.kept < _NEXT_TO_NOTHING:
        is_noise = result.noise > result.other_voices
        cause = "music and song count as noise" if is_noise else "this person hardly speaks"
        logger.warning("%s: next to nothing is left: %s", path, cause)
    return result


def _removal(strength: float, noise_only: bool, only_seen: bool) -> Removal:
    if not 0 <= strength <= 1:
        raise UsageError(f"`strength` must be from 0 to 1, not {strength}")
    if noise_only and only_seen:
        raise UsageError(
            "`noise_only=True` keeps the voices that `only_seen=True` removes; give one of them"
        )
    return Removal(strength, noise_only)


def _check_outputs(output: Path, extras: list[Path], *, everyone: bool, noise_only: bool) -> None:
    if not everyone:
        check_format(output)
    elif output.suffix.lower() in FORMATS and not output.is_dir():
        raise UsageError(f"{output}: `face='all'` writes a folder, not one file")
    elif extras or noise_only:
        other = "`removed`" if extras else "`noise_only=True`"
        raise UsageError(f"{other} is for one face, not for `face='all'`")
    for path in extras:
        check_format(path, SOUND_FORMATS)
        if path.resolve() == output.resolve():
            raise UsageError(f"{path}: cannot hold both the result and what was removed")


def _open(source: Path, audio: PathLike | None) -> tuple[Video | None, Sound]:
    with open_input(source) as container:
        has_picture = picture_stream(container) is not None
    video = Video(source) if has_picture or audio is not None else None
    try:
        sound = Sound(source if audio is None else audio)
    except NoSoundError as error:
        hint = "; give it with `audio`" if has_picture and audio is None else ""
        raise NoSoundError(f"{error}{hint}") from error
    _check_limits(sound.path, sound.rate, sound.channels)
    return video, sound


def _check_limits(name: PathLike, rate: int, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"{name}: the rate is {rate} Hz, and must be {MIN_RATE} to {MAX_RATE}")
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(f"{name}: has {channels} channels, and may have 1 to {MAX_CHANNELS}")
