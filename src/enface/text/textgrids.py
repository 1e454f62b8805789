"""Reading and writing Praat's TextGrids."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from praatio import textgrid
from praatio.utilities.errors import PraatioException

from enface.core.errors import InputError
from enface.core.files import existing_file
from enface.core.tables import read_text


@dataclass(frozen=True)
class Interval:
    label: str
    start: float
    end: float


def textgrid_beside(video: Path) -> Path:
    """The TextGrid of a video's name."""
    paths = [
        video.with_suffix(suffix) for suffix in (".TextGrid", ".textgrid", ".Textgrid", ".TEXTGRID")
    ]
    if found := next(filter(Path.is_file, paths), None):
        return found
    raise InputError(f"{video}: has no {paths[0].name} beside it; give `textgrid`")


def read_tier(path: Path, name: str | None) -> list[Interval]:
    """The labelled intervals of a tier, or of the only one. A point is an interval of no length."""
    with tempfile.TemporaryDirectory() as folder:
        # Praat may write Latin-1, which the library does not read.
        (copy := Path(folder, "grid")).write_text(read_text(existing_file(path)), "utf-8")
        try:
            grid = textgrid.openTextgrid(str(copy), False, "silence", "rename")
        except (PraatioException, AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{path}: is not a TextGrid in Praat's long or short text form"
            ) from error
    names = list(grid.tierNames)
    alike = [n for n in names if name is None or n.strip().casefold() == name.strip().casefold()]
    if name not in names and len(alike) != 1:
        cause = "has several tiers" if name is None else f"has no tier {name!r}"
        raise InputError(f"{path}: {cause}; give `tier` one of: {', '.join(names)}")
    entries = grid.getTier(name if name in names else alike[0]).entries
    return [Interval(entry[-1], entry[0], entry[-2]) for entry in entries]


def write_textgrid(
    path: Path,
    tiers: dict[str, list[Interval]],
    seconds: float,
    *,
    points: dict[str, dict[float, str]] | None = None,
) -> None:
    """In the long form. `points` has tiers of labels by their time."""
    grid = textgrid.Textgrid(0, seconds)
    for name, intervals in tiers.items():
        entries = [(round(i.start, 6), round(min(i.end, seconds), 6), i.label) for i in intervals]
        grid.addTier(
            textgrid.IntervalTier(name, [e for e in entries if e[0] < e[1]], 0, seconds),
            reportingMode="silence",
        )
    for name, labels in (points or {}).items():
        grid.addTier(textgrid.PointTier(name, list(labels.items()), 0, seconds))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True, reportingMode="silence")
