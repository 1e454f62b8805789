"""Figures across tokens and speakers: mean trajectories, and vowels by two measures.

Each fits the text area of a journal's page, at the size of type that journals ask for.
"""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from enface.core.arrays import Floats, Mask
from enface.phonetics.frames import LEAST_TRUSTED, LipFrames
from enface.phonetics.shown import LABELS_A_ROW, Shown
from enface.phonetics.table import Table
from enface.phonetics.tokens import Token
from enface.phonetics.vowels import vowels_among

_PERCENTS = np.linspace(0, 100, 21)
_PAGE_INCHES = (6.9, 9.0)
_PANEL_INCHES = (1.5, 1.25)
_MOST_SPEAKERS = 20
_MOST_WRITTEN_MEANS = 48
_MOST_LEGEND_COLUMNS = 7
_LONGEST_LABEL = 10
_LONGEST_NAME = 24
_LEAST_VOWEL_SHARE = 0.2  # with fewer, the labels are words, and all are drawn
_SETTINGS = {"text.parse_math": False, "pdf.fonttype": 42, "svg.fonttype": "none", "font.size": 8}
# Where a label may go, in points from its dot: the nearest places first.
_PLACES = [
    (radius * np.cos(angle), radius * np.sin(angle))
    for radius in range(9, 120, 8)
    for angle in np.linspace(0, 2 * np.pi, 12, endpoint=False) + np.pi / 2
]

Colour = tuple[float, float, float, float]


@dataclass(frozen=True)
class Tokens:
    """The `labels` of the tokens to draw, those of each speaker, and their `trajectories`."""

    labels: np.ndarray
    speakers: Mapping[str, Mask]
    tracks: Floats

    @classmethod
    def of(cls, table: Table, tracks: Floats) -> "Tokens":
        """The rows of a table that are trusted."""
        trusted = (table["confidence"] >= LEAST_TRUSTED) & np.isfinite(tracks).all(axis=(1, 2))
        speakers = table["speaker"][trusted]
        groups = {name: speakers == name for name in sorted(set(speakers))}
        if len(groups) > _MOST_SPEAKERS:
            groups = {f"{len(groups)} speakers": np.ones(len(speakers), bool)}
        return cls(table["label"][trusted], groups, tracks[trusted])


def trajectories(frames: LipFrames, tokens: Sequence[Token], shown: Shown) -> Floats:
    """(tokens, measures, 21): those that are `drawn`, from each token's start to its end."""
    times = np.array([own.start + _PERCENTS / 100 * (own.end - own.start) for own in tokens])
    return np.stack([np.interp(times, frames.time, frames.lengths[m]) for m in shown.drawn], axis=1)


def write_figures(paths: Sequence[Path], tokens: Tokens, shown: Shown) -> None:
    """Write the trajectories and the vowels."""
    with matplotlib.rc_context(_SETTINGS):  # type: ignore[arg-type]
        for path, draw in zip(paths, (mean_trajectories, vowel_chart), strict=True):
            draw(tokens, shown).savefig(path)


def mean_trajectories(tokens: Tokens, shown: Shown) -> Figure:
    """A column for each label, with each speaker's mean and its standard error."""
    labels, count = (
        shown.labels or _commonest(tokens.labels, shown.most_labels),
        len(shown.measures),
    )
    columns = max(min(len(labels), LABELS_A_ROW), 1)
    bands = max(-(-len(labels) // columns), 1)
    wanted = np.multiply(_PANEL_INCHES, (columns, bands * count)) + np.array([2.0, 1.2])
    figure = Figure(figsize=tuple(np.minimum(wanted, _PAGE_INCHES)), layout="constrained")
    grid = figure.subplots(count * bands, columns, squeeze=False).reshape(bands, count, columns)
    cells = grid.transpose(0, 2, 1).reshape(-1, count)
    for place, (label, column) in enumerate(zip(labels, cells, strict=False)):
        is_label = tokens.labels == label
        column[0].set_title(f"{_short(label, _LONGEST_LABEL)}\nn = {is_label.sum()}", size="medium")
        for measure, axes in enumerate(column):
            for number, is_own in enumerate(tokens.speakers.values()):
                _draw_mean(axes, tokens.tracks[is_own & is_label, measure], _colour(number))
            axes.sharey(cells[0, measure])
            is_lowest = measure == count - 1 and place + columns >= len(labels)
            axes.tick_params(labelleft=place % columns == 0, labelbottom=is_lowest)
            axes.set(xlim=(0, 100), xticks=[0, 50, 100], xlabel="% of interval" * is_lowest)
            axes.set_ylabel(
                "" if place % columns else shown.axis_label(measure).replace(" (", "\n(")
            )
    for axes in cells[len(labels) :].flat:
        axes.set_axis_off()
    band = Patch(color="0.4", alpha=0.25, linewidth=0)
    _add_legend(figure, tokens, {"± 1 standard error of the speaker's mean": band})
    return figure


def vowel_chart(tokens: Tokens, shown: Shown) -> Figure:
    """Each token at its middle, and each speaker's mean with its label.

    If there are too many of those to read, each label is written once, at the mean of all.
    """
    is_vowel = vowels_among(tokens.labels)
    has_vowels = is_vowel.sum() > _LEAST_VOWEL_SHARE * len(is_vowel)
    labels = shown.labels or _commonest(
        tokens.labels[is_vowel] if has_vowels else tokens.labels, shown.most_labels
    )
    figure = Figure(figsize=(_PAGE_INCHES[0], 5.5), layout="constrained")
    axes = figure.add_subplot(xlabel=shown.axis_label(1), ylabel=shown.axis_label(0))
    middles, means = tokens.tracks[:, [1, 0], len(_PERCENTS) // 2], []
    for (number, is_own), label in itertools.product(enumerate(tokens.speakers.values()), labels):
        if len(own := middles[is_own & (tokens.labels == label)]):
            axes.plot(*own.T, ".", color=_colour(number), markersize=3, alpha=0.3)
            axes.plot(*own.mean(axis=0), "o", color=_colour(number), markersize=4)
            means.append((label, own.mean(axis=0), _colour(number)))
    keys: dict[str, Artist] = {
        "token, at its middle": Line2D([], [], color="0.6", marker=".", markersize=3, linestyle=""),
        "speaker's mean": Line2D([], [], color="0.4", marker="o", markersize=4, linestyle=""),
    }
    if len(means) > _MOST_WRITTEN_MEANS:
        present = [label for label in labels if (tokens.labels == label).any()]
        means = [(k, middles[tokens.labels == k].mean(axis=0), (0, 0, 0, 1)) for k in present]
        (keys["mean of all"],) = axes.plot(*np.transpose([m for _, m, _ in means]), "k+")
    axes.margins(0.08)
    _add_legend(figure, tokens, keys)
    _write_apart(figure, axes, means)
    return figure


def _draw_mean(axes: Axes, tracks: Floats, colour: Colour) -> None:
    if len(tracks):
        mean, error = tracks.mean(axis=0), tracks.std(axis=0) / np.sqrt(max(len(tracks) - 1, 1))
        axes.plot(_PERCENTS, mean, color=colour, linewidth=1)
        axes.fill_between(_PERCENTS, mean - error, mean + error, fc=colour, alpha=0.2)


def _write_apart(figure: Figure, axes: Axes, points: Sequence[tuple[str, Floats, Colour]]) -> None:
    """Write each label at the nearest free place, with a line to its point."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    centres = [axes.transData.transform(point) for _, point, _ in points]
    taken = [Bbox.from_bounds(x - 2, y - 2, 4, 4) for x, y in centres]
    for (label, point, colour), centre in zip(points, centres, strict=True):
        text = axes.text(
            point[0], point[1], _short(label, _LONGEST_LABEL), color=colour, size="large"
        )
        text.set(ha="center", va="center")
        around = text.get_window_extent().padded(1)
        for offset in np.array(_PLACES) * figure.dpi / 72:
            box = around.translated(*offset)
            if not box.count_overlaps(taken) and axes.bbox.count_contains(box.corners()) == 4:
                break
        taken.append(box)
        ends = [centre, np.clip(centre, box.min, box.max), centre + offset]
        start, end, place = axes.transData.inverted().transform(ends)
        text.set_position(tuple(place))
        axes.add_artist(Line2D(*np.transpose([start, end]), color=colour, linewidth=0.4))


def _add_legend(figure: Figure, tokens: Tokens, keys: Mapping[str, Artist]) -> None:
    names = [
        name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}"
        for name in tokens.speakers
    ]
    lines = [Line2D([], [], color=_colour(number)) for number in range(len(names))]
    handles, texts = [*lines, *keys.values()], [*names, *keys]
    for columns in range(_MOST_LEGEND_COLUMNS, 0, -1):
        legend = figure.legend(
            handles,
            texts,
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            columnspacing=1,
        )
        if columns == 1 or legend.get_window_extent().width < figure.bbox.width:
            return
        legend.remove()


def _colour(number: int) -> Colour:
    return matplotlib.colormaps["tab20"](2 * number % 20 + number // 10)


def _commonest(labels: np.ndarray, most: int) -> list[str]:
    return sorted(label for label, _ in Counter(labels).most_common(most))


def _short(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
