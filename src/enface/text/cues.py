"""What is said when in a recording, from subtitles or a timed table beside it."""

import glob
import os
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path

from enface.core.errors import InputError
from enface.core.tables import NoHeaderError, Row, read_table, read_text
from enface.text import columns
from enface.text.subtitles import read_subtitles
from enface.text.words import Cue, tidy

_SUBTITLES = (".srt", ".vtt")
# A table with a `label` is as likely to hold gestures as words.
_SPOKEN_COLUMNS = tuple(name for name in (*columns.TRANSCRIPT, *columns.WORD) if name != "label")
_MILLISECONDS_FROM = 10  # times the recording's length
_LRS_WORDS = re.compile(r"^(\S+)[ \t]+(\d+\.?\d*)[ \t]+(\d+\.?\d*)[ \t]+\S+$", re.MULTILINE)


@dataclass(frozen=True)
class TimedText:
    """A recording's `cues`, a `notice` of what was passed over, and the manifest's `source`."""

    cues: list[Cue]
    notice: str = ""
    source: str = "subtitles"


def cue_files(video: Path) -> list[Path]:
    """The subtitles and tables of a video's name. Subtitles may add a language: talk.en.srt."""
    beside = sorted(video.parent.glob(f"{glob.escape(video.stem)}.*"))
    own = rf"{re.escape(video.stem)}(\.[ct]sv|(\.[^\W\d_]{{2,}}(-[\w-]+)?)?\.(srt|vtt))"
    others = {path.stem for path in beside if path.suffix == video.suffix} - {video.stem}
    return [p for p in beside if re.fullmatch(own, p.name, re.IGNORECASE) and p.stem not in others]


def read_timed_text(video: Path, seconds: float, languages: Container[str] = ()) -> TimedText:
    """From the first that has words: subtitles that name the spoken language, plain subtitles, a
    table, or LRS3's .txt file.

    `languages` are that language's lower-case names. Without any, a lone language will do.
    """
    files = cue_files(video)
    subtitles = [path for path in files if path.suffix.lower() in _SUBTITLES]
    subtitles.sort(key=lambda path: path.suffix.lower() != ".vtt")  # it may time its words
    plain = [path for path in subtitles if path.stem == video.stem]
    named = {
        p: p.stem.rpartition(".")[2].partition("-")[0].lower() for p in subtitles if p not in plain
    }
    if languages:
        ranked = [path for path in named if named[path] in languages] + plain
    else:
        ranked = plain or list(named)
        if not plain and (other := next((p for p in named if named[p] != named[ranked[0]]), None)):
            raise InputError(
                f"{video}: has subtitles in several languages, {ranked[0].name} and {other.name}; "
                f"name the spoken one {video.stem}{other.suffix}"
            )
    for path in ranked + [path for path in files if path not in subtitles]:
        cues = read_subtitles(path) if path in subtitles else _table(path, seconds)
        if any(cue.text for cue in cues):
            rest = ", ".join(other.name for other in files if other != path)
            notice = f"took the words from {path.name}, and passed over {rest}" if rest else ""
            return TimedText(sorted(cues, key=lambda cue: cue.start), notice)
    names = ", ".join(path.name for path in files)
    notice = names and f"passed over {names}, for its language or for want of words"
    return TimedText(_lrs_words(video), notice, source="")


def given_text(video: Path, cues: Sequence[Cue]) -> TimedText:
    """The `cues` of a table of transcripts, which come before any file beside the video."""
    names = ", ".join(path.name for path in cue_files(video))
    notice = names and f"took the words from the table of transcripts, and passed over {names}"
    return TimedText(list(cues), notice, "transcripts")


def _table(path: Path, seconds: float) -> list[Cue]:
    try:
        rows = read_table(path, [columns.START, columns.END, _SPOKEN_COLUMNS])
    except NoHeaderError:  # some other table about the recording
        return []
    cues = [_cue(row) for row in rows if row["transcript"]]
    are_whole = all(time.is_integer() for cue in cues for time in (cue.start, cue.end))
    are_too_late = any(cue.end > _MILLISECONDS_FROM * seconds for cue in cues)
    if are_whole and are_too_late:  # Whisper's tables are in milliseconds
        return [Cue(cue.text, cue.start / 1000, cue.end / 1000) for cue in cues]
    return cues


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
