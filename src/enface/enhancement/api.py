"""Cleaning a file, or an array."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from enface.clip import Clip, open_clip
from enface.core.arrays import Floats
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, check_suffix, check_targets
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file, reserved_folder
from enface.enhancement.catalog import ModelName, load_enhancer, model_file
from enface.enhancement.enhancer import Enhancer, Removal, cleaned, separate
from enface.enhancement.report import EnhanceReport, Tally
from enface.enhancement.talkers import Talker, chosen_talker, every_talker
from enface.face.lips.features import lip_features, no_features
from enface.face.lips.measures import LIP_MEASURES
from enface.face.render.settings import Method
from enface.face.tracking.choice import FacesChoice, parse_faces
from enface.face.tracking.tracks import Track
from enface.face.voice.hearing import speaking_track
from enface.media.audio import Sound, required_tracks
from enface.media.container import has_picture, open_input
from enface.media.encoding import HeldSound, write_sound
from enface.media.rewrite import VIDEO_FORMATS, NewSound, check_copy, rewrite, without_padding
from enface.media.video import Video

MIN_RATE, MAX_RATE, MAX_CHANNELS = 4000, 192_000, 8
SOUND_FORMATS = (".wav", ".flac")
FORMATS = (*SOUND_FORMATS, *VIDEO_FORMATS)
_NEXT_TO_NOTHING = 0.05
# Sound before the first frame is cut off only if it is too short to hold a word.
_LEAD_IN_SECONDS = 0.1

logger = logging.getLogger(__name__)


def enhance(
    source: PathLike | Clip,
    output: PathLike,
    *,
    audio: PathLike | None = None,
    audio_track: int | None = None,
    face: FacesChoice = "largest",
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
    audio_track
        The sound track to clean, from 1. By default the one that the lips match.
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
    output, face = Path(output), parse_faces(face)
    removal = _removal(strength, noise_only, only_seen)
    extras, everyone = [] if removed is None else [Path(removed)], face == "all"
    _check_outputs(output, extras, everyone=everyone, noise_only=noise_only)
    enhancer = load_enhancer(model, only_seen=only_seen or everyone)
    with ExitStack() as stack:
        clip = None
        if isinstance(source, Clip) or audio is not None or has_picture(source):
            clip = stack.enter_context(
                open_clip(
                    source,
                    settings=enhancer.views,
                    method=method,
                    audio=audio,
                    audio_track=audio_track,
                    progress=progress,
                )
            )
            name, sources = clip.name, [*clip.files, model_file(model)]
            tracks = clip.require_sound()
        else:
            name, sources = str(source), [Path(source), model_file(model)]
            tracks = required_tracks(source, audio_track)
        paths = [] if everyone else [output, *extras]
        stack.enter_context(reserved_folder(output if everyone else None))
        for path in paths:
            stack.enter_context(reserved_file(path, overwrite=overwrite, sources=sources))
        if clip is None and (everyone or output.suffix.lower() in VIDEO_FORMATS):
            lack = ", so `face='all'` finds no one" if everyone else f" to copy into {output}"
            raise InputError(f"{name}: has no picture{lack}")
        if clip and not everyone and output.suffix.lower() in VIDEO_FORMATS:
            check_copy(clip.require_file(), output, tracks[:1])
        sound = (clip and clip.sound) or speaking_track(tracks)
        _check_limits(sound.path, sound.rate, sound.channels)

        jobs: Iterable[tuple[Talker, Sequence[Path]]]
        if clip is None or not enhancer.features:
            if only_seen:
                logger.warning("%s: has no picture, so every voice is kept", name)
            jobs = [(Talker(None, no_features(enhancer.features)), paths)]
        elif face == "all":
            paths = [output / f"face-{number}.wav" for number in clip.faces(face)]
            check_targets(paths, overwrite=overwrite, sources=sources)
            jobs = zip(every_talker(enhancer, clip), ([path] for path in paths), strict=True)
        else:
            jobs = [(chosen_talker(enhancer, clip, face), paths)]
        for talker, targets in jobs:
            video = clip.video if clip else None
            result = _clean(enhancer, sound, video, talker, removal, targets, progress)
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
    video: Video | None,
    talker: Talker,
    removal: Removal,
    targets: Sequence[Path],
    progress: Progress,
) -> EnhanceReport:
    """Write what is kept to the first target, and what is removed to a second, if there is one."""
    path, start = targets[0], sound.start - sound.zero  # on the picture's clock
    if path.suffix.lower() in SOUND_FORMATS:  # such a file cannot say that it starts late
        if start > -_LEAD_IN_SECONDS:
            start = 0.0
        else:
            logger.warning("%s: starts %.2f s before the first frame, as its input", path, -start)
    with open_input(sound.path) as container:
        total = round((container.duration or 0) / 1e6) or None
    tally, removal = Tally(sound.rate), replace(removal, others_turns=talker.others_turns)

    def kept(taken: HeldSound) -> Iterator[Floats]:
        blocks, done = sound.blocks(start=sound.zero + start), 0
        progress("cleaning, seconds", done, total)
        for parts in separate(
            enhancer, blocks, talker.visual, rate=sound.rate, start=start, removal=removal
        ):
            tally.add(parts)
            if len(targets) > 1:
                taken.add(parts.noise + parts.other_voices)
            yield parts.kept
            done += parts.kept.shape[1]
            progress("cleaning, seconds", round(done / sound.rate), total)

    with closing(HeldSound(sound.channels)) as taken:
        results: list[Iterable[Floats]] = [kept(taken), taken]
        for target, blocks in zip(targets, results, strict=False):
            if video and target.suffix.lower() in VIDEO_FORMATS:
                # The other tracks still hold what was removed.
                new = NewSound(sound, without_padding(blocks, sound), start)
                rewrite(video, target, sounds=[new], keeps_other_sounds=False)
            else:
                write_sound(target, blocks, rate=sound.rate, layout=sound.layout, depth=sound.depth)
    result = replace(tally.report(path, talker.face), audio_track=sound.track)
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
        check_suffix(output, FORMATS)
    elif output.suffix.lower() in FORMATS and not output.is_dir():
        raise UsageError(f"{output}: `face='all'` writes a folder, not one file")
    elif extras or noise_only:
        other = "`removed`" if extras else "`noise_only=True`"
        raise UsageError(f"{other} is for one face, not for `face='all'`")
    for path in extras:
        check_suffix(path, SOUND_FORMATS)
        if path.resolve() == output.resolve():
            raise UsageError(f"{path}: cannot hold both the result and what was removed")


def _check_limits(name: PathLike, rate: int, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"{name}: the rate is {rate} Hz, and must be {MIN_RATE} to {MAX_RATE}")
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(f"{name}: has {channels} channels, and may have 1 to {MAX_CHANNELS}")
