"""Forced alignment of English words to a CTC model's output, by Viterbi's algorithm.

The model's output is kept as `LetterCosts`: for every 20 ms and each of a blank and 26 letters, by
how many tenths of a nat it is less likely than the best one. So the model's own best spelling costs
nothing, and any text can be aligned later without the model.
"""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from enface.core.arrays import Floats, Ints, kernel

LetterCosts = NDArray[np.uint8]
"""Of the shape (frames, 27)."""
FRAME_SECONDS = 0.02
SYMBOLS = 27
_COST_A_NAT = 10
_MAX_COST = 120  # in tenths of a nat; costs are capped because the model is overconfident
_IMPOSSIBLE = 2**30


class WordFit(NamedTuple):
    """A word's first frame and its stop, and the `cost` in nats of it and of the gap after it.

    The first word also bears the gap before it.
    """

    first: int
    stop: int
    cost: float


def letter_costs(log_probabilities: Floats) -> LetterCosts:
    """From (frames, 27) log probabilities."""
    behind = log_probabilities.max(axis=1, keepdims=True) - log_probabilities
    return np.minimum(np.round(behind * _COST_A_NAT), _MAX_COST).astype(np.uint8)


def silence_costs(frames: int) -> LetterCosts:
    """Those of a pause, in which only the blank is free."""
    costs = np.full((frames, SYMBOLS), _MAX_COST, np.uint8)
    costs[:, 0] = 0
    return costs


@lru_cache(maxsize=2**14)
def letters_of(text: str) -> bytes:
    """Its letters as numbers from 1 to 26. Accents, spaces and all else are left out."""
    plain = unicodedata.normalize("NFKD", text.casefold()).encode("ascii", "ignore")
    return bytes(code - ord("a") + 1 for code in plain if ord("a") <= code <= ord("z"))


def text_cost(costs: LetterCosts, text: Sequence[str]) -> float:
    """In nats: how much less likely some words are than the best spelling. Infinite if too long."""
    total = _viterbi(costs, _states(b"".join(map(letters_of, text))))[0]
    return total / _COST_A_NAT if total < _IMPOSSIBLE else np.inf


def fit_words(costs: LetterCosts, words: Sequence[str]) -> list[WordFit] | None:
    """None if there are too few frames for their letters. A word with no letters lasts no time."""
    lengths = [len(letters_of(word)) for word in words]
    states = _states(b"".join(map(letters_of, words)))
    total, path = _viterbi(costs, states)
    if total >= _IMPOSSIBLE:
        return None
    spent = np.concatenate([[0], np.cumsum(costs[np.arange(len(path)), states[path]], dtype=int)])
    ends = 2 * np.cumsum(lengths, dtype=int)
    # State 2k + 1 is letter k, and the even states are the blanks around the letters.
    firsts, stops = np.searchsorted(path, [ends - 2 * np.array(lengths, int) + 1, ends])
    edges = np.array([0, *firsts[1:], len(path)]) if words else np.zeros(1, int)
    each = np.diff(spent[edges]) / _COST_A_NAT
    return list(map(WordFit, np.minimum(firsts, stops).tolist(), stops.tolist(), each.tolist()))


def _states(letters: bytes) -> NDArray[np.uint8]:
    states = np.zeros(2 * len(letters) + 1, np.uint8)
    states[1::2] = np.frombuffer(letters, np.uint8)
    return states


@kernel
def _viterbi(costs: LetterCosts, states: NDArray[np.uint8]) -> tuple[int, Ints]:
    """The least total cost, and each frame's state (Graves et al., 2006)."""
    frames, count = len(costs), len(states)
    steps_back = np.zeros((frames, count), np.uint8)
    totals = np.full(count, _IMPOSSIBLE, np.int64)
    totals[0] = 0
    for frame in range(frames):
        for state in range(min(count, 2 * frame + 2) - 1, -1, -1):
            best, step = totals[state], 0
            if state >= 1 and totals[state - 1] < best:
                best, step = totals[state - 1], 1
            # A blank may be skipped, except between two of one letter.
            if state >= 2 and states[state] != states[state - 2] and totals[state - 2] < best:
                best, step = totals[state - 2], 2
            totals[state], steps_back[frame, state] = best + costs[frame, states[state]], step
    state = count - 2 if count > 1 and totals[count - 2] < totals[count - 1] else count - 1
    total, path = totals[state], np.zeros(frames, np.int64)
    for frame in range(frames - 1, -1, -1):
        path[frame] = state
        state -= int(steps_back[frame, state])
    return total, path
