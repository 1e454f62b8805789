"""A clip's coarse loudness over time, by which a rebuilt corpus checks that it has the same sound.

It is short enough for the manifest, and tells nothing of the voice or the words.
"""

import numpy as np

from enface.core.arrays import Floats
from enface.datasets.sounds import SAMPLE_RATE
from enface.media.audio import Sound

_STEP = SAMPLE_RATE // 10  # samples
_MOST_STEPS = 50
_LEAST_STEPS = 8
_LEVEL_DB = 2.5
_LEVELS = 16  # the letters a to p, which no spreadsheet takes for a number
_LEAST_SPREAD_LEVELS = 1.0
_SHIFT = SAMPLE_RATE // 100  # samples. Downloads begin a little apart, so several shifts are tried.
_LEAST_CORRELATION = 0.9


def loudness_contour(sound: Sound | None, seconds: float) -> str:
    """A letter for each tenth of a second, from `a` for the loudest. Only the start is taken."""
    steps = min(int(seconds * SAMPLE_RATE / _STEP), _MOST_STEPS)
    if sound is None or steps < _LEAST_STEPS:
        return ""
    levels = _levels(sound.read_mono(SAMPLE_RATE, length=steps * _STEP))
    return "".join(chr(ord("a") + round(level)) for level in levels)


def is_other_sound(contour: str, sound: Sound | None) -> bool:
    """Whether a sound denies a contour. One that is missing or flat shows nothing."""
    wanted = np.array(list(map(ord, contour[:_MOST_STEPS][1:-1])), float)
    if len(contour) < _LEAST_STEPS or wanted.std() < _LEAST_SPREAD_LEVELS:
        return False
    if sound is None:
        return True
    samples = sound.read_mono(SAMPLE_RATE, length=(len(wanted) + 2) * _STEP)
    shifted = (_levels(samples[k:][: len(wanted) * _STEP]) for k in range(0, 2 * _STEP, _SHIFT))
    return not any(
        own.std() > 0 and np.corrcoef(wanted, own)[0, 1] >= _LEAST_CORRELATION for own in shifted
    )


def _levels(samples: Floats) -> Floats:
    decibels = 10 * np.log10(np.nan_to_num(samples.reshape(-1, _STEP).var(axis=1)) + 1e-10)
    return np.minimum((decibels.max() - decibels) / _LEVEL_DB, _LEVELS - 1)
