"""Bringing the state of a corpus from format versions 1 and 2 to the current one.

The names here are those formats', and fixed.
"""

import json
import math
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from enface.corpus.causes import Cause
from enface.corpus.clips import PLAYABLE_FOLDER, CorpusClip, Tracking, held
from enface.corpus.lists import LISTS_OWNER
from enface.corpus.runner.ownership import SCHEMA, Fingerprint, Ownership
from enface.corpus.runner.work import without_folders
from enface.corpus.segments import Segment
from enface.datasets.manifest import finished_rows
from enface.text.transcripts import Transcript
from enface.text.words import TimedWord

_CAUSES = {cause.words: cause for cause in Cause}


def migrate(database: sqlite3.Connection, version: int, output: Path) -> None:
    """Those knew a clip's files by size and a list by digest, and had causes and flags as text."""
    for statement in SCHEMA:
        database.execute(statement)
    files = Ownership(database, output)
    settings = {
        n: json.loads(text) for n, text in database.execute("SELECT number, json FROM settings")
    }
    query = "SELECT source, name FROM clips"
    sources = [(source, os.fsdecode(name)) for source, name in database.execute(query)]
    if version == 1:
        names = _lists_of_version_1(output, list(settings.values()), [name for _, name in sources])
        files.claim(LISTS_OWNER, {name: Fingerprint.of(output / name) for name in names})
    else:
        for stored, digest in database.execute("SELECT name, digest FROM lists").fetchall():
            path = output / (name := os.fsdecode(stored))
            size = path.stat().st_size if path.is_file() else 0
            files.claim(LISTS_OWNER, {name: Fingerprint(digest, size)})
        database.execute("DROP TABLE lists")
    for number, old in settings.items():
        new = json.dumps({flag[2:].replace("-", "_"): old[flag] for flag in old}, sort_keys=True)
        database.execute("UPDATE settings SET json = ? WHERE number = ?", [new, number])
    for source, name in sources:
        (text,) = database.execute(
            "SELECT outcome FROM clips WHERE source = ?", [source]
        ).fetchone()
        old = json.loads(text)
        places = {
            held(file) if (output / held(file)).exists() else file: Fingerprint("", size)
            for file, size in old["files"].items()
        }
        files.claim(os.fsdecode(source), places)
        new = json.dumps(_outcome(old, name))
        database.execute("UPDATE clips SET outcome = ? WHERE source = ?", [new, source])


def _outcome(old: Mapping[str, Any], name: str) -> dict[str, Any]:
    if old["cause"] and not old.get("is_left_out"):
        return {
            "failure": [
                "bad-input" if old["is_final"] else "unreadable",
                without_folders(old["cause"]),
            ]
        }
    return {"facts": [asdict(_clip(part, name)) for part in old.get("parts") or [old]]}


def _clip(old: Mapping[str, Any], name: str) -> CorpusClip:
    part, offset = old.get("name", ""), old.get("offset")
    start, end = old.get("span") or (0.0, math.inf)
    cause = _CAUSES.get(old["cause"])
    segment = Segment(start, end, old.get("face"), sync=old.get("sync"), cause=cause, part=part)
    words = tuple(TimedWord(**word) for word in old.get("timed", ()))
    said = Transcript(old.get("transcript", ""), words, without_folders(old.get("labelled_by", "")))
    figures = [old[key] for key in ("frames", "found", "confidence", "angles", "turn")]
    playable = next((file for file in old["files"] if file.startswith(PLAYABLE_FOLDER)), "")
    files = tuple(file for file in old["files"] if file != playable)
    tracking = Tracking(*figures) if old["frames"] else None
    return CorpusClip(part or name, segment, said, offset, tracking, files, playable, old["notice"])


def _lists_of_version_1(
    output: Path, settings: Sequence[Mapping[str, str]], clips: Sequence[str]
) -> list[str]:
    """It did not record its lists. These exist, for all the settings that were ever used."""
    names = {"manifest.csv", "report.html"}
    # The manifest was written after the layout's lists. Without it, any such file is the user's.
    if (output / "manifest.csv").exists():
        splits = {"train", "val", "test", *(row["split"] for row in finished_rows(output))} - {""}
        for used in settings:
            names.update(_layout_lists(used["--layout"], used["--dataset"], splits, clips))
    return sorted(name for name in names if (output / name).is_file())


def _layout_lists(
    layout: str, dataset: str, splits: set[str], clips: Sequence[str]
) -> Iterator[str]:
    if layout == "lrw":
        yield "labels.txt"
    elif layout == "auto-avsr":
        yield from (f"labels/{dataset}_{s}_transcript_lengths_seg16s.csv" for s in splits)
        yield from (f"{dataset}/{dataset}_text_seg16s/{clip}.txt" for clip in clips)
    elif layout == "av-hubert":
        yield from ("file.list", "label.list", "nframes.video", "nframes.audio")
        yield "433h_data/dict.wrd.txt"
        for split in splits - {"val"} | {"valid"}:
            yield from (f"433h_data/{split}.tsv", f"433h_data/{split}.wrd")
