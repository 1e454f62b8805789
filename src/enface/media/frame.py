"""A decoded frame, turned into upright RGB only where someone looks."""

from dataclasses import dataclass
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from enface.arrays import Floats, Image, kernel
from enface.geometry.sampling import Picture
from enface.media.hdr import NITS, ToneMappedPicture

# The shares of red and blue in luma, by FFmpeg's colour space number. All else is BT.601.
_LUMA_SHARES = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_BT601 = (0.299, 0.114)


@dataclass(frozen=True)
class Frame:
    """A picture, its number from 0, and its time in seconds since the first frame."""

    index: int
    time: float
    picture: Picture

    @property
    def pixels(self) -> Image:
        """The whole picture: uint8 RGB of shape (height, width, 3)."""
        return self.picture[:, :]


class PlanarPicture:
    """An 8-bit 4:2:0 frame. Converting the face alone saves most of the work on large frames."""

    def __init__(self, frame: av.VideoFrame) -> None:
        self.shape: tuple[int, ...] = (frame.height, frame.width, 3)
        # FFmpeg pads its rows, so a last pixel without a partner is safe to read as a pair.
        self._planes = [
            np.frombuffer(cast(bytes, plane), np.uint8).reshape(-1, plane.line_size)
            for plane in frame.planes
        ]
        red, blue = _LUMA_SHARES.get(frame.colorspace, _BT601)
        full = frame.color_range == ColorRange.JPEG or frame.format.name == "yuvj420p"
        black, luma, chroma = (0, 1.0, 2.0) if full else (16, 255 / 219, 255 / 112)
        v_red, u_blue, green = chroma * (1 - red), chroma * (1 - blue), 1 - red - blue
        gains = [black, luma, v_red, u_blue * blue / green, v_red * red / green, u_blue]
        self._gains = np.array(gains, np.float32)

    def __getitem__(self, region: tuple[slice, slice], /) -> Image:
        top, bottom, _ = region[0].indices(self.shape[0])
        left, right, _ = region[1].indices(self.shape[1])
        # The kernel works on pairs of pixels, which share their colour.
        first, last = left // 2, (right + 1) // 2
        rgb = np.empty((bottom - top, (last - first) * 6), np.uint8)
        luma, u, v = self._planes
        _yuv_to_rgb(luma, u, v, top, first, self._gains, rgb)
        return rgb.reshape(bottom - top, -1, 3)[:, left - 2 * first : right - 2 * first]


@kernel
def _yuv_to_rgb(
    luma: Image, u: Image, v: Image, top: int, first_pair: int, gains: Floats, rgb: Image
) -> None:
    black, gain, v_red, u_green, v_green, u_blue = gains
    zero, half, grey, white = np.float32(0), np.float32(0.5), np.float32(128), np.float32(255)
    for row in range(rgb.shape[0]):
        lumas, out = luma[top + row, 2 * first_pair :], rgb[row]
        us, vs = u[(top + row) // 2, first_pair:], v[(top + row) // 2, first_pair:]
        for pair in range(rgb.shape[1] // 6):
            cb, cr = np.float32(us[pair]) - grey, np.float32(vs[pair]) - grey
            red, green, blue = v_red * cr, -u_green * cb - v_green * cr, u_blue * cb
            for k in range(2):
                level = gain * (np.float32(lumas[2 * pair + k]) - black) + half
                out[6 * pair + 3 * k] = np.int32(min(max(level + red, zero), white))
                out[6 * pair + 3 * k + 1] = np.int32(min(max(level + green, zero), white))
                out[6 * pair + 3 * k + 2] = np.int32(min(max(level + blue, zero), white))


class TurnedPicture:
    """A stored picture, transposed and then mirrored as it is sliced."""

    def __init__(self, stored: Picture, transpose: bool, mirror_x: bool, mirror_y: bool) -> None:
        height, width = stored.shape[:2]
        self.shape: tuple[int, ...] = (width, height, 3) if transpose else (height, width, 3)
        self._stored, self._transpose, self._mirrors = stored, transpose, (mirror_y, mirror_x)

    def __getitem__(self, region: tuple[slice, slice], /) -> Image:
        spans = []
        for span, size, is_mirrored in zip(region, self.shape, self._mirrors, strict=False):
            start, stop, _ = span.indices(size)
            spans.append(slice(size - stop, size - start) if is_mirrored else slice(start, stop))
        rows, columns = spans
        rgb = (
            cv2.transpose(self._stored[columns, rows])
            if self._transpose
            else self._stored[rows, columns]
        )
        for axis in np.flatnonzero(self._mirrors):
            rgb = cv2.flip(rgb, int(axis))
        return rgb


class Display:
    """Shows a stream's frames as a player would: square pixels, upright, and at one size."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: float) -> None:
        # Pixels are only ever stretched, so that no detail is lost.
        self._width = round(first.width * max(pixel_aspect, 1))
        self._height = round(first.height * max(1 / pixel_aspect, 1))
        self._reformatter = VideoReformatter()
        self._orientation = _orientation(first)
        size = (self._height, self._width)
        self.shape = size[::-1] if self._orientation[0] else size

    def __call__(self, frame: av.VideoFrame) -> Picture:
        stored = self._stored(frame)
        if frame.color_trc in NITS:
            stored = ToneMappedPicture(stored, frame.color_trc)
        return TurnedPicture(stored, *self._orientation) if any(self._orientation) else stored

    def _stored(self, frame: av.VideoFrame) -> Picture:
        is_planar = frame.format.name.startswith(("yuv420p", "yuvj420p"))
        wanted = "rgb24" if not is_planar else "yuvj420p" if "j" in frame.format.name else "yuv420p"
        if (frame.width, frame.height, frame.format.name) != (self._width, self._height, wanted):
            frame = self._reformatter.reformat(
                frame,
                self._width,
                self._height,
                wanted,
                interpolation=Interpolation.BICUBIC,
                src_color_range=frame.color_range,
                dst_color_range=frame.color_range if is_planar else ColorRange.JPEG,
                threads=1,
            )
        return PlanarPicture(frame) if is_planar else np.asarray(frame.to_ndarray(), np.uint8)


def _orientation(frame: av.VideoFrame) -> tuple[bool, bool, bool]:
    """Whether to transpose, then mirror x, then mirror y, by the frame's display matrix."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    if stored is None:
        return False, False, False
    # Stored pixel (p, q) is shown at (a p + c q, b p + d q).
    a, b, _, c, d = np.frombuffer(bytes(stored), np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)
