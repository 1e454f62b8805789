"""Which sources have been worked on, under which settings, and whether that succeeded."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from enface.corpus.runner.database import Database
from enface.corpus.runner.ownership import Fingerprint, Ownership
from enface.corpus.runner.work import Failure, FailureCode, Product

SCHEMA = """
CREATE TABLE IF NOT EXISTS sources (
    source BLOB PRIMARY KEY, name TEXT, stamp TEXT, settings INTEGER, failure TEXT
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS settings (
    number INTEGER PRIMARY KEY, json TEXT UNIQUE, is_current INTEGER
)"""


class Record(NamedTuple):
    """What came of a source. `settings` is their number."""

    name: str
    stamp: str
    settings: int
    failure: FailureCode | None = None


class Results(Protocol):
    """Keeps what the work gives beside its files, in the ledger's database."""

    def save(self, source: str, name: str, outcome: Product | Failure) -> None: ...

    def forget(self, source: str) -> None: ...


class Ledger:
    """The runs on the folder `output`."""

    def __init__(self, database: Database, output: Path, results: Results) -> None:
        self.database, self._results = database, results
        self.files = Ownership(database, output)

    def settings(self) -> dict[str, object] | None:
        """The settings of the last run, unless it finished no clip at all."""
        text = self.database.value(
            "SELECT json FROM settings WHERE is_current AND EXISTS (SELECT 1 FROM sources)"
        )
        return json.loads(text) if text else None

    def use_settings(self, settings: dict[str, object]) -> int:
        """Make these the current settings, and return their number."""
        text, database = json.dumps(settings, sort_keys=True), self.database
        with database.transaction():
            database.execute("INSERT OR IGNORE INTO settings (json) VALUES (?)", [text])
            database.execute("UPDATE settings SET is_current = (json = ?)", [text])
        return int(database.value("SELECT number FROM settings WHERE is_current"))

    def names(self) -> Iterator[tuple[str, str]]:
        """Each recorded source, and its output name."""
        for source, name in self.database.execute("SELECT source, name FROM sources"):
            yield os.fsdecode(source), name

    def get(self, source: str) -> Record | None:
        """The record of a source, if it has one."""
        query = "SELECT name, stamp, settings, failure FROM sources WHERE source = ?"
        row = self.database.execute(query, [os.fsencode(source)]).fetchone()
        return row and Record(*row)

    def put(
        self,
        source: str,
        record: Record,
        outcome: Product | Failure,
        files: Mapping[str, Fingerprint],
    ) -> None:
        """Record a source, and claim its files."""
        failure = outcome.code if isinstance(outcome, Failure) else None
        with self.database.transaction():
            row = [os.fsencode(source), record.name, record.stamp, record.settings, failure]
            self.database.execute("REPLACE INTO sources VALUES (?, ?, ?, ?, ?)", row)
            self._results.save(source, record.name, outcome)
            self.files.claim(source, files)

    def invalidate(self, source: str) -> None:
        """Have the next run do a source again."""
        self.database.execute(
            "UPDATE sources SET stamp = '' WHERE source = ?", [os.fsencode(source)]
        )

    def forget(self, source: str) -> None:
        """Drop the record of a source."""
        with self.database.transaction():
            self.database.execute("DELETE FROM sources WHERE source = ?", [os.fsencode(source)])
            self._results.forget(source)
