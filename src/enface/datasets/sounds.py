"""Sounds to train and to measure on, as 16 kHz mono."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from enface.clip import Clip, open_clip
from enface.core.arrays import Floats
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.progress import Progress, silent
from enface.datasets.listing import media_paths
from enface.datasets.splits import hold_out
from enface.media.audio import NoSoundError, Sound

SAMPLE_RATE = 16000
_SHORTEST = SAMPLE_RATE // 2

logger = logging.getLogger(__name__)


def read_sounds(paths: Sequence[Path], progress: Progress = silent) -> list[Floats]:
    """Each file as 16 kHz mono. Those that are damaged, silent or very short are left out."""
    sounds = []
    for done, path in enumerate(paths, 1):
        try:
            sounds.append(audible(Sound(path).read_mono(SAMPLE_RATE), path))
        except InputError as error:
            logger.warning("%s; left out", error)
        progress("reading sounds", done, len(paths))
    return sounds


def read_clip_sound(video: Path | Clip, audio_track: int | None = None) -> Floats:
    """A video's speech as 16 kHz mono, from its first frame on."""
    with open_clip(video, audio_track=audio_track) as clip:
        if clip._speech is None:
            raise NoSoundError(f"{clip.name}: has no sound")
        return audible(clip._speech.read_mono(SAMPLE_RATE), clip.name)


def audible(samples: Floats, path: PathLike) -> Floats:
    """Refuse sound from which nothing can be learned or measured."""
    if len(samples) < _SHORTEST or not 0 < np.abs(samples).max() < np.inf:
        raise InputError(f"{path}: its sound is silent, or shorter than half a second")
    return samples


def read_held_out(folder: PathLike | None, progress: Progress) -> tuple[list[Floats], list[Floats]]:
    """A folder's sounds to train on, and those to validate on; none without a folder."""
    if folder is None:
        return [], []
    return hold_out(read_sounds(media_paths(folder, "sounds"), progress), folder)


def sounds_digest(groups: Sequence[Sequence[Floats]]) -> str:
    """What tells these lists of sounds from any others."""
    digest = hashlib.sha256()
    for sounds in groups:
        for samples in sounds:
            digest.update(np.ascontiguousarray(samples).data)
        digest.update(b"/")
    return digest.hexdigest()
