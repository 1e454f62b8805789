"""Reading the clips and sounds that enhancers are trained and measured on."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from enface.arrays import Floats
from enface.enhancement.sight import Sight, blind
from enface.enhancement.spectrum import MODEL_RATE
from enface.errors import InputError
from enface.frontal.clip import Clip
from enface.frontal.motion import Motion
from enface.media.audio import Sound
from enface.media.video import Video
from enface.progress import Progress, silent

_SHORTEST = MODEL_RATE // 2

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recording:
    """A clip's clean 16 kHz sound, which starts with its first frame, and its picture."""

    samples: Floats
    sight: Sight


def read_sounds(paths: Sequence[Path], progress: Progress = silent) -> list[Floats]:
    """Each file as 16 kHz mono. Those that are damaged, silent or very short are left out."""
    sounds = []
    for done, path in enumerate(paths, 1):
        try:
            sounds.append(audible(Sound(path).read_mono(MODEL_RATE), path))
        except InputError as error:
            logger.warning("%s; left out", error)
        progress("reading sounds", done, len(paths))
    return sounds


def read_recordings(
    paths: Sequence[Path],
    watch: Callable[[Clip, Motion], Sight] | None,
    *,
    method: str,
    progress: Progress = silent,
) -> list[Recording]:
    """Each clip's sound and what `watch` takes from its largest face. Bad clips are left out."""
    recordings = []
    for done, path in enumerate(paths, 1):
        try:
            samples = read_clip_sound(path)
            if watch is None:
                recordings.append(Recording(samples, blind(0)))
            else:
                with Clip(path, method=method) as clip:
                    sight = watch(clip, clip.fit(clip.choose()))
                if sight.seen.mean() < 0.5:
                    raise InputError(f"{path}: the lips cannot be followed in most of it")
                recordings.append(Recording(samples, sight))
        except InputError as error:
            logger.warning("%s; left out", error)
        progress("reading clips", done, len(paths))
    return recordings


def read_clip_sound(path: Path) -> Floats:
    """A video's sound as 16 kHz mono, from its first frame on."""
    return audible(Sound(path).read_mono(MODEL_RATE, start=Video(path).start), path)


def audible(samples: Floats, path: Path) -> Floats:
    """Refuse sound from which nothing can be learned or measured."""
    if len(samples) < _SHORTEST or not 0 < np.abs(samples).max() < np.inf:
        raise InputError(f"{path}: its sound is silent, or shorter than half a second")
    return samples
