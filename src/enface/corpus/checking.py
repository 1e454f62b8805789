"""The verdict on a clip's label.

A worker aligns each label, and records what models heard. So a label can be changed, and aligned
again, without the sound and without the models.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from enface.corpus.causes import Cause
from enface.text.alignment.heard import Heard, is_as_published
from enface.text.alignment.mending import LEAST_TEXT_SCORE
from enface.text.alignment.readings import SIGNS, looks_english, may_read_otherwise, only_reading
from enface.text.transcripts import Transcript
from enface.text.words import TimedWord, split_words

CORRECTED = "corrections"
_MOST_LETTERS_A_SECOND = 30  # about twice the usual pace of English


class Label(NamedTuple):
    """A clip's words as they were spoken, their score, and any `cause` to doubt them.

    `words` are their times, if they were aligned anew. Otherwise see `deciding.timed_words`.
    """

    text: str = ""
    score: float | None = None
    labelled_by: str = ""
    language: str = ""
    cause: Cause | None = None
    mended: int = 0
    words: tuple[TimedWord, ...] = ()


def heard_name(clip: str) -> str:
    """That of the attachment which holds a clip's `Heard`."""
    return f"heard:{clip}"


def relabelled(said: Transcript, label: Transcript, stored: Callable[[], bytes]) -> Transcript:
    """What a clip says, with another label in place of the one that was recorded.

    `stored` gives its `Heard`, or nothing. Releases up to 0.3 kept only the texts that were heard.
    """
    if not said.language and said.score is None:  # nobody has listened
        return label
    if not label.text:
        return replace(label, language=said.language)
    if content := stored():
        return Heard.from_bytes(content).fit_label(label)
    fitted = (Heard.of_text(text, said.language).fit_label(label) for text in said.heard)
    return replace(
        max(fitted, key=lambda own: own.score or 0, default=label), language=said.language
    )


@dataclass(frozen=True)
class LabelCheck:
    """`language` is the code of the one that is wanted, if any is.

    `is_english` is what is taken for granted of a label that does not show its language.
    """

    least_score: float = LEAST_TEXT_SCORE
    language: str = ""
    is_english: bool = False

    def __call__(self, said: Transcript, seconds: float) -> Label:
        text, cause = said.text, None
        if self.language and said.language and said.language != self.language:
            cause = Cause.OTHER_LANGUAGE
        elif may_read_otherwise(text) and not is_as_published(said):
            spoken = self._spoken(said)
            text, cause = (text, Cause.UNREAD_NUMBER) if spoken is None else (spoken, None)
        if not cause and _is_too_long(said.text, seconds):
            cause = Cause.TOO_MANY_WORDS
        # The user has listened to a clip that they correct, and knows better than the models.
        is_doubted = said.score is not None and said.score < self.least_score
        if not cause and is_doubted and said.labelled_by != CORRECTED:
            cause = Cause.WRONG_LABEL
        return Label(
            text, said.score, said.labelled_by, said.language, cause, said.mended, said.words
        )

    def _spoken(self, said: Transcript) -> str | None:
        language = said.language or self.language
        is_english = language == "en" if language else self.is_english or looks_english(said.text)
        if is_english and said.score is None:
            return only_reading(said.text)
        return None if SIGNS.search(said.text) else said.text


def _is_too_long(label: str, seconds: float) -> bool:
    most = _MOST_LETTERS_A_SECOND * seconds
    return len(label) > most and sum(map(len, split_words(label))) > most
