"""The offset between sound and picture, pooled over a recording, and whether they match at all.

In each section, a hidden Markov model lets any face, or no one in view, have the turn. Its
likelihood at each lag is the section's evidence. A best path through all sections then finds an
offset that drifts or jumps. The constants were set on the real clips for choosing.
"""

import math
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import numpy as np
from scipy.special import logsumexp

from enface.core.arrays import Floats, Ints
from enface.face.voice.agreement import by_step, excerpt
from enface.face.voice.spectrum import FRAME_RATE
from enface.face.voice.timeline import Section, Timeline

Verdict = Literal["match", "mismatch", "unknown"]
Course = Literal["steady", "drifts", "jumps"]

MAX_OFFSET = 1.2
"""The default reach in seconds: a second, and what published clips are off already."""
# Past this reach in frames, a first search over the whole recording says where to look.
_WIDEST_SEARCH = 3 * FRAME_RATE
# Most recordings are nearly in sync: this share of them, by so many frames.
_NEAR_SHARE, _NEAR_FRAMES = 0.8, 3.5
# A section starts with no one in view speaking, and a turn ends in a step, with these chances.
_OFF_SCREEN, _TURN_ENDS = 0.1, 0.01
# In nats: a change of the lag by one frame, any change, and any change at a cut.
_DRIFT_COST, _JUMP_COST, _CUT_JUMP_COST = 2.5, 11.0, 7.0
# A change of offset counts from this size in seconds, and with this much more evidence than none.
_LEAST_CHANGE, _CHANGE_EVIDENCE = 0.1, 6.0
_MATCH_EVIDENCE, _MISMATCH_EVIDENCE = 1.1, -1.0
# Seconds of speech with lips in view: for any verdict, and for `mismatch`.
_LEAST_SPEECH, _LEAST_SPEECH_TO_DENY = 0.6, 1.5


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
        of the middle of a drift, or of the stretch with most evidence.
    score : float
        The correlation of the speaker's lips with those that the sound predicts, at the offset.
    course : {"steady", "drifts", "jumps"}
    stretches : tuple of Stretch
        The offset over time, if they match.
    speech : float
        The seconds of speech with lips in view, on which all this rests.
    evidence : float
        The log odds that the data adds to a match.
    """

    verdict: Verdict
    offset: float | None
    score: float
    course: Course
    stretches: tuple[Stretch, ...]
    speech: float
    evidence: float

    @property
    def is_telling(self) -> bool:
        """Whether there was enough speech with lips in view for `evidence` to mean anything."""
        return self.speech >= _LEAST_SPEECH


def find_offset(timeline: Timeline, max_offset: float = MAX_OFFSET) -> tuple[Synchrony, Floats]:
    """The result, and the likeliest offset of each section in seconds, whatever the verdict."""
    lags, prior = _lags(timeline, max_offset)
    table = np.array([_section_evidence(timeline, section, lags) for section in timeline.sections])
    pooled = table.sum(axis=0) + prior
    evidence, path = float(logsumexp(pooled)), np.full(len(table), pooled.argmax())
    offsets = np.full(len(table), peak_seconds(pooled, lags))
    course: Course = "steady"
    changing, changing_evidence = _best_path(table, prior, timeline.sections)
    is_large = np.ptp(lags[changing]) >= _LEAST_CHANGE * FRAME_RATE
    if is_large and changing_evidence > max(evidence, 0) + _CHANGE_EVIDENCE:
        path, evidence = changing, changing_evidence
        course, offsets = _describe_change(table, path, lags, timeline.sections)

    speech, score = _speech_and_score(timeline, lags[path])
    verdict: Verdict = "unknown"
    if speech >= _LEAST_SPEECH and evidence >= _MATCH_EVIDENCE:
        verdict = "match"
    elif speech >= _LEAST_SPEECH_TO_DENY and evidence <= _MISMATCH_EVIDENCE:
        verdict = "mismatch"
    if verdict != "match":
        return Synchrony(verdict, None, score, "steady", (), speech, evidence), offsets
    stretches, support = _stretches(timeline, offsets, table[np.arange(len(table)), path])
    usual = float(np.median(offsets)) if course == "drifts" else stretches[support.argmax()].offset
    return Synchrony(verdict, usual, score, course, stretches, speech, evidence), offsets


def _lags(timeline: Timeline, max_offset: float) -> tuple[Ints, Floats]:
    """The lags to try, in frames, and the log of each one's prior."""
    reach = math.ceil(max_offset * FRAME_RATE)
    centre = _rough_lag(timeline, reach) if reach > _WIDEST_SEARCH else 0
    lags = np.arange(max(centre - _WIDEST_SEARCH, -reach), min(centre + _WIDEST_SEARCH, reach) + 1)
    near = np.exp(-0.5 * (lags / _NEAR_FRAMES) ** 2) / (_NEAR_FRAMES * math.sqrt(math.tau))
    # No lag past the ends of sound and picture is possible, however far the user lets us look.
    possible = min(2 * reach + 1, len(timeline.heard) + timeline.sections[-1].frames.stop)
    return lags, np.log(_NEAR_SHARE * near + (1 - _NEAR_SHARE) / max(possible, len(lags)))


def _rough_lag(timeline: Timeline, reach: int) -> int:
    from scipy.signal import fftconvolve  # slow to import, and seldom needed

    everyone = np.zeros(
        (timeline.sections[-1].frames.stop + 1, timeline.heard.shape[1]), np.float32
    )
    for lips in timeline.lips:
        part = everyone[lips.first : lips.stop]
        part += lips.values[: len(part)]
    products = fftconvolve(timeline.heard, everyone[::-1], axes=0).sum(axis=1)
    lags = np.arange(len(products)) - len(everyone) + 1
    within = np.abs(lags) <= reach
    return int(lags[within][products[within].argmax()]) if within.any() else 0


def _section_evidence(timeline: Timeline, section: Section, lags: Ints) -> Floats:
    """For each lag, the log odds of the section against there being no speaker in view."""
    return (
        turn_taking_odds(timeline.evidence(section, lags)) if section.lips else np.zeros(len(lags))
    )


def turn_taking_odds(evidence: Floats) -> Floats:
    """Pool (steps, faces, lags) evidence over every way in which the faces could take turns."""
    _, faces, lags = evidence.shape
    start = np.append(np.full(faces, (1 - _OFF_SCREEN) / faces), _OFF_SCREEN)[:, None]
    odds = start * np.ones(lags)
    for ratios in np.exp(evidence):  # the forward algorithm
        odds = (1 - _TURN_ENDS) * odds + _TURN_ENDS * start * odds.sum(axis=0)
        odds[:faces] *= ratios
    return np.log(odds.sum(axis=0))


def peak_seconds(curve: Floats, lags: Ints) -> float:
    """Where a curve peaks, between its samples, by a parabola."""
    best = int(curve.argmax())
    if not 0 < best < len(curve) - 1:
        return float(lags[best] / FRAME_RATE)
    before, at, after = curve[best - 1 : best + 2]
    return float(
        (lags[best] + (after - before) / (2 * (2 * at - before - after) + 1e-9)) / FRAME_RATE
    )


def _best_path(table: Floats, prior: Floats, sections: list[Section]) -> tuple[Ints, float]:
    """Viterbi's lag for each section, as an index, and its evidence less the costs of changes."""
    distance = np.abs(np.subtract.outer(*[np.arange(table.shape[1])] * 2))
    total, came_from = prior + table[0], []
    for evidence, section in zip(table[1:], sections[1:], strict=True):
        jump = _CUT_JUMP_COST if section.follows_cut else _JUMP_COST
        options = total[:, None] - np.minimum(_DRIFT_COST * distance, jump)
        came_from.append(options.argmax(axis=0))
        total = options.max(axis=0) + evidence
    path = [int(total.argmax())]
    for earlier in reversed(came_from):
        path.append(int(earlier[path[-1]]))
    return np.array(path[::-1]), float(total.max())


def _describe_change(
    table: Floats, path: Ints, lags: Ints, sections: list[Section]
) -> tuple[Course, Floats]:
    """A line, if that explains the path as well as its jumps do. Each section's offset with it."""
    offsets = np.empty(len(path))
    jumps = np.flatnonzero(np.abs(np.diff(path)) >= _LEAST_CHANGE * FRAME_RATE - 1) + 1
    as_jumps = 0.0
    for rows in np.split(np.arange(len(path)), jumps):
        # A stretch between jumps may wander by a frame or two, which is noise.
        near = np.abs(np.arange(len(lags)) - np.median(path[rows])) <= np.ptp(path[rows]) + 1
        curve = table[rows].sum(axis=0)
        offsets[rows] = peak_seconds(curve[near], lags[near])
        as_jumps += curve[near].max() - _CUT_JUMP_COST
    times = np.array([sum(section.span) / 2 for section in sections])
    weights = table[np.arange(len(path)), path].clip(1e-3)
    line = np.polyval(np.polyfit(times, lags[path], 1, w=np.sqrt(weights)), times)
    as_line = sum(np.interp(lag, lags, row) for lag, row in zip(line, table, strict=True))
    if len(path) > 2 and as_line - _CUT_JUMP_COST >= as_jumps:
        return "drifts", line / FRAME_RATE
    return "jumps", offsets if len(jumps) else lags[path] / FRAME_RATE


def _speech_and_score(timeline: Timeline, lags: Ints) -> tuple[float, float]:
    """The seconds of speech with lips in view, and the correlation of each section's best face."""
    seconds, sums = 0.0, np.zeros(3)
    for section, lag in zip(timeline.sections, lags.tolist(), strict=True):
        if not section.lips:
            continue
        speech = timeline.on_picture(timeline.prediction.speech, section.frames, lag)
        seconds += by_step(speech) @ timeline.seen(section).max(axis=1) / FRAME_RATE
        products, power = (
            a[..., 0].sum(axis=0) for a in timeline.agreement(section, np.array([lag]))
        )
        best, frames = int(products.argmax()), section.frames
        own_power = sum(
            np.square(excerpt(lips.values, frames.start - lips.first, len(frames))).sum(axis=1)
            @ speech
            for lips in section.lips
            if lips.face == section.faces[best]
        )
        sums += products[best], power[best], own_power
    return float(seconds), float(np.clip(sums[0] / (np.sqrt(sums[1] * sums[2]) + 1e-6), -1, 1))


def _stretches(
    timeline: Timeline, offsets: Floats, evidence: Floats
) -> tuple[tuple[Stretch, ...], Floats]:
    """Runs of sections with one offset, and the evidence in each."""
    stretches, support = [], []
    for offset, rows in groupby(range(len(offsets)), offsets.__getitem__):
        numbers = list(rows)
        start, end = timeline.sections[numbers[0]].span[0], timeline.sections[numbers[-1]].span[1]
        stretches.append(Stretch(start, min(end, timeline.seconds), float(offset)))
        support.append(evidence[numbers].sum())
    return tuple(stretches), np.array(support)
