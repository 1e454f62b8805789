"""What models heard in a stretch of sound, to which any text can be fitted without them."""

import json
import re
import zlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace
from itertools import starmap
from typing import Self

import numpy as np
from rapidfuzz.distance import LCSseq, Levenshtein

from enface.text.alignment.ctc import SYMBOLS, LetterCosts, text_cost
from enface.text.alignment.matching import match
from enface.text.alignment.mending import Alignment, SpokenToken, align
from enface.text.alignment.readings import SIGNS, Token, in_case_of, plain_tokens, sayable_tokens
from enface.text.alignment.rules import ALIGNMENT
from enface.text.alignment.word_times import retimed
from enface.text.transcripts import Transcript
from enface.text.words import TimedWord, letters_in, split_words

_QUICK_FRAMES = 1500  # half a minute. The time to align a text grows with the square.
_PUNCTUATION = re.compile(r"[^\w\s'{}]")


def is_as_published(label: Transcript) -> bool:
    """Whether it has the form of LRS2's and LRS3's labels: capitals, without punctuation.

    Those hold digits. Models and scores are comparable only if they stay as they are.
    """
    return not label.labelled_by and label.text.isupper() and not _PUNCTUATION.search(label.text)


@dataclass(frozen=True)
class Heard:
    """Whisper's `alignment`, on the stretch's clock, and its `language`.

    `costs` is what English labels are aligned to. It is None for other languages.
    """

    alignment: Alignment = field(default_factory=Alignment)
    language: str = ""
    costs: LetterCosts | None = None

    def transcript(self, labelled_by: str) -> Transcript:
        """Whisper's own words, in lower case and without punctuation."""
        # A number that Whisper would not spell stays as it is written, and holds its clip.
        text = " ".join(
            own.reading if SIGNS.search(own.reading) else " ".join(word.text for word in own.words)
            for own in self.alignment.spoken
        )
        if not text:
            return Transcript(language=self.language)
        score = self.alignment.score
        return Transcript(text, self.alignment.words, labelled_by, self.language, score)

    def cost_of(self, given: Sequence[Token]) -> float:
        """In nats, and quickly: how badly the likeliest reading of one fits."""
        readings = [token.likeliest for token in given if not token.is_optional]
        if self.costs is not None and len(self.costs) <= _QUICK_FRAMES:
            return text_cost(self.costs, readings)
        letters = letters_in(" ".join(readings)), letters_in(self.alignment.text)
        return ALIGNMENT.wrong_letter_cost * Levenshtein.distance(*letters)

    def fit(self, given: Sequence[Token], labelled_by: str, *, is_verbatim: bool) -> Transcript:
        """The given text as it was said."""
        heard = self.alignment.spoken
        if self.costs is None:
            alignment = match(given, heard)
        else:
            alignment = align(given, self.costs, heard, may_mend=not is_verbatim)
        return Transcript(
            in_case_of(" ".join(token.written for token in given), alignment.text),
            alignment.words,
            labelled_by,
            self.language,
            alignment.score,
            alignment.mended,
            heard=(self.alignment.text,) if self.alignment.spoken else (),
        )

    def fit_label(self, label: Transcript) -> Transcript:
        """The same for all of a clip's label. A published one keeps its very spelling.

        One that is mostly not heard belongs to some other clip, and is not mended.
        """
        given = sayable_tokens(label.text, self.language or "en")
        keys = [token.key for token in given], [own.token.key for own in self.alignment.spoken]
        is_other_text = LCSseq.similarity(*keys) < ALIGNMENT.least_shared * len(given)
        is_published = is_as_published(label)
        is_verbatim = label.is_verbatim or is_published or is_other_text
        said = self.fit(given, label.labelled_by, is_verbatim=is_verbatim)
        if is_published:
            words = retimed(said.words, split_words(label.text, apart=True))
            return replace(said, text=label.text, words=words)
        return said

    def to_bytes(self) -> bytes:
        """A line of JSON and then the costs, compressed."""
        spoken = [
            [own.token.written, own.reading, [astuple(word) for word in own.words]]
            for own in self.alignment.spoken
        ]
        line = json.dumps([self.language, self.alignment.score, spoken]).encode()
        return zlib.compress(line + b"\n" + (b"" if self.costs is None else self.costs.tobytes()))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        line, _, costs = zlib.decompress(content).partition(b"\n")
        language, score, spoken = json.loads(line)
        tokens = tuple(
            SpokenToken(Token(written, (reading,)), reading, tuple(starmap(TimedWord, words)))
            for written, reading, words in spoken
        )
        array = np.frombuffer(bytearray(costs), np.uint8).reshape(-1, SYMBOLS) if costs else None
        return cls(Alignment(tokens, score), language, array)

    @classmethod
    def of_text(cls, text: str, language: str) -> Self:
        """Where only the words are known, without their times."""
        spoken = (SpokenToken(token, token.written, ()) for token in plain_tokens(text))
        return cls(Alignment(tuple(spoken)), language)
