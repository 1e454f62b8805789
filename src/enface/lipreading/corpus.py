"""The clips of a prepared corpus, in any of the layouts that `enface prepare` writes."""

import logging
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from enface.arrays import Image
from enface.corpus.ledger import ledger_path, open_ledger
from enface.corpus.transcripts import split_name
from enface.errors import InputError
from enface.files import PathLike, existing_file, existing_folder
from enface.lipreading.framing import FPS, check_views
from enface.lipreading.timings import TimedWord, Timings, check_within
from enface.lipreading.vocabulary import Words, split_words
from enface.media.video import Video
from enface.tables import read_table

SPLITS = ("train", "val", "test")
_LOWEST_FPS = 10

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Utterance:
    """A clip's file of mouth views, what is said in it and, if known, when."""

    name: str
    path: Path
    split: str
    words: Words
    timed: tuple[TimedWord, ...] = ()
    listed_frames: float = 0

    def is_longer(self, frames: int) -> bool:
        """Whether it has more views than this. The manifest spares opening most clips."""
        if self.listed_frames / _LOWEST_FPS <= frames / FPS:
            return False
        return (Video(self.path, fps=FPS).expected_frames or 0) > frames

    def views(self) -> Image:
        """Its grey (t, 96, 96) views at 25 frames a second."""
        if self.path.suffix == ".npz":
            views = _read_array(self.path)
        else:
            frames = Video(self.path, fps=FPS)
            views = np.array([cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2GRAY) for frame in frames])
        check_views(views, name=str(self.path))
        check_within(self.name, self.timed, len(views))
        return views


def read_corpus(folder: PathLike, timings: PathLike | None = None) -> list[Utterance]:
    """List the clips that are in the train, val or test split and have a transcript."""
    folder = existing_folder(folder)
    layouts = (_lrw, _auto_avsr, _av_hubert, _own)
    found = next((clips for layout in layouts if (clips := list(layout(folder)))), None)
    if found is None:
        raise InputError(f"{folder}: holds no prepared clips; make them with `enface prepare`")
    clips = [clip for clip in found if clip.split in SPLITS]
    if timings is not None:
        table = Timings(timings, (clip.name for clip in found))
        timed = [(clip, table.of(clip.name, clip.words)) for clip in clips if clip.split != "test"]
        clips = [replace(c, words=tuple(w.text for w in t), timed=t) for c, t in timed]
    if not any(clip.words for clip in clips):
        raise InputError(
            f"{folder}: no clip in the train, val or test split has a transcript; "
            "give `enface prepare` a table with --transcripts"
        )
    if silent := sum(not clip.words for clip in clips):
        logger.warning("%s: leaving out %d clips that have no transcript", folder, silent)
    return sorted((clip for clip in clips if clip.words), key=lambda clip: clip.name)


def prepared_method(folder: PathLike) -> str:
    """The `--method` that `enface prepare` made a corpus with; dynamic if it left no record."""
    if not ledger_path(Path(folder)).exists():
        return "dynamic"
    try:
        with open_ledger(Path(folder)) as ledger:
            return str((ledger.settings() or {}).get("--method", "dynamic"))
    except InputError as error:
        raise InputError(f"{folder}: is in use or read-only, so give its --method") from error


def _own(folder: Path) -> Iterator[Utterance]:
    if not (folder / "manifest.csv").exists():
        return
    for row in read_table(folder / "manifest.csv", ["clip", "status"]):
        if row["status"].lower() == "done":
            path = existing_file(row.path("clip") / "mouth.mp4")
            words = split_words(row["transcript"])
            frames = row.number("frames") if row["frames"] else 0
            split = split_name(row["split"]) or "train"
            yield Utterance(row["clip"], path, split, words, (), frames)


def _lrw(folder: Path) -> Iterator[Utterance]:
    for split in SPLITS:
        for path in folder.glob(f"*/{split}/[!.]*.npz"):
            word = path.parent.parent.name
            if not path.with_name("mouth.mp4").exists():  # else it is a track in our own layout
                yield Utterance(f"{word}/{split}/{path.stem}", path, split, (word.lower(),))


def _auto_avsr(folder: Path) -> Iterator[Utterance]:
    for labels in folder.glob("labels/*_transcript_lengths_seg*.csv"):
        split = split_name(labels.name.split("_transcript_")[0].rpartition("_")[2])
        for corpus, video, frames, _ in _fields(labels, ",", count=4):
            text = Path(video.replace("_video_seg", "_text_seg", 1)).with_suffix(".txt")
            words = split_words(" ".join(_lines(folder / corpus / text)))
            name = video.partition("/")[2].removesuffix(".mp4")
            yield Utterance(name, folder / corpus / video, split, words, (), _count(frames))


def _av_hubert(folder: Path) -> Iterator[Utterance]:
    # LRS3's 433h_data includes the clips of its 30h_data.
    sets = [*folder.glob("train.wrd"), *sorted(folder.glob("*/train.wrd"), reverse=True)]
    for labels in sets[0].parent.glob("*.wrd") if sets else ():
        rows, texts = (
            list(_fields(labels.with_suffix(".tsv"), "\t", count=5, skip=1)),
            _lines(labels),
        )
        if len(rows) != len(texts):
            raise InputError(f"{labels}: has {len(texts)} lines for {len(rows)} clips")
        for (name, _, _, frames, _), text in zip(rows, texts, strict=True):
            path = folder / "video" / f"{name}.mp4"
            split = split_name(labels.stem)
            yield Utterance(name, path, split, split_words(text), (), _count(frames))


def _count(text: str) -> int:
    return int(text) if text.isdecimal() else 0


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8-sig", errors="replace").splitlines()


def _fields(path: Path, separator: str, *, count: int, skip: int = 0) -> Iterator[list[str]]:
    """The rows of another tool's manifest, which has no header."""
    for number, line in enumerate(_lines(path)[skip:], skip + 1):
        if len(fields := line.split(separator)) == count:
            yield fields
        elif line.strip():
            raise InputError(f"{path}, line {number}: expected {count} fields, not {len(fields)}")


def _read_array(path: Path) -> Image:
    try:
        with np.load(existing_file(path), allow_pickle=False) as file:
            return file["data"]
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: is damaged, or has no array named data") from error
