"""Bringing the state of a corpus from format versions 1 to 3 into one store.

Beside their ledger, those had a record in corpus.json, an index of the last run's lists, and a file
of review marks. The names here are theirs, and fixed.
"""

import json
import os
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from enface.core.errors import InputError
from enface.corpus.clips import CorpusClip, held
from enface.corpus.options import ListOptions
from enface.corpus.runner.database import Database
from enface.corpus.runner.work import Failure
from enface.corpus.store import old_ledgers
from enface.corpus.store.facts import OPTIONS, SHARES, STALE, TOKENIZER, UNFINISHED, Store
from enface.datasets.layouts.base import plain_name
from enface.datasets.layouts.catalog import make_layout
from enface.datasets.layouts.recipe import SentenceRecipe
from enface.datasets.manifest import MANIFEST
from enface.datasets.record import (
    RECORD_NOTE,
    STATE_FOLDER,
    CorpusRecord,
    first_record,
    old_record_path,
    read_old_record,
)
from enface.datasets.splits import splits_wanted

_INDEX = f"{STATE_FOLDER}/index.sqlite"
_MARKS = f"{STATE_FOLDER}/reviewed.sqlite"
_RENAMED = Failure("unreadable", "its name does not fit in a table; run `enface prepare` again")


def set_old_tables_aside(database: Database, version: int) -> None:
    database.execute("ALTER TABLE clips RENAME TO old_clips")
    database.execute("ALTER TABLE thumbnails RENAME TO old_thumbnails")
    if version == 3:
        database.execute("ALTER TABLE files ADD COLUMN modified INTEGER")


def migrate(store: Store, version: int) -> None:
    """Fill the new tables from the old ones and from the files beside them."""
    database = store.database
    old_ledgers.adopt_lists(store, version)
    settings = _migrate_settings(store)
    _migrate_outcomes(store, version)
    database.execute("INSERT INTO attachments SELECT * FROM old_thumbnails")
    if settings:
        _adopt_record(store, settings)
        _adopt_tokenizer(store, settings)
    with _old_file(store.corpus / _INDEX) as index:
        is_listed = index is not None and _adopt_index(store, index)
        _adopt_people(store)
        if index and is_listed and not store.options.plan.is_by_word:
            _adopt_spare_validation(store, index)
    if settings.get("layout") == "lrw":
        _adopt_splits_in_names(store)
    store.set_note(STALE, True)
    store.set_note(UNFINISHED, not is_listed)
    database.run("DROP TABLE old_clips;\nDROP TABLE old_thumbnails")


def adopt_review_marks(store: Store) -> None:
    """They are the user's work, so they are kept even if the ledger beside them was deleted."""
    with _old_file(path := store.corpus / _MARKS) as marks:
        try:
            names = marks.execute("SELECT clip FROM reviewed").fetchall() if marks else []
        except sqlite3.Error as error:
            raise InputError(f"{path}: is damaged; delete it to go on without it") from error
    rows = [[plain_name(name)] for (name,) in names]
    store.database.executemany("INSERT OR IGNORE INTO reviewed VALUES (?)", rows)


def remove_old_files(corpus: Path) -> None:
    """Once the store has all that they held."""
    for path in (corpus / _INDEX, corpus / _MARKS, old_record_path(corpus)):
        with suppress(OSError):  # on Windows, an old review may have it open
            path.unlink()


@contextmanager
def _old_file(path: Path) -> Iterator[sqlite3.Connection | None]:
    if not path.exists():
        yield None
        return
    with closing(sqlite3.connect(path)) as database:
        database.text_factory = lambda text: text.decode("utf-8", "surrogateescape")
        yield database


def _migrate_settings(store: Store) -> dict[str, Any]:
    """Gives the current ones. The shares used to be among them, in the lrw layout."""
    database, current = store.database, dict[str, Any]()
    rows = database.execute("SELECT * FROM settings ORDER BY is_current").fetchall()
    for number, text, is_current in rows:
        settings = old_ledgers.settings_by_parameter(text)
        settings = {name: own for name, own in settings.items() if name not in ("val", "test")}
        query = "UPDATE OR REPLACE settings SET json = ? WHERE number = ?"
        database.execute(query, [json.dumps(settings, sort_keys=True), number])
        current = settings if is_current else current
    return current


def _migrate_outcomes(store: Store, version: int) -> None:
    database = store.database
    for key, stored, stamp, settings, text in database.execute("SELECT * FROM old_clips"):
        source, name = os.fsdecode(key), os.fsdecode(stored)
        outcome = old_ledgers.outcome(store, version, source, name, text)
        # Such a name cannot be stored. Its files stay ours, so the next run replaces them.
        if not name.isprintable() and name != plain_name(name):
            name, outcome = plain_name(name), _RENAMED
        if isinstance(outcome, Failure):
            store.save(source, name, outcome)
        else:
            store.add_clips(key, [_with_place(store, clip) for clip in outcome])
        failure = outcome.code if isinstance(outcome, Failure) else None
        row = [key, name, stamp, settings, failure]
        database.execute("INSERT INTO sources VALUES (?, ?, ?, ?, ?)", row)
        database.execute("INSERT INTO recordings VALUES (?, NULL, '', '', NULL, 0, 1, 0, 0)", [key])


def _with_place(store: Store, clip: CorpusClip) -> CorpusClip:
    first = clip.files.partition("\n")[0]
    return clip._replace(place="" if not first or store.files.is_known(held(first)) else clip.name)


def _adopt_record(store: Store, settings: dict[str, Any]) -> None:
    corpus = store.corpus
    if old_record_path(corpus).exists():
        record = CorpusRecord.from_json(read_old_record(corpus), corpus)
    else:
        record = first_record(settings["layout"], settings["method"])
    store.set_note(RECORD_NOTE, record.to_json(corpus))


def _adopt_tokenizer(store: Store, settings: dict[str, Any]) -> None:
    """One that a run trained stays, since models may have been trained with it."""
    plan = make_layout(settings["layout"], outputs=None, dataset="")
    if isinstance(plan, SentenceRecipe) and store.files.is_unchanged(plan.tokenizer_file):
        with suppress(InputError):  # its list of units is gone
            tokenizer = plan.read_tokenizer(store.corpus / plan.tokenizer_file)
            store.set_note(TOKENIZER, {"layout": plan.name, **tokenizer.to_json()})


def _adopt_index(store: Store, index: sqlite3.Connection) -> bool:
    """Take what the last run was given. Gives whether the ledger is still as that run left it."""
    try:
        facts = json.loads(index.execute("SELECT * FROM facts").fetchone()[0])
        recordings = index.execute("SELECT * FROM recordings").fetchall()
    except sqlite3.Error:  # the next run finds it all again
        return False
    old = facts["options"]
    options = ListOptions(title=Path(old.pop("source")).name, **old)
    store.set_note(OPTIONS, asdict(options))
    store.set_note(SHARES, [options.val, options.test, options.split_by])
    for folder, cause in facts["unreadable"].items():
        store.save(folder, plain_name(folder), Failure("unreadable", cause))
        query = "REPLACE INTO recordings VALUES (?, '', '', '', NULL, 0, 1, 1, 0)"
        store.database.execute(query, [os.fsencode(folder)])
    changed = store.database.executemany(
        """UPDATE recordings SET split = ?, transcript = ?, speaker = ?, is_present = 1
        WHERE source = ?""",
        [(*given, os.fsencode(file)) for file, _, *given in recordings],
    )
    return changed.rowcount == len(recordings) and (store.corpus / MANIFEST).exists()


def _adopt_people(store: Store) -> None:
    """Version 3 noted each face's name and split. A person takes that of most of their time."""
    database = store.database
    cast = store.note("cast") or {"shares": [0, 0], "faces": []}
    database.execute("DELETE FROM notes WHERE name = 'cast'")
    seconds: dict[str, Counter[str]] = defaultdict(Counter)
    drawn = []
    for source, face, name, split in cast["faces"]:
        track = [os.fsencode(source), face or 1]
        query = "SELECT seconds, speaker FROM tracks JOIN recordings USING (source)"
        found = database.execute(f"{query} WHERE source = ? AND face = ?", track).fetchone()
        if found and (person := plain_name(name) or found[1]):
            query = "UPDATE tracks SET person = ? WHERE source = ? AND face = ?"
            database.execute(query, [person, *track])
            seconds[person][split] += found[0]
            drawn += [(split, track[0])] * bool(split)
    rows = [(name, max(own, key=own.__getitem__) or None) for name, own in seconds.items()]
    database.executemany("INSERT INTO people (name, first_split) VALUES (?, ?)", rows)
    val, test = cast["shares"]
    if len(seconds) < splits_wanted(val=val, test=test):  # then recordings were shared out
        database.executemany("UPDATE recordings SET drawn_split = ? WHERE source = ?", drawn)
        database.execute("UPDATE people SET first_split = 'train'")


def _adopt_spare_validation(store: Store, index: sqlite3.Connection) -> None:
    """The val split that a recipe got unasked is in the index alone. Whole recordings stay."""
    database = store.database
    if store.options.val or database.value("SELECT 1 FROM recordings WHERE split = 'val'"):
        return
    whole = """SELECT source FROM clips WHERE is_written AND code = ''
        GROUP BY source HAVING min(split = 'val')"""
    rows = [[os.fsencode(source)] for (source,) in index.execute(whole)]
    database.executemany("UPDATE recordings SET is_spare_val = 1 WHERE source = ?", rows)
    database.execute("""UPDATE people SET is_spare_val = 1 WHERE name IN (
        SELECT person FROM tracks JOIN recordings USING (source) WHERE is_present
        GROUP BY person HAVING min(recordings.is_spare_val))""")


def _adopt_splits_in_names(store: Store) -> None:
    """In the lrw layout, a clip's name has its split, and nothing says who chose that.

    So it counts as drawn, and what the user gives is unknown until the next run.
    """
    were_shared_out = any((store.note(SHARES) or [])[:2])
    rows = []
    for source, name in store.database.execute("SELECT source, name FROM clips WHERE frames"):
        split = name.split("/")[1]
        rows.append((split if were_shared_out or split != "train" else None, source))
    query = "UPDATE recordings SET drawn_split = ?, split = NULL WHERE source = ?"
    store.database.executemany(query, rows)
