"""Reading and writing Praat's TextGrids."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from praatio import textgrid

from enface.core.errors import InputError
from enface.core.files import existing_file
from enface.core.tables import read_text

# As Praat reads both forms: quoted texts and free-standing numbers count, and nothing else does.
_TOKEN = re.compile(
    r'"((?:[^"]++|"")*+)"|!.*|\[.*?\]|(?<![^\s=])([-+]?[\d.]+(?:[eE][-+]?\d+)?)(?!\S)'
)
_TIMES_IN_AN_ENTRY = {"IntervalTier": 2, "TextTier": 1}


@dataclass(frozen=True)
class Interval:
    label: str
    start: float
    end: float


Tiers = list[tuple[str, list[Interval]]]
"""Each tier's name, and its labelled intervals. A point is an interval of no length."""


def textgrid_beside(video: Path) -> Path:
    """The TextGrid of a video's name."""
    paths = [
        video.with_suffix(suffix) for suffix in (".TextGrid", ".textgrid", ".Textgrid", ".TEXTGRID")
    ]
    if found := next(filter(Path.is_file, paths), None):
        return found
    raise InputError(f"{video}: has no {paths[0].name} beside it; give `textgrid`")


def read_tiers(path: Path) -> Tiers:
    """A TextGrid in Praat's long or short text form."""
    found = _TOKEN.finditer(read_text(existing_file(path)))
    try:
        tokens = (
            float(token[2]) if token[2] else token[1].replace('""', '"')
            for token in found
            if token.lastindex
        )
        if not str(next(tokens, "")).startswith("ooTextFile") or next(tokens, "") != "TextGrid":
            raise InputError(f"{path}: is not a TextGrid in Praat's long or short text form")
        _, _, count = _taken(tokens, float, float, float)
        tiers = [_tier(tokens) for _ in range(int(count))]
        if next(tokens, None) is not None:
            raise ValueError("it holds more than it says")
    except (KeyError, OverflowError, ValueError) as error:
        raise InputError(f"{path}: is damaged or cut short") from error
    return tiers


def _tier(tokens: Iterator[str | float]) -> tuple[str, list[Interval]]:
    kind, name, _, _, count = _taken(tokens, str, str, float, float, float)
    entries = (_taken(tokens, *[float] * _TIMES_IN_AN_ENTRY[kind], str) for _ in range(int(count)))
    intervals = (Interval(entry[-1].strip(), entry[0], entry[-2]) for entry in entries)
    return name, [interval for interval in intervals if interval.label]


def _taken(tokens: Iterator[str | float], *kinds: type) -> list[Any]:
    values = list(islice(tokens, len(kinds)))
    if list(map(type, values)) != list(kinds):
        raise ValueError("a value is missing")
    return values


def choose_tier(path: Path, tiers: Tiers, name: str | None) -> list[Interval]:
    """The tier of this name in any letter case, or the only one."""
    alike = [own for n, own in tiers if n == name] or [
        own for n, own in tiers if name is None or n.strip().casefold() == name.strip().casefold()
    ]
    if len(alike) > 1 and name is not None:
        raise InputError(f"{path}: has several tiers named {name!r}")
    if len(alike) != 1:
        cause = "has several tiers" if name is None else f"has no tier {name!r}"
        raise InputError(f"{path}: {cause}; give `tier` one of: {', '.join(n for n, _ in tiers)}")
    return alike[0]


def is_as_written(path: Path) -> bool:
    """Whether `write_textgrid` made this file, and nobody has changed it since."""
    content, mark, _ = (whole := path.read_bytes()).rpartition(b"! enface ")
    return bool(mark) and whole == content + _seal(content)


def _seal(content: bytes) -> bytes:
    """A comment, which Praat skips, and drops when it saves the file."""
    return b"! enface %08x\n" % zlib.crc32(content)


def write_textgrid(
    path: Path,
    tiers: dict[str, list[Interval]],
    seconds: float,
    *,
    points: dict[str, dict[float, str]] | None = None,
) -> None:
    """In the long form. `points` has tiers of labels by their time. What lies outside is cut."""
    grid = textgrid.Textgrid(0, seconds)
    for name, intervals in tiers.items():
        entries = [
            (round(max(i.start, 0), 6), min(round(i.end, 6), seconds), i.label) for i in intervals
        ]
        grid.addTier(
            textgrid.IntervalTier(name, [e for e in entries if e[0] < e[1]], 0, seconds),
            reportingMode="silence",
        )
    for name, labels in (points or {}).items():
        inside = [(time, label) for time, label in labels.items() if 0 <= time <= seconds]
        grid.addTier(textgrid.PointTier(name, inside, 0, seconds))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True, reportingMode="silence")
    content = path.read_bytes()
    path.write_bytes(content + _seal(content))
