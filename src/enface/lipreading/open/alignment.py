"""Where in CTC's output each token of a known sentence lies."""

from collections.abc import Sequence

import numpy as np

from enface.core.arrays import Floats
from enface.lipreading.vocabulary import BLANK


def token_frames(scores: Floats, tokens: Sequence[int]) -> list[range]:
    """The frames of each token on the likeliest path through (t, classes) log probabilities."""
    states = np.full(2 * len(tokens) + 1, BLANK)
    states[1::2] = tokens
    may_skip = np.append([False, False], states[2:] != states[:-2])[: len(states)]
    best, steps = np.where(np.arange(len(states)) == 0, 0, -np.inf), []
    for frame in scores:
        before = np.append([-np.inf, -np.inf], best)
        options = np.array([best, before[1:-1], np.where(may_skip, before[:-2], -np.inf)])
        steps.append(options.argmax(axis=0).astype(np.int8))
        best = options.max(axis=0) + frame[states]
    state, path = len(states) - 1 - int(best[::-1][:2].argmax()), []
    if np.isinf(best[state]):  # more tokens than the frames can hold: spread them evenly
        return [
            range(k * len(scores) // len(tokens), k * len(scores) // len(tokens) + 1)
            for k in range(len(tokens))
        ]
    for step in reversed(steps):
        path.append(state)
        state -= int(step[state])
    edges = np.searchsorted(path[::-1], np.arange(1, len(states))).reshape(-1, 2)
    return [range(first, stop) for first, stop in edges.tolist()]
