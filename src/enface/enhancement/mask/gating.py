"""Deciding, frame by frame, whether the picture may remove a voice. In doubt it may not."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from enface.core.arrays import Floats, Mask, ramp
from enface.enhancement.mask.network import FRAME_RATE
from enface.enhancement.mask.rules import REMOVAL

_SYLLABLE_SECONDS, _BRIEF_LOSS_SECONDS = 0.3, 0.4


def own_turns(talking: Floats) -> Floats:
    """1 in and around the frames in which a person speaks, and 0 while they listen."""
    spoken = ramp(uniform_filter1d(talking, _frames(_SYLLABLE_SECONDS)), *REMOVAL.talking_chance)
    return maximum_filter1d(spoken, _frames(REMOVAL.turn_seconds))


def picture_counts(talking: Floats, mismatch: Floats, seen: Mask) -> Floats:
    """1 where the lips are seen and belong to this sound, by the network's probabilities."""
    # Still lips cannot show that a picture is wrong, so they take the verdict of the time around.
    wrong = uniform_filter1d(mismatch, _frames(REMOVAL.sync_context_seconds))
    right = uniform_filter1d(
        maximum_filter1d(talking, _frames(REMOVAL.turn_seconds)),
        _frames(REMOVAL.sync_context_seconds),
    )
    doubt = np.maximum(mismatch, wrong / (wrong + right + 0.1))
    blink = _frames(_BRIEF_LOSS_SECONDS)
    visible = minimum_filter1d(maximum_filter1d(seen.astype(np.float32), blink), blink)
    return visible * (1 - ramp(doubt, *REMOVAL.mismatch_chance))


def _frames(seconds: float) -> int:
    return round(seconds * FRAME_RATE) | 1
