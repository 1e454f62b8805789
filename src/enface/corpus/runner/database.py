"""The SQLite file that holds the state of an output folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from enface.core.errors import InputError, SetupError

OLDEST_SQLITE = (3, 24)
"""The first release that has `ON CONFLICT DO UPDATE`."""
_PATIENCE_SECONDS = 120  # for another process's transaction
_CACHE_KILOBYTES = 64_000


class Database(sqlite3.Connection):
    """A statement outside `transaction` is committed on its own."""

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[None]:
        """All of the block's changes or none. Inside another, it is a part of that one."""
        if self.in_transaction:
            yield
            return
        self.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
        with self:
            yield

    def value(self, query: str, *values: object) -> Any:
        """The first cell of the first row, or None."""
        row = self.execute(query, values).fetchone()
        return row[0] if row else None

    def column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.execute(query, values)]

    def run(self, script: str) -> None:
        """Several statements. Unlike `executescript`, this does not end a transaction."""
        for statement in script.split(";\n"):
            self.execute(statement)


def connect(path: Path) -> Database:
    """Open or make the file. Any thread may use the connection, one at a time."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise SetupError(
            f"a corpus needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later, and this Python "
            f"has {sqlite3.sqlite_version}; install a newer Python"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(
        path, _PATIENCE_SECONDS, isolation_level=None, check_same_thread=False, factory=Database
    )
    try:
        # A write-ahead log needs shared memory, which network disks lack, unless one process has
        # the file to itself. Earlier releases had it so, and their log is read in here.
        database.executescript(f"""
            PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE;
            PRAGMA locking_mode = NORMAL; PRAGMA user_version;
            PRAGMA cache_size = -{_CACHE_KILOBYTES};
        """)
    except sqlite3.Error:
        database.close()
        raise
    return database


@contextmanager
def explaining(path: Path, output: Path) -> Iterator[None]:
    """Turn SQLite's errors into ones that say what to do."""
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise InputError(f"{output}: another run is writing to this folder") from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise InputError(
                f"{path}: is damaged; delete it and run `enface prepare` with `overwrite=True`"
            ) from error
        raise InputError(
            f"{output}: cannot record progress ({error}); finished clips are kept"
        ) from error
