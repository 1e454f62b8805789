"""The spectrogram, the lips' tracks and a tier, on one time axis."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.signal import spectrogram

from enface.media.audio import Sound
from enface.phonetics.events import find_closures
from enface.phonetics.frames import LipFrames
from enface.text.textgrids import Interval

LONGEST_SECONDS = 60
_RATE_HZ = 16000
_WINDOW_SAMPLES = 96  # 6 ms, which gives a wide-band spectrogram
_DYNAMIC_RANGE_DB = 55
_INCHES_PER_SECOND = 2.0
_LEAST_INCHES = 10
_LABEL_HEIGHTS = (0.5, 0.82, 0.18)
_PANELS = [("opening", "height"), ("width", "aperture_width"), ("jaw", "lower_lip", "upper_lip")]


def draw(
    path: Path,
    frames: LipFrames,
    sound: Sound | None,
    intervals: Sequence[Interval],
    title: str,
) -> None:
    """Draw the first `LONGEST_SECONDS`. Closures are shaded."""
    seconds = min(frames.seconds, LONGEST_SECONDS)
    intervals = [interval for interval in intervals if interval.start < seconds]
    heights = [3, 2, 2, 2, *[1.2] * bool(intervals)]
    figure = Figure(
        figsize=(max(_INCHES_PER_SECOND * seconds, _LEAST_INCHES), 8), layout="constrained"
    )
    top, *panels = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    top.set_title(title, loc="left", parse_math=False)
    top.set(xlim=(0, seconds), ylabel="kHz")
    if sound:
        _draw_spectrogram(top, sound, seconds)
    shown = frames.time <= seconds
    closures = [span for span in find_closures(frames) if span[0] < seconds]
    for axes, names in zip(panels, _PANELS, strict=False):
        for name in names:
            axes.plot(
                frames.time[shown], frames.lengths[name][shown], ".-", markersize=3, label=name
            )
        for number, span in enumerate(closures):
            axes.axvspan(*span, color="0.9", zorder=0, label="" if number else "lips closed")
        axes.set_ylabel("mm")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", frameon=False)
    edges = sorted({time for interval in intervals for time in (interval.start, interval.end)})
    for axes in (top, *panels):
        axes.vlines(edges, 0, 1, "tab:red", linewidth=0.6, transform=axes.get_xaxis_transform())
    panels[-1].set_xlabel("time (s)")
    if intervals:
        panels[-1].set_yticks([])
        figure.draw_without_rendering()
        _write_labels(panels[-1], intervals, seconds)
    figure.savefig(path, dpi=100)


def _write_labels(axes: Axes, intervals: Sequence[Interval], seconds: float) -> None:
    """Each on the first line where it touches no other. One that fits on none is left out."""
    line_ends = dict.fromkeys(_LABEL_HEIGHTS, -np.inf)
    for interval in sorted(intervals, key=lambda interval: interval.start + interval.end):
        middle = (interval.start + min(interval.end, seconds)) / 2
        text = axes.text(middle, 0, interval.label, transform=axes.get_xaxis_transform())
        text.set(ha="center", va="center", parse_math=False, in_layout=False)
        box = text.get_window_extent().padded(1)
        if free := [height for height, end in line_ends.items() if end < box.x0]:
            text.set_y(free[0])
            line_ends[free[0]] = box.x1
        else:
            text.remove()


def _draw_spectrogram(axes: Axes, sound: Sound, seconds: float) -> None:
    """Wide-band, with the high frequencies lifted, as Praat's is."""
    samples = sound.read_mono(_RATE_HZ, length=round(seconds * _RATE_HZ) + _WINDOW_SAMPLES)
    _, times, power = spectrogram(
        np.diff(samples), _RATE_HZ, "hann", _WINDOW_SAMPLES, 2 * _WINDOW_SAMPLES // 3, nfft=256
    )
    level = 10 * np.log10(power + 1e-20)
    floor, extent = level.max() - _DYNAMIC_RANGE_DB, (times[0], times[-1], 0, _RATE_HZ / 2000)
    axes.imshow(level, "Greys", aspect="auto", origin="lower", vmin=floor, extent=extent)
