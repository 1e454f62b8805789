"""A corpus as its next run would list it: the index, under today's corrections.

Both files may change at any time, by a run, by hand or from another page, so each use looks at
them first.
"""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from enface.core.errors import InputError
from enface.corpus.causes import Cause
from enface.corpus.checking import LabelCheck
from enface.corpus.corrections import CORRECTIONS, Correction, read_corrections
from enface.corpus.index import TEXT, Index, index_path, stored
from enface.corpus.publishing import ListOptions
from enface.corpus.reviewing.edits import Edit, save_edits
from enface.corpus.reviewing.marks import attach_marks
from enface.datasets.record import STATE_FOLDER
from enface.text.transcripts import Transcript

_LABEL_CAUSES = (Cause.TOO_MANY_WORDS, Cause.WRONG_LABEL, Cause.UNREAD_NUMBER)
_OVERLAY = """
CREATE TEMP TABLE fixed (id INTEGER PRIMARY KEY, speaker, transcript, split, code, text_score);
CREATE TEMP VIEW shown AS SELECT
    clips.rowid AS id, clip, source, is_written, seconds, trust, confidence, sync, turn,
    yaw, pitch, roll,
    coalesce(fixed.speaker, clips.speaker) AS speaker,
    coalesce(fixed.transcript, clips.transcript) AS transcript,
    coalesce(fixed.split, nullif(clips.split, ''), 'train') AS split,
    coalesce(fixed.code, clips.code) AS code,
    iif(fixed.id IS NULL, clips.text_score, fixed.text_score) AS text_score,
    clip IN marks.reviewed AS is_reviewed
FROM clips LEFT JOIN fixed ON fixed.id = clips.rowid;
"""


class Catalog:
    """Any thread may use it, inside `with catalog.current()`."""

    def __init__(self, corpus: Path) -> None:
        self.corpus, self._lock = corpus, threading.RLock()
        self._corrections_stamp: tuple[int, ...] = ()
        self._open()
        self._follow_corrections()

    @contextmanager
    def current(self) -> Iterator[sqlite3.Connection]:
        """The database, whose view `shown` has a row for each clip."""
        with self._lock:
            if _stamp(index_path(self.corpus)) != self._index_stamp:
                self._open()
            self._follow_corrections()
            yield self._index.database

    @property
    def are_lists_current(self) -> bool:
        """Whether the manifest and the recipe's lists obey today's corrections."""
        return self.corrections == self._published

    def apply(self, edits: Sequence[Edit]) -> None:
        """Save all of them, or none if one's old value has been changed by someone else."""
        with self._lock, FileLock(self.corpus / STATE_FOLDER / "corrections.lock"), self.current():
            for edit in edits:
                if self.is_by_word and edit.field in ("transcript", "split"):
                    raise InputError("in this layout a clip's folders give its word and its split")
                now = getattr(self.corrections.get(edit.clip, Correction()), edit.field)
                if now not in (edit.old, edit.new):
                    raise InputError(
                        f"{edit.clip}: its {edit.field} was changed elsewhere, and stays so"
                    )
            save_edits(self.corpus / CORRECTIONS, edits)
            self._corrections_stamp = ()

    def mark(self, clip: str, *, is_reviewed: bool) -> None:
        change = (
            f"INSERT OR IGNORE INTO marks.reviewed VALUES ({TEXT})"
            if is_reviewed
            else f"DELETE FROM marks.reviewed WHERE clip = {TEXT}"
        )
        with self.current() as database, database:
            database.execute(change, [stored(clip)])

    def details(self, row_id: int) -> dict[str, Any]:
        query = "SELECT json FROM details WHERE rowid = ?"
        return json.loads(self._index.database.execute(query, [row_id]).fetchone()[0])

    def close(self) -> None:
        self._index.close()

    def _open(self) -> None:
        stamp, index = _stamp(index_path(self.corpus)), Index(self.corpus)
        attach_marks(index.database, self.corpus)
        index.database.executescript(_OVERLAY)
        index.database.row_factory = sqlite3.Row
        self._index, self._index_stamp, facts = index, stamp, index.facts
        self.options = ListOptions(**facts["options"])
        self.is_by_word = facts["check"] is None
        self._check = facts["check"] and LabelCheck(**facts["check"])
        self._published = {name: Correction(**own) for name, own in facts["corrections"].items()}
        self.corrections: dict[str, Correction] = {}
        self._corrections_stamp = ()

    def _follow_corrections(self) -> None:
        if (stamp := _stamp(self.corpus / CORRECTIONS)) == self._corrections_stamp:
            return
        latest = read_corrections(self.corpus, is_by_word=self.is_by_word)
        with self._index.database:
            for name in {name for name, _ in latest.items() ^ self.corrections.items()}:
                self._overlay(name, latest.get(name, Correction()))
        self.corrections, self._corrections_stamp = latest, stamp

    def _overlay(self, name: str, correction: Correction) -> None:
        database = self._index.database
        query = f"SELECT rowid, * FROM clips WHERE clip = {TEXT} AND is_written"
        for row in database.execute(query, [stored(name)]).fetchall():
            cause = Cause(row["code"]) if row["code"] else None
            text, score = correction.transcript, row["text_score"]
            if text:
                details = self.details(row["rowid"])
                said = Transcript(
                    labelled_by="corrections",
                    language=details.get("language", ""),
                    heard=tuple(details.get("heard", ())),
                )
                text, score, doubt = self._check(text, said, row["seconds"])
                cause = doubt if cause in (None, *_LABEL_CAUSES) else cause
            fixed = correction.speaker, text, correction.split, correction.cause(cause) or "", score
            database.execute("REPLACE INTO fixed VALUES (?, ?, ?, ?, ?, ?)", [row["rowid"], *fixed])


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except FileNotFoundError:
        return (0,)
    return status.st_ino, status.st_size, status.st_mtime_ns
