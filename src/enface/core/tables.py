"""Tables that users supply (transcripts, pairs, labels), however saved, and those we print."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import chardet

from enface.core.errors import InputError
from enface.core.files import PathLike, existing_file

# Among all that chardet knows, a short text is far more often taken for the wrong one.
_COMMON_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp932", "cp949", "gb18030", "big5"),
)
# A word or two fit many code pages about equally, and this one is by far the commonest.
_HEAD_STARTS: dict[str | None, float] = {"Windows-1252": 0.025}
_SEPARATORS = "\t,;|"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", " ")


class NoHeaderError(InputError):
    """The table is not of the kind that was expected."""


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


def read_text(path: Path) -> str:
    """A text file in Unicode or a common code page, with `\\n` for its line ends."""
    content = path.read_bytes()
    guesses = chardet.detect_all(
        content,
        ignore_threshold=True,
        max_bytes=len(content) + 1,
        include_encodings=_COMMON_ENCODINGS,
    )
    found = max(guesses, key=lambda g: g["confidence"] + _HEAD_STARTS.get(g["encoding"], 0))
    if found["encoding"] is None:
        raise InputError(f"{path}: is not a text file")
    return io.TextIOWrapper(io.BytesIO(content), found["encoding"], errors="replace").read()


@dataclass(frozen=True)
class Table:
    """A table as it was saved: its `titles` above the header, and its header as it is `spelled`.

    `header` has our names for the same columns, and `body` the text below it.
    """

    path: Path
    titles: list[str]
    spelled: list[str]
    header: list[str]
    separator: str
    body: str

    def cells(self) -> Iterator[tuple[str, list[str]]]:
        """Where each row is that is not empty, and its cells."""
        separator, first = self.separator, len(self.titles) + 1
        # With tabs, corpora write bare quotation marks, and spreadsheets quote whole cells.
        quoting: Literal[0, 3] = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
        reader = csv.reader(
            io.StringIO(self.body),
            delimiter=separator,
            quoting=quoting,
            skipinitialspace=True,
            strict=True,
        )
        try:
            for cells in reader:
                where = f"{self.path}, line {first + reader.line_num}"
                cells = [(_unquoted(cell) if separator == "\t" else cell).strip() for cell in cells]
                if any(cells[len(self.header) :]):
                    raise InputError(
                        f"{where}: more cells than the header has; quote any {separator!r}"
                    )
                if any(cells):
                    yield where, cells
        except csv.Error as error:
            raise InputError(f"{self.path}, line {first + reader.line_num}: {error}") from error

    def rows(self) -> list[Row]:
        folder = self.path.parent
        return [
            Row(dict(zip(self.header, cells, strict=False)), where, folder)
            for where, cells in self.cells()
        ]


def open_table(
    path: PathLike,
    columns: Sequence[str | tuple[str, ...]],
    optional: Sequence[tuple[str, ...]] = (),
) -> Table:
    """Find the header that names `columns`; a tuple gives one column's other names.

    The encoding, the separator, letter case, spaces around cells, empty rows and titles above the
    header make no difference. `optional` columns are renamed in the same way, but may be absent.
    """
    path = existing_file(path)
    choices = [(column,) if isinstance(column, str) else column for column in columns]
    lines = read_text(path).split("\n")
    for skipped, line in enumerate(lines[:50]):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator))
            header = _header(cells, [*choices, *optional])
            if all(names[0] in header for names in choices):
                if twice := next((n for n in header if n and header.count(n) > 1), None):
                    raise InputError(f"{path}: two columns are named {twice}")
                body = "\n".join(lines[skipped + 1 :])
                return Table(path, lines[:skipped], cells, header, separator, body)
    wanted = ", ".join(names[0] for names in choices)
    raise NoHeaderError(f"{path}: no header row names the columns {wanted}")


def read_table(
    path: PathLike,
    columns: Sequence[str | tuple[str, ...]],
    optional: Sequence[tuple[str, ...]] = (),
) -> list[Row]:
    """The rows of `open_table`."""
    return open_table(path, columns, optional).rows()


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """An aligned table, as `evaluate` prints them."""
    lines = [[cell.replace("|", r"\|") for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def inert(text: str, guard: str = "'") -> str:
    """A cell that a spreadsheet will not take for a formula."""
    return guard + text if text.startswith(_FORMULA_STARTS) else text


def unguarded(text: str) -> str:
    """The inverse of `inert`."""
    return text[1:] if text[:1] == "'" and text[1:].startswith(_FORMULA_STARTS) else text


def _header(cells: list[str], choices: list[tuple[str, ...]]) -> list[str]:
    header = ["_".join(re.findall(r'[^\s"()\[\]_-]+', cell.lower())) for cell in cells]
    for names in choices:
        if given := next((name for name in names if name in header), None):
            header[header.index(given)] = names[0]
    return header


def _unquoted(cell: str) -> str:
    quoted = re.fullmatch(r'"((?:[^"]|"")*)"', cell.strip())
    return quoted[1].replace('""', '"') if quoted else cell
