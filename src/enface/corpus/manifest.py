"""manifest.csv: a row for each clip."""

import csv
from collections.abc import Iterable
from pathlib import Path

from enface.corpus.records import Entry, Outcome
from enface.files import staged_file
from enface.tables import inert

_COLUMNS = "clip,source,status,cause,split,frames,found,confidence,transcript,notice"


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
                    inert(entry.name, "./"),  # still the same path
                    inert(entry.source, "./"),
                    "failed" if outcome.cause else "done",
                    inert(outcome.cause),
                    entry.split,
                    *(("", "", "") if outcome.cause else figures),
                    inert(entry.transcript),
                    outcome.notice,
                )
            )
