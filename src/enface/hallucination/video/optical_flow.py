"""Registering a sharp picture to a low-resolution one by optical flow, to a part of a pixel."""

from collections.abc import Iterable

import cv2
import numpy as np

from enface.core.arrays import Floats, kernel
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
    places, target = np.ascontiguousarray(places, np.float32), np.ascontiguousarray(target)
    down, across = (np.gradient(places, axis=axis) for axis in (0, 1))
    moved = places.copy()
    for width in widths:
        seen = sampled(soft, moved)
        seen = seen * (blurred(target, width) + 10) / (blurred(seen, width) + 10)
        miss = target - seen
        miss -= blurred(miss, width)
        midway = seen + miss / 2
        x, y = (cv2.Sobel(midway, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
        pairs = (x, x), (y, y), (x, y), (x, miss), (y, miss)
        _step(moved, across, down, VIDEO.stiffness, *(blurred(a * b, width) for a, b in pairs))
    return moved


@kernel
def _step(
    places: Floats, across: Floats, down: Floats, stiffness: float,
    xx: Floats, yy: Floats, xy: Floats, x_miss: Floats, y_miss: Floats,
) -> None:  # fmt: skip
    """Solve each pixel's normal equations, and move its place along the map's two slopes."""
    for i in range(places.shape[0]):
        for j in range(places.shape[1]):
            a, b, c = xx[i, j] + stiffness, xy[i, j], yy[i, j] + stiffness
            inverse = 1 / (a * c - b * b)
            x = inverse * (c * x_miss[i, j] - b * y_miss[i, j])
            y = inverse * (a * y_miss[i, j] - b * x_miss[i, j])
            x = min(max(x, -_LARGEST_STEP), _LARGEST_STEP)
            y = min(max(y, -_LARGEST_STEP), _LARGEST_STEP)
            for axis in range(2):
                places[i, j, axis] += across[i, j, axis] * x + down[i, j, axis] * y


def enlarged_places(places: Floats, scale: int) -> Floats:
    """The same map for the pixels of a picture that is `scale` times as large."""
    padded = np.pad(places, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
    return cv2.resize(padded, None, None, scale, scale, cv2.INTER_LINEAR)[
        scale:-scale, scale:-scale
    ]
