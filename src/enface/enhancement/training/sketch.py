"""Crude synthetic lips that follow the loudness, for the first steps of training.

They are easy to relate to the sound, so a new network quickly learns to use its visual input.
"""

import numpy as np
import scipy.ndimage

from enface.core.arrays import Floats
from enface.enhancement.mask.network import STFT
from enface.enhancement.spectrum import power_of
from enface.learning.augmentation.sounds import at_unit_power

# How two bands' loudness, one for open and one for spread lips, moves each measure.
_SKETCH = np.array([[1, 1, 1, 0.5, 0.5, 0, 0, 0.8], [0, 0.1, 0, 0.5, -0.5, 1, 0.5, 0]], np.float32)


def sketch_lips(samples: Floats) -> Floats:
    """(frames, 8) measures for clean 16 kHz speech."""
    power = power_of(STFT.analyse(at_unit_power(samples)))
    loudness = np.stack([power[:, 16:44].sum(axis=1), power[:, 44:100].sum(axis=1)], 1) ** 0.15
    loudness = scipy.ndimage.gaussian_filter1d(loudness, 2, axis=0)
    return (loudness - loudness.mean(axis=0)) / (loudness.std(axis=0) + 1e-6) @ _SKETCH


def sketch_residuals(rng: np.random.Generator) -> Floats:
    """Random motion that blurs sketched lips."""
    return 2.2 * scipy.ndimage.gaussian_filter1d(rng.normal(size=(9000, 2)), 4, axis=0) @ _SKETCH
