"""The measures within labelled intervals."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from enface.core.arrays import Floats
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.tables import read_table
from enface.datasets.names import ClipNames
from enface.phonetics.frames import LipFrames
from enface.text import columns
from enface.text.textgrids import Interval

_LABEL = ("label", "phone", "segment", *columns.WORD, *columns.TRANSCRIPT)


def read_timings(table: PathLike, names: Sequence[str], folder: Path) -> dict[str, list[Interval]]:
    """Each video's intervals, by its path in `folder`. For one video, no column need name it."""
    rows = read_table(table, [columns.START, columns.END, _LABEL], [columns.CLIP])
    if any(row["clip"] for row in rows):
        owners = ClipNames(names, folder).match(rows)
    elif len(names) == 1:
        owners = [list(names)] * len(rows)
    else:
        raise InputError(f"{table}: needs a column named clip, since there are several videos")
    found: dict[str, list[Interval]] = {name: [] for name in names}
    for row, videos in zip(rows, owners, strict=True):
        for name in videos:
            interval = Interval(row["label"], row.number("start_s"), row.number("end_s"))
            if not 0 <= interval.start <= interval.end:
                raise InputError(f"{row.where}: must start at 0 or later, before it ends")
            found[name].append(interval)
    return found


def interval_columns(
    frames: LipFrames, intervals: Sequence[Interval], points: Sequence[float]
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
        return np.where(seconds <= frames.seconds, np.interp(seconds, frames.time, values), np.nan)

    def means(values: Floats) -> Floats:
        return np.array([_mean(at(values, own), own) for own in times])

    table = {
        "label": np.array([interval.label for interval in intervals], object),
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
