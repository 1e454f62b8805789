"""The outcomes, settings and files in stores of format versions 1 to 3.

The names here are those formats', and fixed. The table of outcomes has been renamed `old_clips`.
"""

import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from enface.corpus.causes import Cause
from enface.corpus.clips import PLAYABLE_FOLDER, CorpusClip, held
from enface.corpus.runner.ownership import Fingerprint
from enface.corpus.runner.work import Failure, without_folders
from enface.corpus.segments import Segment
from enface.corpus.store.facts import LISTS_OWNER, Store
from enface.datasets.manifest import finished_rows
from enface.text.alignment.mending import score_of_certainty
from enface.text.transcripts import Transcript
from enface.text.words import TimedWord

_CAUSES = {cause.words: cause for cause in Cause}
_USUAL_RATE = 25  # frames a second, where none was recorded


def outcome(
    store: Store, version: int, source: str, name: str, text: str
) -> list[CorpusClip] | Failure:
    """A source's clips, or its failure. Before version 3, this is also where its files were."""
    old = json.loads(text)
    if version == 3:
        return Failure(*old["failure"]) if "failure" in old else list(map(_clip, old["facts"]))
    places = {
        held(file) if (store.corpus / held(file)).exists() else file: Fingerprint("", size)
        for file, size in old["files"].items()
    }
    store.files.claim(source, places)
    if old["cause"] and not old.get("is_left_out"):
        code = "bad-input" if old["is_final"] else "unreadable"
        return Failure(code, without_folders(old["cause"]))  # type: ignore[arg-type]
    return [_clip(_as_version_3(part, name)) for part in old.get("parts") or [old]]


def adopt_lists(store: Store, version: int) -> None:
    """Version 2 knew a list by its digest alone, and version 1 not at all."""
    database, corpus = store.database, store.corpus
    if version == 1:
        settings = [json.loads(text) for text in database.column("SELECT json FROM settings")]
        clips = map(os.fsdecode, database.column("SELECT name FROM old_clips"))
        names = _lists_of_version_1(corpus, settings, list(clips))
        store.files.claim(LISTS_OWNER, {name: Fingerprint.of(corpus / name) for name in names})
    if version == 2:
        for stored, digest in database.execute("SELECT name, digest FROM lists").fetchall():
            path = corpus / (name := os.fsdecode(stored))
            size = path.stat().st_size if path.is_file() else 0
            store.files.claim(LISTS_OWNER, {name: Fingerprint(digest, size)})
        database.execute("DROP TABLE lists")


def settings_by_parameter(text: str) -> dict[str, Any]:
    """Before version 3, settings were named as flags."""
    old = json.loads(text)
    return {name.removeprefix("--").replace("-", "_"): value for name, value in old.items()}


def _clip(old: Mapping[str, Any]) -> CorpusClip:
    said, tracking = old["said"], old["tracking"]
    words = tuple(TimedWord(**word) for word in said["words"])
    heard, certainty = tuple(said.get("heard", ())), said.get("certainty")
    score = None if heard or certainty is None else score_of_certainty(certainty)
    transcript = Transcript(
        said["text"], words, said["labelled_by"], said.get("language", ""), score, heard=heard
    )
    clip = CorpusClip.of(old["name"], Segment(**old["segment"]), transcript, old["notice"])
    if not tracking:
        return clip._replace(offset=old["offset"])
    yaw, pitch, roll = tracking["angles"]
    return clip._replace(
        face=clip.face or 1,
        offset=old["offset"],
        seconds=clip.seconds or tracking["frames"] / old.get("rate", _USUAL_RATE),
        yaw=yaw,
        pitch=pitch,
        roll=roll,
        files="\n".join(old["files"]),
        playable=old["playable"],
        **{name: tracking[name] for name in ("frames", "found", "confidence", "turn")},
    )


def _as_version_3(old: Mapping[str, Any], name: str) -> dict[str, Any]:
    start, end = old.get("span") or (0.0, math.inf)
    playable = next((file for file in old["files"] if file.startswith(PLAYABLE_FOLDER)), "")
    return {
        "name": old.get("name") or name,
        "segment": {
            "start": start,
            "end": end,
            "face": old.get("face"),
            "sync": old.get("sync"),
            "cause": _CAUSES.get(old["cause"]),
        },
        "said": {
            "text": old.get("transcript", ""),
            "words": old.get("timed", ()),
            "labelled_by": without_folders(old.get("labelled_by", "")),
        },
        "offset": old.get("offset"),
        "tracking": old if old["frames"] else None,
        "files": [file for file in old["files"] if file != playable],
        "playable": playable,
        "notice": old["notice"],
    }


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
