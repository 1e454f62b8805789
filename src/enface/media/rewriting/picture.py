"""The picture of a result: copied packet by packet, or encoded from new frames."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from enface.media.container import lacks_show_times, open_input
from enface.media.encoding import Packet, PictureEncoder
from enface.media.frame import BT709, Frame
from enface.media.joins import packets_on_one_clock
from enface.media.rewriting.facts import UNSPECIFIED, StreamFacts
from enface.media.rewriting.formats import VideoFormat
from enface.media.rewriting.user_data import UserDataEraser, has_start_codes
from enface.media.video import MAX_FPS, Video

_MOST_REORDERED_FRAMES = 16
_TICK_SLACK_SECONDS = 0.0011  # Matroska rounds its timestamps to the millisecond


class CopiedPicture:
    """Adds a `stream` to the container that is a copy of a video stream of the file at `path`."""

    def __init__(
        self, path: Path, source: av.VideoStream, container: OutputContainer, format: VideoFormat
    ) -> None:
        self._source = source
        self.eraser = UserDataEraser(source.codec_context)
        self.stream = container.add_stream_from_template(source, opaque=True)
        self._filters = av.BitStreamFilterContext(_filters(source, format), source, self.stream)
        # PyAV's copy lacks these. A timecode needs the rate, and some decoders need the tag.
        codec: Any = self.stream.codec_context
        rates = (source.average_rate, source.guessed_rate)  # DV's average is its clock's rate
        codec.framerate = next((rate for rate in rates if rate and rate <= MAX_FPS), Fraction(25))
        codec.sample_aspect_ratio = source.sample_aspect_ratio or Fraction(0)
        codec.codec_tag = _codec_tag(path, source, format)
        if format.muxer == "avi" and (rate := _constant_rate(path, source.index)):
            self.stream.time_base = 1 / rate  # AVI's clock is its frame rate

    def packets(self) -> Iterator[Packet]:
        """On the source's clock."""
        for stored in _timed_packets(self._source):
            self.eraser.erase(stored)
            for packet in self._filters.filter(stored):
                packet.time_base, packet.stream = self._source.time_base or Fraction(1), self.stream
                yield packet


class NewPicture:
    """Adds a `stream` of RGB frames. They are upright, in the colours of the `original` picture."""

    def __init__(
        self,
        video: Video,
        original: StreamFacts,
        frames: Iterable[Frame],
        container: OutputContainer,
        format: VideoFormat,
    ) -> None:
        first = next(remaining := iter(frames))
        self._frames = itertools.chain([first], remaining)
        self._encoder = PictureEncoder(
            container, first.picture.shape, video.rate, codec=format.picture_codec
        )
        self.stream = self._encoder.stream
        colours = {
            name: BT709 if video.is_hdr else original.details.get(name)
            for name in ("colour primaries", "colour transfer")
        }
        codec = self.stream.codec_context
        codec.color_primaries, codec.color_trc = (c or UNSPECIFIED for c in colours.values())
        essential = {"frames": True, "size": first.picture.shape[1::-1]}
        self.facts = StreamFacts("picture", essential, colours, original.tags)

    def packets(self) -> Iterator[Packet]:
        """The first frame is at time zero."""
        for frame in self._frames:
            yield from self._encoder.encode(frame.pixels, frame.time)
        yield from self._encoder.flush()


def _filters(source: av.VideoStream, format: VideoFormat) -> str:
    codec, filters = source.codec_context, []
    if codec.name in ("h264", "hevc"):
        aspect = source.sample_aspect_ratio
        # PyAV can set a container's aspect ratio in QuickTime only, so the stream must carry it.
        if aspect and aspect != (codec.sample_aspect_ratio or 1) and not format.is_quicktime:
            ratio = aspect.limit_denominator(1000)
            filters.append(
                f"{codec.name}_metadata=sample_aspect_ratio={ratio.numerator}/{ratio.denominator}"
            )
        if format.muxer == "avi":
            filters.append(f"{codec.name}_mp4toannexb")
    return ",".join(filters) or "null"


def _codec_tag(path: Path, source: av.VideoStream, format: VideoFormat) -> str:
    """The source's own, if the format allows it. Four zeros leave the choice to FFmpeg."""
    codec = source.codec_context
    # In AVI, H.264 and HEVC get start codes, which their QuickTime tags would deny.
    is_reframed = format.muxer == "avi" and codec.codec_tag in ("avc1", "avc3", "hvc1", "hev1")
    if (
        codec.codec_tag.strip("\0")
        and not is_reframed
        and format.can_hold(source, tag=codec.codec_tag)
    ):
        return codec.codec_tag
    # QuickTime does not play hev1, FFmpeg's choice. But hvc1 has room for one set of parameters.
    if codec.name == "hevc" and format.is_quicktime and not _changes_parameters(path, source):
        return "hvc1"
    return "HEVC" if codec.name == "hevc" and format.muxer == "avi" else "\0" * 4


def _changes_parameters(path: Path, source: av.VideoStream) -> bool:
    """Only with start codes does FFmpeg take the parameter sets out of an hvc1 stream."""
    if not has_start_codes(source.codec_context):
        return False
    with open_input(path) as container:
        stream: Any = container.streams[source.index]
        extractor, first = av.BitStreamFilterContext("extract_extradata", stream), b""
        for stored in _readable_packets(container, stream):
            for packet in extractor.filter(stored):
                if packet.has_sidedata("new_extradata"):
                    parameters = bytes(packet.get_sidedata("new_extradata"))
                    first = first or parameters
                    if parameters not in first:
                        return True
    return False


def _constant_rate(path: Path, index: int) -> Fraction | None:
    """The stream's frame rate, if each frame has a tick of it to itself."""
    with open_input(path) as container:
        stream: Any = container.streams[index]
        rate = stream.guessed_rate or Fraction(25)
        stamps = np.array([packet.dts for packet in _timed_packets(stream)])
        ticks = (stamps - stamps[:1]) * float(stream.time_base * rate)
    is_on_ticks = np.all(np.abs(ticks - ticks.round()) < 2 * _TICK_SLACK_SECONDS * rate)
    return rate if is_on_ticks and np.all(np.diff(ticks.round()) > 0) else None


def _readable_packets(container: InputContainer, stream: av.VideoStream) -> Iterator[Packet]:
    with suppress(av.FFmpegError):
        yield from (packet for packet in packets_on_one_clock(container, stream) if packet.size)


def _timed_packets(stream: av.VideoStream) -> Iterator[Packet]:
    """The packets that can be read, each with the rising decoding time that formats demand."""
    container = stream.container
    assert isinstance(container, InputContainer)
    packets, is_untimed = _readable_packets(container, stream), lacks_show_times(container, stream)
    # Matroska gives no decoding time to the first few.
    first = list(itertools.islice(packets, _MOST_REORDERED_FRAMES + 1))
    period = max(round(1 / (stream.guessed_rate or 25) / (stream.time_base or Fraction(1))), 1)
    dated = next(((n, p.dts) for n, p in enumerate(first) if p.dts is not None), (0, 0))
    last, restart = dated[1] - (dated[0] + 1) * period, 0
    for packet in itertools.chain(first, packets):
        if packet.dts is not None and (last - packet.dts - restart) * packet.time_base > 1:
            restart = last + period - packet.dts  # joined recordings restart their clock
        last = last + period if packet.dts is None else max(packet.dts + restart, last + 1)
        packet.pts = last if packet.pts is None or is_untimed else max(packet.pts + restart, last)
        packet.dts, packet.duration = last, packet.duration or period
        yield packet
