"""A result while its streams are being added."""

import heapq
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, TypeVar, cast

from av.container import OutputContainer
from av.stream import Stream

from enface.media.container import open_input
from enface.media.encoding import Packet
from enface.media.rewriting.facts import StreamFacts, read_facts
from enface.media.rewriting.formats import VideoFormat
from enface.media.rewriting.privacy import sorted_tags
from enface.media.video import Video

AnyStream = TypeVar("AnyStream", bound=Stream)


class Draft:
    """The streams of a result, with what each should read back as. `files` closes what it opens.

    Attributes
    ----------
    zero : float
        The moment on the source's clock at which the result begins.
    left_out : list of str
        What the format cannot hold, or the task drops.
    private : list of str
        What was removed because it may tell where the video was filmed.
    """

    container: OutputContainer

    def __init__(self, video: Video, format: VideoFormat, files: ExitStack) -> None:
        self.video, self.format, self._files = video, format, files
        self.source = files.enter_context(open_input(video.path))
        self.source_facts = read_facts(video.path)
        self.zero = video.start
        self.expected: list[StreamFacts] = []
        self.left_out: list[str] = []
        self.private: list[str] = []
        self._packets: list[tuple[Iterator[Packet], float]] = []

    def facts_of(self, stream: Stream) -> StreamFacts:
        return self.source_facts.streams[stream.index]

    def reopened(self, stream: AnyStream) -> AnyStream:
        """A stream of the source, to be read at its own pace."""
        container = self._files.enter_context(open_input(self.video.path))
        return cast(AnyStream, container.streams[stream.index])

    def harmless(self, tags: dict[str, str], called: str = "tag") -> dict[str, str]:
        """The tags that may stay. The others are noted."""
        kept, removed = sorted_tags(tags)
        self.private += [f"{called} {name}" for name in removed]
        return kept

    def add(
        self,
        stream: Any,
        packets: Iterator[Packet],
        facts: StreamFacts,
        *,
        like: Stream | None,
        start: float = 0.0,
        title: str = "",
    ) -> None:
        """Give a stream the tags and role of the one it is `like`, and queue its packets.

        Their time zero lies at `start` on the source's clock.
        """
        if like is not None:
            stream.metadata.update(self.harmless(like.metadata))
            stream.disposition = like.disposition
            if "name" in stream.metadata:  # FFmpeg reads an MP4 track's title as its name
                stream.metadata.setdefault("title", stream.metadata.pop("name"))
        if title:  # QuickTime's name for a track is its handler's
            stream.metadata.update(title=title, handler_name=title)
            facts = replace(facts, tags={**facts.tags, "title": title, "name": title})
        self.expected.append(facts)
        self._packets.append((packets, start))

    def interleaved(self) -> Iterator[Packet]:
        """All packets in order, on the result's clock."""
        moved = (_moved(packets, start - self.zero) for packets, start in self._packets)
        return heapq.merge(*moved, key=lambda packet: (packet.dts or 0) * packet.time_base)


def _moved(packets: Iterator[Packet], seconds: float) -> Iterator[Packet]:
    for packet in packets:
        if packet.pts is not None and packet.dts is not None:
            ticks = round(seconds / packet.time_base)
            packet.pts, packet.dts = packet.pts + ticks, packet.dts + ticks
        yield packet
