"""A clip's coarse loudness over time, by which a rebuilt corpus checks that it has the same sound.

It is short enough for the manifest, and tells nothing of the voice or the words.
"""

import numpy as np

from enface.datasets.sounds import SAMPLE_RATE
from enface.media.audio import Sound

_STEP_SECONDS = 0.1
_MOST_STEPS = 50
_LEAST_STEPS = 7
_LEVEL_DB = 2.5
_LEVELS = 16  # the letters a to p, which no spreadsheet takes for a number
_LEAST_SPREAD_LEVELS = 1.0
_LEAST_CORRELATION = 0.75


def loudness_contour(sound: Sound | None, seconds: float) -> str:
    """A letter for each tenth of a second, from `a` for the loudest. Only the start is taken."""
    steps, step = min(int(seconds / _STEP_SECONDS), _MOST_STEPS), int(_STEP_SECONDS * SAMPLE_RATE)
    if sound is None or steps < _LEAST_STEPS:
        return ""
    samples = sound.read_mono(SAMPLE_RATE, length=steps * step).reshape(steps, step)
    decibels = 10 * np.log10(np.nan_to_num(samples.var(axis=1)) + 1e-10)
    levels = np.minimum(np.round((decibels.max() - decibels) / _LEVEL_DB), _LEVELS - 1)
    return "".join(chr(ord("a") + int(level)) for level in levels)


def is_other_sound(released: str, found: str) -> bool:
    """Whether two contours differ. One that is missing or flat in the manifest shows nothing."""
    steps = min(len(released), len(found) or len(released))
    wanted, own = (np.array(list(map(ord, text[:steps])), float) for text in (released, found))
    if steps < _LEAST_STEPS or wanted.std() < _LEAST_SPREAD_LEVELS:
        return False
    return not found or own.std() == 0 or np.corrcoef(wanted, own)[0, 1] < _LEAST_CORRELATION
