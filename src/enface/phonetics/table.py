"""The table of measures, and its CSV file."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from enface.core.tables import inert

Table = dict[str, np.ndarray]
_TIMES = ("time", "start", "end", "duration")
# SAMPA's schwa and syllabic consonants, and a lone sign. None is a cell, a number or a call.
_PHONETIC = re.compile(r"@[A-Za-z@`~\\_]{0,3}:?|@:[a-z]|=[lmnNr]|[-+=]")


def write_table(path: Path, table: Table) -> None:
    """Write the table as CSV, so that no spreadsheet evaluates a label as a formula."""

    def cells(name: str) -> Iterator[str]:
        if name in ("file", "speaker"):
            return (inert(text, "./") for text in table[name])
        if table[name].dtype == object:
            return (text if _PHONETIC.fullmatch(text) else inert(text) for text in table[name])
        digits = 6 if name in _TIMES else 3
        return (f"{v:z.{digits}f}" if np.isfinite(v) else "" for v in table[name])

    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(table)
        rows.writerows(zip(*map(cells, table), strict=True))
