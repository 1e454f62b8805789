"""Decoding a video again, only as far as its frames are asked for."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from enface.core.arrays import Picture
from enface.core.errors import InputError
from enface.media.frame import Frame

# Threads ask a little out of order.
_RECENT_FRAMES = 8
# Each excerpt of a long video may be read twice, and going back would mean starting again.
_CURSORS = 2


class Rereader:
    """`decode` gives all frames from the first. `name` is the video's, for messages."""

    def __init__(self, decode: Callable[[], Iterable[Frame]], name: str) -> None:
        self._decode, self._name, self._lock = decode, name, threading.Lock()
        self._cursors: deque[tuple[Iterator[Frame], deque[Frame]]] = deque(maxlen=_CURSORS)

    def picture(self, index: int) -> Picture:
        with self._lock:
            behind = [cursor for cursor in self._cursors if cursor[1][0].index <= index]
            if behind:
                frames, recent = max(behind, key=lambda cursor: cursor[1][-1].index)
            else:
                frames = iter(self._decode())
                recent = deque([self._next(frames)], _RECENT_FRAMES)
                self._cursors.append((frames, recent))
            while recent[-1].index < index:
                recent.append(self._next(frames))
            return recent[index - recent[0].index].picture

    def close(self) -> None:
        self._cursors.clear()

    def _next(self, frames: Iterator[Frame]) -> Frame:
        if (frame := next(frames, None)) is None:
            raise InputError(f"{self._name}: the file changed while it was being read")
        return frame
