"""What a video holds beside its picture and its sound: subtitles, cover art, fonts and chapters."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

import av

from enface.media.encoding import Packet
from enface.media.rewriting.draft import Draft
from enface.media.rewriting.facts import StreamFacts, tag
from enface.media.rewriting.privacy import (
    are_mostly_words,
    bare_picture,
    is_a_position,
    is_font,
    sorted_tags,
)

_PLAIN_TEXT_CODECS = ("mov_text", "subrip", "srt", "webvtt", "ass", "ssa", "text")
_ASS_FIELDS = 8
# FFmpeg's text encoders will not open without an ASS header, though they use none of it.
_ASS_HEADER = b"[Script Info]\nScriptType: v4.00+\n"
_COVER_TYPES = {"mjpeg": ("cover.jpg", "image/jpeg"), "png": ("cover.png", "image/png")}


def add_side_streams(draft: Draft) -> None:
    """Add those that are harmless and that the format can hold, and note the others."""
    for stream in draft.source.streams:
        kind = draft.facts_of(stream).kind
        title = sorted_tags(stream.metadata)[0].get("title") or stream.language
        name = f"{kind} (stream {stream.index}{f', {title}' * (title not in (None, 'und'))})"
        if kind == "subtitle track":
            _add_subtitles(draft, stream, name)
        elif kind == "cover art":
            _add_cover(draft, stream)
        elif kind == "attachment":
            _add_font(draft, stream)
        elif kind == "data track" and not _is_written_anew(draft, stream):
            draft.private.append(name)


def add_chapters(draft: Draft) -> list[str]:
    """Returns their titles."""
    chapters = draft.source.chapters()
    for number, chapter in enumerate(chapters, 1):
        ticks = round(draft.zero / (chapter["time_base"] or 1))
        chapter["start"] = max(chapter["start"] - ticks, 0)
        chapter["end"] = max(chapter["end"] - ticks, 0)
        chapter["metadata"] = draft.harmless(chapter["metadata"], f"chapter {number}'s")
        if not tag(chapter["metadata"], "title"):  # or MP4 shows the next chapter's
            chapter["metadata"]["title"] = f"Chapter {number}"
    draft.container.set_chapters(chapters)
    return [tag(chapter["metadata"], "title") or "" for chapter in chapters]


def _is_written_anew(draft: Draft, stream: Any) -> bool:
    """QuickTime keeps its timecode and its chapters in tracks, which FFmpeg makes itself."""
    holds_chapters = stream.name == "bin_data" and 0 < stream.frames <= len(draft.source.chapters())
    return holds_chapters or tag(stream.metadata, "timecode") is not None


def _add_subtitles(draft: Draft, stream: Any, name: str) -> None:
    codec = stream.codec_context.codec if stream.codec_context else None
    is_text = codec is not None and codec.name in _PLAIN_TEXT_CODECS
    if codec is not None and not codec.bitmap_sub:
        captions = map(_caption, _packets(draft.reopened(stream)))
        if not are_mostly_words(captions):
            draft.private.append(name)
            return
    source, container, new_codec = draft.reopened(stream), draft.container, None
    copy: Any
    if draft.format.can_hold(stream):
        copy = container.add_stream_from_template(source, opaque=True)
    elif is_text and (new_codec := draft.format.subtitle_codec):
        copy = container.add_stream(new_codec)
        copy.codec_context.subtitle_header = _ASS_HEADER
        copy.time_base = copy.codec_context.time_base = stream.time_base
    else:
        draft.left_out.append(name)
        return

    def packets() -> Iterator[Packet]:
        for packet in _packets(source):
            if is_text and is_a_position(_caption(packet)):
                draft.private.append(f"captions with coordinates in its {name}")
                continue
            if new_codec:
                packet = _holding(_as_text(packet, new_codec), packet)
            if packet.size:
                packet.stream = copy
                yield packet

    draft.add(copy, packets(), draft.facts_of(stream), like=stream)


def _add_cover(draft: Draft, stream: Any) -> None:
    stored = next(_packets(draft.reopened(stream)), None)
    content = bare_picture(bytes(stored)) if stored else b""
    usual = _COVER_TYPES.get(stream.codec_context.name) if stream.codec_context else None
    if content and usual and draft.format.muxer == "matroska":
        draft.container.add_attachment(
            tag(stream.metadata, "filename") or usual[0], usual[1], content
        )
        draft.expected.append(StreamFacts("cover art"))
    elif content and usual and draft.format.muxer == "mp4":
        copy = draft.container.add_stream_from_template(stream, opaque=True)
        packet: Packet = av.Packet(content)
        packet.pts, packet.dts, packet.time_base, packet.stream = 0, 0, Fraction(1), copy
        draft.add(copy, iter([packet]), StreamFacts("cover art"), like=stream, start=draft.zero)
    else:
        draft.left_out.append("cover art")


def _add_font(draft: Draft, stream: Any) -> None:
    file_name = tag(stream.metadata, "filename") or "font"
    if not is_font(stream.data):
        draft.private.append(f"attachment {file_name}")
    elif draft.format.muxer == "matroska":
        draft.container.add_attachment(file_name, stream.mimetype or "font/sfnt", stream.data)
        draft.expected.append(replace(draft.facts_of(stream), tags={}))
    else:
        draft.left_out.append(f"font {file_name}")


def _packets(stream: Any) -> Iterator[Packet]:
    with suppress(av.FFmpegError):  # a truncated file's streams end where they can be read
        yield from (packet for packet in stream.container.demux(stream) if packet.size)


def _caption(packet: Packet) -> str:
    return re.sub(rb"</?\w[^>]*>", b"", _as_text(packet, "subrip")).decode(errors="replace")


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
