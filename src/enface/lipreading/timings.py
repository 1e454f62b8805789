"""When each word of a clip is spoken, from a table."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from enface.arrays import Floats, Mask
from enface.corpus.names import CLIP_COLUMN, ClipNames
from enface.errors import InputError
from enface.files import PathLike
from enface.lipreading.framing import FPS
from enface.lipreading.vocabulary import Words, split_words
from enface.tables import read_table

WORD_WINDOW = 29  # frames around an isolated word, as in LRW


@dataclass(frozen=True)
class TimedWord:
    """A word of a transcript, with its start and end in seconds."""

    text: str
    start: float
    end: float

    @property
    def middle(self) -> float:
        """The word's middle, on a scale where frame k is at k."""
        return (self.start + self.end) / 2 * FPS - 0.5

    def covers(self, frames: Floats) -> Mask:
        """Which of these frame numbers show the word. However short it is, it spans one frame."""
        reach = max((self.end - self.start) * FPS, 1) / 2
        return (self.middle - reach <= frames) & (frames < self.middle + reach)

    def window(self) -> Floats:
        """The numbers of the frames around the word; some may lie outside the clip."""
        return np.arange(WORD_WINDOW, dtype=float) - WORD_WINDOW // 2 + round(self.middle)


class Timings:
    """A table of clip, start_s, end_s and word, for some `clips`."""

    def __init__(self, path: PathLike, clips: Iterable[str]) -> None:
        self._path, names = path, ClipNames(clips)
        self._clips: dict[str, list[TimedWord]] = defaultdict(list)
        columns = [CLIP_COLUMN, ("start_s", "start"), ("end_s", "end"), ("word",)]
        for row in read_table(path, columns):
            start, end, words = row.number("start_s"), row.number("end_s"), split_words(row["word"])
            if not 0 <= start < end:
                raise InputError(f"{row.where}: a word must start at 0 or later, before it ends")
            if len(words) != 1:
                raise InputError(f"{row.where}: expected one word, not {row['word']!r}")
            for clip in names.named_by(row):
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


def check_within(clip: str, timed: tuple[TimedWord, ...], frames: int) -> None:
    """Refuse timings that cannot be this clip's, such as ones in milliseconds."""
    if timed and timed[-1].start * FPS >= frames:
        raise InputError(
            f"{clip}: lasts {frames / FPS:.2f} s, but its word {timed[-1].text!r} is timed at "
            f"{timed[-1].start:g} s; timings are in seconds"
        )
