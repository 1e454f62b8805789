"""Lips and predictions whose truth is known."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from enface.face.lips.features import VisualFeatures
from enface.timeline.sync.predictor import Prediction
from enface.timeline.sync.signals import Signals

DIRECTIONS = np.eye(8, 4, dtype=np.float32)


def talking(seed, seconds):
    """Lips at 50 frames a second."""
    noise = np.random.default_rng(seed).standard_normal((round(50 * seconds), 8))
    return 3 * gaussian_filter1d(noise, 2, axis=0).astype(np.float32)


def filmed(lips, late=0.0, seed=99):
    """As a camera sees them: 25 frames a second, noisy, and `late` seconds before the sound."""
    time = np.arange(len(lips) // 2) / 25
    shown = np.column_stack([np.interp(time + late, np.arange(len(lips)) / 50, c) for c in lips.T])
    return VisualFeatures(time, shown + 1.5 * talking(seed, len(lips) / 50)[::2], time >= 0)


def signals(heard, *faces, speech=1.0, overlap=0.0, cuts=()):
    chances = (np.full(len(heard), chance, np.float32) for chance in (speech, overlap, 1))
    numbered = dict(enumerate(faces, 1))
    return Signals(
        Prediction(heard, *chances), numbered, DIRECTIONS, seconds=len(heard) / 50, cuts=cuts
    )
