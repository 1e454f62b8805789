"""From each frame's probabilities to timed words, and the count of errors in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from enface.core.arrays import Floats, Ints
from enface.face.render.views import FPS
from enface.lipreading.vocabulary import BLANK, SPACE, Vocabulary

# Of a sentence that lacks its start or its end, in the middle of a video.
_BREAK_COST_NATS = 12.0
# Of a sentence that the video's start or end cuts within a word. It is lower than the cost of
# inventing a word.
_CUT_COST_NATS = 3.0


@dataclass(frozen=True)
class Word:
    """A word, when it starts and ends in seconds, a confidence from 0 to 1, and whose it is."""

    text: str
    start: float
    end: float
    confidence: float
    face: int = 1


def decode(probabilities: Floats, vocabulary: Vocabulary, *, grammar: bool = True) -> list[Word]:
    """The words on the likeliest path through (t, 1 + units) probabilities.

    A confidence is the network's own, so a word that only the grammar asks for gets a low one.
    """
    if grammar and vocabulary.slots:
        path = best_path(np.log(probabilities + 1e-12), vocabulary.slots)
    else:
        path = probabilities.argmax(axis=1)
    edges = np.flatnonzero(np.diff(path, prepend=-1, append=-1)).tolist()
    units = [
        Word(
            vocabulary.units[path[start] - 1],
            start / FPS,
            end / FPS,
            float(probabilities[start:end, path[start]].max()),
        )
        for start, end in pairwise(edges)
        if path[start] != BLANK
    ]
    if not vocabulary.spelled:
        return units
    spellings = [list(run) for gap, run in groupby(units, lambda u: u.text == SPACE) if not gap]
    return [
        Word(
            "".join(c.text for c in run), run[0].start, run[-1].end, min(c.confidence for c in run)
        )
        for run in spellings
    ]


def best_path(scores: Floats, slots: Sequence[Sequence[int]]) -> Ints:
    """Viterbi's unit for each frame, through any number of sentences with a word from each slot.

    `scores` is (t, 1 + units) log probabilities. The states are the pause before each slot, and
    then the words.
    """
    count = len(slots)
    unit = np.array([BLANK] * count + [number for slot in slots for number in slot])
    place = np.array([*range(count), *(k for k, slot in enumerate(slots) for _ in slot)])
    following = np.where(unit == BLANK, place, (place + 1) % count)
    # A move skips or repeats slots only by breaking off one sentence, or into the middle of one.
    leave, enter = _BREAK_COST_NATS * (following > 0), _BREAK_COST_NATS * (place > 0)
    cost = np.where(following[:, None] == place, 0.0, leave[:, None] + enter)
    np.fill_diagonal(cost, 0.0)

    came_from = np.zeros((len(scores), len(unit)), np.int16)
    at_edge = np.where(unit == BLANK, 1, _CUT_COST_NATS / _BREAK_COST_NATS)
    total = scores[0, unit] - at_edge * enter
    for frame in range(1, len(scores)):
        options = total[:, None] - cost
        came_from[frame] = options.argmax(axis=0)
        total = options.max(axis=0) + scores[frame, unit]
    states = [int(np.argmax(total - at_edge * leave))]
    for frame in range(len(scores) - 1, 0, -1):
        states.append(came_from[frame, states[-1]])
    return unit[states[::-1]]


def word_errors(truth: Sequence[str], read: Sequence[str]) -> int:
    """The fewest substitutions, insertions and deletions that turn `read` into `truth`."""
    row = list(range(len(read) + 1))
    for done, wanted in enumerate(truth, 1):
        above, row = row, [done]
        for k, found in enumerate(read):
            row.append(min(above[k] + (wanted != found), above[k + 1] + 1, row[k] + 1))
    return row[-1]
