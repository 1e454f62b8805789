"""The ways in which a user can say how the input was shrunk."""

import math
from pathlib import Path

import numpy as np

from enface.core.arrays import Floats
from enface.core.errors import InputError, UsageError
from enface.hallucination.imaging.camera import Camera
from enface.media.image import is_image, read_image

Blur = float | str | Path | Floats | None
MIN_SCALE = 2
MAX_SCALE = 16
_WIDEST_PIXELS = 12  # of the input; a wider blur leaves nothing of a tiny face


def make_camera(scale: int, blur: Blur = None) -> Camera:
    """The camera for a scale and a blur, whose sizes are in pixels of the result.

    `blur` is one of:

    - None: block means.
    - a number: a Gaussian of that standard deviation, then block means.
    - an array or the path of a picture: that point spread function, then block means.
    - "box:N": the mean of N x N pixels around each block's centre, as in the paper.
    - "bicubic": the antialiased shrinking of Pillow, MATLAB and most photo editors.
    """
    if not isinstance(scale, int | np.integer) or not MIN_SCALE <= scale <= MAX_SCALE:
        raise UsageError(
            f"`scale` must be a whole number from {MIN_SCALE} to {MAX_SCALE}, not {scale}"
        )
    scale = int(scale)
    if isinstance(blur, np.ndarray):
        return _after(blur, scale, "the blur")
    if blur is None:
        return Camera.of_block_means(scale)
    text = str(blur).strip().lower()
    if is_image(text):
        return _after(np.atleast_3d(read_image(str(blur))).mean(axis=2), scale, str(blur))
    if text == "bicubic":
        return _separable(_cubic(np.abs(_offsets(2 * scale, scale)) / scale), scale)
    if text.startswith("box:"):
        side = _size(text[4:], blur, 1, _WIDEST_PIXELS * scale)
        return _separable((side / 2 + 0.5 - np.abs(_offsets(side / 2, scale))).clip(0, 1), scale)
    sigma = _size(text, blur, 0, _WIDEST_PIXELS * scale / 6)
    radius = math.ceil(3 * sigma)
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / max(sigma, 1e-3)) ** 2)
    return _separable(np.convolve(bell, np.ones(scale)), scale)


def _size(text: str, blur: Blur, low: float, high: float) -> float:
    try:
        size = float(text.replace(",", "."))
    except ValueError:
        raise UsageError(
            f"`blur` must be a number, box:N, bicubic or a picture of the kernel, not {blur!r}"
        ) from None
    if not low <= size <= high:
        raise UsageError(
            f"at this scale the size of `blur` must be from {low:g} to {high:g}, not {text}"
        )
    return size


def _offsets(radius: float, scale: int) -> Floats:
    """Sharp pixels' distances from a block's centre, out to `radius` or the block's edge."""
    overhang = max(math.ceil(radius - scale / 2), 0)
    return np.arange(-overhang, scale + overhang) - (scale - 1) / 2


def _cubic(x: Floats) -> Floats:
    """The kernel of Keys (1981)."""
    outer = np.where(x < 2, ((2.5 - 0.5 * x) * x - 4) * x + 2, 0)
    return np.where(x < 1, (1.5 * x - 2.5) * x**2 + 1, outer)


def _separable(profile: Floats, scale: int) -> Camera:
    return Camera(scale, np.outer(profile, profile) / profile.sum() ** 2)


def _after(spread: Floats, scale: int, name: str) -> Camera:
    """Block means after a convolution with `spread`, whose centre is at `shape // 2`."""
    is_kernel = spread.ndim == 2 and spread.dtype.kind in "buif" and np.isfinite(spread).all()
    if not is_kernel or not spread.sum() > 0:
        raise InputError(f"{name}: a blur kernel is a 2D array of numbers whose sum is above zero")
    radius = max(spread.shape) // 2
    if 2 * radius > _WIDEST_PIXELS * scale:
        raise InputError(
            f"{name}: at this scale a kernel is at most {_WIDEST_PIXELS * scale + 1} pixels wide"
        )
    square = np.pad(spread, [(radius - n // 2, radius - (n - 1) // 2) for n in spread.shape])
    block = sum(np.eye(len(square) + scale - 1, len(square), -k) for k in range(scale))
    footprint = block @ square[::-1, ::-1] @ np.transpose(block)
    return Camera(scale, footprint / footprint.sum())
