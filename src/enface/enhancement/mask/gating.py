"""Deciding, frame by frame, whether the picture may remove a voice. In doubt it may not."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from enface.core.arrays import Floats, Mask, ramp
from enface.enhancement.mask.network import FRAME_RATE

# Probabilities between which a verdict goes from ignored to believed; set on GRID speakers
# 2, 3, 4, 16 and 27, and on the real clips for choosing.
_TALKING = (0.4, 0.7)
_MISMATCH = (0.2, 0.5)
_SECOND_VOICE = (0.2, 0.45)
# Spans in seconds, set on the same speakers. A turn lasts a second past the last word.
_SYLLABLE, _TURN, _SYNC_CONTEXT, _BRIEF_LOSS, _FADE = 0.3, 2.2, 10, 0.4, 0.15


def suspects_rival(second_voice: Floats) -> Floats:
    """From 0 to 1, for the network's probability of a second voice in each frame."""
    return ramp(second_voice, *_SECOND_VOICE)


def own_turns(talking: Floats) -> Floats:
    """1 in and around the frames in which the seen person speaks, and 0 while they listen."""
    spoken = ramp(uniform_filter1d(talking, _frames(_SYLLABLE)), *_TALKING)
    return maximum_filter1d(spoken, _frames(_TURN))


def visual_gate(
    talking: Floats,
    mismatch: Floats,
    seen: Mask,
    allowed: Floats,
    *,
    only_seen: bool,
) -> Floats:
    """From 0, where every voice is kept, to 1, where only the seen one is.

    `talking` and `mismatch` are the network's probabilities for each frame. `allowed` is 1 where
    a second voice is heard, and the lips agree with the voice that would be kept.
    """
    has_turn = own_turns(talking)
    # Still lips cannot show that a picture is wrong, so they take the verdict of the time around.
    wrong = uniform_filter1d(mismatch, _frames(_SYNC_CONTEXT))
    right = uniform_filter1d(maximum_filter1d(talking, _frames(_TURN)), _frames(_SYNC_CONTEXT))
    in_sync = 1 - ramp(np.maximum(mismatch, wrong / (wrong + right + 0.1)), *_MISMATCH)
    blink = _frames(_BRIEF_LOSS)
    visible = minimum_filter1d(maximum_filter1d(seen.astype(np.float32), blink), blink)
    # Where one voice is heard and the seen person talks, all of it is theirs, whatever the lips do.
    has_rival = has_turn * allowed
    gate = visible * in_sync * (has_rival + only_seen * (1 - has_turn))
    return np.clip(uniform_filter1d(gate, _frames(_FADE)), 0, 1)


def _frames(seconds: float) -> int:
    return round(seconds * FRAME_RATE) | 1
