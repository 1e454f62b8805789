"""Cleaning a file, or an array."""

import itertools
import logging
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from enface.clip import Clip, open_clip
from enface.core.arrays import Floats
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, check_suffix, check_targets, remove_earlier_results
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file, reserved_folder
from enface.core.threads import serial_libraries
from enface.enhancement.assignment import Removal
from enface.enhancement.catalog import ModelName, load_enhancer, model_file
from enface.enhancement.preparing import by_sound_alone, prepare_clip, prepare_samples
from enface.enhancement.report import EnhanceReport
from enface.enhancement.result import Enhanced
from enface.enhancement.separation import cleaned
from enface.enhancement.talkers import Talker
from enface.enhancement.writing import SOUND_FORMATS, results_in_memory, write_results
from enface.face.lips.features import lip_features, no_features
from enface.face.lips.measures import LIP_MEASURES
from enface.face.render.settings import Method
from enface.face.tracking.choice import FacesChoice, parse_faces
from enface.face.tracking.tracks import Track
from enface.media.audio import check_limits, required_tracks
from enface.media.container import has_picture
from enface.media.rewriting import VIDEO_FORMATS, rehearse
from enface.timeline.sync.hearing import speaking_track

FORMATS = (*SOUND_FORMATS, *VIDEO_FORMATS)

logger = logging.getLogger(__name__)


@serial_libraries()
def enhance(
    source: PathLike | Clip,
    output: PathLike | None = None,
    *,
    audio: PathLike | None = None,
    audio_track: int | None = None,
    face: FacesChoice = "largest",
    only_seen: bool = False,
    noise_only: bool = False,
    strength: float = 1.0,
    learn: bool = True,
    removed: PathLike | None = None,
    model: ModelName | PathLike = "mask",
    method: Method | None = None,
    fov: float | None = None,
    device: str = "auto",
    overwrite: bool = False,
    report: Callable[[EnhanceReport], object] | None = None,
    progress: Progress = silent,
) -> Enhanced:
    """Enhance the speech of a person in a video, by removing noise and competing voices.

    Parameters
    ----------
    source
        A video or a sound file. Where the lips cannot be followed, only noise is removed.
    output
        A .wav or .flac file, or a video, into which the picture is copied. For the face `all`, a
        folder that gets face-1.wav, face-2.wav and so on and rest.wav, or a .mov or .mkv file
        with those as its tracks. Without it, the result holds the sound as arrays.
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
    learn
        Where people talk over each other and also alone, first learn their voices. That takes a
        few minutes.
    removed
        A .wav or .flac file that gets what was taken out.
    model
        `mask`, `a-vae`, `av-cvae`, `res-av-cvae`, or a file of `enface train enhance`.
    method
        How head motion is removed. By default, as it was when the model was trained.
    device
        Where the mask model runs: by default on a GPU, if there is one.
    report
        Is called with each of the result's `reports`.
    """
    output, face = None if output is None else Path(output), parse_faces(face)
    removal = _removal(strength, noise_only, only_seen)
    extras, everyone = [] if removed is None else [Path(removed)], face == "all"
    _check_outputs(output, extras, everyone=everyone, noise_only=noise_only)
    enhancer = load_enhancer(model, only_seen=only_seen or everyone, device=device)
    with ExitStack() as stack:
        clip = None
        if isinstance(source, Clip) or audio is not None or has_picture(source):
            clip = stack.enter_context(
                open_clip(
                    source,
                    settings=enhancer.views,
                    method=method,
                    fov=fov,
                    audio=audio,
                    audio_track=audio_track,
                    progress=progress,
                )
            )
            name, sources = clip.name, [*clip._files, model_file(model)]
            tracks = clip._require_sound()
        else:
            name, sources = str(source), [Path(source), model_file(model)]
            tracks = required_tracks(source, audio_track)
        folder = output if output and everyone and not _has_tracks(output) else None
        paths = [output, *extras] if output and not folder else []
        is_video = bool(paths) and paths[0].suffix.lower() in VIDEO_FORMATS
        stack.enter_context(reserved_folder(folder))
        for path in paths:
            stack.enter_context(reserved_file(path, overwrite=overwrite, sources=sources))
        if clip is None and (everyone or is_video):
            lack = ", so `face='all'` finds no one" if everyone else f" to copy into {output}"
            raise InputError(f"{name}: has no picture{lack}")
        if clip and is_video:
            rehearse(clip._require_file(), paths[0], tracks[:1])
        sound = (clip and clip._sound) or speaking_track(tracks)

        learn &= not noise_only and strength > 0
        earlier: list[Path] = []
        if clip is None or not enhancer.features:
            if only_seen:
                logger.warning("%s: has no picture, so every voice is kept", name)
            prepared = by_sound_alone(enhancer)
        else:
            if folder:
                paths = [_face_file(folder, number) for number in clip.faces(face)]
                more = (_face_file(folder, number) for number in itertools.count(len(paths) + 1))
                earlier = list(itertools.takewhile(Path.exists, more))
                paths.append(folder / "rest.wav")
                check_targets(paths + earlier, overwrite=overwrite, sources=sources)
            prepared = prepare_clip(enhancer, clip, face, learn=learn, progress=progress)
        if output is None:
            result = results_in_memory(prepared, sound, removal, progress)
        else:
            reports = write_results(
                prepared, sound, clip.video if clip else None, removal, paths, progress
            )
            result = Enhanced(reports, sound.rate, output)
        remove_earlier_results(earlier)
    if report:
        for each in result.reports:
            report(each)
    return result


@serial_libraries()
def enhance_samples(
    samples: ArrayLike,
    *,
    rate: int,
    track: Track | None = None,
    only_seen: bool = False,
    noise_only: bool = False,
    strength: float = 1.0,
    learn: bool = True,
    model: ModelName | PathLike = "mask",
    device: str = "auto",
) -> Floats:
    """Do what `enhance` does, for sound in an array.

    The result is float32, and has the shape and the scale of the input.

    Parameters
    ----------
    samples
        Floats of shape (samples,) or (channels, samples).
    rate
        The sample rate in Hz.
    track
        The speaker's face, as `enface.track` gives it. The first sample lies at its time zero.
        Without it, only noise is removed.
    only_seen, noise_only, strength, learn, model, device
        As in `enhance`.
    """
    if not isinstance(track, Track | None):
        raise UsageError("`track` must be what enface.track(video) returns")
    sound, removal = np.asarray(samples, np.float32), _removal(strength, noise_only, only_seen)
    if sound.ndim not in (1, 2):
        raise InputError(f"samples: expected (samples,) or (channels, samples), not {sound.shape}")
    channels = np.atleast_2d(sound)
    check_limits("samples", rate, len(channels))
    enhancer = load_enhancer(model, only_seen=only_seen, device=device)
    talker = Talker(no_features(enhancer.features))
    if track is not None and enhancer.features:
        if enhancer.features != LIP_MEASURES:
            raise UsageError(f"{model}: looks at pixels, which a track lacks; use enface.enhance")
        lips, learn = lip_features([track]), learn and not noise_only and strength > 0
        enhancer, talker = prepare_samples(enhancer, channels, rate, lips, learn=learn)
    return cleaned(enhancer, channels, talker, rate=rate, removal=removal).reshape(sound.shape)


def _removal(strength: float, noise_only: bool, only_seen: bool) -> Removal:
    if not 0 <= strength <= 1:
        raise UsageError(f"`strength` must be from 0 to 1, not {strength}")
    if noise_only and only_seen:
        raise UsageError(
            "`noise_only=True` keeps the voices that `only_seen=True` removes; give one of them"
        )
    return Removal(strength, noise_only, only_seen)


def _check_outputs(
    output: Path | None, extras: list[Path], *, everyone: bool, noise_only: bool
) -> None:
    if everyone and (extras or noise_only):
        other = "`removed`" if extras else "`noise_only=True`"
        raise UsageError(f"{other} is for one face, not for `face='all'`")
    if output is None:
        if extras:
            raise UsageError("`removed` needs an `output`; without one, use the result's rest")
        return
    if not everyone:
        check_suffix(output, FORMATS)
    elif output.suffix.lower() in FORMATS and not (output.is_dir() or _has_tracks(output)):
        raise UsageError(f"{output}: `face='all'` writes a folder, or a .mov or .mkv file")
    for path in extras:
        check_suffix(path, SOUND_FORMATS)
        if path.resolve() == output.resolve():
            raise UsageError(f"{path}: cannot hold both the result and what was removed")


def _face_file(folder: Path, number: int) -> Path:
    return folder / f"face-{number}.wav"


def _has_tracks(output: Path) -> bool:
    """These formats hold sound without loss, so the tracks add up to the input."""
    return output.suffix.lower() in (".mov", ".mkv") and not output.is_dir()
