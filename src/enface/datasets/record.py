"""What a prepared corpus records of itself: its layout, its source, and how its views were made."""

import json
import logging
import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from enface.core.errors import InputError
from enface.core.staging import staged_file
from enface.face.render.settings import ViewSettings
from enface.face.shape.model import FaceModel

FORMAT_VERSION = 1
STATE_FOLDER = ".enface"
# The crops of release 0.1, whose corpora have no record but the settings in their ledger.
_FIRST_CENTRING = {"folders": 0, "auto-avsr": 13, "av-hubert": 1, "lrw": 13}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CorpusRecord:
    """`source` is the folder of raw videos, if it is known."""

    layout: str
    views: ViewSettings
    source: Path | None


def ledger_path(corpus: Path) -> Path:
    """Where the state of the runs on a corpus is kept."""
    return corpus / STATE_FOLDER / "state.sqlite"


def face_model_path(corpus: Path) -> Path:
    """Where a corpus keeps its face model, unless that is the one that ships."""
    return corpus / STATE_FOLDER / "face-model.npz"


def spare_poses_path(corpus: Path, clip: str) -> Path:
    """Where a clip's pose.csv is kept if it is not among the outputs."""
    return corpus / STATE_FOLDER / "poses" / f"{clip}.csv"


def is_recorded(folder: Path) -> bool:
    """Whether `enface prepare` has written to this folder."""
    return any(map(os.path.exists, (ledger_path(folder), _record_path(folder))))


def write_record(corpus: Path, record: CorpusRecord) -> None:
    """Write the record, and the face model beside it."""
    if record.views.face_model is not None:
        record.views.face_model.save(face_model_path(corpus))
    facts = {
        "format": "enface corpus",
        "format_version": FORMAT_VERSION,
        "layout": record.layout,
        "source": record.source and str(record.source),
        "views": record.views.to_json(),
    }
    with staged_file(_record_path(corpus)) as partial:
        partial.write_text(json.dumps(facts, indent=2), encoding="ascii")
    if record.views.face_model is None:
        face_model_path(corpus).unlink(missing_ok=True)


def read_record(corpus: Path) -> CorpusRecord | None:
    """The record of a corpus, or None for one that another tool made. Nothing is written."""
    path = _record_path(corpus)
    if not path.exists():
        return _from_ledger(corpus) if ledger_path(corpus).exists() else None
    try:
        facts = json.loads(path.read_bytes())
        if facts["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path}: this corpus has format version {facts['format_version']}, and this "
                f"enface reads up to {FORMAT_VERSION}; upgrade enface"
            )
        is_own = facts["views"]["face_model"] == "own"
        model = FaceModel.load(face_model_path(corpus)) if is_own else None
        views = ViewSettings.from_json(facts["views"], model)
        return CorpusRecord(str(facts["layout"]), views, facts["source"] and Path(facts["source"]))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: is damaged; prepare the corpus again, in another folder"
        ) from error


def recorded_zoom(corpus: Path) -> float:
    """The zoom with which a corpus was begun. Its ledger is not opened, so a run may hold that."""
    record = read_record(corpus) if _record_path(corpus).exists() else None
    return record.views.zoom if record else 1.0  # release 0.1 wrote no record, and did not zoom


def _record_path(corpus: Path) -> Path:
    return corpus / STATE_FOLDER / "corpus.json"


def _from_ledger(corpus: Path) -> CorpusRecord:
    address = f"{ledger_path(corpus).absolute().as_uri()}?immutable=1"  # needs no lock
    unfinished = InputError(f"{corpus}: is unfinished; run `enface prepare` again")
    if Path(f"{ledger_path(corpus)}-wal").exists():  # a killed run's last changes, unseen here
        raise unfinished
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            (text,) = database.execute("SELECT json FROM settings WHERE is_current").fetchone()
        settings = json.loads(text)
        layout, views = settings["--layout"], ViewSettings.of(settings["--method"])
        views = replace(views, centring=_FIRST_CENTRING[layout])
    except (sqlite3.Error, KeyError, TypeError, ValueError) as error:
        raise unfinished from error
    if settings["--face-model"]:
        message = "%s: lacks a copy of its face model; run `enface prepare` again to add it"
        logger.warning(message, corpus)
    return CorpusRecord(layout, views, None)
