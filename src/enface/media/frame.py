"""A decoded frame, as a player would show it."""

from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from enface.arrays import Image
from enface.geometry.sampling import Picture
from enface.media.hdr import NITS, ToneMappedPicture
from enface.media.planar import PlanarPicture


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
