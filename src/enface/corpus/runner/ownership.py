"""The one record of which files in an output folder enface wrote, and what each held."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from enface.core.files import remove_files

SCHEMA = [
    "CREATE TABLE files (name BLOB, digest TEXT, size INTEGER, owner BLOB,"
    " PRIMARY KEY (name, digest)) WITHOUT ROWID",
    "CREATE INDEX files_by_owner ON files (owner, size)",
]


class Fingerprint(NamedTuple):
    """A file's content. The digest is empty for a file of a run that recorded sizes only."""

    digest: str
    size: int

    @classmethod
    def of(cls, path: Path) -> "Fingerprint":
        with path.open("rb") as file:
            return cls(hashlib.file_digest(file, "sha256").hexdigest()[:16], file.tell())


class Ownership:
    """Files are named by their path in `folder`. Their owner is the source that they came from."""

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database, self.folder = database, folder

    def names(self, owner: str) -> list[str]:
        query = "SELECT DISTINCT name FROM files WHERE owner = ?"
        return [
            os.fsdecode(name) for (name,) in self._database.execute(query, [os.fsencode(owner)])
        ]

    def is_known(self, name: str) -> bool:
        """Whether enface wrote a file of this name, whatever has become of it."""
        return bool(self._fingerprints(name))

    def is_unchanged(self, name: str) -> bool:
        """Whether the file is there, as enface wrote it."""
        known = self._fingerprints(name)
        if not (known and (self.folder / name).is_file()):
            return False
        found = Fingerprint.of(self.folder / name)
        return found in known or found._replace(digest="") in known

    def are_whole(self, owner: str) -> bool:
        """Whether all of an owner's files are there, by their sizes. This reads none of them."""
        query = "SELECT name, size FROM files WHERE owner = ?"
        rows = self._database.execute(query, [os.fsencode(owner)])
        folder = os.fsencode(self.folder) + b"/"  # paths would take most of the time on a million
        try:
            return all(os.stat(folder + name).st_size == size for name, size in rows)  # noqa: PTH116
        except OSError:
            return False

    def claim(self, owner: str, files: Mapping[str, Fingerprint]) -> None:
        """Record files before they are put in place, so that a kill leaves none unknown."""
        rows = [(os.fsencode(name), *mark, os.fsencode(owner)) for name, mark in files.items()]
        self._database.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", rows)

    def put(self, owner: str, name: str, file: Path) -> None:
        """Move a finished file into place, over whatever is there."""
        mark = Fingerprint.of(file)
        with self._database:
            self.claim(owner, {name: mark})
        self.place(name, file)
        with self._database as database:
            query = "DELETE FROM files WHERE name = ? AND digest != ?"
            database.execute(query, [os.fsencode(name), mark.digest])

    def place(self, name: str, file: Path) -> None:
        """Move a file that is claimed into place."""
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.replace(self.folder / name)

    def remove(self, names: Iterable[str]) -> None:
        """Forget files, and delete those that nobody has changed, with the folders left empty."""
        names = list(names)
        gone = [n for n in names if self.is_unchanged(n) or not (self.folder / n).exists()]
        remove_files(self.folder, gone)
        with self._database as database:
            rows = ([os.fsencode(name)] for name in names)
            database.executemany("DELETE FROM files WHERE name = ?", rows)

    def _fingerprints(self, name: str) -> list[Fingerprint]:
        query = "SELECT digest, size FROM files WHERE name = ?"
        return [Fingerprint(*row) for row in self._database.execute(query, [os.fsencode(name)])]
