"""Writing views as H.264, with another file's sound, in sync."""

import io
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import NamedTuple, Self

import av

from enface.core.arrays import Image
from enface.media.audio import Sound
from enface.media.carried_sound import SoundAhead, add_sound
from enface.media.container import open_output
from enface.media.encoding import Packet, PictureEncoder


class EncodedFrame(NamedTuple):
    """A packet of H.264 that can be sent to another process."""

    content: bytes
    pts: int
    is_keyframe: bool


class PieceEncoder:
    """Encodes some consecutive frames for a `VideoWriter` of the same shape and rate."""

    def __init__(self, shape: tuple[int, int], rate: Fraction) -> None:
        # Nothing is written to it. An encoder takes its settings from the kind of file.
        self._container = av.open(io.BytesIO(), "w", format="mp4")
        self._encoder = PictureEncoder(self._container, shape, rate)
        self._packets: list[Packet] = []

    def write(self, pixels: Image, time: float) -> None:
        self._packets += self._encoder.encode(pixels, time)

    def finish(self) -> list[EncodedFrame]:
        with self._container:
            packets = self._packets + self._encoder.flush()
        return [EncodedFrame(bytes(p), p.pts or 0, p.is_keyframe) for p in packets]


class VideoWriter:
    """Writes RGB frames to an .mp4 file. Use it in a `with` block.

    `sound` is carried over from its zero on, for as long as there are frames.
    """

    def __init__(
        self,
        path: Path,
        shape: tuple[int, int],
        rate: Fraction,
        *,
        sound: Sound | SoundAhead | None = None,
        comment: str = "",
    ) -> None:
        with ExitStack() as stack:
            self._container = stack.enter_context(open_output(path))
            if comment:
                self._container.metadata["comment"] = comment
            self._encoder = PictureEncoder(self._container, shape, rate)
            self._sound = iter(()) if sound is None else add_sound(self._container, sound, stack)
            self._next_sound = next(self._sound, None)
            self._resources = stack.pop_all()

    def write(self, pixels: Image, time: float | None = None) -> None:
        """Add a frame, shown from `time` in seconds, or else at the next tick of the rate."""
        self._mux(self._encoder.encode(pixels, time))

    def write_encoded(self, frames: Iterable[EncodedFrame]) -> None:
        """Add what a `PieceEncoder` made. A file is written either by this or by `write`."""
        for frame in frames:
            self._mux([self._encoder.adopt(*frame)])

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if error is not None:
            with suppress(av.FFmpegError):  # the first error is the one to report
                self._resources.close()
            return
        with self._resources:
            self._mux(self._encoder.flush())

    def _mux(self, pictures: list[Packet]) -> None:
        self._container.mux(pictures)
        until = self._encoder.seconds
        while (packet := self._next_sound) is not None:
            if packet.pts is not None and packet.pts * packet.time_base >= until:
                return
            self._container.mux(packet)
            self._next_sound = next(self._sound, None)
