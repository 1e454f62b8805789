"""What a video holds beside its picture and its sound: subtitles, chapters, fonts and tags."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition, Stream

from enface.media.container import picture_stream
from enface.media.encoding import Packet
from enface.media.privacy import bare_picture, holds_coordinates, without_place

_TEXT_CODECS = {"mp4": "mov_text", "mov": "mov_text", "matroska": "subrip", "webm": "webvtt"}
_PLAIN_TEXT = ("mov_text", "subrip", "srt", "webvtt", "ass", "ssa")
_ASS_FIELDS = 8
# FFmpeg's text encoders will not open without an ASS header, though they use none of it.
_ASS_HEADER = b"[Script Info]\nScriptType: v4.00+\n"
# These describe the old stream's bytes.
_STATISTICS = re.compile("_statistics|bps|number_of_|duration|encoder", re.IGNORECASE)


class SideStreams:
    """Those of a file's other streams that a format can hold. `left_out` describes the rest.

    Streams of data are never copied: they hold a camera's sensors, or what FFmpeg writes itself
    from the timecode and the chapters.
    """

    def __init__(self, original: InputContainer, format_name: str) -> None:
        """This reads `original` to its end."""
        self._format = format_name
        self._copied: list[int] = []
        self._converted: list[int] = []
        self.left_out: list[str] = []
        picture, located = picture_stream(original), _streams_with_a_place(original)
        for stream in original.streams:
            if stream is picture or stream.type in ("audio", "data", "unknown"):
                continue
            is_text = stream.codec_context is not None and stream.codec_context.name in _PLAIN_TEXT
            if stream.index in located:
                self.left_out.append(f"{stream.type} stream {stream.index}, which gives a location")
            elif fits(stream, format_name):
                self._copied.append(stream.index)
            elif is_text and format_name in _TEXT_CODECS:
                self._converted.append(stream.index)
            else:
                self.left_out.append(f"{stream.type} stream {stream.index}")

    def add(
        self, original: InputContainer, container: OutputContainer, zero: float
    ) -> Iterator[Packet]:
        """Add the streams, and the chapters as counted from `zero`. Gives the streams' packets."""
        chapters = original.chapters()
        for chapter in chapters:
            ticks = round(zero / (chapter["time_base"] or 1))
            chapter["start"], chapter["end"] = (
                max(chapter["start"] - ticks, 0),
                max(chapter["end"] - ticks, 0),
            )
            chapter["metadata"] = without_place(chapter["metadata"])
        container.set_chapters(chapters)
        copies: dict[int, Any] = {}
        for index in sorted(self._copied + self._converted):
            stream: Any = original.streams[index]
            if index in self._copied:
                copies[index] = container.add_stream_from_template(stream, opaque=True)
            else:
                copies[index] = container.add_stream(_TEXT_CODECS[self._format])
                copies[index].codec_context.subtitle_header = _ASS_HEADER
                copies[index].time_base = copies[index].codec_context.time_base = stream.time_base
            copy_tags(stream, copies[index])
        return self._packets(original, copies)

    def _packets(self, original: InputContainer, copies: Mapping[int, Any]) -> Iterator[Packet]:
        timed = [original.streams[i] for i in copies if original.streams[i].type != "attachment"]
        with suppress(av.FFmpegError):  # a truncated file's streams end where they can be read
            for packet in original.demux(timed) if timed else ():
                index = packet.stream.index
                if packet.size and index in self._converted:
                    packet = _holding(_as_text(packet, _TEXT_CODECS[self._format]), packet)
                elif packet.size and packet.stream.disposition & Disposition.attached_pic:
                    packet = _holding(bare_picture(bytes(packet)), packet)
                if packet.size:
                    packet.stream = copies[index]
                    yield packet


def copy_tags(source: Stream, target: Stream) -> None:
    """A stream's language, title, timecode and role."""
    tags = without_place(source.metadata)
    target.metadata.update({name: tags[name] for name in tags if not _STATISTICS.match(name)})
    target.disposition = source.disposition


def fits(stream: Any, format_name: str) -> bool:
    """Whether a format can hold a stream as it is."""
    try:
        with av.open(io.BytesIO(), "w", format=format_name) as trial:
            trial.add_stream_from_template(stream, opaque=True)
            trial.start_encoding()
    except (ValueError, av.FFmpegError):
        return False
    return True


def _as_text(packet: Packet, codec: str) -> bytes:
    """A subtitle in another plain-text codec. Its styling is dropped."""
    text, source = bytes(packet), packet.stream.codec_context.name
    if source == "mov_text":
        text = text[2 : 2 + int.from_bytes(text[:2])]
    elif source in ("ass", "ssa"):
        text = re.sub(rb"\{[^}]*\}", b"", text.split(b",", _ASS_FIELDS)[-1]).replace(rb"\N", b"\n")
    if codec == "mov_text":
        text = re.sub(rb"</?[ibu]>|</?font[^>]*>", b"", text)[:0xFFFF]
        text = len(text).to_bytes(2) + text
    return text


def _holding(content: bytes, like: Packet) -> Packet:
    packet: Packet = av.Packet(content)
    packet.pts, packet.dts, packet.duration = like.pts, like.dts, like.duration
    packet.time_base, packet.is_keyframe = like.time_base, like.is_keyframe
    return packet


def _streams_with_a_place(original: InputContainer) -> set[int]:
    """Drones log their position as subtitles, and Matroska files may have a track log attached."""
    streams = original.streams
    found = {stream.index for stream in streams.attachments if holds_coordinates(stream.data)}
    with suppress(av.FFmpegError):
        for packet in original.demux(streams.subtitles) if streams.subtitles else ():
            if holds_coordinates(bytes(packet)):
                found.add(packet.stream.index)
    return found
