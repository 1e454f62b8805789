"""Joint CTC and attention beam search (Watanabe et al., 2017), with auto_avsr's settings."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from enface.core.arrays import Floats, Ints
from enface.lipreading.open.decoder import Decoder
from enface.lipreading.vocabulary import BLANK

BEAM = 40
CTC_WEIGHT = 0.1
# CTC scores only the decoder's best tokens: this many times the beam width.
_SHORTLIST_BEAMS = 1.5
# The search ends once the finished sentences of this many lengths in a row all score
# `_HOPELESS_NATS` below the best one.
_HOPELESS_LENGTHS = 3
_HOPELESS_NATS = 10.0


@dataclass(frozen=True)
class Hypothesis:
    """Tokens, and the log probability of each. `score` has that of the end too, if it has ended."""

    tokens: tuple[int, ...] = ()
    steps: tuple[float, ...] = ()
    score: float = 0.0


class Prefixes:
    """CTC's probability of each hypothesis, as the start of a sentence.

    Row t + 1 of the two tables has it after frame t: ending in its last token, and in a blank.
    """

    def __init__(self, scores: Floats) -> None:
        self._scores = scores.astype(np.float64)
        self._in_blank = np.append(0, self._scores[:, BLANK].cumsum())[:, None]
        self._in_token = np.full_like(self._in_blank, -np.inf)
        self._last, self._prefix = np.array([-1]), np.zeros(1)

    def gains(self, tokens: Ints) -> Floats:
        """The log probability of each of (hypotheses, n) next tokens. The last is the end."""
        before = self._ready(np.arange(len(tokens))[:, None], tokens)
        prefixes = torch.from_numpy(before + self._scores[:, tokens]).logsumexp(dim=0).numpy()
        prefixes[:, -1] = np.logaddexp(self._in_token[-1], self._in_blank[-1])
        return np.where(tokens == BLANK, -np.inf, prefixes - self._prefix[:, None])

    def extend(self, hypotheses: Ints, tokens: Ints, gains: Floats) -> None:
        """Go on with these hypotheses, each with a token."""
        self._in_token = _stay(self._ready(hypotheses, tokens), self._scores[:, tokens])
        self._in_blank = _stay(self._in_token[:-1], self._scores[:, [BLANK]])
        self._last, self._prefix = tokens, self._prefix[hypotheses] + gains

    def _ready(self, hypotheses: Ints, tokens: Ints) -> Floats:
        """The probability that a token may begin at each frame. A repeat needs a blank first."""
        either = np.logaddexp(self._in_token[:-1], self._in_blank[:-1])
        is_repeat = tokens == self._last[hypotheses]
        return np.where(is_repeat, self._in_blank[:-1][:, hypotheses], either[:, hypotheses])


def _stay(entering: Floats, scores: Floats) -> Floats:
    """`p[t + 1] = (p[t] + entering[t]) * scores[t]`, in logs and without a loop over frames."""
    total = scores.cumsum(axis=0)
    staying = np.logaddexp.accumulate(entering - (total - scores), axis=0) + total
    return np.pad(staying, ((1, 0), (0, 0)), constant_values=-np.inf)


def greedy_search(scores: Floats) -> Hypothesis:
    """CTC's likeliest class in each frame, without the decoder."""
    path, best = scores.argmax(axis=1), scores.max(axis=1)
    starts = np.flatnonzero(np.diff(path, prepend=-1))
    is_token = (path[starts] != BLANK) & (path[starts] != scores.shape[1] - 1)
    peaks = np.maximum.reduceat(best, starts)[is_token]
    return Hypothesis(
        tuple(path[starts][is_token].tolist()), tuple(peaks.tolist()), float(best.sum())
    )


def beam_search(decoder: Decoder, encoded: Tensor, scores: Floats, beam: int = BEAM) -> Hypothesis:
    """The best sentence for (t, width) encoded frames and CTC's (t, classes) log probabilities."""
    end, state, prefixes = scores.shape[1] - 1, decoder.start(encoded), Prefixes(scores)
    running, best = [Hypothesis()], Hypothesis(score=-np.inf)
    best_by_length: dict[int, float] = {}
    for length in range(len(scores)):
        last = torch.tensor([h.tokens[-1:] or (end,) for h in running], device=encoded.device)
        attention = decoder(last, state)[:, 0].cpu()
        shortlist = attention.topk(min(int(_SHORTLIST_BEAMS * beam), end + 1)).indices.numpy()
        # The end is always tried, and once.
        tokens = np.pad(
            np.where(shortlist == end, BLANK, shortlist), ((0, 0), (0, 1)), constant_values=end
        )
        gains = prefixes.gains(tokens)
        steps = (1 - CTC_WEIGHT) * np.take_along_axis(
            attention.numpy(), tokens, 1
        ) + CTC_WEIGHT * gains
        totals = steps + np.array([h.score for h in running])[:, None]
        chosen, extended = [], []
        for flat in np.argsort(-totals, axis=None, kind="stable")[:beam].tolist():
            place = divmod(flat, tokens.shape[1])
            earlier, token, total = running[place[0]], int(tokens[place]), float(totals[place])
            longer = Hypothesis(
                (*earlier.tokens, token), (*earlier.steps, float(steps[place])), total
            )
            if token == end or length == len(scores) - 1:
                best_by_length.setdefault(length, total)
                finished = (
                    Hypothesis(earlier.tokens, earlier.steps, total) if token == end else longer
                )
                best = max(best, finished, key=lambda h: h.score)
            elif total > best.score:  # a score only falls, so the others cannot win
                chosen.append(place)
                extended.append(longer)
        # The lengths that auto_avsr looks at count the start and the end, so they lag by two.
        recent = (best_by_length.get(length - 2 - k, np.inf) for k in range(_HOPELESS_LENGTHS))
        if not chosen or max(recent) < best.score - _HOPELESS_NATS:
            break
        running, (rows, columns) = extended, np.array(chosen).T
        state.keep(torch.from_numpy(rows))
        prefixes.extend(rows, tokens[rows, columns], gains[rows, columns])
    return best
