"""What is said in each clip and which split it is in, from tables and from files beside it."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from enface.core.errors import InputError
from enface.core.files import PathLike, Paths, path_list
from enface.core.tables import Row, read_table, read_text
from enface.datasets.names import ClipNames
from enface.datasets.splits import split_name
from enface.text import columns
from enface.text.cues import sidecar
from enface.text.subtitles import without_speaker_numbers
from enface.text.words import Cue, tidy

_KNOWN_COLUMNS = (
    columns.TRANSCRIPT,
    columns.SPLIT,
    columns.WORD,
    columns.START,
    columns.END,
    columns.PERSON,
)

logger = logging.getLogger(__name__)


class Labels:
    """The `transcripts`, `splits` and `people` that tables give to the `clips` in a folder.

    A table may give a transcript a word or a timed line a row. With times, those are `cues` too.
    """

    def __init__(self, tables: Paths, clips: Iterable[str], folder: Path | None) -> None:
        self.transcripts: dict[str, str] = {}
        self.splits: dict[str, str] = {}
        self.people: dict[str, str] = {}
        self.cues: dict[str, tuple[Cue, ...]] = {}
        self._where = f"in {folder}" if folder else "of the corpus"
        self._names = ClipNames(clips if tables else (), folder)
        for table in path_list(tables):
            self._read(table)

    def _read(self, table: PathLike) -> None:
        rows = read_table(table, [columns.CLIP], _KNOWN_COLUMNS)
        _check_columns(table, rows)
        named = [pair for pair in zip(rows, self._names.match(rows), strict=True) if pair[1]]
        if not named:
            raise InputError(f"{table}: names none of the clips {self._where}")
        if not any(_says_something(row) for row, _ in named):
            raise InputError(f"{table}: its rows for the clips {self._where} are all empty")
        if unknown := len(rows) - len(named):
            logger.warning("%s: %d of its rows name no clip %s", table, unknown, self._where)
        words: dict[str, list[Row]] = defaultdict(list)
        for row, clips in named:
            for clip in clips:
                is_part = bool(row["start_s"] and row["end_s"]) or not _text(row)
                _set_once(self.transcripts, clip, "" if is_part else _text(row), row)
                _set_once(self.people, clip, tidy(row["person"]), row)
                _set_once(self.splits, clip, split_name(row["split"]), row)
                if is_part and (row["word"] or _text(row)):
                    words[clip].append(row)
        for clip, spoken in words.items():
            spoken.sort(key=lambda row: row.number("start_s") if row["start_s"] else 0)
            text = tidy(" ".join(row["word"] or _text(row) for row in spoken))
            _set_once(self.transcripts, clip, text, spoken[0])
            if all(row["start_s"] and row["end_s"] for row in spoken):
                self.cues[clip] = tuple(
                    Cue(row["word"] or _text(row), row.number("start_s"), row.number("end_s"))
                    for row in spoken
                )


def sidecar_transcript(video: Path) -> str:
    """The text of that file, plain or as in LRS3."""
    path = sidecar(video)
    try:
        text = read_text(path).strip() if path else ""
    except (InputError, OSError):
        logger.warning("%s: cannot be read as text, so its clip has no transcript", path)
        return ""
    first_line = text.partition("\n")[0]
    if first_line.startswith("Disk reference:"):  # LRW's file holds no transcript
        return ""
    return tidy(
        first_line[5:] if first_line.lower().startswith("text:") else without_speaker_numbers(text)
    )


def _text(row: Row) -> str:
    return tidy(next(filter(None, (row[name] for name in columns.TRANSCRIPT)), ""))


def _says_something(row: Row) -> bool:
    return bool(_text(row) or row["word"] or row["split"] or row["person"])


def _check_columns(table: PathLike, rows: list[Row]) -> None:
    if not any(map(_says_something, rows)):
        raise InputError(
            f"{table}: needs a column named transcript, word, split or speaker, with values"
        )
    known = {name for names in (columns.CLIP, *_KNOWN_COLUMNS) for name in names}
    unread = sorted({name for row in rows for name in row.cells if name and row[name]} - known)
    if unread and not any(_text(row) or row["word"] for row in rows):
        message = "%s: gives no transcripts, since none of its columns (%s) is named transcript"
        logger.warning(message, table, ", ".join(unread))


def _set_once(values: dict[str, str], clip: str, value: str, row: Row) -> None:
    if value and values.setdefault(clip, value) != value:
        raise InputError(f"{row.where}: {clip} was already given as {values[clip]!r}")
