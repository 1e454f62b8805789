"""manifest.csv: a row for each clip."""

import csv
from collections.abc import Iterable
from pathlib import Path

from enface.corpus.records import Entry, Outcome
from enface.files import staged_file

_COLUMNS = "clip,source,status,cause,split,frames,found,confidence,transcript,notice"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", " ")


def write_manifest(path: Path, clips: Iterable[tuple[Entry, Outcome]]) -> None:
    """Write the table so that a spreadsheet takes no name for a formula."""
    with (
        staged_file(path) as partial,
        partial.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        table = csv.writer(file)
        table.writerow(_COLUMNS.split(","))
        for entry, outcome in clips:
            figures = (outcome.frames, outcome.found, outcome.confidence)
            table.writerow(
                (
                    _inert(entry.name, "./"),  # still the same path
                    _inert(entry.source, "./"),
                    "failed" if outcome.cause else "done",
                    _inert(outcome.cause, "'"),
                    entry.split,
                    *(("", "", "") if outcome.cause else figures),
                    _inert(entry.transcript, "'"),
                    outcome.notice,
                )
            )


def _inert(text: str, guard: str) -> str:
    return guard + text if text.startswith(_FORMULA_STARTS) else text
