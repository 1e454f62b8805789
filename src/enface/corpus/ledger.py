"""The state of a run: an SQLite file that only the coordinating process touches."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from enface.core.errors import InputError
from enface.corpus.migration import lists_of_version_1
from enface.corpus.results import ClipResult
from enface.datasets.example import Example
from enface.datasets.record import ledger_path

FORMAT_VERSION = 2
_LISTS = "CREATE TABLE lists (name BLOB, digest TEXT, PRIMARY KEY (name, digest)) WITHOUT ROWID"

_SCHEMA = f"""
BEGIN;
CREATE TABLE clips (
    source BLOB PRIMARY KEY, name BLOB, stamp TEXT, settings INTEGER, outcome TEXT
) WITHOUT ROWID;
CREATE TABLE thumbnails (source BLOB PRIMARY KEY, jpeg BLOB);
CREATE TABLE settings (number INTEGER PRIMARY KEY, json TEXT UNIQUE, is_current INTEGER);
{_LISTS};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True, slots=True)
class Record:
    """A clip's result, with its name, the source's `stamp` and the number of the settings."""

    name: str
    stamp: str
    settings: int
    result: ClipResult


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
        return row and Record(
            os.fsdecode(row[0]), row[1], row[2], ClipResult.from_json(json.loads(row[3]))
        )

    def put(
        self,
        example: Example,
        stamp: str,
        settings: int,
        result: ClipResult,
        thumbnails: Mapping[str, bytes],
    ) -> None:
        """Record a clip."""
        source = os.fsencode(example.file)
        text = json.dumps(asdict(result))
        with self._database as database:
            row = [source, os.fsencode(example.name), stamp, settings, text]
            database.execute("INSERT OR REPLACE INTO clips VALUES (?, ?, ?, ?, ?)", row)
            rows = [(_thumbnail_key(example.file, name), jpeg) for name, jpeg in thumbnails.items()]
            database.executemany("INSERT OR REPLACE INTO thumbnails VALUES (?, ?)", rows)

    def forget(self, source: str) -> None:
        """Drop the record of a source."""
        with self._database as database:
            for table in ("clips", "thumbnails"):
                query = f"DELETE FROM {table} WHERE source >= ? AND source < ?"
                database.execute(query, [os.fsencode(source), os.fsencode(source) + b"\1"])

    def list_names(self) -> list[str]:
        """The lists that runs have written."""
        rows = self._database.execute("SELECT DISTINCT name FROM lists")
        return [os.fsdecode(name) for (name,) in rows]

    def list_digests(self, name: str) -> set[str]:
        """What a list may hold, if it is still as a run wrote it."""
        query = "SELECT digest FROM lists WHERE name = ?"
        return {digest for (digest,) in self._database.execute(query, [os.fsencode(name)])}

    def set_list_digests(self, name: str, digests: set[str]) -> None:
        """Record them. With none, the list is no longer a run's."""
        with self._database as database:
            database.execute("DELETE FROM lists WHERE name = ?", [os.fsencode(name)])
            rows = [(os.fsencode(name), digest) for digest in digests]
            database.executemany("INSERT INTO lists VALUES (?, ?)", rows)

    def thumbnail(self, source: str, part: str = "") -> bytes:
        """A JPEG strip of a finished clip's mouth views."""
        query = "SELECT jpeg FROM thumbnails WHERE source = ?"
        return (self._database.execute(query, [_thumbnail_key(source, part)]).fetchone() or [b""])[
            0
        ]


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
            elif version == 1:
                _add_lists(database, output)
            yield Ledger(database)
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


def content_digest(content: bytes) -> str:
    """What the ledger knows a file's content by."""
    return hashlib.sha256(content).hexdigest()[:16]


def _add_lists(database: sqlite3.Connection, output: Path) -> None:
    """Migrate from version 1, which did not record the lists that it wrote."""
    settings = [json.loads(text) for (text,) in database.execute("SELECT json FROM settings")]
    clips = [name for _, name in Ledger(database).names()]
    rows = [
        (os.fsencode(name), content_digest((output / name).read_bytes()))
        for name in lists_of_version_1(output, settings, clips)
    ]
    with database:
        database.execute("BEGIN")
        database.execute(_LISTS)
        database.executemany("INSERT INTO lists VALUES (?, ?)", rows)
        database.execute("PRAGMA user_version = 2")
