"""manifest.csv, which a corpus has in any layout: a row for each clip."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path

from enface.core.tables import NoHeaderError, Row, inert, read_table

MANIFEST = "manifest.csv"
_COLUMNS = (
    "clip", "source", "status", "cause", "split", "frames", "found", "confidence", "transcript",
    "notice", "start", "end", "face", "speaker", "offset", "sync", "labelled_by", "code",
    "language", "text_score",
)  # fmt: skip


def manifest_text(rows: Iterable[Mapping[str, object]]) -> str:
    """The table, written so that a spreadsheet takes no name or text for a formula."""
    text = io.StringIO()
    table = csv.DictWriter(text, _COLUMNS)
    table.writeheader()
    for row in rows:
        paths = {name: inert(str(row[name]), "./") for name in ("clip", "source")}  # the same path
        texts = {name: inert(str(row[name])) for name in ("cause", "transcript")}
        paths["speaker"] = inert(str(row.get("speaker", "")), "./")
        table.writerow({**row, **paths, **texts})
    return text.getvalue()


def finished_rows(corpus: Path) -> list[Row]:
    """The rows of the clips that are done; none without a manifest of ours."""
    if not (corpus / MANIFEST).exists():
        return []
    try:
        rows = read_table(corpus / MANIFEST, ["clip", "status"])
    except NoHeaderError:
        return []
    return [row for row in rows if row["status"].lower() == "done"]
