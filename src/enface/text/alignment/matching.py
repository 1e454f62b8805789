"""Timing a text by the words that Whisper heard, in a language that has no aligner."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from rapidfuzz.distance import Levenshtein

from enface.text.alignment.mending import Alignment, SpokenToken, differences, misfit_score
from enface.text.alignment.readings import Token
from enface.text.alignment.rules import ALIGNMENT
from enface.text.words import TimedWord, split_words

_LETTER_COST = 5.0
"""In nats, of a letter that differs. The limit is then nine in a row, or about two words."""


def match(given: Sequence[Token], heard: Sequence[SpokenToken]) -> Alignment:
    """The given words stay. Only a number takes the words in which Whisper spelled it."""
    spoken: list[SpokenToken] = []
    excesses = []
    for own, other, is_equal in differences(given, heard):
        tokens, rivals = given[own], heard[other]
        if not is_equal:
            tokens = [token for token in tokens if not token.is_optional]
            if rivals and tokens and all(len(token.readings) != 1 for token in tokens):
                spoken += rivals
                continue
        letters = [
            "".join(token.key for token in some) for some in (tokens, [r.token for r in rivals])
        ]
        wrong = Levenshtein.distance(*letters)
        excesses.append(_LETTER_COST * (wrong - len(letters[0]) * is_equal))
        if is_equal:
            spoken += [
                replace(r, token=t, reading=t.written if t.readings == (t.written,) else r.reading)
                for t, r in zip(tokens, rivals, strict=True)
            ]
            continue
        times = [word for rival in rivals for word in rival.words] or _gap(heard, other.start)
        spoken += _spread(tokens, times, 1 - wrong / max(*map(len, letters), 1))
    everything = "".join(own.token.key for own in spoken), "".join(own.token.key for own in heard)
    # A short text can be all wrong in fewer letters than the limit.
    is_another = Levenshtein.normalized_similarity(*everything) < 2 * ALIGNMENT.least_shared
    return Alignment(tuple(spoken), min(misfit_score(excesses), 0.5 if is_another else 1))


def _gap(heard: Sequence[SpokenToken], place: int) -> list[TimedWord]:
    """The moment at which Whisper heard nothing, between two of its words."""
    before = [word for own in heard[:place] for word in own.words][-1:]
    after = [word for own in heard[place:] for word in own.words][:1]
    if not (before or after):
        return []
    start = before[0].end if before else after[0].start
    return [TimedWord("", start, after[0].start if after else start)]


def _spread(
    tokens: Sequence[Token], times: Sequence[TimedWord], score: float
) -> Iterator[SpokenToken]:
    """They share the time of the words that stand in their place, by their letters."""
    readings = [
        token.readings[0] if len(token.readings) == 1 else token.written for token in tokens
    ]
    words = [split_words(reading, apart=True) for reading in readings]
    letters = list(accumulate((len(word) for own in words for word in own), initial=0))
    start, end = (times[0].start, times[-1].end) if times else (0.0, 0.0)
    end = max(end, start + 0.002 * letters[-1])
    spans = pairwise(
        round(start + (end - start) * count / max(letters[-1], 1), 3) for count in letters
    )
    for token, reading, own in zip(tokens, readings, words, strict=True):
        timed = tuple(TimedWord(word, *next(spans), round(score, 3)) for word in own)
        yield SpokenToken(token, reading, timed if times else ())
