"""Giving a video new sound. The picture is copied, not encoded again."""

import heapq
import io
import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer, OutputContainer

from enface.arrays import Floats
from enface.errors import InputError
from enface.media.audio import Sound, encoded_sound
from enface.media.container import (
    lacks_show_times,
    open_input,
    open_output,
    picture_stream,
    sound_stream,
)
from enface.media.video import Video
from enface.staging import staged_file

# Each format's name in FFmpeg, and its sound codecs: the first that takes the rate is used.
VIDEO_FORMATS = {
    ".mp4": ("mp4", ("aac", "alac")),
    ".m4v": ("mp4", ("aac", "alac")),
    ".mov": ("mov", ("aac", "pcm_s16le")),
    ".mkv": ("matroska", ("flac",)),
    ".webm": ("webm", ("libopus",)),
    ".avi": ("avi", ("pcm_s16le",)),
}
_LONGEST_FRAME = 2048


def check_remux(source: Path, target: Path, *, rate: int, layout: str) -> None:
    """Refuse, before any work, a format that cannot hold this picture or this sound."""
    name, _ = VIDEO_FORMATS[target.suffix.lower()]
    try:
        with open_input(source) as original, av.open(io.BytesIO(), "w", format=name) as trial:
            picture, copy, _ = _add_streams(original, trial, target, rate, layout)
            if name != "avi" and lacks_show_times(original, picture):
                raise InputError(
                    f"{source}: does not say when its frames are shown, which a {target.suffix} "
                    "file must know; write .avi or .wav"
                )
            trial.mux(list(itertools.islice(_picture_packets(original, picture, copy), 1)))
    except (ValueError, av.FFmpegError) as error:
        others = ".avi, .mov" if name == "matroska" else ".mkv"
        raise InputError(
            f"{target}: a {target.suffix} file cannot hold the picture of {source} unchanged with "
            f"{layout} sound at {rate} Hz; write {others} or .wav"
        ) from error


def replace_sound(
    video: Video, target: Path, blocks: Iterable[Floats], *, rate: int, layout: str, delay: float
) -> None:
    """Write the picture of `video` with (channels, samples) blocks as its only sound.

    The sound starts `delay` seconds after the first frame. The earlier of the two is time zero.
    """
    zero = video.start + min(delay, 0)
    with (
        open_input(video.path) as original,
        staged_file(target) as partial,
        open_output(partial) as container,
    ):
        picture, copy, sound = _add_streams(original, container, target, rate, layout)
        container.start_encoding()
        pictures = _moved(_picture_packets(original, picture, copy), -zero)
        sounds = _moved(encoded_sound(sound, blocks), max(delay, 0))
        for packet in heapq.merge(pictures, sounds, key=lambda p: (p.dts or 0) * p.time_base):
            container.mux(packet)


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


def _add_streams(
    original: InputContainer, container: OutputContainer, target: Path, rate: int, layout: str
) -> tuple[av.VideoStream, av.VideoStream, av.AudioStream]:
    picture = picture_stream(original)
    assert picture is not None
    container.metadata.update(original.metadata)
    copy = container.add_stream_from_template(picture, opaque=True)
    _, codecs = VIDEO_FORMATS[target.suffix.lower()]
    fitting = (name for name in codecs if rate in (av.Codec(name, "w").audio_rates or [rate]))
    sound = container.add_stream(next(fitting, codecs[0]), rate=rate, layout=layout)
    assert isinstance(sound, av.AudioStream)
    sound.codec_context.bit_rate = min(128_000, 5 * rate) * av.AudioLayout(layout).nb_channels
    return picture, copy, sound


def _picture_packets(
    original: InputContainer, picture: av.VideoStream, copy: av.VideoStream
) -> Iterator["av.Packet[Any]"]:
    """The packets that can be read, each with the rising decoding time that formats demand."""

    def readable() -> Iterator["av.Packet[Any]"]:
        with suppress(av.FFmpegError):
            yield from (packet for packet in original.demux(picture) if packet.size)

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
