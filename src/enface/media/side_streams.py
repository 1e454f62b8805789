"""What a video holds beside its picture and its main sound: subtitles, chapters, fonts and tags."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import av
from av.container import InputContainer, OutputContainer
from av.stream import Stream

from enface.media.container import picture_stream, sound_stream

_TEXT_CODECS = {"mp4": "mov_text", "mov": "mov_text", "matroska": "subrip", "webm": "webvtt"}
_PLAIN_TEXT = ("mov_text", "subrip", "srt", "webvtt", "ass", "ssa")
_ASS_FIELDS = 8
# FFmpeg's text encoders will not open without an ASS header, though they use none of it.
_ASS_HEADER = b"[Script Info]\nScriptType: v4.00+\n"
_PLACE = re.compile("location|gps|latitude|longitude|xyz", re.IGNORECASE)
# These describe the old stream's bytes.
_STATISTICS = re.compile("_statistics|bps|number_of_|duration|encoder", re.IGNORECASE)


class SideStreams:
    """Those of a file's other streams that a format can hold. `left_out` describes the rest.

    Streams of data are never copied: they hold a camera's sensors, or what FFmpeg writes itself
    from the timecode and the chapters.
    """

    def __init__(self, original: InputContainer, format_name: str, *, with_sound: bool) -> None:
        self._format = format_name
        self._copied: list[int] = []
        self._converted: list[int] = []
        self.left_out: list[str] = []
        main = picture_stream(original), sound_stream(original)
        for stream in original.streams:
            if stream in main or stream.type in ("data", "unknown"):
                continue
            is_text = stream.codec_context is not None and stream.codec_context.name in _PLAIN_TEXT
            if (with_sound or stream.type != "audio") and _fits(stream, format_name):
                self._copied.append(stream.index)
            elif is_text and format_name in _TEXT_CODECS:
                self._converted.append(stream.index)
            else:
                self.left_out.append(f"{stream.type} stream {stream.index}")

    def add(
        self, original: InputContainer, container: OutputContainer, zero: float
    ) -> Iterator["av.Packet[Any]"]:
        """Add the streams, and the chapters as counted from `zero`. Gives the streams' packets."""
        chapters = original.chapters()
        for chapter in chapters:
            ticks = round(zero / (chapter["time_base"] or 1))
            chapter["start"], chapter["end"] = (
                max(chapter["start"] - ticks, 0),
                max(chapter["end"] - ticks, 0),
            )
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

    def _packets(
        self, original: InputContainer, copies: Mapping[int, Any]
    ) -> Iterator["av.Packet[Any]"]:
        timed = [original.streams[i] for i in copies if original.streams[i].type != "attachment"]
        with suppress(av.FFmpegError):  # a truncated file's streams end where they can be read
            for packet in original.demux(timed) if timed else ():
                index = packet.stream.index
                if packet.size and index in self._converted:
                    packet = _as_text(packet, _TEXT_CODECS[self._format])
                if packet.size:
                    packet.stream = copies[index]
                    yield packet


def copy_tags(source: Stream, target: Stream) -> None:
    """A stream's language, title, timecode and role."""
    target.metadata.update({k: v for k, v in source.metadata.items() if not _STATISTICS.match(k)})
    target.disposition = source.disposition


def without_place(tags: Mapping[str, str]) -> dict[str, str]:
    """A file's tags, less those that say where it was filmed."""
    return {name: value for name, value in tags.items() if not _PLACE.search(name)}


def _fits(stream: Any, format_name: str) -> bool:
    try:
        with av.open(io.BytesIO(), "w", format=format_name) as trial:
            trial.add_stream_from_template(stream, opaque=True)
            trial.start_encoding()
    except (ValueError, av.FFmpegError):
        return False
    return True


def _as_text(packet: "av.Packet[Any]", codec: str) -> "av.Packet[Any]":
    """A subtitle in another plain-text codec. Its styling is dropped."""
    text, source = bytes(packet), packet.stream.codec_context.name
    if source == "mov_text":
        text = text[2 : 2 + int.from_bytes(text[:2])]
    elif source in ("ass", "ssa"):
        text = re.sub(rb"\{[^}]*\}", b"", text.split(b",", _ASS_FIELDS)[-1]).replace(rb"\N", b"\n")
    if codec == "mov_text":
        text = re.sub(rb"</?[ibu]>|</?font[^>]*>", b"", text)[:0xFFFF]
        text = len(text).to_bytes(2) + text
    converted: av.Packet[Any] = av.Packet(text)
    converted.pts, converted.dts, converted.duration = packet.pts, packet.dts, packet.duration
    converted.time_base = packet.time_base
    return converted
