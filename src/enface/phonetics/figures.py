"""Figures across tokens and speakers: mean trajectories, and vowels by opening and width."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from enface.core.arrays import Floats, Mask
from enface.phonetics.frames import LipFrames
from enface.phonetics.table import Table
from enface.phonetics.tokens import Token

_MEASURES, _PERCENTS = ("opening", "width"), np.linspace(0, 100, 21)
_MOST_LABELS, _LABELS_A_ROW, _MOST_SPEAKERS = 24, 6, 20
_LEAST_CONFIDENCE = 0.5
# In the IPA or SAMPA with any marks of length and stress, or in the ARPAbet.
_VOWEL = re.compile(
    "[\u02c8\u02cc\"%']?(?:[aeiouyAEIOUYVQ@{}&1236789\u00e6\u00f8\u0153\u0250-\u0252\u0254\u0258-\u025e"
    "\u0264\u0268\u026a\u026f\u0275\u0276\u0289\u028a\u028c\u028f][:~`\u02d0\u0300-\u036f]*){1,2}[jw]?"
    "|(?i:a[aehowxy]|e[hry]|i[hy]|o[wy]|u[hw])[012]?"
)
_LEAST_VOWEL_SHARE = 0.2  # with fewer, the labels are words, and all are drawn
_SETTINGS = {"text.parse_math": False, "pdf.fonttype": 42, "svg.fonttype": "none", "font.size": 9}


def trajectories(frames: LipFrames, tokens: Sequence[Token]) -> Floats:
    """(tokens, 2, 21): opening and width, from each token's start to its end."""
    times = np.array(
        [token.start + _PERCENTS / 100 * (token.end - token.start) for token in tokens]
    )
    return np.stack([np.interp(times, frames.time, frames.lengths[m]) for m in _MEASURES], axis=1)


def write_figures(paths: Sequence[Path], table: Table, tracks: Floats) -> None:
    """The trajectories and the vowels, of the trusted rows. `tracks` are their `trajectories`."""
    trusted = (table["confidence"] >= _LEAST_CONFIDENCE) & np.isfinite(tracks).all(axis=(1, 2))
    labels, speakers = table["label"][trusted], table["speaker"][trusted]
    names = sorted(set(speakers))
    groups = {name: speakers == name for name in names}
    if len(names) > _MOST_SPEAKERS:
        groups = {f"{len(names)} speakers": np.ones(len(speakers), bool)}
    with matplotlib.rc_context(_SETTINGS):  # type: ignore[arg-type]
        for path, draw in zip(paths, (_mean_trajectories, _vowels), strict=True):
            figure = draw(labels, list(groups.values()), tracks[trusted])
            lines = [Line2D([], [], color=_colour(k)) for k in range(len(groups))]
            figure.legend(lines, list(groups), loc="outside right upper", frameon=False)
            figure.savefig(path)


def _colour(number: int) -> tuple[float, float, float, float]:
    return matplotlib.colormaps["tab20"](2 * number % 20 + number // 10)


def _commonest(labels: np.ndarray) -> list[str]:
    return sorted(label for label, _ in Counter(labels).most_common(_MOST_LABELS))


def _mean_trajectories(labels: np.ndarray, speakers: Sequence[Mask], tracks: Floats) -> Figure:
    """A column for each label, with each speaker's mean and its standard error."""
    shown = _commonest(labels)
    columns = max(min(len(shown), _LABELS_A_ROW), 1)
    bands = max(-(-len(shown) // columns), 1)
    figure = Figure(figsize=(1.5 * columns + 2.2, 3 * bands + 0.5), layout="constrained")
    grid = figure.subplots(2 * bands, columns, squeeze=False).reshape(bands, 2, columns)
    cells = grid.transpose(0, 2, 1).reshape(-1, 2)
    for place, (label, pair) in enumerate(zip(shown, cells, strict=False)):
        pair[0].set_title(f"{label} (n = {np.sum(labels == label)})")
        for measure, axes in enumerate(pair):
            for number, is_own in enumerate(speakers):
                if len(own := tracks[is_own & (labels == label), measure]):
                    mean, error = own.mean(axis=0), own.std(axis=0) / np.sqrt(max(len(own) - 1, 1))
                    colour = _colour(number)
                    axes.plot(_PERCENTS, mean, color=colour)
                    axes.fill_between(_PERCENTS, mean - error, mean + error, fc=colour, alpha=0.2)
            axes.sharey(cells[0, measure])
            axes.tick_params(labelleft=place % columns == 0, labelbottom=measure == 1)
            axes.set(xlim=(0, 100), xticks=[0, 50, 100])
            axes.set_ylabel("" if place % columns else f"{_MEASURES[measure]} (mm)")
    for axes in cells[len(shown) :].flat:
        axes.set_axis_off()
    figure.supxlabel("time in the interval (%)")
    return figure


def _vowels(labels: np.ndarray, speakers: Sequence[Mask], tracks: Floats) -> Figure:
    """Each token at its middle, and each speaker's mean as the label."""
    is_vowel = np.array([bool(_VOWEL.fullmatch(label)) for label in labels], bool)
    shown = _commonest(
        labels[is_vowel] if is_vowel.sum() > _LEAST_VOWEL_SHARE * len(labels) else labels
    )
    figure = Figure(figsize=(7, 5), layout="constrained")
    axes = figure.add_subplot(xlabel="width (mm)", ylabel="opening (mm)")
    middles = tracks[:, ::-1, len(_PERCENTS) // 2]
    for number, is_own in enumerate(speakers):
        for label in shown:
            if len(own := middles[is_own & (labels == label)]):
                colour, (x, y) = _colour(number), own.mean(axis=0)
                axes.plot(*own.T, ".", color=colour, markersize=3, alpha=0.3)
                axes.text(x, y, label, color=colour, size=12, ha="center", va="center")
    return figure
