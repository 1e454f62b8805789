"""Checking each label against its sound.

A worker records what models hear. The comparison is made when the lists are written, so that a
label can be changed, and checked again, without the sound.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from enface.corpus.causes import Cause
from enface.text import letters
from enface.text.spoken import SIGNS, agreement, looks_english, spoken_form
from enface.text.transcripts import Transcriber, Transcript, Windows
from enface.text.whisper import WINDOW_SECONDS
from enface.text.words import split_words

LEAST_TEXT_SCORE = 0.8
"""`benchmarks/labels.py` scores this on real clips."""
_MOST_LETTERS_A_SECOND = 30  # about twice the usual pace of English
# Whisper's certainty of this much is as good as a likeness of `LEAST_TEXT_SCORE`.
_LEAST_CERTAINTY = 0.5
# So like the letters, a label is English and right, and Whisper need not listen.
_SURE_LIKENESS = 0.9


def with_heard_text(
    said: Transcript, label: str, sound: Windows, transcriber: Transcriber
) -> Transcript:
    """`said`, with the language and what is heard. `label` is what the clip is said to say."""
    expected = said.language or transcriber.choice.language or "en"
    spelled = _spelled(sound) if expected == "en" else ()
    if said.language:  # the words are Whisper's own
        return replace(said, heard=spelled)
    if spelled and agreement(spoken_form(label, spelled) or label, spelled) >= _SURE_LIKENESS:
        return replace(said, language="en", heard=spelled)
    own = transcriber(sound)
    if (
        said.labelled_by == transcriber.choice.label
    ):  # a piece of what Whisper heard in a long recording
        heard = spelled if own.language == "en" else ()
        return replace(said, language=own.language, certainty=own.certainty or 0, heard=heard)
    return replace(said, language=own.language, heard=(own.text, *spelled))


def _spelled(sound: Windows) -> tuple[str, ...]:
    if not letters.can_spell():
        return ()
    parts: list[str] = []
    while len(samples := sound(WINDOW_SECONDS * len(parts))):
        parts.append(letters.spelled(samples))
    return (" ".join(parts),)


class Checked(NamedTuple):
    """A label as it was spoken, its `score` if it could be checked, and any `cause` to hold it."""

    text: str
    score: float | None = None
    cause: Cause | None = None


@dataclass(frozen=True)
class LabelCheck:
    """`language` is the code of the one that is wanted, if any is.

    `is_english` is what is taken for granted of a label that does not show its language.
    """

    least_score: float = LEAST_TEXT_SCORE
    language: str = ""
    is_english: bool = False

    def __call__(self, label: str, said: Transcript, seconds: float) -> Checked:
        if self.language and said.language and said.language != self.language:
            return Checked(label, cause=Cause.OTHER_LANGUAGE)
        if not label:
            return Checked(label)
        text, spoken = label, self._spoken(label, said)
        if spoken != label and not _is_as_published(label, said):
            if spoken is None:
                return Checked(label, cause=Cause.UNREAD_NUMBER)
            text = spoken
        score = _score(spoken or label, said)
        if len(label) > (most := _MOST_LETTERS_A_SECOND * seconds) and (
            sum(map(len, split_words(label))) > most
        ):
            return Checked(text, score, Cause.TOO_MANY_WORDS)
        is_wrong = score is not None and score < self.least_score
        return Checked(text, score, Cause.WRONG_LABEL if is_wrong else None)

    def _spoken(self, label: str, said: Transcript) -> str | None:
        if not SIGNS.search(label):
            return label
        language = said.language or self.language
        is_english = language == "en" if language else self.is_english or looks_english(label)
        return spoken_form(label, said.heard) if is_english else None


def _is_as_published(label: str, said: Transcript) -> bool:
    """LRS3's labels hold digits. Models and scores are comparable only if those stay."""
    return not said.labelled_by and label == " ".join(split_words(label)).upper()


def _score(label: str, said: Transcript) -> float | None:
    if said.heard:
        return round(agreement(label, said.heard), 3)
    if said.certainty is None or said.labelled_by == "corrections":
        return None
    doubt = (1 - said.certainty) * (1 - LEAST_TEXT_SCORE) / (1 - _LEAST_CERTAINTY)
    return round(1 - doubt, 3)
