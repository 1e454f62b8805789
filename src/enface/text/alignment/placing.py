"""Sharing a recording's whole text out among its utterances, by the words that are heard in each.

The times of subtitles are often seconds off, so they serve only to rule out a chance match.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from enface.text.alignment.mending import SpokenToken
from enface.text.alignment.readings import Token, plain_tokens, tokens_of
from enface.text.alignment.rules import ALIGNMENT
from enface.text.words import Cue

_LARGEST_LAG_SECONDS = 20.0
_LONE_WORD_LETTERS = 5  # a shorter word that matches alone may do so by chance
_SPARE_WORDS = 2


class _Anchor(NamedTuple):
    """The place of a given token, and the utterance and the place in it at which it is heard."""

    given: int
    utterance: int
    heard: int


def share_out(
    cues: Sequence[Cue], utterances: Sequence[Sequence[SpokenToken]], *, is_english: bool
) -> list[list[Token]]:
    """Each utterance's part of the text; none, if too little of the text is heard in it.

    The utterances are in order, and their words are on the cues' clock.
    """
    each = [(token, cue) for cue in cues for token in cue_tokens(cue, is_english=is_english)]
    given = [token for token, _ in each]
    anchors = list(_anchors(given, [cue for _, cue in each], utterances))
    shares: list[list[Token]] = [[] for _ in utterances]
    groups = [list(own) for _, own in itertools.groupby(anchors, lambda anchor: anchor.utterance)]
    for number, own in enumerate(groups):
        first, last, heard = own[0], own[-1], utterances[own[0].utterance]
        if len(own) < ALIGNMENT.least_shared * len(heard):
            continue
        # Words between two utterances may be either's, or have been said in between.
        earliest = groups[number - 1][-1].given + 1 if number else 0
        latest = groups[number + 1][0].given if number + 1 < len(groups) else len(given)
        start = max(first.given - first.heard - _SPARE_WORDS, earliest)
        stop = min(last.given + len(heard) - last.heard + _SPARE_WORDS, latest)
        shares[first.utterance] = [
            given[k] if first.given <= k <= last.given else replace(given[k], is_optional=True)
            for k in range(start, stop)
        ]
    return shares


def cue_tokens(cue: Cue, *, is_english: bool) -> list[Token]:
    """All that is written in a cue. What looks like a name or a remark is optional."""
    tokenize = tokens_of if is_english else plain_tokens
    spoken = [token for token in tokenize(cue.text) if token.is_sayable]
    if not cue.written:
        return spoken
    written = [token for token in tokenize(cue.written) if token.is_sayable]
    steps = Indel.editops([token.key for token in written], [token.key for token in spoken])
    extra = {step.src_pos for step in steps if step.tag == "delete"}
    return [replace(token, is_optional=k in extra) for k, token in enumerate(written)]


def _anchors(
    given: Sequence[Token], cues: Sequence[Cue], utterances: Sequence[Sequence[SpokenToken]]
) -> Iterator[_Anchor]:
    heard = [(n, k, own) for n, words in enumerate(utterances) for k, own in enumerate(words)]
    keys = [token.key for token in given], [own.token.key for *_, own in heard]
    for block in Levenshtein.opcodes(*keys).as_matching_blocks():
        if block.size == 1 and len(keys[0][block.a]) < _LONE_WORD_LETTERS < len(given):
            continue
        for step in range(block.size):
            cue, (utterance, place, own) = cues[block.a + step], heard[block.b + step]
            time = own.words[0].start if own.words else cue.start
            if cue.start - _LARGEST_LAG_SECONDS < time < cue.end + _LARGEST_LAG_SECONDS:
                yield _Anchor(block.a + step, utterance, place)
