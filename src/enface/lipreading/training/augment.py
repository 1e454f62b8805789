"""Changes to a clip's pictures that leave its words as they were.

The shift, the mirror and the time mask are the usual ones (Ma et al., 2022). The others stand in
for the faces, lights and cameras that a small corpus lacks.
"""

import cv2
import numpy as np

from enface.core.arrays import Floats, Image
from enface.lipreading.framing import Framing

_SHIFT_PIXELS = 4.0
_SIZE_LOG_RANGE = 0.12  # the largest change of scale, as the logarithm of a factor
_SHAPE_RANGE = 0.1  # the largest stretch along an axis, as a share; a shear is half as large
_TONE_LOG_RANGE = 0.4  # the same logarithm for the slopes of the tone curve
_GAIN_LOG_RANGE = 0.3  # and for the contrast
_BEND_PIXELS = 1.0
_SHADING = 0.12
_BLURRED_SHARE = 0.3
_MASKED_FRAMES = 3


def augmented(views: Image, framing: Framing, rng: np.random.Generator) -> Floats:
    """Grey (t, 96, 96) views, changed at random, then cropped and normalized."""
    crops = framing.cut(views, _moved(framing.offsets(), rng))
    pixels = _tones(rng).take(crops) * np.exp(_smooth_field(crops.shape[1:], _SHADING, rng))
    if rng.random() < _BLURRED_SHARE:
        sigma = rng.uniform(0.5, 1.3) * framing.zoom
        pixels = np.array([cv2.GaussianBlur(frame, (5, 5), sigma) for frame in pixels])
    clip = framing.normalize(pixels)
    for _ in range(max(len(clip) // 29, 1)):
        start = rng.integers(len(clip))
        clip[start : start + rng.integers(_MASKED_FRAMES + 1)] = 0
    return clip * np.float32(np.exp(rng.uniform(-_GAIN_LOG_RANGE, _GAIN_LOG_RANGE)))


def _moved(offsets: Floats, rng: np.random.Generator) -> Floats:
    """Where each pixel is taken from, once mirrored, scaled, tilted, bent and shifted."""
    shape = np.eye(2) + rng.uniform(-_SHAPE_RANGE, _SHAPE_RANGE, (2, 2)) * [[1, 0.5], [0.5, 1]]
    linear = (
        np.exp(rng.uniform(-_SIZE_LOG_RANGE, _SIZE_LOG_RANGE)) * shape * [rng.choice([-1, 1]), 1]
    )
    bend = np.dstack([_smooth_field(offsets.shape[:2], _BEND_PIXELS, rng) for _ in "xy"])
    return offsets @ linear + bend + rng.uniform(-_SHIFT_PIXELS, _SHIFT_PIXELS, 2)


def _tones(rng: np.random.Generator) -> Floats:
    """A rising curve over the 256 grey levels that keeps black black."""
    knots = np.cumsum([0, *np.exp(rng.uniform(-_TONE_LOG_RANGE, _TONE_LOG_RANGE, 12))]) * 255 / 12
    return np.interp(np.arange(256), np.linspace(0, 255, 13), knots).astype(np.float32)


def _smooth_field(shape: tuple[int, ...], spread: float, rng: np.random.Generator) -> Floats:
    coarse = rng.normal(0, spread, (4, 4)).astype(np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)
