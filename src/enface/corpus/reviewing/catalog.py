"""A corpus as its next update would list it: the store's index, under today's corrections.

Both may change at any time, by a run, by hand or from another page, so each use checks them first.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from enface.core.errors import InputError
from enface.core.staging import reserved_folder
from enface.corpus.corrections import NO_CORRECTION, Correction, read_corrections
from enface.corpus.publishing.api import Publication, publish
from enface.corpus.publishing.index import has_unpublished_changes, update_index
from enface.corpus.publishing.swap import finish_swap, is_swap_unfinished
from enface.corpus.reviewing.edits import Edit, save_edits
from enface.corpus.reviewing.lost_edits import forget_edits, lost_edits, remember_edits
from enface.corpus.reviewing.planning import Plan
from enface.corpus.runner.database import Database, explaining
from enface.corpus.store.facts import OPTIONS, ClipFacts, Store
from enface.corpus.store.opening import open_store
from enface.datasets.record import (
    CORRECTIONS,
    OBEYED_NOTE,
    RECORD_NOTE,
    STATE_FOLDER,
    corrections_digest,
    is_recorded,
    source_folder,
    store_path,
)


@contextmanager
def open_catalog(corpus: Path) -> Iterator["Catalog"]:
    if not is_recorded(corpus):
        raise InputError(f"{corpus}: is no corpus; make one with `enface prepare`")
    with open_store(corpus) as store:
        if is_swap_unfinished(store):
            with reserved_folder(corpus):
                finish_swap(store)
        yield Catalog(store)


class Catalog:
    """Any thread may use it, and its `store`, inside `with catalog.current()`.

    Attributes
    ----------
    corrections, decider
        Those that the index is of.
    lost : list of Edit
        What would bring back the page's edits that corrections.csv has lost.
    """

    def __init__(self, store: Store) -> None:
        self.store, self.corpus, self._lock = store, store.corpus, threading.RLock()
        self._stamp: tuple[int, ...] = ()
        self.lost: list[Edit] = []
        if store.note(OPTIONS) is None:
            raise InputError(
                f"{self.corpus}: is unfinished, or of release 0.2; repeat its `enface prepare`, "
                "which redoes no finished clip"
            )
        self._follow()

    @contextmanager
    def current(self) -> Iterator[Database]:
        with self._lock, explaining(store_path(self.corpus), self.corpus):
            self._follow()
            yield self.store.database

    @property
    def are_lists_current(self) -> bool:
        """Whether the manifest and the recipe's lists obey today's corrections."""
        return not (has_unpublished_changes(self.store) or is_swap_unfinished(self.store))

    @property
    def source(self) -> Path | None:
        """The folder of the recordings."""
        with self.current():
            return source_folder(self.store.note(RECORD_NOTE), self.corpus)

    def facts(self, name: str) -> ClipFacts:
        """Those of a listed clip, by the name that it was recorded under."""
        joined = "JOIN decisions ON decisions.clip = clips.id"
        found = self.store.facts_where("clips.name = ? ORDER BY frames DESC", name, joined=joined)
        if not found:
            raise InputError(f"{name}: is no longer in the corpus")
        return found[0]

    def correction(self, facts: ClipFacts) -> Correction:
        """What the rows say of a clip, even one that has no files."""
        merged = NO_CORRECTION
        for name in self.decider.row_names.get(facts.id, ()):
            merged = merged.overruled_by(self.corrections.rows[name])
        return merged

    def plan(self) -> Plan:
        return Plan(self.store, self.corrections, self.decider)

    def apply(self, edits: Sequence[Edit]) -> None:
        """Save all of them, or none if one's old value has been changed by someone else."""
        if not edits:
            return
        with self._lock, FileLock(self.corpus / STATE_FOLDER / "corrections.lock"), self.current():
            for edit in edits:
                now = getattr(self.corrections.rows.get(edit.clip, NO_CORRECTION), edit.field)
                if now not in (edit.old, edit.new):
                    raise changed_elsewhere(edit.clip, edit.field)
            # Remembered first, an edit that a kill keeps from the file is offered back.
            remember_edits(self.store, edits)
            try:
                save_edits(self.corpus, edits)
            except (InputError, OSError):
                remember_edits(self.store, [edit.undone() for edit in edits])
                raise
            self._stamp = ()

    def dismiss_lost_edits(self, cell: tuple[str, str] | None = None) -> None:
        """All of them, or that of one clip and field."""
        with self.current():
            forget_edits(self.store, [edit for edit in self.lost if cell in (None, edit[:2])])
            self.lost = lost_edits(self.store, self.corrections)

    def mark(self, clip: str, *, is_reviewed: bool) -> bool:
        """Gives whether that changed anything."""
        change = (
            "INSERT OR IGNORE INTO reviewed VALUES (?)"
            if is_reviewed
            else "DELETE FROM reviewed WHERE clip = ?"
        )
        with self.current() as database:
            return database.execute(change, [clip]).rowcount > 0

    def publish(self) -> Publication:
        """Update the lists. It is refused while `prepare` runs."""
        with reserved_folder(self.corpus), self.current():
            return publish(self.store)

    def _follow(self) -> None:
        store = self.store
        stamp = (store.database.value("PRAGMA data_version"), *_stamp(self.corpus / CORRECTIONS))
        if stamp == self._stamp:
            return
        digest = corrections_digest(self.corpus)
        corrections = read_corrections(self.corpus, is_by_word=store.options.plan.is_by_word)
        with store.database.transaction():
            decider = update_index(store, corrections)
            self.lost = lost_edits(store, corrections)
            if self.are_lists_current:
                store.set_note(OBEYED_NOTE, digest)
        self.corrections, self.decider, self._stamp = corrections, decider, stamp


def changed_elsewhere(clip: str, field: str) -> InputError:
    return InputError(f"{clip}: its {field} was changed elsewhere, and stays so")


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except FileNotFoundError:
        return (0,)
    return status.st_ino, status.st_size, status.st_mtime_ns
