"""Tables that users supply (transcripts, pairs, labels), however saved, and those we print."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from enface.errors import InputError
from enface.files import PathLike, existing_file

_SEPARATORS = "\t,;|"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", " ")


@dataclass(frozen=True)
class Row:
    """One row's cells by lower-case column name, and `where` it is, for messages."""

    cells: dict[str, str]
    where: str
    folder: Path

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def path(self, column: str) -> Path:
        """A cell as a path, with either kind of slash, relative to the table's folder."""
        if not self[column]:
            raise InputError(f"{self.where}: the {column} is missing")
        return self.folder / self[column].replace("\\", "/")

    def number(self, column: str) -> float:
        """A cell as a finite number, with a decimal point or a decimal comma."""
        text = self[column].replace(",", ".").replace("−", "-")
        try:
            if abs(value := float(text)) < float("inf"):
                return value
        except ValueError:
            pass
        raise InputError(f"{self.where}: {column} must be a number, not {self[column]!r}")


def read_table(path: PathLike, columns: Sequence[str | tuple[str, ...]]) -> list[Row]:
    """Read a UTF-8 table whose header names `columns`; a tuple gives one column's other names.

    The separator, letter case, spaces around cells, empty rows and titles above the header make
    no difference.
    """
    path = existing_file(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as 'CSV UTF-8'") from error
    choices = [(column,) if isinstance(column, str) else column for column in columns]
    lines = text.split("\n")
    for skipped, line in enumerate(lines[:50]):
        for separator in _SEPARATORS:
            header = _header(next(csv.reader([line[:10_000]], delimiter=separator)), choices)
            if all(names[0] in header for names in choices):
                return _rows(path, lines, skipped + 1, header, separator)
    wanted = ", ".join(names[0] for names in choices)
    raise InputError(f"{path}: no header row names the columns {wanted}")


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """An aligned table, as `evaluate` prints them."""
    lines = [[cell.replace("|", r"\|") for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def inert(text: str, guard: str = "'") -> str:
    """A cell that a spreadsheet will not take for a formula."""
    return guard + text if text.startswith(_FORMULA_STARTS) else text


def _header(cells: list[str], choices: list[tuple[str, ...]]) -> list[str]:
    header = ["_".join(cell.strip(' "').lower().split()) for cell in cells]
    for names in choices:
        if given := next((name for name in names if name in header), None):
            header[header.index(given)] = names[0]
    return header


def _unquoted(cell: str) -> str:
    quoted = re.fullmatch(r'"((?:[^"]|"")*)"', cell.strip())
    return quoted[1].replace('""', '"') if quoted else cell


def _rows(path: Path, lines: list[str], first: int, header: list[str], separator: str) -> list[Row]:
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise InputError(f"{path}: two columns are named {twice}")
    body = io.StringIO("\n".join(lines[first:]))
    # Corpora write tab-separated text with bare quotation marks; spreadsheets quote whole cells.
    quoting: Literal[0, 3] = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
    reader = csv.reader(
        body, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True
    )
    rows = []
    try:
        for cells in reader:
            where = f"{path}, line {first + reader.line_num}"
            cells = [(_unquoted(cell) if separator == "\t" else cell).strip() for cell in cells]
            if any(cells[len(header) :]):
                raise InputError(
                    f"{where}: more cells than the header has; quote any {separator!r}"
                )
            if any(cells):
                rows.append(Row(dict(zip(header, cells, strict=False)), where, path.parent))
    except csv.Error as error:
        raise InputError(f"{path}, line {first + reader.line_num}: {error}") from error
    return rows
