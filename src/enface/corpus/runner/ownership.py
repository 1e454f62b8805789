"""The one record of which files in an output folder enface wrote, and what each held."""

import hashlib
import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from enface.core.files import remove_files
from enface.corpus.runner.database import Database

SCHEMA = """
CREATE TABLE IF NOT EXISTS files (
    name BLOB, digest TEXT, size INTEGER, owner BLOB, modified INTEGER, PRIMARY KEY (name, digest)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS files_by_owner ON files (owner, size)"""
_DIGEST_LETTERS = 16


class Fingerprint(NamedTuple):
    """A file's content. The digest is empty for a file of a run that recorded sizes only."""

    digest: str
    size: int

    @classmethod
    def of(cls, path: Path) -> "Fingerprint":
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            return cls(digest[:_DIGEST_LETTERS], file.tell())

    @classmethod
    def of_parts(cls, parts: Iterable[bytes]) -> "Fingerprint":
        """That of the file which these would make."""
        digest, size = hashlib.sha256(), 0
        for part in parts:
            digest.update(part)
            size += len(part)
        return cls(digest.hexdigest()[:_DIGEST_LETTERS], size)


class Ownership:
    """Files are named by their path in `folder`. Their owner is the source that they came from."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self.folder = database, folder
        self._prefix = os.fsencode(folder) + b"/"  # Paths would take most of the time on a million

    def names(self, owner: str) -> list[str]:
        query = "SELECT DISTINCT name FROM files WHERE owner = ?"
        return [
            os.fsdecode(name) for (name,) in self._database.execute(query, [os.fsencode(owner)])
        ]

    def is_known(self, name: str) -> bool:
        """Whether enface wrote a file of this name, whatever has become of it."""
        return bool(self._rows(name))

    def is_recorded_as(self, name: str, mark: Fingerprint) -> bool:
        """Whether this is what enface wrote under that name."""
        return any(row[:2] == mark for row in self._rows(name))

    def is_unchanged(self, name: str) -> bool:
        """Whether the file is there, as enface wrote it."""
        rows = self._rows(name)
        if not (rows and (status := self._status(os.fsencode(name)))):
            return False
        if any(row[1:] == (status.st_size, status.st_mtime_ns) for row in rows):
            return True
        found, known = Fingerprint.of(self.folder / name), [row[:2] for row in rows]
        return found in known or found._replace(digest="") in known

    def touched(self, owner: str, most: int = -1) -> list[str]:
        """Among an owner's `most` largest files, those that are gone or may have been changed."""
        query = "SELECT name, size, modified FROM files WHERE owner = ? ORDER BY size DESC LIMIT ?"
        return [
            os.fsdecode(name)
            for name, size, modified in self._database.execute(query, [os.fsencode(owner), most])
            if not (status := self._status(name))
            or (status.st_size, status.st_mtime_ns) != (size, modified)
        ]

    def note_time(self, name: str) -> None:
        """Record the time of a file that is unchanged, as after a copy, so it is not read again."""
        if status := self._status(stored := os.fsencode(name)):
            query = "UPDATE files SET modified = ? WHERE name = ? AND size = ?"
            self._database.execute(query, [status.st_mtime_ns, stored, status.st_size])

    def are_whole(self, owner: str) -> bool:
        """Whether all of an owner's files are there, by their sizes. This reads none of them."""
        query = "SELECT name, size FROM files WHERE owner = ?"
        rows = self._database.execute(query, [os.fsencode(owner)]).fetchall()
        return all((found := self._status(name)) and found.st_size == size for name, size in rows)

    def claim(
        self, owner: str, files: Mapping[str, Fingerprint], modified: int | None = None
    ) -> None:
        """Record files before they are put in place, so that a kill leaves none unknown.

        A file that still has its size and the time `modified` is not read to see if it changed.
        """
        rows = [
            (os.fsencode(name), *mark, os.fsencode(owner), modified) for name, mark in files.items()
        ]
        self._database.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", rows)

    def rename(self, old: str, new: str) -> None:
        """Record that a file is about to be moved."""
        self.forget([new])
        query = "UPDATE files SET name = ? WHERE name = ?"
        self._database.execute(query, [os.fsencode(new), os.fsencode(old)])

    def place(self, name: str, file: Path) -> None:
        """Move a file that is claimed into place."""
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.replace(self.folder / name)

    def remove(self, names: Iterable[str]) -> None:
        """Forget files, and delete those that nobody has changed, with the folders left empty."""
        names = list(names)
        with self._database.transaction():
            gone = [n for n in names if self.is_unchanged(n) or not (self.folder / n).exists()]
            remove_files(self.folder, gone)
            self.forget(names)

    def forget(self, names: Iterable[str]) -> None:
        rows = ([os.fsencode(name)] for name in names)
        self._database.executemany("DELETE FROM files WHERE name = ?", rows)

    def _rows(self, name: str) -> list[tuple[str, int, int | None]]:
        query = "SELECT digest, size, modified FROM files WHERE name = ?"
        return self._database.execute(query, [os.fsencode(name)]).fetchall()

    def _status(self, name: bytes) -> os.stat_result | None:
        try:
            status = os.stat(self._prefix + name)  # noqa: PTH116
        except OSError:
            return None
        return status if stat.S_ISREG(status.st_mode) else None
