"""The measures within labelled intervals."""

from collections.abc import Sequence

import numpy as np

from enface.core.arrays import Floats
from enface.phonetics.frames import LipFrames
from enface.phonetics.tokens import Token

_OVERHANG_SECONDS = 0.04  # a clip's sound often outlasts its picture by a little


def interval_columns(
    frames: LipFrames, intervals: Sequence[Token], points: Sequence[float]
) -> dict[str, np.ndarray]:
    """A row an interval. `points` are percentages of its length."""
    start, end = np.array([(interval.start, interval.end) for interval in intervals]).T
    inside = np.searchsorted(frames.time, [start, end]).T.tolist()
    # The edges count too, so that an interval shorter than a frame has values.
    times = [
        np.r_[low, frames.time[a:b], high]
        for low, high, (a, b) in zip(start, end, inside, strict=True)
    ]

    def at(values: Floats, seconds: Floats) -> Floats:
        is_filmed = (frames.start - _OVERHANG_SECONDS <= seconds) & (
            seconds <= frames.seconds + _OVERHANG_SECONDS
        )
        return np.where(is_filmed, np.interp(seconds, frames.time, values), np.nan)

    def means(values: Floats) -> Floats:
        return np.array([_mean(at(values, own), own) for own in times])

    table = {
        "label": np.array([interval.label for interval in intervals], object),
        **{
            name: np.array([getattr(interval, name) for interval in intervals], object)
            for name in ("word", "previous", "next")
        },
        "start": start,
        "end": end,
        "duration": end - start,
        "confidence": means(frames.confidence),
    }
    for name, values in frames.lengths.items():
        table[f"{name}_mean"] = means(values)
        table[f"{name}_min"] = np.array([at(values, own).min() for own in times])
        table[f"{name}_max"] = np.array([at(values, own).max() for own in times])
        for point in points:
            table[f"{name}_{point:g}"] = at(values, start + point / 100 * (end - start))
        speeds = np.abs(frames.speeds[name])
        table[f"{name}_peak_speed"] = np.array([at(speeds, own).max() for own in times])
    return table | {name: means(values) for name, values in frames.pose.items()}


def _mean(values: Floats, times: Floats) -> float:
    length = times[-1] - times[0]
    return float(np.trapezoid(values, times) / length if length else values[0])
