"""Cleaning a file, or an array."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from enface.arrays import Floats
from enface.articulation.features import VisualFeatures, lip_features, no_features
from enface.enhancement.catalog import ModelName, load_enhancer, model_file
from enface.enhancement.enhancer import Enhancer, clean_blocks
from enface.errors import InputError, UsageError
from enface.files import PathLike
from enface.frontal.clip import Clip, log_notices
from enface.media.audio import NoSoundError, Sound, write_sound
from enface.media.container import open_input, picture_stream
from enface.media.remux import VIDEO_FORMATS, check_remux, replace_sound, without_padding
from enface.media.video import Video
from enface.progress import Progress, silent
from enface.render.settings import Method, ViewSettings
from enface.spelling import option
from enface.staging import reserved_file
from enface.tracking.choice import FaceChoice, parse_face
from enface.tracking.tracks import Track

SOUND_FORMATS = (".wav", ".flac")
MIN_RATE, MAX_RATE, MAX_CHANNELS = 4000, 192_000, 8

# Lossy codecs overshoot, and so need more headroom.
_CEILING, _LOSSY_CEILING = 0.99, 0.85

logger = logging.getLogger(__name__)


def enhance(
    source: PathLike,
    output: PathLike,
    *,
    audio: PathLike | None = None,
    face: FaceChoice = "largest",
    only_seen: bool = False,
    model: ModelName | PathLike = "mask",
    method: Method | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Free the seen person's voice from noise and from voices that talk over it.

    Parameters
    ----------
    source
        A video or a sound file. Where the lips cannot be followed, only noise is removed.
    output
        A .wav or .flac file, or a video, into which the picture is copied.
    audio
        Sound to clean in place of the video's own. It starts with the first frame.
    face
        `largest`, `left`, `right`, or a number from 1.
    only_seen
        Also remove a voice that speaks while the seen person listens, such as an interviewer's.
    model
        `mask`, `a-vae`, `av-cvae`, `res-av-cvae`, or a file of `enface train enhance`.
    method
        How head motion is removed. By default, as it was when the model was trained.
    """
    source, output = Path(source), Path(output)
    face, suffix = parse_face(face), output.suffix.lower()
    if suffix not in (formats := (*SOUND_FORMATS, *VIDEO_FORMATS)):
        raise UsageError(f"{output}: the result's name must end in one of {', '.join(formats)}")
    video, sound = _open(source, audio)
    if video is None and suffix in VIDEO_FORMATS:
        raise InputError(f"{source}: has no picture to copy into {output}; write .wav or .flac")
    enhancer = load_enhancer(model, only_seen=only_seen)
    views = enhancer.views.with_method(method)
    with reserved_file(
        output, overwrite=overwrite, sources=[source, sound.path, model_file(model)]
    ):
        if suffix in VIDEO_FORMATS:
            check_remux(source, output, rate=sound.rate, layout=sound.layout)
        _announce_other_streams(sound.path)

        visual, delay = no_features(enhancer.features), 0.0
        if video is not None:
            delay = sound.start - video.start if audio is None else 0.0
            visual = watch(enhancer, source, face=face, views=views, progress=progress)
        elif only_seen:
            logger.warning("%s: has no picture, so every voice is kept", source)
        ceiling = _CEILING if suffix in (*SOUND_FORMATS, ".mkv", ".avi") else _LOSSY_CEILING
        blocks = clean_blocks(
            enhancer, sound.blocks(), visual, rate=sound.rate, start=delay, ceiling=ceiling
        )
        blocks = _reported(blocks, sound, progress)
        if video is None or suffix in SOUND_FORMATS:
            write_sound(output, blocks, rate=sound.rate, layout=sound.layout)
        else:
            blocks = without_padding(blocks, sound)
            replace_sound(video, output, blocks, rate=sound.rate, layout=sound.layout, delay=delay)
    return output


def enhance_samples(
    samples: ArrayLike, *, rate: int, track: Track | None = None, only_seen: bool = False
) -> Floats:
    """Clean (samples,) or (channels, samples) floats with the default model.

    The first sample lies at time zero of `track`, which `enface.track` gives. The result is
    float32, of the same shape and on the same scale.
    """
    sound = np.asarray(samples, np.float32)
    if sound.ndim not in (1, 2):
        raise InputError(f"samples: expected (samples,) or (channels, samples), not {sound.shape}")
    channels = np.atleast_2d(sound)
    _check_limits("samples", rate, len(channels))
    enhancer = load_enhancer(only_seen=only_seen)
    visual = no_features(enhancer.features) if track is None else lip_features([track])
    blocks = clean_blocks(enhancer, [channels], visual, rate=rate)
    return np.concatenate([channels[:, :0], *blocks], axis=1).reshape(sound.shape)


def watch(
    enhancer: Enhancer,
    video: Path,
    *,
    face: FaceChoice,
    views: ViewSettings,
    progress: Progress = silent,
) -> VisualFeatures:
    """Follow one person's lips through a video. Without a face, there are no features."""
    if not enhancer.features:
        return no_features(0)
    with Clip(video, settings=views, progress=progress) as clip:
        if not clip.people and face in ("largest", "left", "right", 1):
            log_notices(clip)
            logger.warning("%s: no face found; cleaning by sound alone", video)
            return no_features(enhancer.features)
        visual = enhancer.watch(clip, clip.follow(face))
    if (unseen := 1 - visual.seen.mean()) > 0.1:
        message = "%s: the lips cannot be followed in %.0f%% of it; there, sound alone is used"
        logger.warning(message, video, 100 * unseen)
    return visual


def _open(source: Path, audio: PathLike | None) -> tuple[Video | None, Sound]:
    with open_input(source) as container:
        has_picture = picture_stream(container) is not None
    video = Video(source) if has_picture or audio is not None else None
    try:
        sound = Sound(source if audio is None else audio)
    except NoSoundError as error:
        hint = f"; give it with {option('audio')}" if has_picture and audio is None else ""
        raise NoSoundError(f"{error}{hint}") from error
    _check_limits(sound.path, sound.rate, sound.channels)
    return video, sound


def _check_limits(name: PathLike, rate: int, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"{name}: the rate is {rate} Hz, and must be {MIN_RATE} to {MAX_RATE}")
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(f"{name}: has {channels} channels, and may have 1 to {MAX_CHANNELS}")


def _announce_other_streams(path: Path) -> None:
    with open_input(path) as container:
        if others := len(container.streams.audio) + len(container.streams.subtitles) - 1:
            message = "%s: only the main sound is kept, not its %d other sound or subtitle tracks"
            logger.warning(message, path, others)


def _reported(blocks: Iterable[Floats], sound: Sound, progress: Progress) -> Iterator[Floats]:
    with open_input(sound.path) as container:
        total = round((container.duration or 0) / 1e6) or None
    done = 0
    progress("cleaning, seconds", done, total)
    for block in blocks:
        yield block
        done += block.shape[1]
        progress("cleaning, seconds", round(done / sound.rate), total)
