"""What is said in a stretch of sound of any length."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from enface.core.arrays import Floats
from enface.text.whisper import WINDOW_SECONDS, WhisperChoice, load_whisper
from enface.text.words import TimedWord
from enface.timeline.sync.spectrum import RATE

LEAST_SAMPLES = RATE // 100
"""Less is what rounding leaves at the end."""
Windows = Callable[[float], Floats]
"""Gives up to half a minute of 16 kHz sound, from so many seconds on. At the end it is empty."""


@dataclass(frozen=True, slots=True)
class Transcript:
    """What is said in a segment.

    Attributes
    ----------
    words
        They count from its start, and are empty if they are not timed.
    labelled_by
        `subtitles`, `transcripts`, or `model:` and Whisper's name.
    language
        The code of the language that is heard, if anyone has listened.
    certainty
        For Whisper's own words, the usual probability that it gives them.
    heard
        What other listeners than the label's own author made of the sound.
    """

    text: str = ""
    words: tuple[TimedWord, ...] = ()
    labelled_by: str = ""
    language: str = ""
    certainty: float | None = None
    heard: tuple[str, ...] = ()


def windows_of(samples: Floats) -> Windows:
    """Those of 16 kHz sound in memory."""

    def window(start: float) -> Floats:
        rest = samples[round(start * RATE) :][: WINDOW_SECONDS * RATE]
        return rest if len(rest) >= LEAST_SAMPLES else rest[:0]

    return window


class Transcriber:
    """Takes one recording's stretches in turn, and comes to expect their languages."""

    def __init__(self, choice: WhisperChoice) -> None:
        self.choice, self._words = choice, Counter[str]()

    def __call__(self, windows: Windows) -> Transcript:
        words: list[TimedWord] = []
        start, languages, certainties = 0.0, Counter[str](), []
        while len(samples := windows(start)):
            heard = load_whisper(self.choice.name).hear(samples, self._expected())
            words += [
                TimedWord(w.text, round(start + w.start, 3), round(start + w.end, 3))
                for w in heard.words
            ]
            certainties += [heard.certainty] * len(heard.words)
            if heard.language:
                languages[heard.language] += len(heard.words)
                self._words[heard.language] += len(heard.words)
            start += heard.seconds
        return Transcript(
            " ".join(word.text for word in words),
            tuple(words),
            self.choice.label,
            max(languages, key=languages.__getitem__, default=""),
            round(float(np.mean(certainties)), 3) if words else None,
        )

    def _expected(self) -> dict[str, float]:
        if self.choice.language:
            return {self.choice.language: 1.0}
        return {code: count / max(self._words.total(), 1) for code, count in self._words.items()}
