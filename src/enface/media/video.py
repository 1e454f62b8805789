"""Reading a video's frames in order, with their timestamps."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import av.filter
import numpy as np
from av.container import InputContainer

from enface.core.arrays import Floats, Ints
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike
from enface.media.audio import Sound, sound_tracks
from enface.media.container import lacks_show_times, open_input, picture_stream, sound_stream
from enface.media.frame import Display, Frame
from enface.media.hdr import NITS
from enface.media.joins import JOINABLE_FORMATS, RESTART_SECONDS, can_seek, packets_on_one_clock

MAX_FRAME_PIXELS = 4096 * 3072
MAX_FPS = 1000
# A file that ends this much earlier than its header says has been cut short.
MISSING_SECONDS = 0.25


class NoPictureError(InputError):
    """The file holds no video stream."""


class Video:
    """A video file. Each loop over it decodes it anew, in flat memory.

    Parameters
    ----------
    path : path
    fps : float, optional
        Resample it to this frame rate, by taking the nearest frame.

    Attributes
    ----------
    rate : Fraction
        Frames a second: `fps` if given, else the file's nominal rate. Trust `Frame.time` over it.
    fps : Fraction or None
        The rate that it is resampled to.
    shape : (height, width)
        Of the frames, upright and with square pixels.
    start : float
        The first frame's time on the file's own clock. All other times count from it.
    expected_frames, claimed_seconds
        What the header claims; good for a progress bar only.
    is_hdr, is_interlaced : bool
        Whether it is stored with a high dynamic range, or interlaced. Its frames are neither.
    damage : str or None
        After a full loop: what was wrong with the file, if only part of it could be read.
    """

    is_file = True
    """Whether FFmpeg reads it: not so for a folder of frames or an animation."""

    def __init__(self, path: PathLike, *, fps: float | Fraction | None = None) -> None:
        self.path = Path(path)
        self.fps = None if fps is None else exact_rate(fps)
        self.damage: str | None = None
        with open_input(path) as container:
            stream = picture_stream(container)
            self.has_sound = sound_stream(container) is not None
            if stream is None:
                cause = "has sound only, no picture" if self.has_sound else "has no picture"
                raise NoPictureError(f"{path}: {cause}")
            if stream.codec_context is None:
                raise InputError(f"{path}: its picture is in a format that cannot be decoded")
            self._check_size(stream.codec_context.width, stream.codec_context.height)
            first = next(self._decoded(container, stream), None)
            if first is None:
                raise InputError(f"{path}: is damaged: no frame can be decoded")
            self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
            self.shape = Display(first, self._pixel_aspect).shape
            self._check_size(self.shape[1], self.shape[0])
            self.start, self.is_hdr = first.time or 0.0, first.color_trc in NITS
            self.is_interlaced = first.interlaced_frame
            self._coded_aspect = stream.codec_context.sample_aspect_ratio
            self._own_rate = _nominal_rate(stream, interlaced=self.is_interlaced)
            self.claimed_seconds = _claimed_seconds(container, stream, self.start)
        self.rate = self.fps or self._own_rate
        self.expected_frames = round(self.claimed_seconds * self.rate) or None

    def __repr__(self) -> str:
        height, width = self.shape
        return f"Video({str(self.path)!r}, {width}x{height}, {float(self.rate):.4g} fps)"

    def sounds(self, only: int | None = None) -> list[Sound]:
        """Its `sound_tracks`, from the first frame on."""
        tracks = sound_tracks(self.path, only) if self.has_sound else []
        return [track.from_time(self.start) for track in tracks]

    @property
    def period(self) -> float:
        """The seconds between two stored frames, at the file's nominal rate."""
        return float(1 / self._own_rate)

    def __iter__(self) -> Iterator[Frame]:
        return resample(self._frames(), self.fps, self.period) if self.fps else self._frames()

    def between(self, start: float, end: float) -> Iterator[Frame]:
        """The frames of some seconds, found by seeking. Their indices are not those of a loop."""
        early = itertools.takewhile(lambda frame: frame.time < end, self._frames(start))
        return (frame for frame in early if frame.time > start - 1e-3)

    def _check_size(self, width: int, height: int) -> None:
        if width * height > MAX_FRAME_PIXELS:
            raise InputError(
                f"{self.path}: frames of {width}x{height} are past the limit of "
                f"{MAX_FRAME_PIXELS / 1e6:.1f} megapixels (4096x3072); shrink the video first"
            )

    def _frames(self, seek: float = 0.0) -> Iterator[Frame]:
        self.damage = None
        period = self.period
        time, shown_for, clock = -period, period, _Clock(self.start, period)
        display = None
        with open_input(self.path) as container:
            stream = picture_stream(container)
            assert stream is not None
            if seek and can_seek(container) and not lacks_show_times(container, stream):
                container.seek(round((self.start + seek) / (stream.time_base or 1)), stream=stream)
            coded_aspect = self._coded_aspect
            for index, frame in enumerate(_deinterlaced(self._decoded(container, stream))):
                display = display or Display(frame, self._pixel_aspect)
                # The container may overrule the stream's first pixel shape, but not a later one.
                aspect = stream.codec_context.sample_aspect_ratio
                coded_aspect = coded_aspect or aspect
                pixel_aspect = (
                    float(aspect) if aspect and aspect != coded_aspect else self._pixel_aspect
                )
                time = clock.time_of(frame.time, after=time)
                shown_for = max(period, float(frame.duration * (frame.time_base or 0)))
                try:
                    picture = display(frame, pixel_aspect)
                except av.FFmpegError as error:
                    raise InputError(
                        f"{self.path}: its colour space cannot be turned into RGB"
                    ) from error
                yield Frame(index, time, picture)
            is_joinable = container.format.name in JOINABLE_FORMATS  # its claim spans any jump
        if not is_joinable and time + shown_for < self.claimed_seconds - MISSING_SECONDS:
            self.damage = (
                f"the file is truncated: {time + period:.1f} s of "
                f"{self.claimed_seconds:.1f} s could be read"
            )

    def _decoded(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[av.VideoFrame]:
        stream.codec_context.thread_count = 1  # FFmpeg's threads can hide damage
        damage = "the file is damaged or truncated: some frames could not be read"
        # A join breaks the count of packets, which marks one as corrupt.
        is_joinable = container.format.name in JOINABLE_FORMATS
        is_untimed = lacks_show_times(container, stream)
        try:
            for packet in packets_on_one_clock(container, stream):
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    frames, self.damage = [], damage
                if (packet.is_corrupt and not is_joinable) or any(
                    frame.is_corrupt for frame in frames
                ):
                    self.damage = damage
                for frame in frames if is_untimed else ():
                    frame.pts = frame.dts
                yield from frames
        except av.FFmpegError:
            self.damage = damage
            yield from stream.decode(None)


class _Clock:
    """Turns timestamps into rising times that count from the first frame."""

    def __init__(self, start: float, period: float) -> None:
        self._zero = self._earlier_zero = start
        self._period = period

    def time_of(self, stamp: float | None, *, after: float) -> float:
        expected = after + self._period
        if stamp is None:
            return expected
        # Damage can leave a stray frame that passes for a restart. The old clock then goes on.
        zeros = self._zero, self._earlier_zero
        self._zero = min(zeros, key=lambda zero: abs(stamp - zero - expected))
        if stamp - self._zero < after - RESTART_SECONDS:
            self._earlier_zero, self._zero = self._zero, stamp - after - self._period
        return stamp - self._zero if stamp - self._zero > after else expected


def exact_rate(fps: float | Fraction) -> Fraction:
    """A frame rate as a fraction. 29.97 and its kin mean the broadcast rates, n * 1000/1001."""
    if not 0.01 <= float(fps) <= MAX_FPS:
        raise UsageError(f"`fps` must be between 0.01 and {MAX_FPS}, not {fps}")
    broadcast = Fraction(round(fps * 1.001) * 1000, 1001)
    if fps > 20 and abs(float(broadcast) - float(fps)) < 0.005:
        return broadcast
    return Fraction(fps).limit_denominator(1001)


def frame_count(seconds: float, fps: float) -> int:
    """How many frames so long a video has at a frame rate."""
    return max(int(seconds * fps + 0.501), 1)


def nearest_frames(times: Floats, count: int, fps: float) -> Ints:
    """For each of `count` ticks of a frame rate, the place of the nearest of some frames' times."""
    return np.searchsorted((times[1:] + times[:-1]) / 2, np.arange(count) / fps - 1e-6)


def resample(frames: Iterable[Frame], rate: Fraction, last_period: float) -> Iterator[Frame]:
    """Show at each tick of `rate` the frame nearest in time; the last one lasts `last_period`."""
    index = 0
    for frame, following in itertools.pairwise(itertools.chain(frames, [None])):
        assert frame is not None
        if following is None:
            until = max(frame.time + last_period - float(0.5 / rate), 0)
        else:
            until = (frame.time + following.time) / 2
        while (time := float(index / rate)) <= until + 1e-6:
            yield replace(frame, index=index, time=time)
            index += 1


def _deinterlaced(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Pass frames through, one for one; from the first interlaced one on, by way of bwdif."""
    for first in frames:
        if first.interlaced_frame:
            break
        yield first
    else:
        return
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_buffer(
            width=first.width, height=first.height, format=first.format, time_base=first.time_base
        ),
        graph.add("bwdif", "mode=send_frame:deint=interlaced"),
        graph.add("buffersink"),
    ).configure()
    for frame in itertools.chain([first], frames, [None]):
        if frame is not None:
            frame = frame.reformat(first.width, first.height, first.format.name)
        graph.vpush(frame)
        while True:
            try:
                yield graph.vpull()
            except (av.BlockingIOError, av.EOFError):
                break


def _nominal_rate(stream: av.VideoStream, *, interlaced: bool) -> Fraction:
    rates = [stream.guessed_rate, stream.average_rate]
    if interlaced:  # the guess may count fields
        rates.reverse()
    return next((Fraction(rate) for rate in rates if rate and rate <= 250), Fraction(25))


def _claimed_seconds(container: InputContainer, stream: av.VideoStream, start: float) -> float:
    if container.format.name == "avi" and stream.frames and stream.time_base:
        return float(stream.frames * stream.time_base)  # a cut file's duration is only estimated
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    # Matroska keeps each stream's end in a tag; the container's may be that of the sound.
    if end := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        hours, minutes, seconds = map(float, end.groups())
        return hours * 3600 + minutes * 60 + seconds - start
    return 0.0
