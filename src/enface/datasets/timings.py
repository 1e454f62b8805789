"""When each word of a clip is spoken, from a table."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.tables import inert, read_table
from enface.datasets.example import Example
from enface.datasets.names import ClipNames
from enface.face.render.views import FPS
from enface.text import columns
from enface.text.words import TimedWord, Words, split_words

TIMINGS = "timings.csv"
TIMINGS_HEADER = "clip,start_s,end_s,word,score\r\n"
_CACHED_CELLS = 50_000


class Timings:
    """A table of clip, start_s, end_s and word, for the `clips` in a folder."""

    def __init__(self, path: PathLike, clips: Iterable[str], folder: Path | None) -> None:
        self._path = path
        self._clips: dict[str, list[TimedWord]] = defaultdict(list)
        rows = read_table(path, [columns.CLIP, columns.START, columns.END, columns.WORD])
        for row, named in zip(rows, ClipNames(clips, folder).match(rows), strict=True):
            start, end, words = row.number("start_s"), row.number("end_s"), split_words(row["word"])
            if not 0 <= start < end:
                raise InputError(f"{row.where}: a word must start at 0 or later, before it ends")
            if len(words) != 1:
                raise InputError(f"{row.where}: expected one word, not {row['word']!r}")
            for clip in named:
                self._clips[clip].append(TimedWord(words[0], start, end))

    def of(self, clip: str, transcript: Words) -> tuple[TimedWord, ...]:
        """A clip's words in order. They must be those of its transcript, if it has one."""
        timed = sorted(self._clips[clip], key=lambda word: word.start)
        if not timed:
            raise InputError(f"{self._path}: has no row for the clip {clip}")
        if transcript and (found := tuple(word.text for word in timed)) != transcript:
            raise InputError(
                f"{self._path}: times {' '.join(found)!r} for {clip}, "
                f"whose transcript is {' '.join(transcript)!r}"
            )
        return tuple(timed)

    def applied(self, example: Example, clip: str) -> Example:
        """The example with the timed words of `clip`, which are then its transcript."""
        timed = self.of(clip, example.words)
        return replace(example, transcript=" ".join(word.text for word in timed), timed=timed)


def read_word_times(path: Path) -> dict[str, tuple[TimedWord, ...]]:
    """A corpus's own timings.csv, by the clip's name."""
    clips: dict[str, list[TimedWord]] = defaultdict(list)
    for row in read_table(path, [columns.CLIP, columns.START, columns.END, columns.WORD]):
        score = row.number("score") if row["score"] else None
        word = TimedWord(row["word"], row.number("start_s"), row.number("end_s"), score)
        clips[row["clip"].removeprefix("./")].append(word)
    return {clip: tuple(words) for clip, words in clips.items()}


def timings_text(clips: Iterable[tuple[str, Sequence[TimedWord]]]) -> str:
    """The rows below `TIMINGS_HEADER`, for each clip's name and words."""
    rows = []
    for name, words in clips:
        cell = _cell(inert(name, "./")) if words else ""
        rows += [
            f"{cell},{_number(w.start)},{_number(w.end)},{_cell(w.text)},{_number(w.score)}\r\n"
            for w in words
        ]
    return "".join(rows)


# Words and times recur, and formatting them is most of the work in a large corpus.
@lru_cache(_CACHED_CELLS, typed=True)
def _number(value: float | None) -> str:
    return "" if value is None else str(value)


@lru_cache(_CACHED_CELLS)
def _cell(text: str) -> str:
    csv.writer(row := io.StringIO()).writerow([text])
    return row.getvalue().removesuffix("\r\n")


def check_within(clip: str, timed: tuple[TimedWord, ...], frames: int) -> None:
    """Refuse timings that cannot be this clip's, such as ones in milliseconds."""
    if timed and timed[-1].start * FPS >= frames:
        raise InputError(
            f"{clip}: lasts {frames / FPS:.2f} s, but its word {timed[-1].text!r} is timed at "
            f"{timed[-1].start:g} s; timings are in seconds"
        )
