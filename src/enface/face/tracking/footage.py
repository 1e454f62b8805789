"""The frames of a video, a photo or a list, to be read once for tracking and again for views."""

import math
import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from enface.core.arrays import Image, Picture
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.threads import MOST_THREADS, read_ahead, usable_cores
from enface.face.tracking.face_store import FaceStore
from enface.face.tracking.rereader import Rereader
from enface.media.frame import Frame
from enface.media.image import as_rgb, is_photo, read_image
from enface.media.lens import tagged_fov
from enface.media.pieces import VideoPiece
from enface.media.sequence import DEFAULT_FPS, open_video
from enface.media.video import Video, exact_rate

Source = PathLike | Video | Iterable[Frame] | Iterable[Image]
# A clip with no more pixels than this stays in memory, and is not decoded twice.
_KEPT_PIXELS = 16_000_000
# Larger frames are not decoded ahead, which takes 100 MB at 4K.
_LARGE_FRAME_PIXELS = 3_000_000
# Smaller frames are decoded in less time than it takes to hand them over from a thread.
_SMALL_FRAME_PIXELS = 300_000


@dataclass(frozen=True)
class TrackedPiece:
    """A piece of a video, and the pixels that the first pass kept of it."""

    piece: VideoPiece
    faces: FaceStore

    def frames(self, *, faces_only: bool) -> Iterator[Frame]:
        """With `faces_only`, pixels far from a face are slow."""
        piece = self.piece
        if not (faces_only and self.faces.is_complete):
            yield from piece
            return
        whole = Rereader(piece.video, [piece]).picture
        for index, time in zip(piece.numbers, piece.times.tolist(), strict=True):
            yield Frame(index, time, self.faces.picture(index, piece.video.shape, whole))


class Footage:
    """`name` is for messages, and `video` is None unless the source is a video file.

    Attributes
    ----------
    cores : int
        How many it may be worked on with.
    workers : int
        The threads that may work beside the caller's, where processes cannot.
    pieces : list of TrackedPiece
        After the first pass. There are none if the video was read in one go.
    """

    def __init__(
        self, source: Source, *, fps: float | Fraction | None, threads: int | None
    ) -> None:
        self.name, self.cores = "frames", threads or usable_cores()
        self.workers = min(self.cores, MOST_THREADS) if self.cores > 1 else 0
        self.video: Video | None = None
        self.keeps_whole_faces = False
        """Whether the first pass keeps more than the mouths. It only affects the speed."""
        self.stride = 1
        """The first pass runs the landmark network on one frame in so many."""
        self.saved_pieces: Path | None = None
        """A folder in which the first pass finds pieces that were scanned elsewhere."""
        self.pieces: list[TrackedPiece] = []
        self._kept: list[Frame] = []
        self._starts: list[int] = []
        self._faces: list[FaceStore] = []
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
        self._rereader = Rereader(self.video, []) if self.video else None

    def tagged_fov(self, shape: tuple[int, ...]) -> float | None:
        """The field of view that the file's tags give for its frames, which are of some shape."""
        return tagged_fov(Path(self.path), shape, is_photo=self.is_photo) if self.path else None

    def read(self) -> tuple[Iterator[Frame], FaceStore]:
        """For a first pass in one go: the frames, and a store for the pixels around the faces."""
        video = self.video
        is_long = video and (video.expected_frames or math.inf) > _most_kept(video)
        faces = FaceStore(whole=self.keeps_whole_faces, share=1 if is_long else 0)
        self._starts, self._faces = [0], [faces]
        return self._decoded(video) if video else iter(self._kept), faces

    def keep_pieces(self, pieces: list[TrackedPiece]) -> None:
        """After a first pass in pieces."""
        self.pieces, self._faces = pieces, [own.faces for own in pieces]
        self._starts = [own.piece.numbers.start for own in pieces]
        self._rereader = Rereader(pieces[0].piece.video, [own.piece for own in pieces])

    def picture(self, index: int, *, faces_only: bool) -> Picture:
        """After the first pass: a frame's picture. Ask in order, and use it before many more."""
        if self._kept or not (self.video and self._rereader):
            return self._kept[index].picture
        faces = self._faces[bisect_right(self._starts, index) - 1]
        if faces_only and faces.is_complete:
            return faces.picture(index, self.video.shape, self._rereader.picture)
        return self._rereader.picture(index)

    def close(self) -> None:
        if self._rereader:
            self._rereader.close()
        for faces in self._faces:
            faces.close()

    def _decoded(self, video: Video) -> Iterator[Frame]:
        frames: Iterable[Frame] = video
        pixels = video.shape[0] * video.shape[1]
        if self.workers and _SMALL_FRAME_PIXELS < pixels <= _LARGE_FRAME_PIXELS:
            frames = read_ahead(video, batch=2 * _LARGE_FRAME_PIXELS // pixels)
        kept: list[Frame] | None = []
        for frame in frames:
            if kept is not None and len(kept) < _most_kept(video):
                kept.append(frame)
            else:
                kept = None
            yield frame
        self._kept = kept or []


def _most_kept(video: Video) -> int:
    return _KEPT_PIXELS // (video.shape[0] * video.shape[1])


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
        if isinstance(item, str | os.PathLike):
            raise InputError(f"{item}: got a list of paths; give one video at a time")
        frame = item if isinstance(item, Frame) else Frame(number, number / rate, np.asarray(item))
        picture = frame.picture
        if isinstance(picture, np.ndarray):
            picture = as_rgb(picture if is_stored else picture.copy(), name=f"frame {number}")
        frames.append(replace(frame, index=number, picture=picture))
    if len({frame.picture.shape for frame in frames}) != 1:
        raise InputError("frames: expected one or more frames, all of one size")
    return frames
