"""The first step: the recordings below a folder, each with its split and its name in the corpus."""

import os
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from enface.core.files import PathLike, Paths
from enface.corpus.corrections import CORRECTIONS
from enface.corpus.job import Job
from enface.corpus.report import REPORT
from enface.corpus.runner.ledger import Ledger
from enface.datasets.example import Example
from enface.datasets.manifest import MANIFEST
from enface.datasets.raw import read_videos
from enface.datasets.speakers import person_folders
from enface.datasets.splits import (
    check_shares,
    share_out,
    splits_wanted,
    validation_clips,
    with_training_split,
)
from enface.text.cues import cue_files


def find_recordings(
    folder: PathLike, transcripts: Paths, job: Job, target: Path, *, val: float, test: float
) -> tuple[list[Example], dict[str, str]]:
    """The videos under the names that the layout wants, and why any subfolders cannot be read."""
    source, layout = Path(folder).resolve(), job.layout
    unreadable: dict[str, str] = {}
    videos = read_videos(folder, transcripts, skip=target, unreadable=unreadable.__setitem__)
    examples = with_training_split(videos)
    if (val or test) and (job.face != "all" or layout.is_by_word):
        check_shares(sum(not example.split for example in examples), val=val, test=test)
    if layout.is_by_word:  # its clips' paths hold their splits, so those must be known now
        if val or test:
            examples = _with_shares(examples, by_folder=job.segment, val=val, test=test)
        held_out = validation_clips(examples)
        examples = [replace(e, split="val") if e.name in held_out else e for e in examples]
    is_plain = job.segment and layout.is_by_word
    for number, example in enumerate(examples):
        name = example.name.replace("/", "_") if is_plain else layout.wanted_name(example)
        examples[number] = replace(example, folder=source, name=name)
    return examples, unreadable


def _with_shares(
    examples: list[Example], *, by_folder: bool, val: float, test: float
) -> list[Example]:
    """Before any face is seen, only a table or a folder tells whose a recording is."""
    free = [example for example in examples if not example.split]
    folders = person_folders(example.file for example in free) if by_folder else {}
    groups = {e.file: e.person or folders.get(e.file) or e.file for e in free}
    if len(set(groups.values())) < splits_wanted(val=val, test=test):
        groups = {example.file: example.file for example in free}
    splits = share_out(Counter(groups.values()), {}, val=val, test=test)
    return [replace(e, split=e.split or splits[groups[e.file]]) for e in examples]


def unique_names(wanted: Iterable[Example], ledger: Ledger) -> list[Example]:
    """Give each example a name of its own, even on a disk that ignores case. Old names stay."""
    recorded = dict(ledger.names())
    taken = {name.casefold() for name in recorded.values()} | {MANIFEST, REPORT, CORRECTIONS}
    examples = []
    for example in wanted:
        own, name, number = recorded.get(example.file), example.name, 0
        while name != own and name.casefold() in taken:
            number += 1
            name = f"{example.name}-{example.file.rpartition('.')[2].lower()}"
            name += f"-{number}" if number > 1 else ""
        taken.add(name.casefold())
        examples.append(example if name == example.name else replace(example, name=name))
    return examples


def stamp_of(example: Example, *, with_cues: bool, is_cut: bool) -> str:
    """The size and the time of a recording, and if asked those of its subtitles.

    If it `is_cut` into utterances, what a table says of it decides its clips too.
    """
    try:
        status = os.stat(f"{example.folder}/{example.file}")  # noqa: PTH116 (a Path is slow)
    except OSError:
        return ""
    cues = [path.stat() for path in cue_files(example.path)] if with_cues else []
    stamp = " ".join(f"{file.st_size} {file.st_mtime_ns}" for file in (status, *cues))
    if is_cut and example.transcript:
        times = [(cue.start, cue.end) for cue in example.cues]
        stamp += f" {zlib.crc32(ascii((example.transcript, times)).encode())}"
    return stamp
