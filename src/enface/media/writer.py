"""Writing views as H.264, with another file's sound, in sync."""

import io
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import NamedTuple, Self

import av
import numpy as np

from enface.core.arrays import Image
from enface.media.audio import Sound
from enface.media.container import open_input, open_output, sound_stream
from enface.media.encoding import Packet, PictureEncoder, copied_packets, encoded_sound, unclipped

_AAC_RATES = {8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000}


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
        sound: Sound | None = None,
        comment: str = "",
    ) -> None:
        with ExitStack() as stack:
            self._container = stack.enter_context(open_output(path))
            if comment:
                self._container.metadata["comment"] = comment
            self._encoder = PictureEncoder(self._container, shape, rate)
            self._sound = iter(()) if sound is None else self._add_sound(sound, stack)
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

    def _add_sound(self, sound: Sound, stack: ExitStack) -> Iterator[Packet]:
        source = stack.enter_context(open_input(sound.path))
        stored = sound_stream(source, sound.track)
        assert stored is not None
        # A copy is lossless and free, but only safe if no reader must honour an offset or a hole.
        starts_at_zero = abs(sound.start) < 0.001 and abs(sound.zero) < 0.001 and not sound.drift
        if starts_at_zero and "mp4" in source.format.name and _is_unbroken_aac(stored):
            copy = self._container.add_stream_from_template(stored)
            return copied_packets(stored, copy)
        rate = sound.rate if sound.rate in _AAC_RATES else 48000
        mono = not (
            sound.layout == "stereo" or (sound.layout == "5.1" and sound.has_named_channels)
        )
        layout = "mono" if mono else sound.layout
        stream = self._container.add_stream("aac", rate, {"aac_coder": "fast"}, layout=layout)
        stream.codec_context.bit_rate = min(96000, 4 * rate) * av.AudioLayout(layout).nb_channels
        blocks = sound.blocks(rate=rate, mono=mono)
        return encoded_sound(
            stream, unclipped(blocks, stream) if sound.depth == "float" else blocks
        )


def _is_unbroken_aac(stream: av.AudioStream) -> bool:
    """Whether an MP4 file's index has every AAC packet right after the one before."""
    if stream.codec_context.name != "aac" or stream.time_base is None:
        return False
    steps = np.diff([entry.timestamp for entry in stream.index_entries]) * float(stream.time_base)
    drift = np.cumsum(steps - stream.codec_context.frame_size / stream.codec_context.rate)
    return bool(drift.size and np.abs(drift).max() < 0.005)
