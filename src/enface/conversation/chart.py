"""timeline.png: a row for each person, with their portrait, when they are seen and when heard."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from matplotlib.patches import Patch

from enface.conversation.tables import OFF_SCREEN, UNSURE, speaker_name
from enface.core.arrays import Image
from enface.timeline.turns import Turn, speaking_seconds

_MOST_ROWS = 24
_SEEN, _HEARD = "#d5dbe3", "#2f7fc1"
_ROW_INCHES, _PORTRAIT_POINTS = 0.8, 50


def draw_timeline(
    path: Path,
    turns: Sequence[Turn],
    seen: Mapping[int, Sequence[tuple[float, float]]],
    portraits: Mapping[int, Image],
    seconds: float,
) -> None:
    """Of a crowd, those who speak most are shown."""
    spoken = speaking_seconds(turns)
    shown = sorted(sorted(seen, key=lambda face: -spoken.get(face, 0))[:_MOST_ROWS])
    rows: list[int | str] = [*shown, OFF_SCREEN, *{UNSURE for turn in turns if turn.is_unsure}]
    height = _ROW_INCHES * len(rows) + 1.1
    figure = Figure(figsize=(12, height))
    figure.subplots_adjust(left=0.15, right=0.98, bottom=0.6 / height, top=1 - 0.5 / height)
    axes, labels = figure.add_subplot(), []
    for row, face in enumerate(rows):
        heard = [(t.start, t.end - t.start) for t in turns if speaker_name(t) == str(face)]
        if isinstance(face, int):
            axes.broken_barh([(a, b - a) for a, b in seen[face]], (row - 0.35, 0.7), color=_SEEN)
            picture = OffsetImage(portraits[face], zoom=_PORTRAIT_POINTS / len(portraits[face]))
            axes.add_artist(
                AnnotationBbox(
                    picture,
                    (0, row),
                    frameon=False,
                    xycoords=axes.get_yaxis_transform(),
                    box_alignment=(1.1, 0.5),
                )
            )
        axes.broken_barh(heard, (row - 0.2, 0.4), color=_HEARD)
        name = f"face {face}" if isinstance(face, int) else face
        labels.append(f"{name}\n{sum(length for _, length in heard):.1f} s")
    end = max([seconds, *(turn.end for turn in turns)])
    axes.set(xlim=(0, end), ylim=(len(rows) - 0.5, -0.5), xlabel="time (s)")
    axes.set_yticks(range(len(rows)), labels)
    axes.tick_params(axis="y", length=0, pad=_PORTRAIT_POINTS + 12)
    if len(seen) > len(shown):
        axes.set_title(f"the {len(shown)} of {len(seen)} faces that speak most", loc="left")
    legend = [Patch(color=_SEEN, label="in view"), Patch(color=_HEARD, label="speaking")]
    axes.legend(handles=legend, ncols=2, loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
    figure.savefig(path, dpi=100)
