"""Sharing a recording's whole text out among its utterances, by the words that are heard in each.

The times of subtitles are often seconds off, so they serve only to rule out a chance match.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from statistics import mode
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel, Levenshtein

from enface.text.alignment.heard import Heard
from enface.text.alignment.mending import SpokenToken
from enface.text.alignment.readings import Token, sayable_tokens
from enface.text.alignment.rules import ALIGNMENT
from enface.text.words import Cue, letters_in

_LARGEST_LAG_SECONDS = 20.0
_LONE_WORD_LETTERS = 5  # a shorter word that matches alone may do so by chance
_SPARE_WORDS = 2


class _Place(NamedTuple):
    """Where in the text an utterance is: surely the tokens in `firm`, and maybe all in `wide`."""

    firm: range
    wide: range


def share_out(
    cues: Sequence[Cue], utterances: Sequence[Heard], starts: Sequence[float]
) -> list[list[Token]]:
    """Each utterance's part of the text; none, if too little of the text is heard in it.

    The utterances are in order, and `starts` are on the cues' clock. Most are placed by the words
    that they share with the text. Those that were misheard are sought between, by their letters.
    """
    spoken = [
        [token.shifted(start) for token in heard.alignment.spoken]
        for heard, start in zip(utterances, starts, strict=True)
    ]
    language = mode([h.language for h in utterances for _ in h.alignment.spoken] or ["en"])
    each = [(token, cue) for cue in cues for token in cue_tokens(cue, language)]
    given, their_cues = [token for token, _ in each], [cue for _, cue in each]
    places = dict(_by_words(given, their_cues, spoken))
    by_words, earliest = list(places), 0
    shares: list[list[Token]] = []
    for number, heard in enumerate(utterances):
        following = bisect_right(by_words, number)
        latest = places[by_words[following]].firm.start if following < len(by_words) else len(given)
        # Words between two utterances may be either's, or have been said in between.
        free = range(earliest, latest)
        place = places.get(number) or _by_letters(given, their_cues, spoken[number], free)
        if place is None:
            shares.append([])
            continue
        shares.append(_best_run(given, place, free, heard))
        earliest = place.firm.stop
    return shares


def _best_run(given: Sequence[Token], place: _Place, free: range, heard: Heard) -> list[Token]:
    """The tokens from the start to the stop that fit the sound best.

    Those that stand where Whisper heard words get the head start, and a tie goes to the longer.
    """
    start, stop = place.firm.start, max(place.firm.stop, place.firm.start)
    starts = range(max(place.wide.start - _SPARE_WORDS, free.start), start + 1)
    stops = range(min(place.wide.stop + _SPARE_WORDS, free.stop), stop - 1, -1)

    def cost(first: int, end: int) -> float:
        expected = min(end, place.wide.stop) - max(first, place.wide.start)
        return heard.cost_of(given[first:end]) - ALIGNMENT.head_start * expected

    for _ in range(2):
        start = min(starts, key=partial(cost, end=stop), default=start)
        stop = min(stops, key=partial(cost, start), default=stop)
    return list(given[start:stop])


def cue_tokens(cue: Cue, language: str) -> list[Token]:
    """All that is written in a cue. What looks like a name or a remark is optional."""
    spoken = sayable_tokens(cue.text, language)
    if not cue.written:
        return spoken
    written = sayable_tokens(cue.written, language)
    steps = Indel.editops([token.key for token in written], [token.key for token in spoken])
    extra = {step.src_pos for step in steps if step.tag == "delete"}
    return [replace(token, is_optional=k in extra) for k, token in enumerate(written)]


def _by_words(
    given: Sequence[Token], cues: Sequence[Cue], utterances: Sequence[Sequence[SpokenToken]]
) -> Iterator[tuple[int, _Place]]:
    """The numbers and the places of the utterances that share enough words with the text."""
    heard = [(n, k, own) for n, words in enumerate(utterances) for k, own in enumerate(words)]
    keys = [token.key for token in given], [own.token.key for *_, own in heard]
    anchors = defaultdict(list)
    for block in Levenshtein.opcodes(*keys).as_matching_blocks():
        if block.size == 1 and len(keys[0][block.a]) < _LONE_WORD_LETTERS < len(given):
            continue
        for step in range(block.size):
            utterance, word, own = heard[block.b + step]
            if _is_near(cues[block.a + step], own):
                anchors[utterance].append((block.a + step, word))
    for number, pairs in anchors.items():
        (first, first_word), (last, last_word) = pairs[0], pairs[-1]
        if len(pairs) >= ALIGNMENT.least_shared * (count := len(utterances[number])):
            wide = range(first - first_word, last + count - last_word)
            yield number, _Place(range(first, last + 1), wide)


def _by_letters(
    given: Sequence[Token], cues: Sequence[Cue], heard: Sequence[SpokenToken], free: range
) -> _Place | None:
    """The run of `free` tokens that is spelled most like what is heard, if it is like enough."""
    near = [k for k in free if heard and _is_near(cues[k], heard[0])]
    spelled = [letters_in(given[k].likeliest) for k in near]
    wanted = "".join(letters_in(own.reading) for own in heard)
    found = fuzz.partial_ratio_alignment(wanted, text := "".join(spelled))
    if found is None or not (wanted and text):
        return None
    likeness = Indel.normalized_similarity(wanted, text[found.dest_start : found.dest_end])
    if likeness < ALIGNMENT.least_likeness:
        return None
    ends = list(accumulate(map(len, spelled)))
    first, last = (near[bisect_right(ends, k)] for k in (found.dest_start, found.dest_end - 1))
    return _Place(range(first + 1, last), range(first, last + 1))


def _is_near(cue: Cue, heard: SpokenToken) -> bool:
    time = heard.words[0].start if heard.words else cue.start
    return cue.start - _LARGEST_LAG_SECONDS < time < cue.end + _LARGEST_LAG_SECONDS
