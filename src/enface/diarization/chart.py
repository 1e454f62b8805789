"""timeline.png: a row for each person, with their portrait, when they are seen and when heard."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from matplotlib.patches import Patch

from enface.clip import Clip
from enface.core.arrays import Image
from enface.timeline.timeline import Timeline
from enface.timeline.turns import Turn

_MOST_ROWS = 24
_SEEN_COLOUR = "#d5dbe3"
_HEARD_COLOUR = "#2f7fc1"
_UNSURE_COLOUR = "#e0a030"
_ROW_INCHES = 0.8
_PORTRAIT_POINTS = 50


class _Row(NamedTuple):
    name: str
    faces: Sequence[int]
    turns: Sequence[Turn]

    @property
    def seconds(self) -> float:
        return sum(turn.end - turn.start for turn in self.turns)


def draw_timeline(path: Path, clip: Clip, timeline: Timeline, names: Mapping[str, str]) -> None:
    """Of a crowd, those who speak most are shown."""
    everyone = [
        _Row(own.name, own.faces, [turn for turn in timeline.turns if turn.speaker == own.name])
        for own in timeline.speakers
    ]
    in_view = clip.in_view
    everyone += [_Row(f"face {k}", [k], []) for k in in_view if timeline.place_of(k) is None]
    rows = sorted(everyone, key=lambda row: -row.seconds)[:_MOST_ROWS]
    rows.sort(key=lambda row: (not row.faces, int(row.name.split()[1])))
    height = _ROW_INCHES * max(len(rows), 1) + 1.1
    figure = Figure(figsize=(12, height))
    figure.subplots_adjust(left=0.19, right=0.98, bottom=0.6 / height, top=1 - 0.5 / height)
    axes = figure.add_subplot()
    for place, row in enumerate(rows):
        seen = [(start, end - start) for face in row.faces for start, end in in_view[face]]
        axes.broken_barh(seen, (place - 0.35, 0.7), color=_SEEN_COLOUR)
        colours = [_UNSURE_COLOUR if turn.is_unsure else _HEARD_COLOUR for turn in row.turns]
        heard = [(turn.start, turn.end - turn.start) for turn in row.turns]
        axes.broken_barh(heard, (place - 0.2, 0.4), facecolors=colours)
        if row.faces:
            _add_portrait(axes, clip.people[row.faces[0] - 1].portrait, place)
    end = max([clip.seconds, *(turn.end for turn in timeline.turns)])
    axes.set(xlim=(0, end), ylim=(max(len(rows), 1) - 0.5, -0.5), xlabel="time (s)")
    labels = [f"{names.get(row.name, row.name)}\n{row.seconds:.1f} s" for row in rows]
    axes.set_yticks(range(len(rows)), labels, parse_math=False)
    axes.tick_params(axis="y", length=0, pad=_PORTRAIT_POINTS + 12)
    if len(everyone) > len(rows):
        axes.set_title(f"the {len(rows)} of {len(everyone)} people who speak most", loc="left")
    legend = [
        Patch(color=_SEEN_COLOUR, label="in view"),
        Patch(color=_HEARD_COLOUR, label="speaking"),
    ]
    if any(turn.is_unsure for turn in timeline.turns):
        legend.append(Patch(color=_UNSURE_COLOUR, label="speaking, perhaps someone in view"))
    axes.legend(handles=legend, ncols=3, loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
    figure.savefig(path, dpi=100)


def _add_portrait(axes: Axes, portrait: Image, row: int) -> None:
    picture = OffsetImage(portrait, zoom=_PORTRAIT_POINTS / len(portrait))
    place = {"xycoords": axes.get_yaxis_transform(), "box_alignment": (1.1, 0.5)}
    axes.add_artist(AnnotationBbox(picture, (0, row), frameon=False, **place))  # type: ignore[arg-type]
