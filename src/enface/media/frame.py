"""A decoded frame, as a player would show it."""

from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from enface.core.arrays import Image, Picture
from enface.media.hdr import NITS, ToneMappedPicture
from enface.media.planar import SAMPLE_BITS, PlanarPicture

BT709, _UNTAGGED, _BT601 = 1, 2, 6  # FFmpeg's numbers for colour spaces
_SAME_SHAPE = 0.01


def usual_colorspace(width: int, height: int) -> int:
    """The colour space that players assume for an untagged frame: BT.709 for HD, else BT.601."""
    return BT709 if width >= 1280 or height > 576 else _BT601


@dataclass(frozen=True)
class Frame:
    """A picture, its number from 0, and its time in seconds since the first frame."""

    index: int
    time: float
    picture: Picture

    def __repr__(self) -> str:
        height, width = self.picture.shape[:2]
        return f"Frame({self.index}, at {self.time:.3f} s, {width}x{height})"

    @property
    def pixels(self) -> Image:
        """The whole picture: uint8 RGB of shape (height, width, 3)."""
        return self.picture[:, :]

    def glance(self, side: int) -> Image:
        """A quick, tiny square of luma and chroma as they are stored, to compare frames by."""
        stored = self.picture
        while isinstance(stored, TurnedPicture | ToneMappedPicture):
            stored = stored.stored
        if isinstance(stored, PlanarPicture):
            points = stored.glance(3 * side)
        else:
            rgb = cv2.resize(stored[:, :], (3 * side,) * 2, interpolation=cv2.INTER_NEAREST)
            points = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV)
        return cv2.resize(points, (side, side), interpolation=cv2.INTER_AREA)


class TurnedPicture:
    """A stored picture, transposed and then mirrored as it is sliced."""

    def __init__(self, stored: Picture, transpose: bool, mirror_x: bool, mirror_y: bool) -> None:
        height, width = stored.shape[:2]
        self.shape: tuple[int, ...] = (width, height, 3) if transpose else (height, width, 3)
        self.stored, self._transpose, self._mirrors = stored, transpose, (mirror_y, mirror_x)

    def __getitem__(self, region: tuple[slice, slice], /) -> Image:
        spans = []
        for span, size, is_mirrored in zip(region, self.shape, self._mirrors, strict=False):
            start, stop, _ = span.indices(size)
            spans.append(slice(size - stop, size - start) if is_mirrored else slice(start, stop))
        rows, columns = spans
        rgb = (
            cv2.transpose(self.stored[columns, rows])
            if self._transpose
            else self.stored[rows, columns]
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

    def __call__(self, frame: av.VideoFrame, pixel_aspect: float) -> Picture:
        if frame.colorspace == _UNTAGGED:
            frame.colorspace = usual_colorspace(frame.width, frame.height)
        widening = frame.width * pixel_aspect / frame.height / (self._width / self._height)
        stored = (
            self._stored(frame) if abs(widening - 1) < _SAME_SHAPE else self._boxed(frame, widening)
        )
        if frame.color_trc in NITS:
            stored = ToneMappedPicture(stored, frame.color_trc)
        return TurnedPicture(stored, *self._orientation) if any(self._orientation) else stored

    def _boxed(self, frame: av.VideoFrame, widening: float) -> Image:
        """A frame of another shape than the first, between black bars."""
        width = round(self._width * min(widening, 1))
        height = round(self._height / max(widening, 1))
        top, left = (self._height - height) // 2, (self._width - width) // 2
        boxed = np.zeros((self._height, self._width, 3), np.uint8)
        fitted = frame.to_ndarray(
            width=width, height=height, format="rgb24", interpolation="BICUBIC"
        )
        boxed[top : top + height, left : left + width] = fitted
        return boxed

    def _stored(self, frame: av.VideoFrame) -> Picture:
        is_planar = frame.format.name in SAMPLE_BITS
        wanted = frame.format.name if is_planar else "rgb24"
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
        return PlanarPicture.of(frame) if is_planar else np.asarray(frame.to_ndarray(), np.uint8)


def _orientation(frame: av.VideoFrame) -> tuple[bool, bool, bool]:
    """Whether to transpose, then mirror x, then mirror y, by the frame's display matrix."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    if stored is None:
        return False, False, False
    # Stored pixel (p, q) is shown at (a p + c q, b p + d q).
    a, b, _, c, d = np.frombuffer(bytes(stored), np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)
