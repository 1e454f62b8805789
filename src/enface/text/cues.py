"""What is said when in a recording, from subtitles or a timed table beside it."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path

from enface.core.errors import InputError
from enface.core.tables import NoHeaderError, Row, read_table, read_text
from enface.text import columns
from enface.text.words import tidy

_SUBTITLES, _TABLES = (".srt", ".vtt"), (".csv", ".tsv")
# Subtitles describe sounds in brackets, and name speakers in capitals before a colon.
_NOT_SPOKEN = re.compile(r"\[[^]]*\]|\([^)]*\)|♪[^♪]*♪?|<[^>]*>|^\W*[A-Z][A-Z .]+:", re.MULTILINE)
_LRS_WORDS = re.compile(r"^(\S+)[ \t]+(\d+\.?\d*)[ \t]+(\d+\.?\d*)[ \t]+\S+$", re.MULTILINE)


@dataclass(frozen=True)
class Cue:
    """One word or several, said from `start` to `end` in seconds since the first frame."""

    text: str
    start: float
    end: float


def cue_files(video: Path) -> list[Path]:
    """The subtitles and tables of a video's name. Subtitles may add a language: talk.en.srt."""
    beside = sorted(video.parent.glob(f"{glob.escape(video.stem)}.*"))
    plain = [p for p in beside if p.stem == video.stem and p.suffix.lower() in _SUBTITLES + _TABLES]
    in_a_language = rf"{re.escape(video.stem)}\.[a-z]{{2,3}}(-\w+)?\.(srt|vtt)"
    return plain or [p for p in beside if re.fullmatch(in_a_language, p.name, re.IGNORECASE)]


def read_cues(video: Path, files: list[Path]) -> list[Cue]:
    """The cues of a video's `cue_files`, or the word times in LRS3's .txt file; maybe none."""
    if len({path.stem for path in files}) > 1:
        raise InputError(
            f"{video}: has subtitles in several languages, {files[0].name} and {files[1].name}; "
            f"name the spoken one {video.stem}{files[0].suffix}"
        )
    for path in sorted(files, key=lambda path: path.suffix.lower() in _SUBTITLES):
        cues = _subtitles(path) if path.suffix.lower() in _SUBTITLES else _table(path)
        if cues:
            return sorted(cues, key=lambda cue: cue.start)
    return _lrs_words(video)


def _subtitles(path: Path) -> list[Cue]:
    import pysubs2

    text = read_text(path)
    events = pysubs2.SSAFile.from_string(text, path.suffix.lower()[1:])
    if text.strip() and not events:
        raise InputError(f"{path}: holds no subtitles with times")
    cues = (
        Cue(tidy(_NOT_SPOKEN.sub(" ", event.plaintext)), event.start / 1000, event.end / 1000)
        for event in events
    )
    return [cue for cue in cues if cue.text and cue.start < cue.end]


def _table(path: Path) -> list[Cue]:
    try:
        rows = read_table(path, [columns.START, columns.END, (*columns.TRANSCRIPT, *columns.WORD)])
    except NoHeaderError:  # some other table about the recording
        return []
    return [_cue(row) for row in rows if row["transcript"]]


def _cue(row: Row) -> Cue:
    cue = Cue(tidy(row["transcript"]), row.number("start_s"), row.number("end_s"))
    if not 0 <= cue.start < cue.end:
        raise InputError(f"{row.where}: a row must start at 0 or later, before it ends")
    return cue


def _lrs_words(video: Path) -> list[Cue]:
    path = sidecar(video)
    if path is None or b"ASDSCORE" not in path.read_bytes():
        return []
    words = _LRS_WORDS.findall(read_text(path).partition("ASDSCORE")[2])
    return [Cue(word, float(start), float(end)) for word, start, end in words]


def sidecar(video: Path) -> Path | None:
    """The .txt file of the same name as a video, if there is one."""
    paths = (video.with_suffix(suffix) for suffix in (".txt", ".TXT"))
    return next(filter(os.path.isfile, paths), None)  # unlike Path's, it never raises
