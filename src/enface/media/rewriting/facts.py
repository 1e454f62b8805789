"""Reading back what a file holds, and comparing that with what it should hold."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import av
import numpy as np
from av.stream import Disposition

from enface.media.container import open_input, picture_stream
from enface.media.rewriting.privacy import sorted_tags

Kind = Literal[
    "picture",
    "video track",
    "sound track",
    "subtitle track",
    "cover art",
    "attachment",
    "data track",
]
Properties = Mapping[str, object]
"""By their name in a message. None stands for a property that the file does not state."""

UNSPECIFIED = 2
"""FFmpeg's number for colour primaries, a transfer or a matrix that is not stated."""
_ROLES = ~(Disposition.default | Disposition.attached_pic)
_PICTURE_SIDE_DATA = {
    "SPHERICAL": "360° projection",
    "STEREO3D": "stereo 3D layout",
    "MASTERING_DISPLAY_METADATA": "HDR mastering metadata",
    "CONTENT_LIGHT_LEVEL": "HDR light levels",
    "ICC_PROFILE": "colour profile",
}
# Muxers write these anew, or under another name.
_UNCOMPARED_TAGS = (
    "handler_name",
    "creation_time",
    "filename",
    "mimetype",
    "software",
    "timecode",
    "reel_name",
)


@dataclass(frozen=True)
class StreamFacts:
    """A stream may not change in what is `essential`. The loss of `details` gets a notice."""

    kind: Kind
    essential: Properties = field(default_factory=dict)
    details: Properties = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class FileFacts:
    streams: Sequence[StreamFacts]
    details: Properties
    tags: Mapping[str, str]

    @property
    def picture(self) -> StreamFacts:
        return next(stream for stream in self.streams if stream.kind == "picture")


@dataclass(frozen=True)
class Difference:
    """What a result lacks, in words that follow "its"."""

    what: str
    is_essential: bool = False


def read_facts(path: Path) -> FileFacts:
    """The streams are in the file's order. The first frame of each picture and sound is decoded."""
    with open_input(path) as container:
        main, streams = picture_stream(container), list(container.streams)
        kinds = [kind_of(stream, is_main=stream is main) for stream in streams]
        all_tags = [*(stream.metadata for stream in streams), container.metadata]
        titles = [tag(chapter["metadata"], "title") or "" for chapter in container.chapters()]
        details = {
            "timecode": _first_tag(all_tags, "timecode"),
            "reel name": _first_tag(all_tags, "reel_name"),
            "chapters": titles or None,
        }
        facts = [
            _stream_facts(path, stream, kind, has_rivals=kinds.count(kind) > 1)
            for stream, kind in zip(streams, kinds, strict=True)
        ]
        return FileFacts(facts, details, sorted_tags(container.metadata)[0])


def differences(expected: FileFacts, found: FileFacts) -> Iterator[Difference]:
    """Streams of one kind are paired in order. What a file gains is no difference."""
    yield from map(Difference, _changed(expected.details, found.details))
    yield from (Difference(f"tag {name}") for name in _lost_tags(expected.tags, found.tags))
    totals, counts = Counter(stream.kind for stream in expected.streams), Counter[Kind]()
    for wanted in expected.streams:
        counts[wanted.kind] += 1
        number = counts[wanted.kind]
        name = f"{wanted.kind} {number}" if totals[wanted.kind] > 1 else wanted.kind
        same_kind = [stream for stream in found.streams if stream.kind == wanted.kind]
        if len(same_kind) < number:
            yield Difference(name, is_essential=wanted.kind in ("picture", "sound track"))
            continue
        stream = same_kind[number - 1]
        for what in _changed(wanted.essential, stream.essential):
            yield Difference(f"{name}'s {what}", is_essential=True)
        lost = [*_changed(wanted.details, stream.details), *_lost_tags(wanted.tags, stream.tags)]
        yield from (Difference(f"{name}'s {what.lower()}") for what in lost)


def kind_of(stream: Any, *, is_main: bool = False) -> Kind:
    if stream.disposition & Disposition.attached_pic:
        return "cover art"
    kinds: dict[str, Kind] = {
        "video": "picture" if is_main else "video track",
        "audio": "sound track",
        "subtitle": "subtitle track",
        "attachment": "attachment",
    }
    return kinds.get(stream.type, "data track")


def loudspeakers(layout: av.AudioLayout) -> list[str]:
    """Codecs store the same channels in different orders."""
    return sorted(channel.name for channel in layout.channels)


def tag(tags: Mapping[str, str], name: str) -> str | None:
    """Matroska spells its tags' names in capitals."""
    return next((value for key, value in tags.items() if key.lower() == name), None)


def _first_tag(all_tags: Sequence[Mapping[str, str]], name: str) -> str | None:
    return next(filter(None, (tag(sorted_tags(tags)[0], name) for tags in all_tags)), None)


def _stream_facts(path: Path, stream: Any, kind: Kind, *, has_rivals: bool) -> StreamFacts:
    essential: Properties = {}
    details: Properties = {}
    if kind in ("picture", "video track", "sound track") and stream.codec_context:
        # Each stream is read from the start, since another's first frame may lie far into the file.
        with open_input(path) as container:
            stream_again = container.streams[stream.index]
            if frame := _first_frame(stream_again):
                describe = _sound_properties if kind == "sound track" else _picture_properties
                essential, details = describe(stream_again, frame)
    roles = {
        "role": (stream.disposition & _ROLES) or None,
        "default flag": (has_rivals and bool(stream.disposition & Disposition.default)) or None,
    }
    return StreamFacts(kind, essential, {**details, **roles}, sorted_tags(stream.metadata)[0])


def _first_frame(stream: Any) -> Any:
    with suppress(av.FFmpegError):
        for packet in stream.container.demux(stream):
            with suppress(av.FFmpegError):  # a recording may start between two keyframes
                for frame in packet.decode():
                    return frame
    return None


def _sound_properties(stream: Any, frame: av.AudioFrame) -> tuple[Properties, Properties]:
    layout = frame.layout
    is_named = layout.nb_channels > 2 and not layout.name.endswith("channels")
    essential = {
        "samples": True,
        "codec": stream.codec_context.codec.id,
        "channels": layout.nb_channels,
    }
    details = {
        "channel layout": loudspeakers(layout) if is_named else None,
        "rate": frame.sample_rate,
    }
    return essential, details


def _picture_properties(stream: Any, frame: av.VideoFrame) -> tuple[Properties, Properties]:
    codec = stream.codec_context
    side_data = {kind.name: bytes(data) for kind, data in frame.side_data.items()}
    matrix = np.frombuffer(side_data.get("DISPLAYMATRIX", b""), np.int32)
    details = {
        "profile": codec.profile,
        "colour range": frame.color_range or None,
        "colour matrix": _stated(frame.colorspace),
        "colour primaries": _stated(frame.color_primaries),
        "colour transfer": _stated(frame.color_trc),
        **{name: True for kind, name in _PICTURE_SIDE_DATA.items() if kind in side_data},
    }
    essential = {
        "frames": True,
        "codec": codec.codec.id,
        "size": (frame.width, frame.height),
        "pixel format": frame.format.name.replace("yuvj", "yuv"),
        "aspect ratio": float(stream.sample_aspect_ratio or codec.sample_aspect_ratio or 1),
        "rotation": np.sign(matrix[[0, 1, 3, 4]]).tolist() if len(matrix) else [1, 0, 0, 1],
        "first frame": _digest(frame),
    }
    return essential, details


def _stated(colour_property: int) -> int | None:
    return None if colour_property == UNSPECIFIED else int(colour_property)


def _digest(frame: av.VideoFrame) -> bytes:
    """Of the stored pixels alone, whatever colours they are said to stand for."""
    frame.colorspace = frame.color_primaries = frame.color_trc = UNSPECIFIED
    frame.color_range = 0
    return hashlib.sha256(frame.to_ndarray(format="rgb24").tobytes()).digest()


def _changed(expected: Properties, found: Properties) -> Iterator[str]:
    for name, value in expected.items():
        other = found.get(name)
        if isinstance(value, float) and isinstance(other, float):
            # Matroska rounds an aspect ratio to whole pixels of width.
            other = value if abs(other / value - 1) < 0.004 else other
        if value is not None and other != value:
            yield name


def _lost_tags(expected: Mapping[str, str], found: Mapping[str, str]) -> Iterator[str]:
    """A tag counts as kept under its name, or under another with its value."""
    for name, value in expected.items():
        is_kept = tag(found, name.lower()) not in (None, "und") or value in found.values()
        if not is_kept and value not in ("", "und") and name.lower() not in _UNCOMPARED_TAGS:
            yield name
