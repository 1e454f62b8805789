"""Sampling a view out of a picture, touching only the region that it needs."""

import math

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, Picture, brief_kernel

# Up to this many source pixels per output pixel, interpolation alone does not alias visibly.
_LARGEST_PLAIN_STEP = 1.25


def sample_map(picture: Picture, positions: Floats, *, step: float, cubic: bool = False) -> Image:
    """Read `picture` at (height, width, 2) x, y `positions`, repeating its edge beyond it.

    `step` is the typical distance between neighbouring positions; it sets the low-pass filter.
    """
    positions = np.ascontiguousarray(positions, np.float32)
    region, origin, shrink = _filtered_region(picture, *_bounds(positions), step)
    kind = cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR
    in_region = _in_region(positions, origin, shrink)
    if region.shape[2:] != (3,) or region.dtype != np.uint8:
        return cv2.remap(region, in_region, None, kind, borderMode=cv2.BORDER_REPLICATE)
    # OpenCV reads pixels of four bytes more than twice as fast as those of three.
    padded = cv2.cvtColor(region, cv2.COLOR_RGB2RGBA)
    view = cv2.remap(padded, in_region, None, kind, borderMode=cv2.BORDER_REPLICATE)
    return cv2.cvtColor(view, cv2.COLOR_RGBA2RGB)


@brief_kernel
def _bounds(positions: Floats) -> tuple[tuple[float, float], tuple[float, float]]:
    flat = positions.ravel()
    left, top, right, bottom = flat[0], flat[1], flat[0], flat[1]
    for k in range(0, len(flat), 2):
        left, right = min(left, flat[k]), max(right, flat[k])
        top, bottom = min(top, flat[k + 1]), max(bottom, flat[k + 1])
    return (left, top), (right, bottom)


@brief_kernel
def _in_region(positions: Floats, origin: tuple[float, float], shrink: int) -> Floats:
    result = np.empty_like(positions)
    flat, moved, scale = positions.ravel(), result.ravel(), np.float32(1 / shrink)
    left, top = np.float32(origin[0]), np.float32(origin[1])
    for k in range(len(flat) // 2):
        moved[2 * k], moved[2 * k + 1] = (
            (flat[2 * k] - left) * scale,
            (flat[2 * k + 1] - top) * scale,
        )
    return result


def sample_affine(picture: Picture, to_picture: Floats, shape: tuple[int, int]) -> Image:
    """Read a (height, width) view whose pixel (x, y) lies at `to_picture @ (x, y, 1)`."""
    height, width = shape
    (xx, xy, x0), (yx, yy, y0) = to_picture.tolist()
    xs, ys = (
        (x0, x0 + xx * width, x0 + xy * height, x0 + xx * width + xy * height),
        (y0, y0 + yx * width, y0 + yy * height, y0 + yx * width + yy * height),
    )
    step = math.sqrt(abs(xx * yy - xy * yx))
    region, origin, shrink = _filtered_region(picture, (min(xs), min(ys)), (max(xs), max(ys)), step)
    to_region = np.array([[xx, xy, x0 - origin[0]], [yx, yy, y0 - origin[1]]]) / shrink
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        region, to_region, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )


def _filtered_region(
    picture: Picture, low: tuple[float, float], high: tuple[float, float], step: float
) -> tuple[Image, tuple[float, float], int]:
    """Cut out and low-pass a box. Returns it, where its first pixel lies, and its pixel size."""
    shrink = max(1, 2 * int(step / 1.9))
    spans = []
    for start, stop, size in zip(low, high, picture.shape[1::-1], strict=True):
        shrink = min(shrink, size)
        spans.append((start - 3 * step - 2, stop + 3 * step + 3, size))
    # Blocks keep their place in the picture, so that a moving box adds no flicker.
    columns, rows = (_whole_blocks(*span, shrink) for span in spans)
    halved = getattr(picture, "halved", None) if shrink % 2 == 0 else None
    region = halved(rows, columns) if halved else picture[rows, columns]
    blocks = ((columns.stop - columns.start) // shrink, (rows.stop - rows.start) // shrink)
    if region.shape[1::-1] != blocks:
        region = cv2.resize(region, blocks, interpolation=cv2.INTER_AREA)
    if step / shrink > _LARGEST_PLAIN_STEP:
        sigma = 0.4 * math.sqrt((step / shrink) ** 2 - _LARGEST_PLAIN_STEP**2)
        taps = 3 if sigma < 0.7 else 5
        region = cv2.GaussianBlur(region, (taps, taps), sigma)
    half = (shrink - 1) / 2
    return region, (columns.start + half, rows.start + half), shrink


def _whole_blocks(start: float, stop: float, size: int, block: int) -> slice:
    first = min(max(int(start // block), 0), size // block - 1)
    last = min(max(int(stop // block), first), size // block - 1)
    return slice(first * block, (last + 1) * block)


def grey(view: Image) -> Image:
    """An RGB view's brightness."""
    return np.asarray(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), np.uint8)
