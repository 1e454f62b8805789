"""Reading sound, on the picture's clock."""

import copy
import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, Self

import av
import numpy as np
from av.container import InputContainer

from enface.core.arrays import Floats
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike
from enface.media.container import open_input, sound_stream
from enface.media.downmix import mixed_down
from enface.media.joins import RESTART_SECONDS, can_seek, packets_on_one_clock

# Timestamps are rounded in many containers. A larger jump is a real gap or overlap.
_JITTER_SECONDS = 0.008
_LONG_SKIP_SECONDS = 5.0
_BLOCK = 16384  # samples
_SHORT_SECONDS = 10  # A clip's sound is read for several purposes, and is decoded once for all.
_HELD_SOUNDS = 2
# FFmpeg takes whole numbers for rates. Scaled up so far, they are right to 2 ms in an hour.
_FINE_RATE = 2**20
MIN_RATE = 4000
MAX_RATE = 192_000
MAX_CHANNELS = 8

Depth = Literal["lossy", "16", "24", "32", "float"]


class NoSoundError(InputError):
    """The file holds no sound stream."""


class Sound:
    """One sound track of a file. Tracks count from 1; by default it is the one that players play.

    Attributes
    ----------
    rate, channels, layout, depth
        As it is stored.
    start, zero : float
        On the file's clock: the first sample, and where `blocks` begin. For a video's sound, zero
        is the first frame.
    channel : int or None
        The channel, from 0, that stands for all of them in mono. By default they are mixed.
    """

    def __init__(self, path: PathLike, track: int | None = None) -> None:
        self.path, self.drift = Path(path), 0.0
        self.channel: int | None = None
        self._may_seek = False
        with open_input(path) as container:
            stream = sound_stream(container, track)
            first = next(_decoded(container, stream), None) if stream else None
            if stream is None or first is None:
                raise NoSoundError(f"{path}: has no sound" + f" in track {track}" * bool(track))
            self.track = container.streams.audio.index(stream) + 1
            self.rate, self.channels = first.sample_rate, first.layout.nb_channels
            check_limits(path, self.rate, self.channels)
            self.layout = _named_layout(first.layout)
            self.has_named_channels = self.layout == first.layout.name
            self.start = self.zero = first.time or 0.0
            self.depth = _depth(stream.codec_context, first.format)
            self._is_short = 0 < (container.duration or 0) <= _SHORT_SECONDS * av.time_base
        self._reading = object()  # a file that is opened anew may have changed

    def from_time(self, zero: float, *, drift: float = 0.0) -> Self:
        """The same sound from this time on the file's clock, resampled to take `drift` out."""
        other = copy.copy(self)
        other.zero, other.drift = zero, drift
        return other

    def roughly_from(self, zero: float) -> Self:
        """`from_time`, found by seeking: quick in a long file, and exact enough to listen to."""
        other = self.from_time(zero)
        other._may_seek = True
        return other

    def from_channel(self, channel: int | None) -> Self:
        """The same sound, with this channel alone for mono."""
        other = copy.copy(self)
        other.channel = channel
        return other

    def blocks(
        self,
        *,
        rate: int | None = None,
        mono: bool = False,
        start: float | None = None,
        length: int | None = None,
    ) -> Iterator[Floats]:
        """Yield float32 blocks of shape (channels, samples), in flat memory.

        Sample 0 lies at `start` on the file's clock, by default at `zero`. Gaps become silence.
        With `length`, exactly that many samples come.
        """
        layout = "mono" if mono else self.layout
        blocks = self._timed(rate or self.rate, layout, self.zero if start is None else start)
        if self.drift:
            frames = (as_frame(b, round(_FINE_RATE * (1 + self.drift)), layout) for b in blocks)
            blocks = _resampled(frames, _FINE_RATE, layout)
        if length is None:
            return blocks
        return Tape(blocks, 1 if mono else self.channels).read(length)

    def read_mono(
        self, rate: int, *, start: float | None = None, length: int | None = None
    ) -> Floats:
        """All of it as one float32 channel."""
        blocks = self.blocks(rate=rate, mono=True, start=start, length=length)
        return np.concatenate([np.zeros((1, 0), np.float32), *blocks], axis=1)[0]

    def _timed(self, rate: int, layout: str, start: float) -> Iterator[Floats]:
        channels = av.AudioLayout(layout).nb_channels
        written = 0
        for number, (time, run) in enumerate(self._runs(start)):
            position = round((time - start) * rate)
            if number and written - position > RESTART_SECONDS * rate:
                start, position = time - written / rate, written
            yield from silence(channels, position - written)
            written = max(written, position)
            for block in self._converted(run, rate, layout):
                fresh = block[:, written - position :]
                position += block.shape[1]
                written = max(written, position)
                if fresh.size:
                    yield fresh

    def _runs(self, start: float) -> Iterator[tuple[float, Iterable[av.AudioFrame]]]:
        """Each unbroken run of frames with its time, from `start` or earlier."""
        if self._is_short and (held := _held_runs(self.path, self.track, self._reading)):
            for run in held:
                yield run.time, [as_frame(run.samples, run.rate, run.layout)]
            return
        with open_input(self.path) as container:
            stream = sound_stream(container, self.track)
            assert stream is not None
            is_exact = container.format.name == "flac"
            if start > _LONG_SKIP_SECONDS and (
                is_exact or (self._may_seek and can_seek(container))
            ):
                container.seek(round((start - 1) * av.time_base))
            yield from _unbroken_runs(_decoded(container, stream))

    def _converted(self, run: Iterable[av.AudioFrame], rate: int, layout: str) -> Iterator[Floats]:
        if layout != "mono":
            return _resampled(run, rate, layout)
        blocks = _resampled(run, rate, None)
        if (channel := self.channel) is None:
            return mixed_down(blocks)
        return (block[[channel % len(block)]] for block in blocks)


class Tape:
    """Hands out (channels, samples) blocks in any lengths. Past their end comes silence."""

    def __init__(self, blocks: Iterable[Floats], channels: int) -> None:
        self._rest = np.zeros((channels, 0), np.float32)
        zeros = itertools.repeat(np.zeros((channels, _BLOCK), np.float32))
        self._blocks = itertools.chain(blocks, zeros)

    def read(self, length: int) -> Iterator[Floats]:
        while length > 0:
            block = self._rest if self._rest.size else next(self._blocks)
            self._rest = block[:, length:]
            yield block[:, :length]
            length -= block.shape[1]


def check_limits(name: PathLike, rate: int, channels: int) -> None:
    """Refuse sound that is past the limits which hold for every command."""
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"{name}: the rate is {rate} Hz, and must be {MIN_RATE} to {MAX_RATE}")
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(f"{name}: has {channels} channels, and may have 1 to {MAX_CHANNELS}")


def sound_tracks(path: PathLike, only: int | None = None) -> list[Sound]:
    """Every track that has sound, the one that players play first; or `only` the one asked for."""
    with open_input(path) as container:
        usual, streams = sound_stream(container), list(container.streams.audio)
        order = sorted(range(len(streams)), key=lambda number: streams[number] is not usual)
    if only is not None:
        if only < 1:
            raise UsageError(f"`audio_track` counts from 1, and cannot be {only}")
        if only > len(streams):
            count = "1 sound track" if len(streams) == 1 else f"{len(streams)} sound tracks"
            raise NoSoundError(f"{path}: `audio_track={only}` was asked for, but it has {count}")
        return [Sound(path, only)]
    tracks = []
    for number in order:
        with suppress(NoSoundError):
            tracks.append(Sound(path, number + 1))
    return tracks


def required_tracks(path: PathLike, only: int | None = None) -> list[Sound]:
    """`sound_tracks`, where there must be some."""
    if tracks := sound_tracks(path, only):
        return tracks
    raise NoSoundError(f"{path}: has no sound")


def delayed(blocks: Iterable[Floats], samples: int, channels: int) -> Iterator[Floats]:
    """The blocks after so many samples of silence; without their first ones, if it is negative."""
    yield from silence(channels, samples)
    for block in blocks:
        yield block[:, max(-samples, 0) :]
        samples += block.shape[1]


def as_frame(block: Floats, rate: int, layout: str) -> av.AudioFrame:
    """A (channels, samples) block for FFmpeg."""
    # Packed, since PyAV mishandles frames with eight planes or more.
    samples = np.ascontiguousarray(block.T, np.float32).reshape(1, -1)
    frame = av.AudioFrame.from_ndarray(samples, format="flt", layout=layout)
    frame.sample_rate = rate
    return frame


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


class _Run(NamedTuple):
    time: float
    samples: Floats
    rate: int
    layout: str


@lru_cache(_HELD_SOUNDS)
def _held_runs(path: Path, track: int, reading: object) -> list[_Run]:
    """All of a short track, decoded. Nothing if it is far longer than its header says."""
    with open_input(path) as container:
        stream = sound_stream(container, track)
        assert stream is not None
        frames, seconds = [], 0.0
        for frame in _decoded(container, stream):
            frames.append(frame)
            if (seconds := seconds + frame.samples / frame.sample_rate) > 2 * _SHORT_SECONDS:
                return []
    held = []
    for time, run in _unbroken_runs(frames):
        first, *rest = run
        samples = np.hstack(list(_resampled([first, *rest], first.sample_rate, None)))
        held.append(_Run(time, samples, first.sample_rate, _named_layout(first.layout)))
    return held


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


def _resampled(frames: Iterable[av.AudioFrame], rate: int, layout: str | None) -> Iterator[Floats]:
    """Frames of one format as short blocks, by default in their own layout."""
    # For floats, FFmpeg mixes channels down without scaling, which would clip.
    options = {"rematrix_maxval": "1"}
    resampler = av.AudioResampler("flt", layout, rate, min(rate // 4, _BLOCK), options)
    for frame in itertools.chain(frames, [None]):
        if frame is not None:
            frame.pts = None
        for converted in resampler.resample(frame):
            yield np.asarray(converted.to_ndarray(), np.float32).reshape(converted.samples, -1).T


def silence(channels: int, length: int) -> Iterator[Floats]:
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
    is_unnamed = layout.name.endswith("channels")
    return av.AudioLayout(f"{layout.nb_channels}c").name if is_unnamed else layout.name
