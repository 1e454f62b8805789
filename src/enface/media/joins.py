"""One clock for recordings that were joined end to end, as camcorders and DVDs leave them.

Each piece has its own timestamps. Sound and picture must be moved by the same amount, or they
drift apart with every join.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import Any

import av
from av.container import InputContainer

from enface.media.container import open_input, picture_stream, sound_stream

JOINABLE_FORMATS = ("mpegts", "mpeg")
RESTART_SECONDS = 1.0
"""Past this, a jump back is a clock that restarts, as in joined recordings."""
# A shorter gap is a loss of signal, in which time did pass.
_BACK_SECONDS = 0.1
_FORWARD_SECONDS = 10
_REORDERED_PACKETS = 8


def packets_on_one_clock(container: InputContainer, stream: Any) -> Iterator["av.Packet[Any]"]:
    """A stream's packets, with each piece's timestamps following on from the piece before."""
    if container.format.name not in JOINABLE_FORMATS:
        yield from container.demux(stream)
        return
    shift = Fraction(0)
    for packet, position, is_first in _marked(container, stream):
        if is_first:
            path = container.name.removeprefix("file:")
            joins = _joins(path, os.stat(path).st_mtime_ns)  # noqa: PTH116
            shift = min(joins, key=lambda join: abs(join[0] - position))[1]
        ticks = round(shift / stream.time_base)
        packet.pts = None if packet.pts is None else packet.pts + ticks
        packet.dts = None if packet.dts is None else packet.dts + ticks
        yield packet


def _marked(container: InputContainer, stream: Any) -> Iterator[tuple["av.Packet[Any]", int, bool]]:
    """Each packet, about where it is in the file, and whether the clock jumps at it."""
    last, position = None, 0
    for packet in container.demux(stream):
        position, is_first = max(packet.pos or 0, position), False
        if packet.dts is not None:
            step = 0 if last is None else (packet.dts - last) * stream.time_base
            last, is_first = packet.dts, not -_BACK_SECONDS < step < _FORWARD_SECONDS
        yield packet, position, is_first


@lru_cache(maxsize=4)
def _joins(path: str, modified: int) -> list[tuple[int, Fraction]]:
    """Where each piece begins in the file, and how far to move it so that its frames follow on."""
    pieces: list[list[int]] = []  # the position, and the first and the last time shown
    with open_input(path) as container, suppress(av.FFmpegError):
        stream: Any = picture_stream(container) or sound_stream(container)
        tick, count = stream.time_base, 0
        for packet, position, is_first in _marked(container, stream):
            if packet.pts is None:
                continue
            if is_first or not pieces:
                pieces.append([position, packet.pts, packet.pts])
                count = 0
            piece, count = pieces[-1], count + 1
            piece[1] = min(piece[1], packet.pts) if count < _REORDERED_PACKETS else piece[1]
            piece[2] = max(piece[2], packet.pts + (packet.duration or 0))
    joins, end = [], pieces[0][1]
    for position, first, last in pieces:
        joins.append((position, (end - first) * tick))
        end += last - first
    return joins


def can_seek(container: InputContainer) -> bool:
    """Whether a time is one place in the file, which it need not be in joined recordings."""
    return container.format.name not in JOINABLE_FORMATS
