"""Whether one offset holds for all of a recording, or its parts disagree.

Tracing a jump takes much evidence, which a short clip may lack. It takes far less to see that a
part does not fit the chosen offset. So each way of splitting the speech in two is tried, with one
part at another offset, and the mean likelihood is compared with that of no split.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from enface.core.arrays import Floats
from enface.timeline.sync.agreement import STEP_FRAMES, by_step, peak_seconds, running_odds
from enface.timeline.sync.rules import TRACING
from enface.timeline.sync.signals import Signals
from enface.timeline.sync.spectrum import FRAME_RATE

_LAGS = np.arange(-40, 41)
_SAME = np.abs(_LAGS) <= 2
_OTHER = np.abs(_LAGS) >= 6


@dataclass(frozen=True)
class Disagreement:
    """Before and after `time`, the sound seems to be late by these seconds."""

    time: float
    before: float
    after: float


def find_disagreement(signals: Signals) -> Disagreement | None:
    """In a signals whose sound has been brought in step. None if it is steady."""
    before, after, speech = _odds_around_each_step(signals)
    spoken, least = speech.cumsum(), TRACING.least_part_seconds
    splits = np.flatnonzero((spoken >= least) & (spoken <= spoken[-1] - least) & (speech > 0))
    if not len(splits):
        return None
    before, after, shares = before[splits], after[splits], speech[splits] / speech[splits].sum()
    one_offset = _mean((before + after)[:, _SAME])
    two_offsets = np.logaddexp(
        _mean(before[:, _SAME]) + _mean(after[:, _OTHER]),
        _mean(before[:, _OTHER]) + _mean(after[:, _SAME]),
    )
    odds = two_offsets - math.log(2) - one_offset + np.log(shares)
    if logsumexp(odds) < -TRACING.steady_margin:
        return None
    best = int(odds.argmax())
    time = float((splits[best] + 1) * STEP_FRAMES / FRAME_RATE)
    return Disagreement(time, peak_seconds(before[best], _LAGS), peak_seconds(after[best], _LAGS))


def _odds_around_each_step(signals: Signals) -> tuple[Floats, Floats, Floats]:
    """(steps, lags) log odds of all up to each step and of all after it, and its seen speech."""
    forwards: list[Floats] = []
    backwards: list[Floats] = []
    speech = []
    for section in signals.sections:
        heard = by_step(signals.on_picture(signals.prediction.speech, section.frames))
        speech.append(heard * signals.moving(section).max(axis=1, initial=0) / FRAME_RATE)
        evidence = signals.evidence(section, _LAGS)
        for gains, steps in ((forwards, evidence), (backwards, evidence[::-1])):
            odds = running_odds(steps) if section.lips else np.zeros((len(steps), len(_LAGS)))
            gains.append(np.diff(odds, axis=0, prepend=0))
    from_each_step = np.concatenate(backwards[::-1]).cumsum(axis=0)[::-1]
    after = np.pad(from_each_step[1:], ((0, 1), (0, 0)))
    return np.concatenate(forwards).cumsum(axis=0), after, np.concatenate(speech)


def _mean(log_odds: Floats) -> Floats:
    """Over the lags."""
    return logsumexp(log_odds, axis=1) - math.log(log_odds.shape[1])
