"""YUV frames as pictures that turn into RGB only where someone looks."""

from functools import cache
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from enface.core.arrays import Floats, Image, brief_kernel, kernel

# The shares of red and blue in luma, by FFmpeg's colour space number. All else is BT.601.
_LUMA_SHARES = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_BT601 = (0.299, 0.114)
SAMPLE_BITS = {"yuv420p": 8, "yuvj420p": 8, "yuv420p10le": 10, "yuv420p12le": 12}
"""The pixel formats that a `PlanarPicture` takes."""


class PlanarPicture:
    """An 8-bit 4:2:0 frame. Converting the face alone saves most of the work on large frames."""

    def __init__(self, planes: list[Image], shape: tuple[int, int], gains: Floats) -> None:
        self.shape: tuple[int, ...] = (*shape, 3)
        self._planes, self.gains = planes, gains

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "PlanarPicture":
        bits = SAMPLE_BITS[frame.format.name]
        planes = [_eight_bits(plane, bits) for plane in frame.planes]
        is_full = frame.color_range == ColorRange.JPEG or frame.format.name == "yuvj420p"
        return cls(planes, (frame.height, frame.width), _gains(frame.colorspace, is_full))

    def packed(self, rows: slice, columns: slice) -> bytes:
        """The samples of a region with even bounds."""
        luma, *chroma = self._planes
        half = (
            slice(rows.start // 2, rows.stop // 2),
            slice(columns.start // 2, columns.stop // 2),
        )
        return b"".join(
            [luma[rows, columns].tobytes(), *(plane[half].tobytes() for plane in chroma)]
        )

    @classmethod
    def unpacked(cls, samples: bytes, shape: tuple[int, int], gains: Floats) -> "PlanarPicture":
        values, pixels = np.frombuffer(samples, np.uint8), shape[0] * shape[1]
        u, v = values[pixels:].reshape(2, shape[0] // 2, shape[1] // 2)
        return cls([values[:pixels].reshape(shape), u, v], shape, gains)

    def __getitem__(self, region: tuple[slice, slice], /) -> Image:
        top, bottom, _ = region[0].indices(self.shape[0])
        left, right, _ = region[1].indices(self.shape[1])
        # The kernel works on pairs of pixels, which share their colour.
        first, last = left // 2, (right + 1) // 2
        rgb = np.empty((bottom - top, (last - first) * 6), np.uint8)
        luma, u, v = self._planes
        _yuv_to_rgb(luma, u, v, top, first, self.gains, rgb)
        return rgb.reshape(bottom - top, -1, 3)[:, left - 2 * first : right - 2 * first]

    def glance(self, samples: int) -> Image:
        """Luma and chroma at a square grid of points."""
        luma, u, v = self._planes
        return _glance(luma, u, v, self.shape[0], self.shape[1], samples)

    def halved(self, rows: slice, columns: slice) -> Image:
        """The 2x2 means of a region with even bounds: one pixel for each sample of colour."""
        rgb = np.empty(
            ((rows.stop - rows.start) // 2, (columns.stop - columns.start) // 2 * 3), np.uint8
        )
        luma, u, v = self._planes
        _halved_rgb(luma, u, v, rows.start // 2, columns.start // 2, self.gains, rgb)
        return rgb.reshape(len(rgb), -1, 3)


@cache
def _gains(colorspace: int, is_full_range: bool) -> Floats:
    """Frames share them: small arrays that outlive their frames would fragment the heap."""
    red, blue = _LUMA_SHARES.get(colorspace, _BT601)
    black, luma, chroma = (0, 1.0, 2.0) if is_full_range else (16, 255 / 219, 255 / 112)
    v_red, u_blue, green = chroma * (1 - red), chroma * (1 - blue), 1 - red - blue
    gains = [black, luma, v_red, u_blue * blue / green, v_red * red / green, u_blue]
    return np.array(gains, np.float32)


def _eight_bits(plane: av.video.plane.VideoPlane, bits: int) -> Image:
    """FFmpeg would dither deeper samples, and enlarging turns that into a chequer pattern."""
    # FFmpeg pads its rows, so a last pixel without a partner is safe to read as a pair.
    rows = np.frombuffer(cast(bytes, plane), np.uint8).reshape(-1, plane.line_size)
    return rows if bits == 8 else cv2.convertScaleAbs(rows.view("<u2"), alpha=2 ** (8 - bits))


@brief_kernel
def _glance(luma: Image, u: Image, v: Image, height: int, width: int, samples: int) -> Image:
    points = np.empty((samples, samples, 3), np.uint8)
    for i in range(samples):
        y = (2 * i + 1) * height // (2 * samples)
        for j in range(samples):
            x = (2 * j + 1) * width // (2 * samples)
            points[i, j, 0], points[i, j, 1] = luma[y, x], u[y // 2, x // 2]
            points[i, j, 2] = v[y // 2, x // 2]
    return points


@kernel
def _halved_rgb(
    luma: Image, u: Image, v: Image, top: int, left: int, gains: Floats, rgb: Image
) -> None:
    black, gain, v_red, u_green, v_green, u_blue = gains
    half, quarter, grey = np.float32(0.5), np.float32(0.25), np.float32(128)
    for row in range(rgb.shape[0]):
        upper, lower = luma[2 * (top + row), 2 * left :], luma[2 * (top + row) + 1, 2 * left :]
        us, vs, out = u[top + row, left:], v[top + row, left:], rgb[row]
        for k in range(rgb.shape[1] // 3):
            total = np.float32(upper[2 * k]) + np.float32(upper[2 * k + 1])
            total += np.float32(lower[2 * k]) + np.float32(lower[2 * k + 1])
            level = gain * (quarter * total - black) + half
            cb, cr = np.float32(us[k]) - grey, np.float32(vs[k]) - grey
            out[3 * k] = _level(level + v_red * cr)
            out[3 * k + 1] = _level(level - u_green * cb - v_green * cr)
            out[3 * k + 2] = _level(level + u_blue * cb)


@kernel
def _level(value: np.float32) -> np.int32:
    return np.int32(min(max(value, np.float32(0)), np.float32(255)))


@kernel
def _yuv_to_rgb(
    luma: Image, u: Image, v: Image, top: int, first_pair: int, gains: Floats, rgb: Image
) -> None:
    black, gain, v_red, u_green, v_green, u_blue = gains
    half, grey = np.float32(0.5), np.float32(128)
    for row in range(rgb.shape[0]):
        lumas, out = luma[top + row, 2 * first_pair :], rgb[row]
        us, vs = u[(top + row) // 2, first_pair:], v[(top + row) // 2, first_pair:]
        for pair in range(rgb.shape[1] // 6):
            cb, cr = np.float32(us[pair]) - grey, np.float32(vs[pair]) - grey
            red, green, blue = v_red * cr, -u_green * cb - v_green * cr, u_blue * cb
            for k in range(2):
                level = gain * (np.float32(lumas[2 * pair + k]) - black) + half
                out[6 * pair + 3 * k] = _level(level + red)
                out[6 * pair + 3 * k + 1] = _level(level + green)
                out[6 * pair + 3 * k + 2] = _level(level + blue)
