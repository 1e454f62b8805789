"""How a sharp picture became a tiny one: `y = S H x`, with a blur H and a decimation S."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import cv2
import numpy as np

from enface.core.arrays import Floats
from enface.hallucination.pictures import Pixels, resize


@dataclass(frozen=True, eq=False)
class Camera:
    """Tiny pixel (i, j) is the mean under `footprint`, centred on block (i, j) of the picture.

    The footprint is square, sums to one, and overhangs the `scale` x `scale` block by whole
    pixels. Beyond its edge, a picture is taken to continue as its mirror image.
    """

    scale: int
    footprint: Floats

    @classmethod
    def of_block_means(cls, scale: int) -> Self:
        """The camera without blur."""
        return cls(scale, np.full((scale, scale), 1 / scale**2))

    @property
    def overhang(self) -> int:
        """How many sharp pixels the footprint reaches past its block, on each side."""
        return (len(self.footprint) - self.scale) // 2

    @property
    def spread(self) -> float:
        """The footprint's standard deviation along an axis, in sharp pixels."""
        offsets = np.arange(len(self.footprint)) - (len(self.footprint) - 1) / 2
        return float(np.sqrt(self.footprint.sum(axis=0) @ offsets**2))

    def at_scale(self, scale: int) -> "Camera":
        """The same camera, for sharp pictures that are only `scale` times the tiny one."""
        overhang = math.ceil(self.overhang * scale / self.scale)
        old = np.arange(-self.overhang, self.scale + self.overhang + 1) / self.scale
        new = np.arange(-overhang, scale + overhang + 1)[:, None] / scale
        overlap = np.minimum(new[1:], old[1:]) - np.maximum(new[:-1], old[:-1])
        shares = overlap.clip(0) * self.scale
        return Camera(scale, shares @ self.footprint @ shares.T)

    def blur(self, picture: Pixels) -> Floats:
        """At each pixel of a picture, the tiny pixel of the block whose top left it is."""
        depth = cv2.CV_64F if picture.dtype == np.float64 else cv2.CV_32F
        anchor, border = (self.overhang, self.overhang), cv2.BORDER_REFLECT
        if self._factors is None:
            blurred = cv2.filter2D(picture, depth, self.footprint, None, anchor, 0, border)
        else:
            blurred = cv2.sepFilter2D(picture, depth, *self._factors, None, anchor, 0, border)
        return cast(Floats, blurred.reshape(picture.shape))

    def shrink(self, picture: Pixels) -> Floats:
        """`S H x`, for one picture with or without a channel axis."""
        height, width = (side // self.scale for side in picture.shape[:2])
        is_whole = picture.shape[:2] == (height * self.scale, width * self.scale)
        if self._is_block_mean and is_whole and picture.dtype == np.float32:  # far less work
            return resize(picture, (height, width))
        return self.blur(picture)[:: self.scale, :: self.scale].copy()

    def shrink_all(self, pictures: Pixels) -> Floats:
        """`shrink` for a stack of pictures."""
        return np.stack([self.shrink(picture) for picture in pictures])

    def transfer(self, shape: tuple[int, int]) -> Floats:
        """The Fourier transform of H, on cyclic sharp pictures of `shape`."""
        offsets = 2j * np.pi * (np.arange(len(self.footprint)) - self.overhang)
        rows, columns = (np.exp(np.outer(np.fft.fftfreq(size), offsets)) for size in shape)
        return rows @ self.footprint @ columns.T

    @cached_property
    def _is_block_mean(self) -> bool:
        return not self.overhang and np.allclose(self.footprint, 1 / self.scale**2)

    @cached_property
    def _factors(self) -> tuple[Floats, Floats] | None:
        """The footprint's horizontal and vertical parts, if it is their product."""
        across, down = self.footprint.sum(axis=0), self.footprint.sum(axis=1)
        is_product = np.allclose(np.outer(down, across), self.footprint, rtol=0, atol=1e-12)
        return (across, down) if is_product else None
