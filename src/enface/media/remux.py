"""Giving a video new sound. The picture is copied, not encoded again, and so is all beside it."""

import heapq
import io
import itertools
import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer, OutputContainer

from enface.core.arrays import Floats
from enface.core.errors import InputError
from enface.core.staging import staged_file
from enface.media.audio import PCM, Sound, add_sound_stream, encoded_sound
from enface.media.container import (
    lacks_show_times,
    open_input,
    open_output,
    picture_stream,
    sound_stream,
)
from enface.media.joins import packets_on_one_clock
from enface.media.side_streams import SideStreams, copy_tags, without_place
from enface.media.video import Video

# Each format's name in FFmpeg, and its sound codecs: the first that takes the rate is used.
VIDEO_FORMATS = {
    ".mp4": ("mp4", ("aac", "alac")),
    ".m4v": ("mp4", ("aac", "alac")),
    ".mov": ("mov", ("aac", "pcm")),
    ".mkv": ("matroska", ("flac",)),
    ".webm": ("webm", ("libopus",)),
    ".avi": ("avi", ("pcm",)),
}
_WITH_EDIT_LISTS = ("mp4", "mov")
_LONGEST_FRAME = 2048

logger = logging.getLogger(__name__)


class Remux:
    """Writes `target`: a video whose main sound is replaced by some of the kind of `sound`.

    Making one refuses, before any work, a format that cannot hold the picture or the sound.
    Subtitles, chapters and tags are kept. With `keeps_all`, so are the other sound tracks and the
    place where it was filmed.
    """

    def __init__(self, video: Video, target: Path, sound: Sound, *, keeps_all: bool) -> None:
        self._video, self._target, self._sound, self._keeps_all = video, target, sound, keeps_all
        self._format, codecs = VIDEO_FORMATS[target.suffix.lower()]
        self.codec = _sound_codec(codecs, sound)
        with open_input(video.path) as original:
            self._sides = SideStreams(original, self._format, with_sound=keeps_all)
            self._try(original)
        if self._sides.left_out:
            lost = ", ".join(self._sides.left_out)
            logger.warning("%s: %s will lack its %s", video.path, target, lost)

    def write(self, blocks: Iterable[Floats], *, delay: float) -> None:
        """Write (channels, samples) blocks, which start `delay` seconds after the first frame.

        The earlier of the two is time zero.
        """
        zero, path = self._video.start + min(delay, 0), self._video.path
        with ExitStack() as stack:
            original, again = (stack.enter_context(open_input(path)) for _ in range(2))
            partial = stack.enter_context(staged_file(self._target))
            container = stack.enter_context(open_output(partial, self._options(original)))
            picture, copy, sound = self._add_streams(original, container)
            sides = self._sides.add(again, container, zero)
            container.start_encoding()
            streams = (
                _moved(_picture_packets(original, picture, copy), -zero),
                _moved(encoded_sound(sound, blocks), max(delay, 0)),
                _moved(sides, -zero),
            )
            for packet in heapq.merge(*streams, key=lambda p: (p.dts or 0) * p.time_base):
                container.mux(packet)

    def _try(self, original: InputContainer) -> None:
        source, target, sound = self._video.path, self._target, self._sound
        try:
            with av.open(io.BytesIO(), "w", format=self._format) as trial:
                picture, copy, _ = self._add_streams(original, trial)
                if self._format != "avi" and lacks_show_times(original, picture):
                    raise InputError(
                        f"{source}: does not say when its frames are shown, which a "
                        f"{target.suffix} file must know; write .avi or .wav"
                    )
                first = list(itertools.islice(_picture_packets(original, picture, copy), 1))
                if any(p.is_discard for p in first) and self._format not in _WITH_EDIT_LISTS:
                    raise InputError(
                        f"{source}: was trimmed by hiding frames, which a {target.suffix} file "
                        "would show again; write .mp4, .mov or .wav"
                    )
                trial.mux(first)
        except (ValueError, av.FFmpegError) as error:
            others = ".avi, .mov" if self._format == "matroska" else ".mkv"
            raise InputError(
                f"{target}: a {target.suffix} file cannot hold the picture of {source} unchanged "
                f"with {sound.layout} sound at {sound.rate} Hz; write {others} or .wav"
            ) from error

    def _options(self, original: InputContainer) -> dict[str, str]:
        """Phones name their tags as they like, and FFmpeg writes such tags only if asked."""
        has_own_tags = any("." in name for name in original.metadata)
        is_asked = has_own_tags and self._format in _WITH_EDIT_LISTS
        return {"movflags": "use_metadata_tags"} if is_asked else {}

    def _add_streams(
        self, original: InputContainer, container: OutputContainer
    ) -> tuple[av.VideoStream, av.VideoStream, av.AudioStream]:
        picture, like = picture_stream(original), self._sound
        assert picture is not None
        tags = original.metadata
        container.metadata.update(tags if self._keeps_all else without_place(tags))
        copy = container.add_stream_from_template(picture, opaque=True)
        copy_tags(picture, copy)
        if "mp4" in original.format.name and self._format in _WITH_EDIT_LISTS:
            tag = picture.codec_context.codec_tag
            if tag in ("hvc1", "avc3"):  # FFmpeg would choose hev1, which Apple does not play
                copy.codec_context.codec_tag = tag
        sound = add_sound_stream(
            container, self.codec, rate=like.rate, layout=like.layout, depth=like.depth
        )
        sound.codec_context.bit_rate = min(128_000, 5 * like.rate) * like.channels
        if replaced := sound_stream(original):
            copy_tags(replaced, sound)
        return picture, copy, sound


def _sound_codec(codecs: tuple[str, ...], sound: Sound) -> str:
    is_deep = sound.depth in ("32", "float")
    if (sound.depth != "lossy" and "pcm" in codecs) or (is_deep and "flac" in codecs):
        return PCM[sound.depth]
    names = [PCM[sound.depth] if name == "pcm" else name for name in codecs]
    fitting = (n for n in names if sound.rate in (av.Codec(n, "w").audio_rates or [sound.rate]))
    return next(fitting, names[0])


def without_padding(blocks: Iterable[Floats], sound: Sound) -> Iterator[Floats]:
    """End where an MP4 file says that its sound ends. Its last coded frame decodes to more."""
    with open_input(sound.path) as container:
        stream = sound_stream(container)
        assert stream is not None
        is_exact = "mp4" in container.format.name
        left = round((stream.duration or 0) * (stream.time_base or 0) * sound.rate) * is_exact
    for block, following in itertools.pairwise(itertools.chain(blocks, [None])):
        assert block is not None
        is_padded = following is None and left > 0 and block.shape[1] - left < _LONGEST_FRAME
        yield block[:, :left] if is_padded else block
        left -= block.shape[1]


def _picture_packets(
    original: InputContainer, picture: av.VideoStream, copy: av.VideoStream
) -> Iterator["av.Packet[Any]"]:
    """The packets that can be read, each with the rising decoding time that formats demand."""

    def readable() -> Iterator["av.Packet[Any]"]:
        with suppress(av.FFmpegError):
            yield from (packet for packet in packets_on_one_clock(original, picture) if packet.size)

    packets = readable()
    # Matroska gives no decoding time to the first few.
    first = list(itertools.islice(packets, 17))
    period = max(round(1 / (picture.guessed_rate or 25) / (picture.time_base or Fraction(1))), 1)
    dated = next(((n, p.dts) for n, p in enumerate(first) if p.dts is not None), (0, 0))
    last, restart = dated[1] - (dated[0] + 1) * period, 0
    for packet in itertools.chain(first, packets):
        if packet.dts is not None and (last - packet.dts - restart) * packet.time_base > 1:
            restart = last + period - packet.dts  # joined recordings restart their clock
        last = last + period if packet.dts is None else max(packet.dts + restart, last + 1)
        packet.pts = last if packet.pts is None else max(packet.pts + restart, last)
        packet.dts, packet.duration, packet.stream = last, packet.duration or period, copy
        yield packet


def _moved(packets: Iterator["av.Packet[Any]"], seconds: float) -> Iterator["av.Packet[Any]"]:
    for packet in packets:
        if packet.pts is not None and packet.dts is not None:
            ticks = round(seconds / packet.time_base)
            packet.pts, packet.dts = packet.pts + ticks, packet.dts + ticks
        yield packet
