"""manifest.csv, which a corpus has in any layout: a row for each clip."""

from pathlib import Path

from enface.core.tables import NoHeaderError, Row, read_table

MANIFEST = "manifest.csv"


def finished_rows(corpus: Path) -> list[Row]:
    """The rows of the clips that are done; none without a manifest of ours."""
    if not (corpus / MANIFEST).exists():
        return []
    try:
        rows = read_table(corpus / MANIFEST, ["clip", "status"])
    except NoHeaderError:
        return []
    return [row for row in rows if row["status"].lower() == "done"]
