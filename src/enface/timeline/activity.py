"""Voice activity and overlapped speech: from the sound, or in a silent film from the lips."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from enface.core.arrays import Floats, Ints, ramp
from enface.face.lips.features import VisualFeatures
from enface.timeline.rules import TURNS
from enface.timeline.sync.predictor import Prediction
from enface.timeline.sync.spectrum import FRAME_RATE

_RESTING_CHANGE = 0.13
"""Lips rest when their measures change by less than this in 40 ms. In speech it is about 0.4."""


def overlapped_speech(prediction: Prediction) -> Floats:
    """Each frame's probability of two voices at once.

    The network also fires for a moment at a change of speaker, so only what lasts counts.
    """
    frames = round(TURNS.overlap_seconds * FRAME_RATE) | 1
    speech = prediction.speech
    lasting = uniform_filter1d(prediction.overlap * speech, frames) / (
        uniform_filter1d(speech, frames) + 0.05
    )
    return ramp(lasting, *TURNS.overlap_chance).astype(np.float32)


def lip_activity(lips: VisualFeatures, shown: Ints) -> Floats:
    """How much the lips move in frames that are `shown` at 25 a second. Over 0.5, they speak."""
    measures = gaussian_filter1d(lips.features[shown], 0.7, axis=0)
    change = np.abs(np.diff(measures, axis=0, prepend=measures[:1])).mean(axis=1)
    return gaussian_filter1d(np.nan_to_num(change) * lips.seen[shown], 3) * 0.5 / _RESTING_CHANGE
