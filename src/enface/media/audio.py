"""Reading and writing sound, on the picture's clock."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from enface.core.arrays import Floats
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.staging import staged_file
from enface.media.container import open_input, open_output, sound_stream
from enface.media.joins import packets_on_one_clock

# Timestamps are rounded in many containers. A larger jump is a real gap or overlap.
_JITTER_SECONDS = 0.008
# Past this, a jump back is a clock that restarts, as in joined recordings.
_RESTART_SECONDS = 1.0
_LONG_SKIP_SECONDS = 5.0
_BLOCK = 16384


Depth = Literal["lossy", "16", "24", "32", "float"]
PCM: dict[Depth, str] = {
    "lossy": "pcm_s16le",
    "16": "pcm_s16le",
    "24": "pcm_s24le",
    "32": "pcm_s32le",
    "float": "pcm_f32le",
}


class NoSoundError(InputError):
    """The file holds no sound stream."""


class Soundtrack(NamedTuple):
    """A file with the sound for some frames, and the time on its clock of the first of them."""

    path: Path
    start: float


class Sound:
    """The sound of a file, with its own `rate`, `channels`, `layout` and `depth`."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        with open_input(path) as container:
            stream = sound_stream(container)
            first = next(_decoded(container, stream), None) if stream else None
            if first is None:
                raise NoSoundError(f"{path}: has no sound")
            self.rate = first.sample_rate
            self.channels = first.layout.nb_channels
            self.layout = _named_layout(first.layout)
            self.start = first.time or 0.0
            assert stream is not None
            self.depth = _depth(stream.codec_context, first.format)

    def blocks(
        self,
        *,
        rate: int | None = None,
        layout: str | None = None,
        start: float | None = None,
        length: int | None = None,
    ) -> Iterator[Floats]:
        """Yield float32 blocks of shape (channels, samples), in flat memory.

        Sample 0 lies at `start` on the file's clock: pass `Video.start` for sound in sync with
        the picture. Gaps become silence. With `length`, exactly that many samples come.
        """
        rate, layout = rate or self.rate, layout or self.layout
        channels = av.AudioLayout(layout).nb_channels
        blocks = self._timed(rate, layout, self.start if start is None else start)
        if length is None:
            yield from blocks
            return
        for block in itertools.chain(blocks, _silence(channels, length)):
            if length <= 0:
                return
            yield block[:, :length]
            length -= block.shape[1]

    def read_mono(
        self, rate: int, *, start: float | None = None, length: int | None = None
    ) -> Floats:
        """All of it as one float32 channel."""
        blocks = self.blocks(rate=rate, layout="mono", start=start, length=length)
        return np.concatenate([np.zeros((1, 0), np.float32), *blocks], axis=1)[0]

    def _timed(self, rate: int, layout: str, start: float) -> Iterator[Floats]:
        channels = av.AudioLayout(layout).nb_channels
        written = 0
        with open_input(self.path) as container:
            stream = sound_stream(container)
            assert stream is not None
            if start > _LONG_SKIP_SECONDS and container.format.name == "flac":  # it seeks exactly
                container.seek(round((start - 1) * av.time_base))
            for number, (time, run) in enumerate(_unbroken_runs(_decoded(container, stream))):
                position = round((time - start) * rate)
                if number and written - position > _RESTART_SECONDS * rate:
                    start, position = time - written / rate, written
                yield from _silence(channels, position - written)
                written = max(written, position)
                for block in _converted(run, rate, layout):
                    fresh = block[:, written - position :]
                    position += block.shape[1]
                    written = max(written, position)
                    if fresh.size:
                        yield fresh


def write_sound(
    path: PathLike, blocks: Iterable[Floats], *, rate: int, layout: str, depth: Depth = "16"
) -> None:
    """Write (channels, samples) blocks in -1..1 as a .wav file, or .flac of at most 24 bits."""
    path = Path(path)
    codec = "flac" if path.suffix.lower() == ".flac" else PCM[depth]
    with staged_file(path) as partial, open_output(partial) as container:
        stream = add_sound_stream(container, codec, rate=rate, layout=layout, depth=depth)
        for packet in encoded_sound(stream, blocks):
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
    stream: av.AudioStream, blocks: Iterable[Floats]
) -> Iterator["av.Packet[av.AudioStream]"]:
    """Encode (channels, samples) blocks for an output stream, starting at time zero."""
    position, codec = 0, stream.codec_context
    for block in blocks:
        if not block.size:
            continue
        # Packed, since PyAV mishandles frames with eight planes or more.
        samples = np.ascontiguousarray(block.T, np.float32).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(samples, format="flt", layout=codec.layout.name)
        frame.sample_rate, frame.pts = codec.rate, position
        position += frame.samples
        yield from stream.encode(frame)
    yield from stream.encode(None)


def _decoded(container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    """Every frame that can be decoded; damaged ones leave a gap in the timestamps."""
    try:
        for packet in packets_on_one_clock(container, stream):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                continue
    except av.FFmpegError:
        return


def _unbroken_runs(
    frames: Iterable[av.AudioFrame],
) -> Iterator[tuple[float, Iterator[av.AudioFrame]]]:
    """Split frames where their timestamps jump or their format changes; give each run's time."""
    run_time, expected, setup = 0.0, 0.0, None

    def run_of(frame: av.AudioFrame) -> float:
        nonlocal run_time, expected, setup
        time = expected if frame.time is None else frame.time
        its_setup = (frame.format.name, frame.layout.name, frame.sample_rate)
        if its_setup != setup or abs(time - expected) > _JITTER_SECONDS:
            run_time, expected, setup = time, time, its_setup
        expected += frame.samples / frame.sample_rate
        return run_time

    return itertools.groupby(frames, run_of)


def _converted(frames: Iterable[av.AudioFrame], rate: int, layout: str) -> Iterator[Floats]:
    # For floats, FFmpeg mixes channels down without scaling, which would clip.
    resampler = av.AudioResampler("flt", layout, rate, options={"rematrix_maxval": "1"})
    for frame in itertools.chain(frames, [None]):
        if frame is not None:
            frame.pts = None
        for converted in resampler.resample(frame):
            yield np.asarray(converted.to_ndarray(), np.float32).reshape(converted.samples, -1).T


def _silence(channels: int, length: int) -> Iterator[Floats]:
    for done in range(0, length, _BLOCK):
        yield np.zeros((channels, min(_BLOCK, length - done)), np.float32)


def _depth(codec: av.AudioCodecContext, samples: av.AudioFormat) -> Depth:
    if not codec.codec.lossless or codec.codec.lossy:
        return "lossy"
    if samples.name.startswith(("flt", "dbl")):
        return "float"
    return "16" if samples.bits <= 16 else "32" if "32" in codec.name else "24"


def _named_layout(layout: av.AudioLayout) -> str:
    """Plain .wav files count their channels without naming them; encoders want names."""
    is_unnamed = layout.name.endswith("channels") and layout.nb_channels <= 8
    return av.AudioLayout(f"{layout.nb_channels}c").name if is_unnamed else layout.name
