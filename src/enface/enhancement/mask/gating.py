"""Deciding, frame by frame, whether the picture may remove a voice. In doubt it may not."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from enface.core.arrays import Floats, Mask, ramp
from enface.enhancement.mask.network import FRAME_RATE
from enface.enhancement.mask.rules import REMOVAL

_SYLLABLE_SECONDS, _BRIEF_LOSS_SECONDS, _FADE_SECONDS = 0.3, 0.4, 0.15


def suspects_rival(second_voice: Floats) -> Floats:
    """From 0 to 1, for the network's probability of a second voice in each frame."""
    return ramp(second_voice, *REMOVAL.second_voice_chance)


def own_turns(talking: Floats) -> Floats:
    """1 in and around the frames in which the seen person speaks, and 0 while they listen."""
    spoken = ramp(uniform_filter1d(talking, _frames(_SYLLABLE_SECONDS)), *REMOVAL.talking_chance)
    return maximum_filter1d(spoken, _frames(REMOVAL.turn_seconds))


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
    wrong = uniform_filter1d(mismatch, _frames(REMOVAL.sync_context_seconds))
    right = uniform_filter1d(
        maximum_filter1d(talking, _frames(REMOVAL.turn_seconds)),
        _frames(REMOVAL.sync_context_seconds),
    )
    in_sync = 1 - ramp(
        np.maximum(mismatch, wrong / (wrong + right + 0.1)), *REMOVAL.mismatch_chance
    )
    blink = _frames(_BRIEF_LOSS_SECONDS)
    visible = minimum_filter1d(maximum_filter1d(seen.astype(np.float32), blink), blink)
    # Where one voice is heard and the seen person talks, all of it is theirs, whatever the lips do.
    has_rival = has_turn * allowed
    gate = visible * in_sync * (has_rival + only_seen * (1 - has_turn))
    return np.clip(uniform_filter1d(gate, _frames(_FADE_SECONDS)), 0, 1)


def _frames(seconds: float) -> int:
    return round(seconds * FRAME_RATE) | 1
