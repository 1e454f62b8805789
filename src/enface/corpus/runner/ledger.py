"""The state of a run: an SQLite file that only the coordinating process touches."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from enface.core.errors import InputError
from enface.corpus.runner import ownership
from enface.corpus.runner.ownership import Fingerprint, Ownership
from enface.corpus.runner.work import Failure

FORMAT_VERSION = 3
_SCHEMA = [
    "CREATE TABLE clips (source BLOB PRIMARY KEY, name BLOB, stamp TEXT, settings INTEGER,"
    " outcome TEXT) WITHOUT ROWID",
    "CREATE TABLE thumbnails (source BLOB PRIMARY KEY, jpeg BLOB)",
    "CREATE TABLE settings (number INTEGER PRIMARY KEY, json TEXT UNIQUE, is_current INTEGER)",
    *ownership.SCHEMA,
]
_NOTES = "CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, json TEXT)"

Migrate = Callable[[sqlite3.Connection, int, Path], None]
"""Brings the state of an output folder from an older format version to this one."""


@dataclass(frozen=True, slots=True)
class Record:
    """What came of a source: its `facts` or a `failure`. `settings` is their number."""

    name: str
    stamp: str
    settings: int
    facts: Any = None
    failure: Failure | None = None


class Ledger:
    """Open one with `open_ledger`. Each record is committed on its own, so a kill loses none."""

    def __init__(self, database: sqlite3.Connection, output: Path) -> None:
        self._database, self.files = database, Ownership(database, output)

    def settings(self) -> dict[str, object] | None:
        """The settings of the last run, unless it finished no clip at all."""
        row = self._database.execute(
            "SELECT json FROM settings WHERE is_current AND EXISTS (SELECT 1 FROM clips)"
        ).fetchone()
        return json.loads(row[0]) if row else None

    def use_settings(self, settings: dict[str, object]) -> int:
        """Make these the current settings, and return their number."""
        text = json.dumps(settings, sort_keys=True)
        with self._database as database:
            database.execute("INSERT OR IGNORE INTO settings (json) VALUES (?)", [text])
            database.execute("UPDATE settings SET is_current = (json = ?)", [text])
        return self._database.execute("SELECT number FROM settings WHERE is_current").fetchone()[0]

    def note(self, name: str) -> Any:
        """What `set_note` stored, or None."""
        row = self._database.execute("SELECT json FROM notes WHERE name = ?", [name]).fetchone()
        return row and json.loads(row[0])

    def set_note(self, name: str, facts: Any) -> None:
        """Keep something that concerns all sources for the next run."""
        with self._database as database:
            database.execute("REPLACE INTO notes VALUES (?, ?)", [name, json.dumps(facts)])

    def names(self) -> Iterator[tuple[str, str]]:
        """Each recorded source, and its output name."""
        for source, name in self._database.execute("SELECT source, name FROM clips"):
            yield os.fsdecode(source), os.fsdecode(name)

    def get(self, source: str) -> Record | None:
        """The record of a source, if it has one."""
        query = "SELECT name, stamp, settings, outcome FROM clips WHERE source = ?"
        row = self._database.execute(query, [os.fsencode(source)]).fetchone()
        if row is None:
            return None
        outcome = json.loads(row[3])
        failure = Failure(*outcome["failure"]) if "failure" in outcome else None
        return Record(os.fsdecode(row[0]), row[1], row[2], outcome.get("facts"), failure)

    def put(
        self,
        source: str,
        record: Record,
        files: Mapping[str, Fingerprint],
        thumbnails: Mapping[str, bytes],
    ) -> None:
        """Record a source, and claim its files."""
        outcome = (
            {"failure": astuple(record.failure)} if record.failure else {"facts": record.facts}
        )
        names = os.fsencode(source), os.fsencode(record.name)
        with self._database as database:
            row = [*names, record.stamp, record.settings, json.dumps(outcome)]
            database.execute("INSERT OR REPLACE INTO clips VALUES (?, ?, ?, ?, ?)", row)
            rows = [(_thumbnail_key(source, name), jpeg) for name, jpeg in thumbnails.items()]
            database.executemany("INSERT OR REPLACE INTO thumbnails VALUES (?, ?)", rows)
            self.files.claim(source, files)

    def forget(self, source: str) -> None:
        """Drop the record of a source."""
        with self._database as database:
            for table in ("clips", "thumbnails"):
                query = f"DELETE FROM {table} WHERE source >= ? AND source < ?"
                database.execute(query, [os.fsencode(source), os.fsencode(source) + b"\1"])

    def thumbnail(self, source: str, part: str = "") -> bytes:
        """One of a finished source's pictures, by its name."""
        query = "SELECT jpeg FROM thumbnails WHERE source = ?"
        row = self._database.execute(query, [_thumbnail_key(source, part)]).fetchone()
        return row[0] if row else b""


@contextmanager
def open_ledger(path: Path, output: Path, migrate: Migrate) -> Iterator[Ledger]:
    """Open or start at `path` the state of the runs on `output`, and hold it against other runs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=1)) as database:
            # With an exclusive lock the log needs no shared memory, which network disks lack.
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                "PRAGMA synchronous = NORMAL; BEGIN EXCLUSIVE; COMMIT;"
            )
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path}: this run has format version {version}, and this enface reads up to "
                    f"{FORMAT_VERSION}; upgrade enface"
                )
            if version < FORMAT_VERSION:
                with database:
                    database.execute("BEGIN")
                    for statement in () if version else _SCHEMA:
                        database.execute(statement)
                    if version:
                        migrate(database, version, output)
                    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            database.execute(_NOTES)
            yield Ledger(database, output)
    except sqlite3.Error as error:
        code = error.sqlite_errorcode & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise InputError(f"{output}: another run is writing to this folder") from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise InputError(
                f"{path}: is damaged; delete it and run with `overwrite=True`"
            ) from error
        raise InputError(
            f"{output}: cannot record progress ({error}); finished clips are kept"
        ) from error


def _thumbnail_key(source: str, part: str) -> bytes:
    return os.fsencode(f"{source}\0{part}" if part else source)
