"""The state of a run: an SQLite file that only the coordinating process touches."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from pathlib import Path

from enface.corpus.records import Entry, Outcome
from enface.errors import InputError

FORMAT_VERSION = 1
STATE_FOLDER = ".enface"

_SCHEMA = f"""
BEGIN;
CREATE TABLE clips (
    source BLOB PRIMARY KEY, name BLOB, stamp TEXT, settings INTEGER, outcome TEXT
) WITHOUT ROWID;
CREATE TABLE thumbnails (source BLOB PRIMARY KEY, jpeg BLOB);
CREATE TABLE settings (number INTEGER PRIMARY KEY, json TEXT UNIQUE, is_current INTEGER);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_OUTCOME_FIELDS = [field.name for field in fields(Outcome)]


@dataclass(frozen=True, slots=True)
class Record:
    """A clip's outcome, with its name, the source's `stamp` and the number of the settings."""

    name: str
    stamp: str
    settings: int
    outcome: Outcome


class Ledger:
    """Open one with `open_ledger`. Each record is committed on its own, so a kill loses none."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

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

    def names(self) -> Iterator[tuple[str, str]]:
        """Each recorded source, and its output name."""
        for source, name in self._database.execute("SELECT source, name FROM clips"):
            yield os.fsdecode(source), os.fsdecode(name)

    def get(self, source: str) -> Record | None:
        """The record of a source, if it has one."""
        query = "SELECT name, stamp, settings, outcome FROM clips WHERE source = ?"
        row = self._database.execute(query, [os.fsencode(source)]).fetchone()
        return row and Record(os.fsdecode(row[0]), row[1], row[2], Outcome(**json.loads(row[3])))

    def put(
        self, entry: Entry, stamp: str, settings: int, outcome: Outcome, thumbnail: bytes
    ) -> None:
        """Record a clip."""
        source = os.fsencode(entry.source)
        text = json.dumps({name: getattr(outcome, name) for name in _OUTCOME_FIELDS})
        with self._database as database:
            row = [source, os.fsencode(entry.name), stamp, settings, text]
            database.execute("INSERT OR REPLACE INTO clips VALUES (?, ?, ?, ?, ?)", row)
            if thumbnail:
                database.execute(
                    "INSERT OR REPLACE INTO thumbnails VALUES (?, ?)", [source, thumbnail]
                )

    def thumbnail(self, source: str) -> bytes:
        """A JPEG strip of a finished clip's mouth views."""
        query = "SELECT jpeg FROM thumbnails WHERE source = ?"
        return (self._database.execute(query, [os.fsencode(source)]).fetchone() or [b""])[0]


def ledger_path(output: Path) -> Path:
    """Where the state of the corpus in `output` is kept."""
    return output / STATE_FOLDER / "state.sqlite"


@contextmanager
def open_ledger(output: Path) -> Iterator[Ledger]:
    """Open or start the state of the corpus in `output`, and hold it against other runs."""
    path = ledger_path(output)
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
            if version == 0:
                database.executescript(_SCHEMA)
            yield Ledger(database)
    except sqlite3.Error as error:
        code = error.sqlite_errorcode & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise InputError(f"{output}: another run is writing to this folder") from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise InputError(f"{path}: is damaged; delete it and run with --overwrite") from error
        raise InputError(
            f"{output}: cannot record progress ({error}); finished clips are kept"
        ) from error
