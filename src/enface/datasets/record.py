"""What a prepared corpus records of itself: its layout, its source, and how its views were made.

The record is a note in the corpus's store. Reading it writes nothing, so a corpus of an earlier
release, or one on a read-only disk, opens as it is.
"""

import hashlib
import json
import logging
import os
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from enface.core.errors import InputError
from enface.face.render.settings import ViewSettings
from enface.face.shape.model import FaceModel

FORMAT_VERSION = 4
STATE_FOLDER = ".enface"
CORRECTIONS = "corrections.csv"
RECORD_NOTE = "corpus"
OBEYED_NOTE = "obeyed corrections"
"""The `corrections_digest` of the file that the lists agree with."""
_FIRST_VERSION_WITH_RECORD = 4
_PATIENCE_SECONDS = 120  # for a run that is writing the lists of a very large corpus
# The crops of release 0.1, whose corpora have no record but the settings in their store.
_FIRST_CENTRING = {"folders": 0, "auto-avsr": 13, "av-hubert": 1, "lrw": 13}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CorpusRecord:
    """`source` is the folder of raw videos, if it is known."""

    layout: str
    views: ViewSettings
    source: Path | None

    def to_json(self, corpus: Path) -> dict[str, Any]:
        """All but the face model, which lies at `face_model_path`."""
        from_corpus = None
        if self.source:
            with suppress(ValueError):  # on Windows, another drive
                from_corpus = PurePath(os.path.relpath(self.source, corpus.resolve())).as_posix()
        return {
            "layout": self.layout,
            "source": self.source and str(self.source),
            "source_from_corpus": from_corpus,
            "views": self.views.to_json(),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], corpus: Path) -> "CorpusRecord":
        """The inverse of `to_json`. A source that was moved along with the corpus is found."""
        try:
            is_own = stored["views"]["face_model"] == "own"
            model = FaceModel.load(face_model_path(corpus)) if is_own else None
            views = ViewSettings.from_json(stored["views"], model)
            return cls(str(stored["layout"]), views, source_folder(stored, corpus))
        except (KeyError, TypeError, ValueError) as error:
            raise _damaged(corpus) from error


def source_folder(stored: dict[str, Any], corpus: Path) -> Path | None:
    """Where the videos of a stored record are now: where they were, or else beside the corpus."""
    if not stored["source"]:
        return None
    source = Path(stored["source"])
    # Releases up to 0.3 recorded the absolute path only.
    moved = (corpus.resolve() / (stored.get("source_from_corpus") or f"../{source.name}")).resolve()
    return moved if moved.is_dir() and not source.is_dir() else source


def store_path(corpus: Path) -> Path:
    """Where all that is known of a corpus is kept."""
    return corpus / STATE_FOLDER / "state.sqlite"


def old_record_path(corpus: Path) -> Path:
    """Where releases 0.2 and 0.3 kept the record."""
    return corpus / STATE_FOLDER / "corpus.json"


def face_model_path(corpus: Path) -> Path:
    """Where a corpus keeps its face model, unless that is the one that ships."""
    return corpus / STATE_FOLDER / "face-model.npz"


def spare_poses_file(clip: str) -> str:
    """Where in a corpus a clip's pose.csv is kept if it is not among the outputs."""
    return f"{STATE_FOLDER}/poses/{clip}.csv"


def is_recorded(folder: Path) -> bool:
    """Whether `enface prepare` has written to this folder."""
    return any(map(os.path.exists, (store_path(folder), old_record_path(folder))))


def read_record(corpus: Path) -> CorpusRecord | None:
    """The record of a corpus, or None for one that another tool made."""
    if _format_version(corpus) >= _FIRST_VERSION_WITH_RECORD:
        if (stored := _note(corpus, RECORD_NOTE)) is None:
            raise _unfinished(corpus)
        return CorpusRecord.from_json(stored, corpus)
    if old_record_path(corpus).exists():
        return CorpusRecord.from_json(read_old_record(corpus), corpus)
    return _from_first_store(corpus) if store_path(corpus).exists() else None


def read_old_record(corpus: Path) -> dict[str, Any]:
    """The content of `old_record_path`."""
    try:
        return dict(json.loads(old_record_path(corpus).read_bytes()))
    except (TypeError, ValueError) as error:
        raise _damaged(corpus) from error


def first_record(layout: str, method: Any) -> CorpusRecord:
    """The record that release 0.1 would have written."""
    views = ViewSettings.of(method)
    views = replace(views, centring=_FIRST_CENTRING[layout], projection="orthographic")
    return CorpusRecord(layout, views, None)


def corrections_digest(corpus: Path) -> str:
    """What tells one corrections.csv from another."""
    path = corpus / CORRECTIONS
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else ""


def has_unlisted_corrections(corpus: Path) -> bool:
    """Whether corrections.csv is known to have changed since the lists were written."""
    if _format_version(corpus) < _FIRST_VERSION_WITH_RECORD:
        return False
    return _note(corpus, OBEYED_NOTE) not in (None, corrections_digest(corpus))


def unchanging_address(path: PurePath) -> str:
    """The URI by which SQLite reads a file without a lock or a journal.

    SQLite refuses the host that `as_uri` gives a network path, so that stays part of the path.
    """
    posix = path.as_posix()
    return f"file://{'' if posix.startswith('/') else '/'}{quote(os.fsencode(posix))}?immutable=1"


def check_version(path: Path, version: int) -> None:
    """Refuse a store that a later release wrote."""
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: this corpus has format version {version}, and this enface reads up to "
            f"{FORMAT_VERSION}; upgrade enface"
        )


def _format_version(corpus: Path) -> int:
    """From the file's header: opening an older store in the usual way would write beside it."""
    if not (path := store_path(corpus)).exists():
        return 0
    try:
        with closing(sqlite3.connect(unchanging_address(path.absolute()), uri=True)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
    except sqlite3.Error:  # it is in the middle of a change, or damaged, which `_note` will say
        return FORMAT_VERSION
    check_version(path, version)
    return int(version)


def _note(corpus: Path, name: str) -> Any:
    try:
        with closing(sqlite3.connect(store_path(corpus), _PATIENCE_SECONDS)) as database:
            row = database.execute("SELECT json FROM notes WHERE name = ?", [name]).fetchone()
    except sqlite3.Error as error:
        raise InputError(f"{store_path(corpus)}: cannot be read: {error}") from error
    return row and json.loads(row[0])


def _from_first_store(corpus: Path) -> CorpusRecord:
    path = store_path(corpus)
    if Path(f"{path}-wal").exists():  # a killed run's last changes, unseen here
        raise _unfinished(corpus)
    try:
        with closing(sqlite3.connect(unchanging_address(path.absolute()), uri=True)) as database:
            (text,) = database.execute("SELECT json FROM settings WHERE is_current").fetchone()
        settings = json.loads(text)
        record = first_record(settings["--layout"], settings["--method"])
    except (sqlite3.Error, KeyError, TypeError, ValueError) as error:
        raise _unfinished(corpus) from error
    if settings["--face-model"]:
        message = "%s: lacks a copy of its face model; run `enface prepare` again to add it"
        logger.warning(message, corpus)
    return record


def _unfinished(corpus: Path) -> InputError:
    return InputError(f"{corpus}: is unfinished; run `enface prepare` again")


def _damaged(corpus: Path) -> InputError:
    return InputError(f"{corpus}: its record is damaged; prepare it again, in another folder")
