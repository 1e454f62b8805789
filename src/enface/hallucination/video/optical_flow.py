"""Registering a sharp picture to a low-resolution one by optical flow, to a part of a pixel."""

from collections.abc import Iterable

import cv2
import numpy as np

from enface.core.arrays import Floats
from enface.hallucination.pictures import Pixels
from enface.hallucination.video.rules import VIDEO

_LARGEST_STEP = 1.0  # pixels of the input


def blurred(values: Floats, sigma: float) -> Floats:
    """Under a Gaussian. A wide one is two boxes, which cost the same at any width."""
    if sigma < 2:
        return cv2.GaussianBlur(values, (0, 0), sigma).reshape(values.shape)
    size = (2 * round(1.22 * sigma - 0.5) + 1,) * 2
    return cv2.blur(cv2.blur(values, size), size).reshape(values.shape)


def sampled(picture: Pixels, places: Floats, method: int = cv2.INTER_LINEAR) -> Pixels:
    found = cv2.remap(picture, places, None, method, borderMode=cv2.BORDER_REPLICATE)
    return found.reshape(*places.shape[:2], *picture.shape[2:])


def pixel_grid(shape: tuple[int, ...]) -> Floats:
    """Each pixel's own x and y."""
    return np.dstack(list(np.indices(shape[:2], np.float32)[::-1]))


def flow_aligned(target: Floats, soft: Floats, places: Floats, widths: Iterable[float]) -> Floats:
    """Move the `places` at which the pixels of a grey `target` lie in a picture as `soft` as it.

    Each of the `widths` is the window of one step of Lucas and Kanade's method.
    """
    down, across = np.gradient(places, axis=(0, 1))
    flow = np.zeros_like(places)
    for width in widths:
        seen = sampled(soft, places + across * flow[..., :1] + down * flow[..., 1:])
        level, wanted = blurred(seen, width), blurred(target, width)
        seen = seen * (wanted + 10) / (level + 10)
        miss = target - seen
        miss -= blurred(miss, width)
        x, y = (
            cv2.Sobel(seen + miss / 2, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1))
        )
        xx, yy, xy, x_miss, y_miss = (
            blurred(a * b, width) for a, b in ((x, x), (y, y), (x, y), (x, miss), (y, miss))
        )
        xx, yy = xx + VIDEO.stiffness, yy + VIDEO.stiffness
        step = np.dstack([yy * x_miss - xy * y_miss, xx * y_miss - xy * x_miss])
        flow += (step / (xx * yy - xy**2)[..., None]).clip(-_LARGEST_STEP, _LARGEST_STEP)
    return places + across * flow[..., :1] + down * flow[..., 1:]


def enlarged_places(places: Floats, scale: int) -> Floats:
    """The same map for the pixels of a picture that is `scale` times as large."""
    padded = np.pad(places, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
    return cv2.resize(padded, None, None, scale, scale, cv2.INTER_LINEAR)[
        scale:-scale, scale:-scale
    ]
