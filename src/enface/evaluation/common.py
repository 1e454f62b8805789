"""What the protocols share: a limit on the cases, and the table of scores that they write."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from enface.core.arrays import evenly_spread
from enface.core.errors import UsageError
from enface.core.files import PathLike, check_targets
from enface.core.staging import reserved_folder, staged_file
from enface.core.tables import inert

Scores = list[dict[str, Any]]
Case = TypeVar("Case")

SCORES_FILE = "scores.csv"


@contextmanager
def scoring(
    output: PathLike | None,
    names: Sequence[str] = (SCORES_FILE,),
    *,
    limit: int | None,
    overwrite: bool,
    sources: Sequence[Path] = (),
) -> Iterator[None]:
    """Refuse, before any work, a senseless limit or files that `output` already has.

    No other run may write there until the block ends.
    """
    if limit is not None and limit < 1:
        raise UsageError(f"`limit` must be 1 or more, not {limit}")
    with reserved_folder(output):
        targets = [Path(output, name) for name in names] if output else []
        check_targets(targets, overwrite=overwrite, sources=sources)
        yield


def limited(cases: Sequence[Case], limit: int | None) -> list[Case]:
    """Up to `limit` of the cases, evenly spread."""
    return [cases[k] for k in evenly_spread(len(cases), limit or len(cases))]


def write_scores(output: PathLike | None, rows: Scores, name: str = SCORES_FILE) -> None:
    """Write the rows as CSV into the folder `output`, if there is one."""
    if output is None:
        return
    with (
        staged_file(Path(output, name)) as partial,
        partial.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        csv.writer(file).writerows([rows[0], *(map(_cell, row.values()) for row in rows)])


def _cell(value: object) -> object:
    if isinstance(value, str):
        return value if value == "-" else inert(value)
    return round(value, 4) if isinstance(value, float) else value
