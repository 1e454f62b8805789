"""The first step: the recordings below a folder, each with its split and its name in the corpus."""

import logging
import os
import unicodedata
import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from enface.core.files import PathLike, Paths
from enface.corpus.job import Job
from enface.corpus.publishing.report import REPORT
from enface.corpus.rebuilding import match_sources
from enface.corpus.store.facts import Store
from enface.datasets.example import Example
from enface.datasets.layouts.base import Layout, plain_name
from enface.datasets.listing import list_media
from enface.datasets.manifest import MANIFEST
from enface.datasets.raw import read_videos
from enface.datasets.record import CORRECTIONS
from enface.datasets.released import read_released
from enface.datasets.splits import check_shares, with_training_split
from enface.datasets.timings import TIMINGS
from enface.text.cues import cue_files

logger = logging.getLogger(__name__)


def find_recordings(
    folder: PathLike, transcripts: Paths, job: Job, target: Path, *, val: float, test: float
) -> tuple[list[Example], dict[str, str]]:
    """The videos under the names that the layout wants, and why any subfolders cannot be read."""
    source, layout = Path(folder).resolve(), job.layout
    unreadable: dict[str, str] = {}
    examples = with_training_split(
        read_videos(folder, transcripts, skip=target, unreadable=unreadable.__setitem__)
    )
    if (val or test) and job.face != "all":
        check_shares(sum(not example.split for example in examples), val=val, test=test)
    is_plain = job.segment and layout.is_by_word  # its clips get their words later
    for number, example in enumerate(examples):
        name = (
            plain_name(example.name.replace("/", "_")) if is_plain else layout.wanted_name(example)
        )
        examples[number] = replace(example, folder=source, name=name)
    return examples, unreadable


def find_released(
    folder: PathLike, manifest: PathLike, target: Path
) -> tuple[list[Example], dict[str, str]]:
    """The videos that a published manifest names, and what to say of those that are missing."""
    source, released = Path(folder).resolve(), read_released(manifest)
    videos = [
        Example(source, file, name=plain_name(file.rpartition(".")[0]))
        for file in list_media(folder, skip=target)
    ]
    if not any(clip.box for own in released for clip in own.clips):
        logger.warning(
            "%s: has no column box, so a wrong face or another cut may go unnoticed", manifest
        )
    return match_sources(released, videos)


def unique_names(wanted: Iterable[Example], layout: Layout, store: Store) -> list[Example]:
    """Give each example a name of its own, even on a disk that ignores case. Old names stay."""
    recorded = dict(store.ledger.names())
    moved = store.database.column("SELECT place FROM clips WHERE place NOT IN ('', name)")
    taken = set(map(_folded, (*recorded.values(), *moved, MANIFEST, REPORT, CORRECTIONS, TIMINGS)))
    examples = []
    for example in wanted:
        own, name, number = recorded.get(example.file), example.name, 0
        # A clip that is given another split is moved there, and need not be redone.
        own_now = own and layout.name_in_split(own, example.split)
        while name != own_now and _folded(name) in taken:
            number += 1
            name = f"{example.name}-{example.file.rpartition('.')[2].lower()}"
            name += f"-{number}" if number > 1 else ""
        if own and name == own_now:
            name = own
        else:
            taken.add(_folded(name))
        examples.append(example if name == example.name else replace(example, name=name))
    return examples


def _folded(name: str) -> str:
    folded = unicodedata.normalize("NFC", name).casefold()
    return name if folded == name else folded  # a million names are then in memory once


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
    if example.released:
        stamp += f" {zlib.crc32(ascii(example.released).encode())}"
    elif is_cut and example.transcript:
        times = [(cue.start, cue.end) for cue in example.cues]
        stamp += f" {zlib.crc32(ascii((example.transcript, times)).encode())}"
    return stamp
