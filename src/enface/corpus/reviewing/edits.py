"""Changing cells of corrections.csv, and leaving the rest of it as its owner wrote it."""

import codecs
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from enface.core.errors import InputError
from enface.core.staging import staged_file
from enface.core.tables import Table, inert, read_text
from enface.corpus.corrections import COLUMNS, clip_named, corrections_table, table_rows
from enface.datasets.record import CORRECTIONS

Value = str | bool | None


class Edit(NamedTuple):
    """One field of the `Correction` of the row named `clip`: as it was, and as it is to be."""

    clip: str
    field: str
    old: Value
    new: Value

    def undone(self) -> Self:
        return self._replace(old=self.new, new=self.old)


def save_edits(corpus: Path, edits: Sequence[Edit]) -> None:
    """Titles, other cells, the order of the rows, the separator and the encoding all stay."""
    path = corpus / CORRECTIONS
    table = corrections_table(corpus) or _new_table(path)
    # As in Excel, a row ends in both characters, and a line inside a cell in the second alone.
    text = "".join(f"{line}\r\n" for line in (*table.titles, *_edited_lines(table, edits)))
    content = _encoded(text, path)
    try:
        with staged_file(path.resolve()) as partial, partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except PermissionError as error:
        raise InputError(
            f"{path}: cannot be written; close any spreadsheet that has it open"
        ) from error


def _new_table(path: Path) -> Table:
    return Table(path, [], ["clip", *COLUMNS], ["clip", *COLUMNS.values()], ",", "")


def _edited_lines(table: Table, edits: Sequence[Edit]) -> list[str]:
    """The header and the rows."""
    header, spelled = list(table.header), list(table.spelled)
    for field in sorted({edit.field for edit in edits if COLUMNS[edit.field] not in header}):
        header.append(COLUMNS[field])
        spelled.append(field)
    saved = list(table_rows(table))
    rows = [(row.cells + [""] * len(header))[: len(header)] for row in saved]
    place, by_clip = header.index("clip"), defaultdict(list)
    for number, cells in enumerate(rows):
        by_clip[clip_named(cells[place])].append(number)
    changed = set()
    for edit in edits:
        if edit.clip not in by_clip:
            by_clip[edit.clip].append(len(rows))
            rows.append([inert(edit.clip, "./") if name == "clip" else "" for name in header])
        for number in by_clip[edit.clip]:
            is_last = number == by_clip[edit.clip][-1]
            rows[number][header.index(COLUMNS[edit.field])] = _cell(edit) if is_last else ""
            changed.add(number)
    lines = [_line(spelled, table.separator)]
    for number, cells in enumerate(rows):
        if number not in changed:
            lines.append(saved[number].text)
        elif sum(bool(cell.strip()) for cell in cells) > 1:
            lines.append(_line(cells, table.separator))
    return lines


def _cell(edit: Edit) -> str:
    if isinstance(edit.new, bool):
        return "yes" if edit.new else "no"
    return inert(edit.new or "", "./" if edit.field == "speaker" else "'")


def _line(cells: list[str], separator: str) -> str:
    def quoted(cell: str) -> str:
        is_plain = not any(mark in cell for mark in (separator, '"', "\n"))
        return cell if is_plain else '"{}"'.format(cell.replace('"', '""'))

    return separator.join(map(quoted, cells))


def _encoded(text: str, path: Path) -> bytes:
    """In the encoding that the file has, if that can be done."""
    before = path.read_bytes() if path.exists() else b""
    if before.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return text.encode("utf-16")
    if before.decode("utf-8", "ignore").encode() != before:
        # A code page can only be guessed. Each letter gets its byte back, even if that was wrong.
        was = before.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        with suppress(ValueError, KeyError):  # several bytes to a letter, or a new letter
            byte_of = dict(zip(read_text(path), was, strict=True))
            return bytes(ord(letter) if letter.isascii() else byte_of[letter] for letter in text)
    return text.encode("utf-8-sig")  # Excel needs the mark
