"""Making a restored face agree with the input frame, and with the frame before it."""

from dataclasses import dataclass

import cv2
import numpy as np

from enface.core.arrays import Floats
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import Window, enlarge, luma
from enface.hallucination.video.optical_flow import (
    blurred,
    enlarged_places,
    flow_aligned,
    pixel_grid,
    sampled,
)
from enface.hallucination.video.rules import VIDEO

# Bands of brightness: the blur that takes each off, and its share of the noise's variance.
_BANDS = ((4.0, 0.005), (2.0, 0.03), (1.0, 0.1), (0.6, 0.15), (0.0, 0.3))
_BAND_WINDOW = 3.0  # pixels of the input
_MOST_COLOUR_BLUR = 4.0  # pixels of the input
_NEARLY_EXACT = 1.0  # grey levels of noise
_EXACT_ROUNDS = 3
_FLOW_WIDTHS = (8.0, 4.0)  # pixels of the input


@dataclass(frozen=True)
class Patch:
    """The sharp `picture` of a `window` of the input."""

    window: Window
    picture: Floats


def back_projected(picture: Floats, tiny: Floats, camera: Camera, noise: float) -> Floats:
    """Add what the input shows and the picture lacks, as far as that stands out of the noise.

    Video stores colour coarsely, so only its broad differences count.
    """
    for _ in range(_EXACT_ROUNDS if noise < _NEARLY_EXACT else 1):
        miss = tiny - camera.shrink(picture)
        left = luma(miss)
        change = blurred(miss - left[..., None], min(1.5 * noise + 0.1, _MOST_COLOUR_BLUR))
        for blur, share in _BANDS:
            band = blurred(left, blur) if blur else left
            left, power = left - band, blurred(band**2, _BAND_WINDOW).clip(0)
            change += (band * power / (power + share * noise**2 + 1e-6))[..., None]
        picture = picture + enlarge(change, camera.scale)
    return picture


def temporally_filtered(own: Patch, last: Patch, camera: Camera) -> Patch:
    """Blend in the last frame's face, moved along with this one, where the two look alike."""
    scale, small = camera.scale, camera.shrink(own.picture)
    moved = own.window.within(last.window)
    start = pixel_grid(small.shape) + np.array([moved.left, moved.top], np.float32)
    places = flow_aligned(luma(small), luma(camera.shrink(last.picture)), start, _FLOW_WIDTHS)
    sharp_places = enlarged_places(scale * places + np.float32(scale - 1) / 2, scale)
    earlier = sampled(last.picture, sharp_places, cv2.INTER_CUBIC)
    change = blurred(luma(camera.shrink(earlier) - small) ** 2, VIDEO.miss_width)
    share = enlarge(VIDEO.memory / (1 + (change / VIDEO.tolerated_change) ** 2), scale)
    return Patch(own.window, own.picture + share[..., None] * (earlier - own.picture))
