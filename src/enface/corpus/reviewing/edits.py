"""Changing cells of corrections.csv, and leaving the rest of it as its owner wrote it."""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from enface.core.errors import InputError
from enface.core.staging import staged_file
from enface.core.tables import Table, inert
from enface.corpus.corrections import clip_named, corrections_table
from enface.text import columns

Value = str | bool | None
_COLUMNS = {
    "transcript": "transcript",
    "keep": "keep",
    "speaker": columns.PERSON[0],
    "split": "split",
}
FIELDS = tuple(_COLUMNS)


class Edit(NamedTuple):
    """One field of a clip's `Correction`, as the editor saw it and as it is to be."""

    clip: str
    field: str
    old: Value
    new: Value

    def undone(self) -> Self:
        return self._replace(old=self.new, new=self.old)


def save_edits(path: Path, edits: Sequence[Edit]) -> None:
    """Titles, other columns, the order of the rows and the separator all stay."""
    table = corrections_table(path) if path.exists() else _new_table(path)
    header, spelled = list(table.header), list(table.spelled)
    for field in sorted({edit.field for edit in edits if _COLUMNS[edit.field] not in header}):
        header.append(_COLUMNS[field])
        spelled.append(field)
    rows = [(cells + [""] * len(header))[: len(header)] for _, cells in table.cells()]
    place, by_clip = header.index("clip"), defaultdict(list)
    for row in rows:
        by_clip[clip_named(row[place])].append(row)
    for edit in edits:
        if edit.clip not in by_clip:
            rows.append([inert(edit.clip, "./") if name == "clip" else "" for name in header])
            by_clip[edit.clip].append(rows[-1])
        for row in by_clip[edit.clip]:
            is_last = row is by_clip[edit.clip][-1]
            row[header.index(_COLUMNS[edit.field])] = _cell(edit) if is_last else ""

    text = io.StringIO()
    text.writelines(f"{title}\r\n" for title in table.titles)
    filled = (row for row in rows if sum(map(bool, row)) > 1)
    csv.writer(text, delimiter=table.separator).writerows([spelled, *filled])
    try:
        content = text.getvalue().encode("utf-8-sig")  # Excel needs the mark
    except UnicodeEncodeError as error:
        raise InputError(f"{path}: cannot hold a name that is not Unicode") from error
    with staged_file(path.resolve()) as partial, partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _new_table(path: Path) -> Table:
    return Table(path, [], ["clip", *_COLUMNS], ["clip", *_COLUMNS.values()], ",", "")


def _cell(edit: Edit) -> str:
    if isinstance(edit.new, bool):
        return "yes" if edit.new else "no"
    return inert(edit.new or "", "./" if edit.field == "speaker" else "'")
