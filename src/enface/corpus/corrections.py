"""corrections.csv: the user's own word on some clips. Every run obeys it, and none writes it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from enface.core.errors import InputError
from enface.core.tables import Table, open_table, unguarded
from enface.datasets.record import CORRECTIONS
from enface.datasets.splits import split_name
from enface.text import columns
from enface.text.words import tidy

NO_WORDS = "-"
"""The transcript that takes a clip's label away. An empty cell would change nothing."""
COLUMNS = {"transcript": "transcript", "keep": "keep", "speaker": "person", "split": "split"}
"""For each field of a `Correction`, its column in a `Table`'s header."""
_KEEP = {
    **dict.fromkeys(["yes", "y", "true", "1"], True),
    **dict.fromkeys(["no", "n", "false", "0"], False),
    "": None,
}
# A `label` column is as likely to hold the user's own classes as words.
_TRANSCRIPT = tuple(name for name in columns.TRANSCRIPT if name != "label")
_NOTE_COLUMN = re.compile(r"note|comment|remark|reason|why")


class Correction(NamedTuple):
    """What changes for one clip. None changes nothing."""

    transcript: str | None = None
    keep: bool | None = None
    speaker: str | None = None
    split: str | None = None

    def overruled_by(self, later: "Correction") -> "Correction":
        return self._replace(**{k: new for k, new in later._asdict().items() if new is not None})


NO_CORRECTION = Correction()


@dataclass
class Corrections:
    """The rows that change something, by the clip's name and in the file's order.

    `unread_columns` are those with values that are neither ours nor named as notes.
    """

    rows: dict[str, Correction] = field(default_factory=dict)
    unread_columns: list[str] = field(default_factory=list)


class TableRow(NamedTuple):
    """A row's first `line` in the file, its `cells` as they are, and its `text` as it was saved."""

    line: int
    cells: list[str]
    text: str


def read_corrections(corpus: Path, *, is_by_word: bool) -> Corrections:
    """A later row overrules the cells that it fills."""
    found = Corrections()
    if (table := corrections_table(corpus)) is None:
        return found
    filled: set[str] = set()
    for line, cells, _ in table_rows(table):
        row = {
            name: own
            for name, cell in zip(table.header, cells, strict=False)
            if (own := cell.strip())
        }
        filled.update(row)
        try:
            new = _correction(row, is_by_word=is_by_word)
        except ValueError as error:
            raise InputError(f"{table.path}, line {line}: {error}") from None
        if new != NO_CORRECTION:
            name = clip_named(row["clip"])
            found.rows[name] = found.rows[name].overruled_by(new) if name in found.rows else new
    found.unread_columns = [
        spelled.strip() or "(no name)"
        for name, spelled in zip(table.header, table.spelled, strict=True)
        if name in filled - {"clip", *COLUMNS.values()} and not _NOTE_COLUMN.search(name)
    ]
    return found


def corrections_table(corpus: Path) -> Table | None:
    """None if there is no such file, or nothing in it."""
    path = corpus / CORRECTIONS
    if not (path.exists() and path.stat().st_size):
        return None
    return open_table(path, [columns.CLIP], [_TRANSCRIPT, columns.PERSON, columns.SPLIT])


def table_rows(table: Table) -> Iterator[TableRow]:
    """Every row, even an empty one. With any separator, a quoted cell may have several lines."""
    separator = re.escape(table.separator)
    cell = re.compile(rf'(?: *"((?:[^"]|"")*)" *|([^{separator}\n]*))({separator}|\n|\Z)')
    body, start, line = table.body, 0, len(table.titles) + 2
    while start < len(body):
        cells, end, ending = [], start, table.separator
        while ending == table.separator:
            match = cell.match(body, end)
            assert match is not None
            quoted, bare, ending = match.groups()
            cells.append(bare if quoted is None else quoted.replace('""', '"'))
            end = match.end()
        if any(map(str.strip, cells[len(table.header) :])):
            raise InputError(
                f"{table.path}, line {line}: more cells than the header has; "
                f"quote any {table.separator!r}"
            )
        yield TableRow(line, cells, text := body[start:end].removesuffix("\n"))
        start, line = end, line + 1 + text.count("\n")


def clip_named(cell: str) -> str:
    return cell.strip().replace("\\", "/").removeprefix("./")


def _correction(row: dict[str, str], *, is_by_word: bool) -> Correction:
    if (keep := row.get("keep", "")).lower() not in _KEEP:
        raise ValueError(f"keep must be yes, no or empty, not {keep!r}")
    correction = Correction(
        transcript=tidy(unguarded(row["transcript"])) if "transcript" in row else None,
        keep=_KEEP[keep.lower()],
        speaker=tidy(row["person"].removeprefix("./")) or None if "person" in row else None,
        split=split_name(row["split"]) if "split" in row else None,
    )
    if correction != NO_CORRECTION and "clip" not in row:
        raise ValueError("the clip is missing")
    if is_by_word and correction.transcript:
        raise ValueError("in this layout a clip's folder gives its word, which cannot be corrected")
    return correction
