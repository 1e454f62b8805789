"""Timing a text by the words that Whisper heard, in a language that has no aligner."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from rapidfuzz.distance import Levenshtein

from enface.text.alignment.mending import Alignment, SpokenToken, differences, misfit_score
from enface.text.alignment.readings import Token
from enface.text.alignment.rules import ALIGNMENT
from enface.text.alignment.word_times import retimed
from enface.text.words import letters_in, split_words


def match(given: Sequence[Token], heard: Sequence[SpokenToken]) -> Alignment:
    """The given words stay. A number takes the reading that is most like Whisper's words."""
    spoken: list[SpokenToken] = []
    excesses, letter_cost = [], ALIGNMENT.wrong_letter_cost
    for own, other, is_equal in differences(given, heard):
        tokens, rivals = given[own], heard[other]
        if is_equal:
            for token, rival in zip(tokens, rivals, strict=True):
                spoken += _nearest([token], [rival])
            excesses.append(-letter_cost * len(_letters(rivals)))
            continue
        said = _nearest([token for token in tokens if not token.is_optional], rivals)
        spoken += said
        excesses.append(letter_cost * Levenshtein.distance(_letters(said), _letters(rivals)))
    # A short text can be all wrong in fewer letters than the limit.
    likeness = Levenshtein.normalized_similarity(_letters(spoken), _letters(heard))
    is_another = likeness < 2 * ALIGNMENT.least_shared
    return Alignment(_timed(spoken, heard), min(misfit_score(excesses), 0.5 if is_another else 1))


def _nearest(tokens: Sequence[Token], rivals: Sequence[SpokenToken]) -> Sequence[SpokenToken]:
    """The tokens, each in the reading that is most like what was heard in their place."""
    if tokens and rivals and not any(token.readings for token in tokens):
        return rivals
    said = [SpokenToken(t, t.likeliest, ()) for t in tokens]
    for place, token in enumerate(tokens):
        if len(token.readings) > 1:
            trials = (
                [*said[:place], SpokenToken(token, reading, ()), *said[place + 1 :]]
                for reading in token.readings
            )
            said = min(trials, key=lambda t: Levenshtein.distance(_letters(t), _letters(rivals)))
    return said


def _timed(spoken: Sequence[SpokenToken], heard: Sequence[SpokenToken]) -> tuple[SpokenToken, ...]:
    each = [split_words(own.reading, apart=True) for own in spoken]
    known = [word for own in heard for word in own.words]
    words = iter(retimed(known, [word for own in each for word in own]))
    return tuple(
        replace(token, words=tuple(islice(words, len(own))))
        for token, own in zip(spoken, each, strict=True)
    )


def _letters(spoken: Sequence[SpokenToken]) -> str:
    return "".join(letters_in(own.reading) for own in spoken)
