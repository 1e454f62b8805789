"""corrections.csv: the user's own word on some clips. Every run obeys it, and none writes it."""

from dataclasses import dataclass, replace
from pathlib import Path

from enface.core.errors import InputError
from enface.core.tables import Row, Table, open_table, unguarded
from enface.corpus.causes import Cause
from enface.datasets.splits import split_name
from enface.text import columns
from enface.text.words import tidy

CORRECTIONS = "corrections.csv"
_KEEP = {"yes": True, "no": False, "": None}


@dataclass(frozen=True)
class Correction:
    """What changes for one clip. None changes nothing."""

    transcript: str | None = None
    keep: bool | None = None
    speaker: str | None = None
    split: str | None = None

    def cause(self, measured: Cause | None) -> Cause | None:
        """Why a clip that has files is left out, if it still is."""
        if self.keep is None:
            return measured
        return None if self.keep else Cause.DROPPED


def corrections_table(path: Path) -> Table:
    return open_table(path, [columns.CLIP], [columns.TRANSCRIPT, columns.PERSON, columns.SPLIT])


def clip_named(cell: str) -> str:
    return cell.replace("\\", "/").removeprefix("./")


def read_corrections(corpus: Path, *, is_by_word: bool) -> dict[str, Correction]:
    """By the clip's name. A later row overrules the cells that it fills."""
    if not (path := corpus / CORRECTIONS).exists():
        return {}
    found: dict[str, Correction] = {}
    for row in corrections_table(path).rows():
        name, new = clip_named(row["clip"]), _correction(row)
        if is_by_word and (new.transcript or new.split):
            raise InputError(
                f"{row.where}: in this layout a clip's folders give its word and its split; "
                "it can only be dropped, kept or given a speaker"
            )
        if name in found:
            new = replace(found[name], **{k: v for k, v in vars(new).items() if v is not None})
        found[name] = new
    return found


def _correction(row: Row) -> Correction:
    if not row["clip"]:
        raise InputError(f"{row.where}: the clip is missing")
    if row["keep"].lower() not in _KEEP:
        raise InputError(f"{row.where}: keep must be yes, no or empty, not {row['keep']!r}")
    return Correction(
        transcript=tidy(unguarded(row["transcript"])) or None,
        keep=_KEEP[row["keep"].lower()],
        speaker=row["person"].removeprefix("./") or None,
        split=split_name(row["split"]) or None,
    )
