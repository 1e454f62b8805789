"""The frames of a video, a photo or a list, to be read once for tracking and again for views."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from enface.core.arrays import Image, Picture
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.threads import MOST_THREADS, read_ahead, usable_cores
from enface.face.landmarks.mesh import FaceMesh
from enface.face.tracking.face_store import FaceStore, region_of
from enface.face.tracking.rereader import Rereader
from enface.media.frame import Frame
from enface.media.image import as_rgb, is_photo, read_image
from enface.media.lens import tagged_fov
from enface.media.sequence import DEFAULT_FPS, open_video
from enface.media.video import Video, exact_rate

Source = PathLike | Video | Iterable[Frame] | Iterable[Image]
# A clip with no more pixels than this stays in memory, and is not decoded twice.
_KEPT_PIXELS = 16_000_000
# Larger frames are not decoded ahead or on threads, each of which takes 100 MB at 4K.
_LARGE_FRAME_PIXELS = 3_000_000
# Smaller frames are decoded in less time than it takes to hand them over from a thread.
_SMALL_FRAME_PIXELS = 300_000


class Footage:
    """`name` is for messages, and `video` is None unless the source is a video file.

    `workers` is the number of threads to work on it with, beside the caller's.
    """

    def __init__(
        self, source: Source, *, fps: float | Fraction | None, threads: int | None
    ) -> None:
        threads = threads or min(usable_cores(), MOST_THREADS)
        self.name, self.workers = "frames", threads if threads > 1 else 0
        self.video: Video | None = None
        self.keeps_whole_faces = False
        """Whether the first pass keeps more than the mouths. It only affects the speed."""
        self._kept: list[Frame] = []
        self._faces: FaceStore | None = None
        if isinstance(source, Video):
            self.video = source if fps is None else open_video(source.path, fps=fps)
            self.name, source = str(source.path), source.path
        elif not isinstance(source, str | os.PathLike):
            self._kept = as_frames(source, fps=fps or DEFAULT_FPS)
        elif is_photo(source):
            self.name, self._kept = str(source), [Frame(0, 0.0, read_image(source))]
        else:
            self.name, self.video = str(source), open_video(source, fps=fps)
        self.path = source if isinstance(source, str | os.PathLike) else None
        self.is_photo = self.path is not None and self.video is None
        self.rate = self.video.rate if self.video else exact_rate(fps or DEFAULT_FPS)
        self._rereader = Rereader(self._decode_again, self.name)

    def tagged_fov(self, shape: tuple[int, ...]) -> float | None:
        """The field of view that the file's tags give for its frames, which are of some shape."""
        return tagged_fov(Path(self.path), shape, is_photo=self.is_photo) if self.path else None

    def keep(self, index: int, picture: Picture, face: FaceMesh) -> None:
        """During the first pass: keep the pixels around a face, for `picture`."""
        if self.video and not (self.video.expected_frames or math.inf) <= self._most_kept(
            self.video
        ):
            self._faces = self._faces or FaceStore()
            self._faces.add(index, picture, *region_of(face, whole=self.keeps_whole_faces))

    def close(self) -> None:
        self._rereader.close()
        if self._faces:
            self._faces.close()

    def picture(self, index: int, *, faces_only: bool) -> Picture:
        """After the first pass: a frame's picture. Ask in order, and use it before many more."""
        if self._kept or self.video is None:
            return self._kept[index].picture
        if faces_only and self._faces and self._faces.is_complete:
            return self._faces.picture(index, self.video.shape, self._rereader.picture)
        return self._rereader.picture(index)

    @staticmethod
    def _most_kept(video: Video) -> int:
        return _KEPT_PIXELS // (video.shape[0] * video.shape[1])

    def read(self) -> Iterator[Frame]:
        """The first pass."""
        if self.video is None:
            yield from self._kept
            return
        kept: list[Frame] | None = []
        most = self._most_kept(self.video)
        for frame in self._decoded(self.video, threads=1):
            if kept is not None and len(kept) < most:
                kept.append(frame)
            else:
                kept = None
            yield frame
        self._kept = kept or []

    def _decode_again(self) -> Iterable[Frame]:
        """FFmpeg's threads can hide damage, so they get whole files only."""
        assert self.video is not None
        return self._decoded(self.video, threads=1 if self.video.damage else self.workers)

    def _decoded(self, video: Video, *, threads: int) -> Iterable[Frame]:
        """The frames, decoded beside the other work as far as memory allows."""
        pixels = video.shape[0] * video.shape[1]
        if not (self.workers and _SMALL_FRAME_PIXELS < pixels <= _LARGE_FRAME_PIXELS):
            return video
        return read_ahead(video.frames(threads=threads), batch=2 * _LARGE_FRAME_PIXELS // pixels)


def as_frames(items: Iterable[Frame] | Iterable[Image], *, fps: float | Fraction) -> list[Frame]:
    """Check a caller's frames or pictures, and number them from 0. Pictures come at `fps`."""
    shape: tuple[int, ...] = getattr(items, "shape", ())
    if len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4):
        raise InputError("frames: got one picture where a list of them is expected; pass [picture]")
    if not isinstance(items, Iterable):
        raise InputError(f"frames: expected a path or pictures, not {type(items).__name__}")
    rate, frames = float(exact_rate(fps)), []
    # A generator, such as a camera's, may fill one buffer again and again.
    is_stored = isinstance(items, list | tuple | np.ndarray)
    for number, item in enumerate(items):
        frame = item if isinstance(item, Frame) else Frame(number, number / rate, np.asarray(item))
        picture = frame.picture
        if isinstance(picture, np.ndarray):
            picture = as_rgb(picture if is_stored else picture.copy(), name=f"frame {number}")
        frames.append(replace(frame, index=number, picture=picture))
    if len({frame.picture.shape for frame in frames}) != 1:
        raise InputError("frames: expected one or more frames, all of one size")
    return frames
