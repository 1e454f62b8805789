"""Which clips have been reviewed. This is the user's work, so it outlasts every index."""

import sqlite3
from pathlib import Path

from enface.core.errors import InputError
from enface.datasets.record import STATE_FOLDER

FORMAT_VERSION = 1


def attach_marks(database: sqlite3.Connection, corpus: Path) -> None:
    """Give a database the table `marks.reviewed`, with the `clip` of each."""
    path = corpus / STATE_FOLDER / "reviewed.sqlite"
    try:
        database.execute("ATTACH ? AS marks", [path.absolute().as_uri()])
        (version,) = database.execute("PRAGMA marks.user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(f"{path}: has format version {version}; upgrade enface")
        if not version:
            database.executescript(f"""
                CREATE TABLE IF NOT EXISTS marks.reviewed (clip PRIMARY KEY) WITHOUT ROWID;
                PRAGMA marks.user_version = {FORMAT_VERSION};
            """)
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot be written: {error}") from error
