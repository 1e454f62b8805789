"""Keeping a label's word times when some of its words are changed."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from rapidfuzz.distance import Levenshtein

from enface.text.words import TimedWord


def retimed(timed: Sequence[TimedWord], new: Sequence[str]) -> tuple[TimedWord, ...]:
    """The new words, with the times of the words that they stand for.

    A word that replaces one takes its time. Several that replace one, or that are new beside one,
    share its time by their letters.
    """
    old = [word.text for word in timed]
    if not old or list(new) == old:
        return tuple(timed)
    words: list[TimedWord] = []
    for were, are in _stretches(old, new):
        if len(timed[were]) == len(new[are]):
            pairs = zip(timed[were], new[are], strict=True)
            words += [w if w.text == text else TimedWord(text, w.start, w.end) for w, text in pairs]
        elif new[are]:
            words += _spread(new[are], timed[were][0].start, timed[were][-1].end)
    return tuple(words) if all(word.start < word.end for word in words) else ()


def _stretches(old: list[str], new: Sequence[str]) -> list[tuple[slice, slice]]:
    """Both lists in corresponding pieces, each with at least one old word."""
    ends = {(0, 0), (len(old), len(new))}
    for same in Levenshtein.opcodes(old, new).as_matching_blocks():
        ends |= {(same.a + step, same.b + step) for step in range(same.size + 1)}
    # Inserted words join the piece after them, or at the very end the one before.
    last_new = dict(sorted(ends, reverse=True)) | {len(old): len(new)}
    cuts = sorted(last_new.items())
    return [(slice(a, b), slice(c, d)) for (a, c), (b, d) in pairwise(cuts)]


def _spread(words: Sequence[str], start: float, end: float) -> list[TimedWord]:
    letters = list(accumulate(map(len, words), initial=0))
    edges = [round(start + (end - start) * count / letters[-1], 3) for count in letters]
    return [TimedWord(word, *span) for word, span in zip(words, pairwise(edges), strict=True)]
