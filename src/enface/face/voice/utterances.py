"""Parting a recording's speech into utterances, and judging whose lips say each.

An utterance is short, so its verdict leans on the others in its shot: they share an offset, and
are mostly all the face's own or all dubbed. The constants were set on a show that was cut together
from the real clips for choosing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import logsumexp

from enface.core.arrays import Floats, Mask
from enface.face.voice.agreement import STEP_FRAMES
from enface.face.voice.offset import MAX_OFFSET, find_offset, peak_seconds
from enface.face.voice.spectrum import FRAME_RATE
from enface.face.voice.timeline import Section, Timeline
from enface.face.voice.turns import Turn, find_turns

_LAGS = np.arange(-round(MAX_OFFSET * FRAME_RATE), round(MAX_OFFSET * FRAME_RATE) + 1)
# In seconds: a pause that parts utterances, and the silence that is kept at their ends.
_PAUSE, _PADDING = 0.4, 0.16
_CLICK = 0.2  # less sound than this, alone, is no speech
# An utterance shorter than the first joins the same face's next one, across less than the second.
_SHORT, _BRIDGED = 2.0, 1.2
_LEAST_TURN_SECONDS, _CONTEXT_SECONDS = 2.5, 30.0
# The chance that a face says an utterance, in a shot where it is the speaker and where it is not.
_CHANCES = np.array([0.9, 0.04])
# An offset is near zero, near that of the recording around it, or anything, in these shares.
_OFFSET_SHARES, _NEAR_FRAMES = (0.4, 0.4, 0.2), 3.5
_OVERLAP_CHANCE, _OVERLAP_SECONDS = 0.8, 0.5


@dataclass(frozen=True)
class Utterance:
    """Speech from `start` to `end` of the sound, within the picture's `shot`.

    `face` is the likeliest speaker in view, and `sync` the probability that it is the speaker.
    """

    start: float
    end: float
    shot: tuple[float, float]
    face: int | None = None
    offset: float = 0.0
    sync: float = 0.0
    is_overlapped: bool = False


def find_utterances(
    timeline: Timeline,
    cuts: Sequence[float],
    *,
    longest: float,
    unbroken: Sequence[tuple[float, float]] = (),
) -> list[Utterance]:
    """All utterances in order. They end at cuts, and inside `unbroken` spans only if they must."""
    _, offsets = find_offset(timeline)
    starts = np.array([section.span[0] for section in timeline.sections])

    def offset_at(seconds: float) -> float:
        return float(offsets[max(int(np.searchsorted(starts, seconds)) - 1, 0)])

    speech, turns = timeline.prediction.speech.copy(), find_turns(timeline, offsets)
    for start, end in unbroken:
        heard = _frame(start) + np.flatnonzero(speech[_frame(start) : _frame(end)] > 0.5)
        if len(heard):
            speech[heard[0] : heard[-1]] = 1
            speech[_frame(start) + 3 : _frame(end) - 3] *= 2  # the cheapest cut is between two
    changes, found = list(_speaker_changes(turns)), []
    for shot in pairwise([0.0, *cuts, timeline.seconds]):
        # Where two shots' offsets differ, the sound between the two cuts could be either's.
        first, last = ([offset_at(cut + side) for side in (-0.3, 0.3)] for cut in shot)
        bounds = (max(shot[0] + max(first), 0), shot[1] + min(last))
        inside = [change for change in changes if bounds[0] < change < bounds[1]]
        heard_in_shot = [
            Utterance(*span, shot)
            for start, end in pairwise([bounds[0], *inside, bounds[1]])
            for span in _spans(speech, start, end, longest)
        ]
        for _, group in groupby(heard_in_shot, lambda u: (u.start - u.shot[0]) // _CONTEXT_SECONDS):
            some = list(group)
            judged = _judged(timeline, some, offset_at((some[0].start + some[-1].end) / 2))
            found += [replace(u, is_overlapped=_is_overlapped(timeline, u)) for u in judged]
    return list(_joined(found, longest))


def _frame(seconds: float) -> int:
    return max(round(seconds * FRAME_RATE), 0)


def _speaker_changes(turns: Sequence[Turn]) -> Iterator[float]:
    """Those to or from off screen count only between long turns, since they are less sure."""
    for one, other in pairwise(turns):
        shortest = min(one.end - one.start, other.end - other.start)
        is_sure = (one.face and other.face) or shortest > _LEAST_TURN_SECONDS
        if one.face != other.face and is_sure and other.start - one.end < _PAUSE:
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
    for run in np.split(heard, np.flatnonzero(np.diff(heard) > _frame(_PAUSE)) + 1):
        if len(run) > _frame(_CLICK):
            low, high = run[0] / FRAME_RATE - _PADDING, (run[-1] + 1) / FRAME_RATE + _PADDING
            yield from _short_enough(speech, max(low, start), min(high, end), longest)


def _short_enough(
    speech: Floats, start: float, end: float, longest: float
) -> Iterator[tuple[float, float]]:
    """Cut a span where it is quietest, as often as needed."""
    while end - start > longest:
        low, high = _frame(start + longest / 3), _frame(min(start + longest, end - _SHORT)) - 2
        cut = (low + gaussian_filter1d(speech[low:high], 4).argmin()) / FRAME_RATE
        yield start, float(cut)
        start = float(cut)
    yield float(start), float(end)


def _judged(timeline: Timeline, utterances: list[Utterance], usual: float) -> list[Utterance]:
    """Give each of one shot's utterances its likeliest face."""
    shot, reach = (
        utterances[0].shot,
        (utterances[0].start - MAX_OFFSET, utterances[-1].end + MAX_OFFSET),
    )
    first, stop = (_frame(t) for t in (max(shot[0], reach[0]), min(shot[1], reach[1])))
    frames = range(first, first + max((stop - first) // STEP_FRAMES, 1) * STEP_FRAMES)
    in_view = [
        lips for lips in timeline.lips if lips.first + 2 < frames.stop and lips.stop > first + 2
    ]
    section = Section(frames, in_view, follows_cut=True)
    evidence = timeline.evidence(section, _LAGS)
    heard_at = (np.array(frames[STEP_FRAMES // 2 :: STEP_FRAMES])[:, None] + _LAGS) / FRAME_RATE
    owned: list[Mask] = [(u.start <= heard_at) & (heard_at < u.end) for u in utterances]
    seen, prior, best = timeline.seen(section), _offset_prior(usual), list(utterances)
    for column, face in enumerate(section.faces):
        ratios = np.array([(evidence[:, column] * own).sum(axis=0) for own in owned])
        says = np.log(_CHANCES)[:, None, None] + ratios  # by kind of shot, utterance and lag
        either = np.logaddexp(says, np.log1p(-_CHANCES)[:, None, None])
        joint = prior + either.sum(axis=1)
        by_lag = logsumexp(joint[:, None] + says - either, axis=0) - logsumexp(joint)
        for number, (curve, own) in enumerate(zip(by_lag, owned, strict=True)):
            sync = float(np.exp(logsumexp(curve)))
            if sync >= best[number].sync and seen[own[:, curve.argmax()], column].any():
                offset = peak_seconds(curve, _LAGS) if sync > 0.5 else usual
                best[number] = replace(best[number], face=face, offset=offset, sync=sync)
    return best


def _offset_prior(usual: float) -> Floats:
    near = [
        np.exp(-0.5 * ((_LAGS - centre) / _NEAR_FRAMES) ** 2) for centre in (0, usual * FRAME_RATE)
    ]
    shapes = np.array([*near, np.ones(len(_LAGS))])
    return np.log(np.array(_OFFSET_SHARES) @ (shapes / shapes.sum(axis=1, keepdims=True)))


def _is_overlapped(timeline: Timeline, utterance: Utterance) -> bool:
    chances = timeline.prediction.overlap[_frame(utterance.start) : _frame(utterance.end)]
    return bool(np.sum(chances > _OVERLAP_CHANCE) > _frame(_OVERLAP_SECONDS))


def _joined(utterances: list[Utterance], longest: float) -> Iterator[Utterance]:
    """Join a short utterance and its neighbour, if one face says both."""
    held: Utterance | None = None
    for later in utterances:
        if (
            held
            and (held.face, held.shot, held.is_overlapped)
            == (later.face, later.shot, later.is_overlapped)
            and min(held.sync, later.sync) > 0.6
            and min(held.end - held.start, later.end - later.start) < _SHORT
            and later.start - held.end < _BRIDGED - 2 * _PADDING
            and later.end - held.start <= longest
        ):
            held = replace(max(held, later, key=lambda u: u.sync), start=held.start, end=later.end)
            continue
        if held:
            yield held
        held = later
    if held:
        yield held
