"""Closures of the lips, and their opening and closing gestures."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from enface.core.arrays import Floats
from enface.phonetics.frames import LipFrames
from enface.text.textgrids import Interval

_CLOSED_MM = 1.0  # lips are closed below this opening
_OPEN_AGAIN_MM = 1.5  # two closures are separate only if the lips open this far between them
_LEAST_GESTURE_MM = 2.0
# A gesture lasts while its speed is above this share of its peak, as is usual in articulography.
_SPEED_SHARE = 0.2


@dataclass(frozen=True)
class Gesture:
    """An `opening` or a `closing`: the times of its onset, its peak speed and its target."""

    kind: str
    onset: float
    peak: float
    target: float


def find_closures(frames: LipFrames) -> Iterator[tuple[float, float]]:
    """The start and end of each, between frames."""
    for run in frames.runs():
        time, opening = frames.time[run], frames.lengths["opening"][run]
        near = np.flatnonzero(opening < _OPEN_AGAIN_MM)
        for dip in np.split(near, np.flatnonzero(np.diff(near) > 1) + 1):
            if len(closed := dip[opening[dip] < _CLOSED_MM]):
                start, end = (
                    _crossing(time, opening, _CLOSED_MM, k, way)
                    for k, way in ((closed[0], -1), (closed[-1], 1))
                )
                if start < end:
                    yield start, end


def find_gestures(frames: LipFrames) -> Iterator[Gesture]:
    """The movements between each widest and each narrowest opening, in order."""
    for run in frames.runs():
        time, opening = frames.time[run], frames.lengths["opening"][run]
        for first, last in pairwise(_turning_points(opening)):
            change = opening[last] - opening[first]
            if abs(change) < _LEAST_GESTURE_MM:
                continue
            # Between frames, where a difference belongs, and at rest at both turning points.
            own = slice(first, last + 1)
            middles = np.concatenate(
                [time[own][:1], (time[own][1:] + time[own][:-1]) / 2, time[own][-1:]]
            )
            speed = np.pad(np.sign(change) * np.diff(opening[own]) / np.diff(time[own]), 1)
            if np.median(np.diff(time[own])) < 0.015:  # too fine for plain differences
                smooth = np.sign(change) * frames.speeds["opening"][run][own]
                speed[1:-1] = np.maximum((smooth[1:] + smooth[:-1]) / 2, 1e-9)
            peak = int(speed.argmax())
            is_fast = speed >= _SPEED_SHARE * speed[peak]
            begin, end = peak - is_fast[peak::-1].argmin() + 1, peak + is_fast[peak:].argmin() - 1
            onset, target = (
                _crossing(middles, speed, _SPEED_SHARE * speed[peak], int(k), way)
                for k, way in ((begin, -1), (end, 1))
            )
            yield Gesture(
                "opening" if change > 0 else "closing", onset, float(middles[peak]), target
            )


def _turning_points(opening: Floats) -> list[int]:
    """The prominent peaks, and the lowest frame before, between and after them."""
    from scipy.signal import find_peaks  # which is slow to import

    peaks = (
        find_peaks(np.pad(opening, 1, constant_values=-np.inf), prominence=_LEAST_GESTURE_MM)[0] - 1
    )
    edges = pairwise([0, *peaks.tolist(), len(opening) - 1])
    return sorted({*peaks.tolist(), *(a + int(opening[a : b + 1].argmin()) for a, b in edges)})


def _crossing(time: Floats, values: Floats, level: float, frame: int, way: int) -> float:
    """When the values pass a level, between a frame and the one before or after it."""
    other = frame + way
    if not 0 <= other < len(time):
        return float(time[frame])
    share = (level - values[frame]) / (values[other] - values[frame])
    return float(time[frame] + share * (time[other] - time[frame]))


def event_tiers(frames: LipFrames) -> tuple[dict[str, list[Interval]], dict[str, dict[float, str]]]:
    """Tiers of closures and of gestures, and one with each gesture's three points."""
    gestures = list(find_gestures(frames))
    points = {
        round(time, 6): f"{gesture.kind} {name}"
        for gesture in gestures
        for name, time in (
            ("onset", gesture.onset),
            ("peak speed", gesture.peak),
            ("target", gesture.target),
        )
    }
    tiers = {
        "closure": [Interval("closed", *span) for span in find_closures(frames)],
        "gesture": [Interval(gesture.kind, gesture.onset, gesture.target) for gesture in gestures],
    }
    return tiers, {"landmark": points}
