"""The clips of a published manifest.csv, by which someone else cuts the same corpus again."""

import math
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.tables import Row, read_table, unguarded
from enface.datasets.splits import split_name
from enface.datasets.timings import TIMINGS, read_word_times
from enface.text.words import TimedWord, split_words, tidy

_STATUSES = ("", "done", "left-out", "failed")
_LARGEST_DRIFT = 0.1


@dataclass(frozen=True)
class ReleasedClip:
    """A row of the manifest. `span` is None for all of the source.

    `correction` is the offset and the drift of a clip whose sound was moved into step.
    `box` is its face's, in shares of the picture. `split` is None if no clip has one.
    """

    name: str
    span: tuple[float, float] | None
    face: int
    box: tuple[float, ...]
    loudness: str
    correction: tuple[float, float] | None
    sync: float | None
    text: str
    words: tuple[TimedWord, ...]
    language: str
    speaker: str
    split: str | None


@dataclass(frozen=True)
class ReleasedSource:
    """A recording as the corpus's maker had it, and its clips."""

    file: str
    seconds: float | None
    id: str
    url: str
    clips: tuple[ReleasedClip, ...]


def read_released(path: PathLike) -> list[ReleasedSource]:
    """The clips that are done, with their word times if timings.csv lies beside the manifest."""
    rows = read_table(path, ["clip", "source"])
    timings = Path(path).with_name(TIMINGS)
    times = read_word_times(timings) if timings.is_file() else {}
    by_source: dict[str, list[Row]] = defaultdict(list)
    taken: set[str] = set()
    for row in rows:
        if (status := row["status"].lower()) not in _STATUSES:
            raise InputError(
                f"{row.where}: status must be done, left-out or failed, not {status!r}"
            )
        if status in ("", "done"):
            if not row["source"]:
                raise InputError(f"{row.where}: the source is missing")
            if (folded := unicodedata.normalize("NFC", _name(row)).casefold()) in taken:
                raise InputError(f"{row.where}: the clip {_name(row)} is listed twice")
            taken.add(folded)
            by_source[row["source"].replace("\\", "/").removeprefix("./")].append(row)
    if not by_source:
        raise InputError(f"{path}: lists no clip that is done")
    has_splits = any(row["split"] for row in rows)
    return [
        ReleasedSource(
            file,
            _number(own[0], "source_seconds"),
            unguarded(own[0]["source_id"]),
            own[0]["source_url"],
            tuple(_clip(row, times.get(_name(row), ()), has_splits) for row in own),
        )
        for file, own in by_source.items()
    ]


def _name(row: Row) -> str:
    """It becomes a path, so it must stay within the corpus and out of its hidden folder."""
    name = row["clip"].replace("\\", "/").removeprefix("./")
    parts = name.split("/")
    if any(not part or part.startswith(".") for part in parts) or Path(name).drive:
        raise InputError(f"{row.where}: {name!r} is no name for a clip within a corpus")
    return name


def _clip(row: Row, words: tuple[TimedWord, ...], has_splits: bool) -> ReleasedClip:
    start, end, face, offset, drift, sync = (
        _number(row, column) for column in ("start", "end", "face", "offset", "drift", "sync")
    )
    if (start is None) != (end is None):
        raise InputError(f"{row.where}: a clip needs both a start and an end, or neither")
    span = None if start is None or end is None else (start, end)
    if span and not 0 <= span[0] < span[1]:
        raise InputError(f"{row.where}: a clip must start at 0 or later, before it ends")
    if abs(drift or 0) > _LARGEST_DRIFT:
        raise InputError(f"{row.where}: a drift of {drift} is more than any recording has")
    text = tidy(unguarded(row["transcript"]))
    are_its_words = tuple(word.text for word in words) == split_words(text, apart=True)
    return ReleasedClip(
        _name(row),
        span,
        int(face or 1),
        _box(row),
        row["loudness"].lower(),
        None if drift is None or not span else (offset or 0.0, drift),
        sync,
        text,
        words if are_its_words else (),
        row["language"],
        tidy(row["speaker"].removeprefix("./")),
        split_name(row["split"]) if has_splits else None,
    )


def _number(row: Row, column: str) -> float | None:
    return row.number(column) if row[column] else None


def _box(row: Row) -> tuple[float, ...]:
    try:
        box = tuple(map(float, row["box"].split()))
    except ValueError:
        box = (math.nan,)
    if box and not (len(box) == 4 and 0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
        raise InputError(f"{row.where}: box must be left, top, right and bottom, from 0 to 1")
    return box
