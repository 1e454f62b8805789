"""A transcript as words, and a word in time."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from enface.core.arrays import Floats, Mask
from enface.face.render.views import FPS

WORD_WINDOW = 29  # frames around an isolated word, as in LRW

_TAG = re.compile(r"\{[A-Za-z]{1,4}\}")  # LRS3 marks laughter as {LG}, and noise as {NS}
CHARACTER = "[\u3040-\u30ff\u3400-\u9fff]"
"""Matches one that is a word of its own, in Chinese or Japanese."""

Words = tuple[str, ...]


def split_words(text: str, *, apart: bool = False) -> Words:
    """A transcript's words, in lower case and without punctuation, but for inner apostrophes.

    With `apart`, each Chinese or Japanese character is a word.
    """
    text = re.sub(CHARACTER, r" \g<0> ", text) if apart else text
    text = unicodedata.normalize("NFC", _TAG.sub(" ", text)).lower().replace("\u2019", "'")
    kept = "".join(c if c == "'" or unicodedata.category(c)[0] in "LMN" else " " for c in text)
    return tuple(re.findall(r"[^ ']+(?:'[^ ']+)*", kept))


def letters_in(text: str) -> str:
    """Its words' letters and digits alone, by which two spellings are compared."""
    return "".join(split_words(text)).replace("'", "")


def joined(words: Iterable[str]) -> str:
    """As a text. Chinese and Japanese are written without spaces."""
    return re.sub(r"(?<=[\u3000-\u9fff\uff00-\uffef]) (?=[\u3000-\u9fff])", "", " ".join(words))


def tidy(text: str) -> str:
    """The text on one line, with its accents composed."""
    return " ".join(unicodedata.normalize("NFC", text).split())


@dataclass(frozen=True)
class Cue:
    """One word or several, said from `start` to `end` in seconds since the first frame.

    `text` is the best guess at what is spoken. If that leaves out a name or a remark, `written` has
    all of it, for the sound to decide.
    """

    text: str
    start: float
    end: float
    written: str = field(default="", compare=False)


@dataclass(frozen=True)
class TimedWord:
    """A word of a transcript, with its start and end in seconds.

    `score` is from 0 to 1: how well it fits the sound, if it was aligned to that.
    """

    text: str
    start: float
    end: float
    score: float | None = None

    def shifted(self, seconds: float) -> "TimedWord":
        """The same word, so much later."""
        return replace(self, start=round(self.start + seconds, 3), end=round(self.end + seconds, 3))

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
