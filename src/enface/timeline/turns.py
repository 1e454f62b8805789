"""Speakers' turns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from enface.core.arrays import Mask

_LONGEST_PAUSE_SECONDS = 0.5
_SHORTEST_TURN_SECONDS = 0.15


@dataclass(frozen=True)
class Turn:
    """Someone is heard from `start` to `end` of the sound, in seconds since the first frame.

    Attributes
    ----------
    face : int or None
        The person's number, as the option `face` takes it, also while they are out of view. None
        for someone who is never seen to speak.
    offset : float
        How many seconds earlier the lips move.
    is_unsure : bool
        There is no `face`, but the speaker may be someone in view.
    text : str
        What is said, if that was transcribed.
    speaker : str
        `face 1`, `voice 1` and so on, or the name that was given.
    """

    start: float
    end: float
    face: int | None
    offset: float = 0.0
    is_unsure: bool = False
    text: str = ""
    speaker: str = ""


def runs(is_on: Mask) -> list[tuple[int, int]]:
    """The first and the stop of each run of true values."""
    edges = np.flatnonzero(np.diff(is_on, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def turn_frames(speaks: Mask, others_speak: Mask, frame_rate: int) -> Iterator[tuple[int, int]]:
    """One speaker's runs of speech, joined across short pauses in which nobody else is heard."""
    joined: list[tuple[int, int]] = []
    for first, stop in runs(speaks):
        if joined:
            pause = slice(joined[-1][1], first)
            is_short = first - pause.start < _LONGEST_PAUSE_SECONDS * frame_rate
            if is_short and not others_speak[pause].any():
                first, _ = joined.pop()
        joined.append((first, stop))
    return ((a, b) for a, b in joined if b - a >= _SHORTEST_TURN_SECONDS * frame_rate)
