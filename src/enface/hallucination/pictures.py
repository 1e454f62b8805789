"""Small operations on pictures of shape (..., height, width, channels)."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from enface.core.arrays import Floats, Image
from enface.face.geometry.rigid import Pose

Pixels = NDArray[Any]
"""A picture as uint8 or as floats."""

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Contrast below this many grey levels is left faint, so that noise on a flat wall stays faint.
_CONTRAST_FLOOR = 5.0


@dataclass(frozen=True)
class Window:
    """A rectangle of the tiny picture, in its pixels."""

    top: int
    left: int
    height: int
    width: int

    @classmethod
    def around(cls, centre: Floats, radius: float, shape: tuple[int, ...]) -> Self:
        """The part of a picture within `radius` of an x, y centre; at least one pixel."""
        spans = []
        for middle, size in zip(centre[1::-1], shape, strict=False):
            start = min(max(math.floor(middle - radius + 0.5), 0), size - 1)
            spans.append(
                (start, min(max(math.ceil(middle + radius + 0.5), start + 1), size) - start)
            )
        return cls(spans[0][0], spans[1][0], spans[0][1], spans[1][1])

    def grown(self, margin: int, shape: tuple[int, ...]) -> "Window":
        """The window with a margin on every side, as far as a picture of `shape` goes."""
        top, left = max(self.top - margin, 0), max(self.left - margin, 0)
        bottom = min(self.top + self.height + margin, shape[0])
        return Window(
            top, left, bottom - top, min(self.left + self.width + margin, shape[1]) - left
        )

    def within(self, outer: "Window") -> "Window":
        """The same rectangle, in the pixels of a window around it."""
        return Window(self.top - outer.top, self.left - outer.left, self.height, self.width)

    def shape(self, scale: int = 1) -> tuple[int, int]:
        """Its size in a picture enlarged `scale` times."""
        return self.height * scale, self.width * scale

    def slices(self, scale: int = 1) -> tuple[slice, slice]:
        """Its rows and columns in a picture enlarged `scale` times."""
        rows = slice(self.top * scale, (self.top + self.height) * scale)
        return rows, slice(self.left * scale, (self.left + self.width) * scale)

    def inside(self, pose: Pose, scale: int = 1) -> Pose:
        """Restate a pose in the pixels of this window, enlarged `scale` times."""
        origin = (pose.translation - (self.left - 0.5, self.top - 0.5, 0)) * scale - (0.5, 0.5, 0)
        return Pose(pose.scale * scale, pose.rotation, origin)


def luma(picture: Pixels) -> Floats:
    """Brightness as float32, without the channel axis."""
    return picture[..., 0].astype(np.float32) if picture.shape[-1] == 1 else picture @ _LUMA


def to_bytes(picture: Pixels) -> Image:
    """Round and clip to uint8."""
    return np.rint(np.clip(picture, 0, 255)).astype(np.uint8)


def with_channels(picture: Image, channels: int) -> Image:
    """The same picture in grey (1) or in RGB (3)."""
    if picture.shape[-1] == channels:
        return picture
    conversion = cv2.COLOR_GRAY2RGB if channels == 3 else cv2.COLOR_RGB2GRAY
    return np.atleast_3d(cv2.cvtColor(picture, conversion))


def resize(picture: Pixels, shape: tuple[int, int]) -> Pixels:
    """Shrink by area, or enlarge by bicubic interpolation."""
    method = cv2.INTER_AREA if shape[0] < picture.shape[0] else cv2.INTER_CUBIC
    resized = cv2.resize(picture, shape[::-1], interpolation=method)
    return np.asarray(resized).reshape(*shape, *picture.shape[2:])


def enlarge(picture: Pixels, scale: int) -> Floats:
    """Bicubic interpolation, as float32."""
    return resize(picture.astype(np.float32), (picture.shape[0] * scale, picture.shape[1] * scale))


def smooth(planes: Floats, sigma: float) -> Floats:
    """A Gaussian blur of the last two axes."""
    return _blur_matrix(planes.shape[-2], sigma) @ planes @ _blur_matrix(planes.shape[-1], sigma).T


def structure(planes: Floats) -> Floats:
    """Local detail over local contrast, in the last two axes: the picture less its lighting."""
    detail = planes - smooth(planes, 1.5)
    return detail / np.sqrt(smooth(detail**2, 2.5) + _CONTRAST_FLOOR**2)


@lru_cache(64)
def _blur_matrix(size: int, sigma: float) -> Floats:
    distance = np.abs(np.arange(size)[:, None] - np.arange(size)) / sigma
    weights = np.where(distance < 4, np.exp(-0.5 * distance**2), 0)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
