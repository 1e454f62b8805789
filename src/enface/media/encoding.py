"""Encoding sound and pictures, and writing sound files."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeAlias

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from enface.core.arrays import Floats, Image
from enface.core.files import PathLike
from enface.core.spool import Spool
from enface.core.staging import staged_file
from enface.media.audio import Depth, as_frame
from enface.media.container import open_output
from enface.media.frame import BT709, usual_colorspace

Packet: TypeAlias = "av.Packet[Any]"
PCM: dict[Depth, str] = {
    "lossy": "pcm_s16le",
    "16": "pcm_s16le",
    "24": "pcm_s24le",
    "32": "pcm_s32le",
    "float": "pcm_f32le",
}
# The largest sample that a codec takes, if not 1. Lossy ones overshoot, and so need headroom.
_CEILINGS = {"pcm_f32le": math.inf, "aac": 0.85, "ac3": 0.85, "libopus": 0.85}
_PICTURE_OPTIONS = {
    # Without B-frames, frames are stored in order and need no edit list to start at 0.
    "libx264": {"crf": "17", "preset": "superfast", "bf": "0"},
    "libvpx-vp9": {"crf": "18", "b": "0", "deadline": "realtime", "cpu-used": "6"},
    "ffv1": {},
}
_BLOCK = 2**16
# Containers round timestamps to the millisecond; a frame this near a tick is on it.
_TICK_SLACK_SECONDS = 0.0011


class HeldSound:
    """(channels, samples) blocks in a temporary file, and their `peak`."""

    def __init__(self, channels: int) -> None:
        self.peak = 0.0
        self._spool = Spool(np.dtype([("sample", np.float32, (channels,))]))

    def add(self, block: Floats) -> None:
        self.peak = max(self.peak, float(np.abs(block).max(initial=0, where=np.isfinite(block))))
        self._spool.append(np.ascontiguousarray(block.T, np.float32).view(self._spool.dtype))

    def __iter__(self) -> Iterator[Floats]:
        return (self.read(first, first + _BLOCK) for first in range(0, len(self._spool), _BLOCK))

    def read(self, first: int, stop: int) -> Floats:
        """Some samples, as far as there are any."""
        return self._spool.read(np.arange(first, min(stop, len(self._spool))))["sample"].T

    def close(self) -> None:
        self._spool.close()


def unclipped(blocks: Iterable[Floats], stream: av.AudioStream) -> Iterator[Floats]:
    """If the stream's codec would clip, all the sound turned down alike, which distorts nothing."""
    codec = stream.codec_context
    with closing(HeldSound(codec.layout.nb_channels)) as held:
        for block in blocks:
            held.add(block)
        volume = np.float32(min(_CEILINGS.get(codec.name, 1) / max(held.peak, 1e-9), 1))
        yield from (block * volume for block in held)


def write_sound(
    path: PathLike, blocks: Iterable[Floats], *, rate: int, layout: str, depth: Depth = "16"
) -> None:
    """Write (channels, samples) blocks in -1..1 as a .wav file, or .flac of at most 24 bits."""
    path = Path(path)
    codec = "flac" if path.suffix.lower() == ".flac" else PCM[depth]
    with staged_file(path) as partial, open_output(partial) as container:
        stream = add_sound_stream(container, codec, rate=rate, layout=layout, depth=depth)
        for packet in encoded_sound(stream, unclipped(blocks, stream)):
            container.mux(packet)


def add_sound_stream(
    container: OutputContainer, codec: str, *, rate: int, layout: str, depth: Depth
) -> av.AudioStream:
    """A stream to encode into. A lossless codec gets 24 bits where 16 would lose some."""
    stream = container.add_stream(codec, rate=rate, layout=layout)
    assert isinstance(stream, av.AudioStream)
    if codec in ("flac", "alac") and depth not in ("lossy", "16"):
        stream.codec_context.format = av.AudioFormat("s32" if codec == "flac" else "s32p")
    return stream


def encoded_sound(
    stream: av.AudioStream, blocks: Iterable[Floats], *, rate: int | None = None
) -> Iterator[Packet]:
    """Encode (channels, samples) blocks from time zero. By default they have the stream's rate."""
    position, codec = 0, stream.codec_context
    for block in blocks:
        if not block.size:
            continue
        frame = as_frame(block, rate or codec.rate, codec.layout.name)
        frame.pts, frame.time_base = position, Fraction(1, frame.sample_rate)
        position += frame.samples
        yield from stream.encode(frame)
    yield from stream.encode(None)


def copied_packets(stream: Any, copy: Any) -> Iterator[Packet]:
    """A sound stream's packets, for its `copy`."""
    with suppress(av.FFmpegError):  # a truncated file's sound ends where it can be read
        for packet in stream.container.demux(stream):
            if packet.dts is not None and not packet.is_corrupt:
                packet.stream = copy
                yield packet


class PictureEncoder:
    """Adds a `stream` to a container, and encodes RGB frames for it. FFV1 loses nothing."""

    def __init__(
        self,
        container: OutputContainer,
        shape: tuple[int, ...],
        rate: Fraction,
        *,
        codec: str = "libx264",
    ) -> None:
        self._rate, self._count, self._last_pts = rate, 0, -1
        self._time_base = Fraction(1, rate.numerator * max(1, 60000 // rate.numerator))
        if container.format.name == "avi":  # its clock is its frame rate
            self._time_base = 1 / rate
        self._reformatter = VideoReformatter()
        height, width = shape[:2]
        options = _PICTURE_OPTIONS[codec] | {"threads": "1"}
        self.stream: Any = container.add_stream(codec, rate=rate, options=options)
        context: Any = self.stream.codec_context
        context.height, context.width = height, width
        self.stream.time_base = context.time_base = self._time_base
        if codec == "ffv1":
            context.pix_fmt = "bgr0"
        else:
            context.pix_fmt = "yuv444p" if height % 2 or width % 2 else "yuv420p"
            context.colorspace = usual_colorspace(width, height)
            context.color_range = ColorRange.MPEG

    @property
    def seconds(self) -> float:
        """When the last frame so far ends."""
        return float(self._last_pts * self._time_base + 1 / self._rate)

    def encode(self, pixels: Image, time: float | None = None) -> list[Packet]:
        """Add a frame, shown from `time` in seconds, or else at the next tick of the rate."""
        tick = Fraction(self._count if time is None else round(time * self._rate)) / self._rate
        exact = tick if time is None or abs(tick - time) < _TICK_SLACK_SECONDS else time
        codec = self.stream.codec_context
        frame = self._reformatter.reformat(
            av.VideoFrame.from_ndarray(pixels, format="rgb24"),
            format=codec.pix_fmt,
            dst_colorspace=Colorspace.ITU709 if codec.colorspace == BT709 else Colorspace.ITU601,
            dst_color_range=ColorRange.JPEG if codec.name == "ffv1" else ColorRange.MPEG,
            interpolation=Interpolation.BILINEAR | Interpolation.ACCURATE_RND,
            threads=1,
        )
        frame.pts = self._last_pts = max(round(exact / self._time_base), self._last_pts + 1)
        frame.time_base = self._time_base
        self._count += 1
        return self._timed(self.stream.encode(frame))

    def adopt(self, content: bytes, pts: int, is_keyframe: bool) -> Packet:
        """The next frame, as another encoder with the same settings encoded it."""
        packet: Packet = av.Packet(content)
        packet.pts = packet.dts = self._last_pts = max(pts, self._last_pts + 1)
        packet.stream, packet.time_base = self.stream, self._time_base
        packet.is_keyframe = is_keyframe
        return self._timed([packet])[0]

    def flush(self) -> list[Packet]:
        return self._timed(self.stream.encode(None))

    def _timed(self, packets: list[Packet]) -> list[Packet]:
        for packet in packets:
            packet.duration = round(1 / self._rate / self._time_base)
        return packets
