"""Whether a recording's lips say its sound, and at what offset.

Two accounts compete: one offset near zero, and the best far, drifting or jumping one.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy.special import logsumexp

from enface.core.arrays import Floats, Ints, ramp
from enface.media.retiming import Retiming
from enface.timeline.sync.agreement import evidence, excerpt, peak_seconds, turn_taking_odds
from enface.timeline.sync.rules import MATCH
from enface.timeline.sync.signals import Signals
from enface.timeline.sync.spectrum import FRAME_RATE
from enface.timeline.sync.steadiness import find_disagreement
from enface.timeline.sync.tracing import NEAR_FRAMES, best_steady_evidence, trace_offset

Verdict = Literal["match", "mismatch", "unknown"]
Course = Literal["steady", "drifts", "jumps", "unsure"]

_DRIFT_STRETCH_SECONDS = 7


@dataclass(frozen=True)
class Stretch:
    """From `start` to `end` of the picture, the sound is `offset` seconds late."""

    start: float
    end: float
    offset: float


@dataclass(frozen=True)
class Synchrony:
    """Whether a recording's lips say its sound.

    Attributes
    ----------
    verdict : {"match", "mismatch", "unknown"}
    offset : float or None
        In seconds, positive when the sound is late. None unless they match. Where it changes, that
        of the middle of a drift, or of the longest stretch.
    score : float
        The correlation of the speaker's lips with those that the sound predicts, at the offset.
    course : {"steady", "drifts", "jumps", "unsure"}
        `unsure` if the lips match, but two parts seem to have different offsets and there is too
        little speech to tell them exactly. `stretches` then has the best guess for each.
    stretches : tuple of Stretch
        The offset over time, if they match.
    speech : float
        The seconds of speech with lips in view, on which all this rests.
    evidence : float
        The log odds that the data adds to a match.
    drift : float
        The seconds that the sound falls behind in each second of the picture.
    audio_track : int or None
        The track that was heard, from 1.
    """

    verdict: Verdict
    offset: float | None
    score: float
    course: Course
    stretches: tuple[Stretch, ...]
    speech: float
    evidence: float
    drift: float = 0.0
    audio_track: int | None = None

    def __repr__(self) -> str:
        offset = "" if self.offset is None else f", offset={self.offset:+.3f}, {self.course}"
        return f"Synchrony({self.verdict}{offset}, score={self.score:.2f})"

    @property
    def is_telling(self) -> bool:
        """Whether there was enough speech with lips in view for `evidence` to mean anything."""
        return self.speech >= MATCH.least_speech_seconds


def find_offset(signals: Signals, max_offset: float | None = None) -> tuple[Synchrony, Retiming]:
    """The result, and how to bring the sound in step. Without a match, that changes nothing."""
    reach = math.inf if max_offset is None else math.ceil(max_offset * FRAME_RATE)
    lags, curve = near_evidence(signals, int(min(reach, NEAR_FRAMES)))
    any_near = float(logsumexp(curve) - math.log(2 * NEAR_FRAMES + 1))
    speech = sum(signals.speech_in_view(s, lags[curve.argmax()]) for s in signals.sections)
    in_sync_share = MATCH.in_sync_share * ramp(speech, *MATCH.little_speech_seconds[::-1])
    posterior = curve + lag_prior(lags, float(in_sync_share))
    log_odds, retiming = float(logsumexp(posterior)), Retiming.steady(peak_seconds(posterior, lags))
    traced = trace_offset(signals, reach)
    if traced and traced.evidence > log_odds:
        log_odds, retiming = traced.evidence, traced.retiming

    in_step = signals.retimed(retiming)
    speech, score = _speech_and_score(in_step)
    if speech >= MATCH.least_speech_seconds and log_odds >= MATCH.match_evidence:
        stretches = tuple(_stretches(retiming, signals.seconds))
        longest = max(stretches, key=lambda stretch: stretch.end - stretch.start)
        offset = retiming.offset_at(signals.seconds / 2) if retiming.drift else longest.offset
        course: Course = (
            "jumps" if retiming.pieces[1:] else "drifts" if retiming.drift else "steady"
        )
        if parts := find_disagreement(in_step):
            chosen, course = retiming.offset_at(parts.time), "unsure"
            stretches = (
                Stretch(0.0, parts.time, chosen + parts.before),
                Stretch(parts.time, signals.seconds, chosen + parts.after),
            )
        found = Synchrony(
            "match", offset, score, course, stretches, speech, log_odds, retiming.drift
        )
        return found, retiming
    is_denied = (
        speech >= MATCH.least_speech_to_deny_seconds
        and max(log_odds, any_near) <= MATCH.mismatch_evidence
        # A far offset needs more evidence than a near one to be believed, but not to be possible.
        and best_steady_evidence(signals, reach) - math.log(2 * NEAR_FRAMES) < MATCH.match_evidence
    )
    verdict: Verdict = "mismatch" if is_denied else "unknown"
    return Synchrony(verdict, None, score, "steady", (), speech, log_odds), Retiming()


def near_evidence(signals: Signals, reach: int = NEAR_FRAMES) -> tuple[Ints, Floats]:
    """The lags within `reach` frames, and at each the log odds that someone in view speaks."""
    lags = np.arange(-reach, reach + 1)
    strengths = np.array([1.0, 0.5])[:, None]
    odds = np.zeros(len(strengths) * len(lags))
    for section in signals.sections:
        if section.lips:
            products, power = (a[:, :, None] for a in signals.agreement(section, lags))
            each = evidence(strengths * products, strengths**2 * power)
            odds += turn_taking_odds(each.reshape(*each.shape[:2], -1))
    shares = np.array([1 - MATCH.weak_share, MATCH.weak_share])[:, None]
    return lags, logsumexp(odds.reshape(len(strengths), -1), axis=0, b=shares)


def lag_prior(lags: Ints, in_sync_share: float) -> Floats:
    """Each near lag's log probability, if this share of recordings is nearly in sync."""
    width = MATCH.in_sync_seconds * FRAME_RATE
    in_sync = np.exp(-0.5 * (lags / width) ** 2) / (width * math.sqrt(math.tau))
    return np.log(in_sync_share * in_sync + (1 - in_sync_share) / len(lags))


def _speech_and_score(signals: Signals) -> tuple[float, float]:
    """The seconds of speech with lips in view, and the correlation of each section's best face."""
    seconds, sums = 0.0, np.zeros(3)
    for section in signals.sections:
        if not section.lips:
            continue
        seconds += signals.speech_in_view(section)
        products, power = (a[..., 0].sum(axis=0) for a in signals.agreement(section, np.array([0])))
        best, frames = int(products.argmax()), section.frames
        speech = signals.on_picture(signals.prediction.speech, frames)
        own_power = sum(
            np.square(excerpt(lips.values, frames.start - lips.first, len(frames))).sum(axis=1)
            @ speech
            for lips in section.lips
            if lips.face == section.faces[best]
        )
        sums += products[best], power[best], own_power
    return seconds, float(np.clip(sums[0] / (np.sqrt(sums[1] * sums[2]) + 1e-6), -1, 1))


def _stretches(retiming: Retiming, seconds: float) -> Iterator[Stretch]:
    """One for each piece, or one for every few seconds of a drift."""
    starts = [max(piece.start, 0.0) for piece in retiming.pieces]
    for start, end in pairwise([*starts, seconds]):
        count = max(math.ceil((end - start) / _DRIFT_STRETCH_SECONDS), 2) if retiming.drift else 1
        for low, high in pairwise(np.linspace(start, end, count + 1).tolist()):
            yield Stretch(low, high, retiming.offset_at((low + high) / 2))
