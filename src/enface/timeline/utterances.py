"""Parting a recording's speech into utterances, and judging whose lips say each.

An utterance is short, so its verdict leans on the others in its shot: they share an offset, and
are mostly all the face's own or all dubbed. All times are on the picture's clock.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import logsumexp

from enface.core.arrays import Floats, Mask
from enface.media.retiming import Retiming
from enface.timeline.sync.agreement import STEP_FRAMES, peak_seconds
from enface.timeline.sync.course import NEAR_FRAMES
from enface.timeline.sync.rules import MATCH, UTTERANCES
from enface.timeline.sync.signals import Signals
from enface.timeline.sync.spectrum import FRAME_RATE
from enface.timeline.turns import Turn, find_turns

_LAGS = np.arange(-NEAR_FRAMES, NEAR_FRAMES + 1)
_PADDING_SECONDS = 0.16  # of silence, kept at both ends
_CLICK_SECONDS = 0.2  # less sound than this, alone, is no speech
_CONTEXT_SECONDS = 30.0  # of a shot, judged together


@dataclass(frozen=True)
class Utterance:
    """Speech from `start` to `end` of the retimed sound, within the picture's `shot`.

    `face` is the likeliest speaker in view, `sync` the probability that it is the speaker, and
    `offset` how late the retimed sound still is.
    """

    start: float
    end: float
    shot: tuple[float, float]
    face: int | None = None
    offset: float = 0.0
    sync: float = 0.0
    is_overlapped: bool = False


def find_utterances(
    recorded: Signals,
    retiming: Retiming,
    *,
    longest: float,
    unbroken: Sequence[tuple[float, float]] = (),
) -> list[Utterance]:
    """All utterances in order. They end at cuts, and inside `unbroken` spans only if they must."""
    timeline = recorded.retimed(retiming)
    speech, turns = timeline.prediction.speech.copy(), find_turns(timeline, Retiming())
    for start, end in unbroken:
        heard = _frame(start) + np.flatnonzero(speech[_frame(start) : _frame(end)] > 0.5)
        if len(heard):
            speech[heard[0] : heard[-1]] = 1
            speech[_frame(start) + 3 : _frame(end) - 3] *= 2  # the cheapest cut is between two
    changes, found = list(_speaker_changes(turns)), []
    jumps = [piece.start for piece in retiming.pieces[1:] if piece.start < timeline.seconds]
    for shot in pairwise(sorted({0.0, *timeline.cuts, *jumps, timeline.seconds})):
        inside = [change for change in changes if shot[0] < change < shot[1]]
        heard_in_shot = [
            Utterance(*span, shot)
            for start, end in pairwise([shot[0], *inside, shot[1]])
            for span in _spans(speech, start, end, longest)
        ]
        for _, group in groupby(heard_in_shot, lambda u: (u.start - u.shot[0]) // _CONTEXT_SECONDS):
            some = list(group)
            judged = _judged(timeline, some, -retiming.offset_at(some[0].start))
            found += [replace(u, is_overlapped=_is_overlapped(timeline, u)) for u in judged]
    return list(_joined(found, longest))


def _frame(seconds: float) -> int:
    return max(round(seconds * FRAME_RATE), 0)


def _speaker_changes(turns: Sequence[Turn]) -> Iterator[float]:
    """Those to or from off screen count only between long turns, since they are less sure."""
    for one, other in pairwise(turns):
        shortest = min(one.end - one.start, other.end - other.start)
        is_sure = (one.face and other.face) or shortest > UTTERANCES.least_off_screen_turn_seconds
        if one.face != other.face and is_sure and other.start - one.end < UTTERANCES.pause_seconds:
            yield (
                max((one.end + other.start) / 2, other.start)
                if one.end < other.end
                else other.start
            )


def _spans(
    speech: Floats, start: float, end: float, longest: float
) -> Iterator[tuple[float, float]]:
    first = _frame(start)
    heard = first + np.flatnonzero(speech[first : _frame(end)] > 0.5)
    for run in np.split(
        heard, np.flatnonzero(np.diff(heard) > _frame(UTTERANCES.pause_seconds)) + 1
    ):
        if len(run) > _frame(_CLICK_SECONDS):
            low, high = (
                run[0] / FRAME_RATE - _PADDING_SECONDS,
                (run[-1] + 1) / FRAME_RATE + _PADDING_SECONDS,
            )
            yield from _short_enough(speech, max(low, start), min(high, end), longest)


def _short_enough(
    speech: Floats, start: float, end: float, longest: float
) -> Iterator[tuple[float, float]]:
    """Cut a span where it is quietest, as often as needed."""
    while end - start > longest:
        low, high = (
            _frame(start + longest / 3),
            _frame(min(start + longest, end - UTTERANCES.short_seconds)) - 2,
        )
        cut = (low + gaussian_filter1d(speech[low:high], 4).argmin()) / FRAME_RATE
        yield start, float(cut)
        start = float(cut)
    yield float(start), float(end)


def _judged(timeline: Signals, utterances: list[Utterance], unmoved: float) -> list[Utterance]:
    """Give each of one shot's utterances its likeliest face.

    `unmoved` is the offset of a shot that was in sync before the sound was retimed.
    """
    shot = utterances[0].shot
    first = max(_frame(shot[0]), _frame(utterances[0].start) - NEAR_FRAMES)
    stop = min(_frame(shot[1]), _frame(utterances[-1].end) + NEAR_FRAMES)
    frames = range(first, first + max((stop - first) // STEP_FRAMES, 1) * STEP_FRAMES)
    section = timeline.section(frames)
    evidence = timeline.evidence(section, _LAGS)
    heard_at = (np.array(frames[STEP_FRAMES // 2 :: STEP_FRAMES])[:, None] + _LAGS) / FRAME_RATE
    owned: list[Mask] = [(u.start <= heard_at) & (heard_at < u.end) for u in utterances]
    seen, prior, best = timeline.seen(section), _offset_prior(unmoved), list(utterances)
    chances = np.array(UTTERANCES.says_chances)
    for column, face in enumerate(section.faces):
        ratios = np.array([(evidence[:, column] * own).sum(axis=0) for own in owned])
        says = np.log(chances)[:, None, None] + ratios  # by kind of shot, utterance and lag
        either = np.logaddexp(says, np.log1p(-chances)[:, None, None])
        joint = prior + either.sum(axis=1)
        by_lag = logsumexp(joint[:, None] + says - either, axis=0) - logsumexp(joint)
        for number, (curve, own) in enumerate(zip(by_lag, owned, strict=True)):
            sync = float(np.exp(logsumexp(curve)))
            if sync >= best[number].sync and seen[own[:, curve.argmax()], column].any():
                offset = peak_seconds(curve, _LAGS) if sync > 0.5 else 0.0
                best[number] = replace(best[number], face=face, offset=offset, sync=sync)
    return best


def _offset_prior(unmoved: float) -> Floats:
    lags = _LAGS / FRAME_RATE
    centres = (np.clip(unmoved, lags[0], lags[-1]), 0)
    near = [np.exp(-0.5 * ((lags - centre) / MATCH.in_sync_seconds) ** 2) for centre in centres]
    shapes = np.array([*near, np.ones(len(_LAGS))])
    return np.log(np.array(UTTERANCES.offset_shares) @ (shapes / shapes.sum(axis=1, keepdims=True)))


def _is_overlapped(timeline: Signals, utterance: Utterance) -> bool:
    chances = timeline.prediction.overlap[_frame(utterance.start) : _frame(utterance.end)]
    return bool(np.sum(chances > UTTERANCES.overlap_chance) > _frame(UTTERANCES.overlap_seconds))


def _joined(utterances: list[Utterance], longest: float) -> Iterator[Utterance]:
    """Join a short utterance and its neighbour, if one face says both."""
    held: Utterance | None = None
    for later in utterances:
        if (
            held
            and (held.face, held.shot, held.is_overlapped)
            == (later.face, later.shot, later.is_overlapped)
            and min(held.sync, later.sync) > 0.6
            and min(held.end - held.start, later.end - later.start) < UTTERANCES.short_seconds
            and later.start - held.end < UTTERANCES.bridged_seconds - 2 * _PADDING_SECONDS
            and later.end - held.start <= longest
        ):
            held = replace(max(held, later, key=lambda u: u.sync), start=held.start, end=later.end)
            continue
        if held:
            yield held
        held = later
    if held:
        yield held
