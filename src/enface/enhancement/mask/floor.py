"""Deciding, frame by frame, whether the picture may remove a voice. In doubt it may not."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from enface.arrays import Floats, Mask
from enface.enhancement.mask.network import FRAME_RATE

# Probabilities between which a verdict goes from ignored to believed; set on validation speakers.
_TALKING = (0.4, 0.7)
_MISMATCH = (0.2, 0.5)
_COMPANY = (0.1, 0.3)


def picture_authority(
    talking: Floats, mismatch: Floats, company: Floats, seen: Mask, *, only_seen: bool
) -> Floats:
    """From 0, where every voice is kept, to 1, where only the seen one is.

    `talking`, `mismatch` and `company` are the network's probabilities for each frame.
    """
    spoken = _ramp(uniform_filter1d(talking, _frames(0.3)), *_TALKING)
    has_floor = maximum_filter1d(spoken, _frames(2.2))
    # Still lips cannot show that a picture is wrong, so they take the verdict of the time around.
    wrong = uniform_filter1d(mismatch, _frames(10))
    right = uniform_filter1d(maximum_filter1d(talking, _frames(2.2)), _frames(10))
    in_sync = 1 - _ramp(np.maximum(mismatch, wrong / (wrong + right + 0.1)), *_MISMATCH)
    blink = _frames(0.4)
    visible = minimum_filter1d(maximum_filter1d(seen.astype(np.float32), blink), blink)
    # Where one voice is heard and the seen person talks, all of it is theirs, whatever the lips do.
    has_rival = has_floor * _ramp(company, *_COMPANY)
    authority = visible * in_sync * (has_rival + only_seen * (1 - has_floor))
    return np.clip(uniform_filter1d(authority, _frames(0.15)), 0, 1)


def _frames(seconds: float) -> int:
    return round(seconds * FRAME_RATE) | 1


def _ramp(values: Floats, low: float, high: float) -> Floats:
    return np.clip((values - low) / (high - low), 0, 1)
