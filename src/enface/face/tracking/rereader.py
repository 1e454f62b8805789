"""Decoding a video again, only as far as its frames are asked for."""

import threading
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain

from enface.core.arrays import Picture
from enface.core.errors import InputError
from enface.media.frame import Frame
from enface.media.pieces import VideoPiece
from enface.media.video import Video

# Threads ask a little out of order.
_RECENT_FRAMES = 8
# Each excerpt of a long video may be read twice, and going back would mean starting again.
_CURSORS = 2


class Rereader:
    """Reads a video from the start of the nearest of its `pieces` or, with none, from its own."""

    def __init__(self, video: Video, pieces: Sequence[VideoPiece]) -> None:
        self._video, self._pieces, self._lock = video, pieces, threading.Lock()
        self._starts = [piece.numbers.start for piece in pieces] or [0]
        self._cursors: deque[tuple[Iterator[Frame], deque[Frame]]] = deque(maxlen=_CURSORS)

    def picture(self, index: int) -> Picture:
        piece = bisect_right(self._starts, index) - 1
        with self._lock:
            behind = [
                (frames, recent)
                for frames, recent in self._cursors
                if recent[0].index <= index
                and recent[-1].index + _RECENT_FRAMES >= self._starts[piece]
            ]
            if behind:
                frames, recent = max(behind, key=lambda cursor: cursor[1][-1].index)
            else:
                frames = chain.from_iterable(self._pieces[piece:] or [self._video])
                recent = deque([self._next(frames)], _RECENT_FRAMES)
                self._cursors.append((frames, recent))
            while recent[-1].index < index:
                recent.append(self._next(frames))
            return recent[index - recent[0].index].picture

    def close(self) -> None:
        self._cursors.clear()

    def _next(self, frames: Iterator[Frame]) -> Frame:
        if (frame := next(frames, None)) is None:
            raise InputError(f"{self._video.path}: the file changed while it was being read")
        return frame
