"""Tracing an offset that is far from zero, drifts or jumps.

The picture is taken in blocks of a few seconds, each with its evidence at every lag, by FFT. A few
blocks are tried against all of the sound at each speed, which gives a rough drift and lag. Best
paths through all blocks then give the exact drift, and the pieces between jumps. Each freedom has a
cost in evidence, so the search reaches as far as the amount of speech supports.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise

import numpy as np
import scipy.fft
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, minimum_filter1d

from enface.core.arrays import Floats, Ints, evenly_spread
from enface.media.retiming import Piece, Retiming
from enface.timeline.sync.agreement import (
    OFF_SCREEN_CHANCE,
    STEP_FRAMES,
    evidence,
    excerpt,
    peak_seconds,
)
from enface.timeline.sync.rules import TRACING
from enface.timeline.sync.signals import Section, Signals, sampled
from enface.timeline.sync.spectrum import FRAME_RATE

NEAR_FRAMES = 60
"""Lags up to this are near: a second, and what published clips are off already."""
_BLOCK_STEPS = 30
# Past 25 against 23.976 frames a second, in steps that hardly smear a block.
_DRIFTS = sorted(np.arange(-9, 10) * 0.005, key=abs)
_LEAST_SECONDS_FOR_DRIFT = 5.0
_LEAST_SPEECH_SECONDS = 2.0
_SEED_BLOCKS = 12
_SEED_TRIES = 4
_SURE_SEED_EVIDENCE = 25.0  # log odds
_BAND_FRAMES = 30 * FRAME_RATE  # how far jumps may lead away from the seed's lag
_PEAK_FRAMES = 3  # how far a peak is looked for around a path
_FAR_JUMP_COST = 5.0  # on top of a near jump's
_CUT_SEARCH_FRAMES = 4 * FRAME_RATE


@dataclass(frozen=True)
class Traced:
    """An offset over time, and its evidence less the costs of its freedoms."""

    retiming: Retiming
    evidence: float


@dataclass(frozen=True)
class _Path:
    """A lag for each block, as a column of the (blocks, lags) `table`, once `drift` is undone."""

    blocks: Sequence[Section]
    drift: float
    lags: Ints
    table: Floats
    columns: Ints
    evidence: float

    def pieces(self, *, least_jump: int = 1) -> list[Ints]:
        """The blocks between each two jumps."""
        jumps = np.flatnonzero(np.abs(np.diff(self.columns)) >= least_jump) + 1
        return np.split(np.arange(len(self.blocks)), jumps)

    def peak(self, rows: Ints) -> float:
        """In seconds: where some blocks agree best, near the path."""
        column = self.columns[rows[0]]
        near = slice(max(column - _PEAK_FRAMES, 0), column + _PEAK_FRAMES + 1)
        return peak_seconds(self.table[rows, near].sum(axis=0), self.lags[near])

    @property
    def own_evidence(self) -> Floats:
        return self.table[np.arange(len(self.blocks)), self.columns]


def trace_offset(signals: Signals, reach: float) -> Traced | None:
    """The best offsets within `reach` frames. None if that is a steady offset near zero."""
    blocks = [block for block in signals.divided(_BLOCK_STEPS) if block.lips]
    if not blocks or signals.prediction.speech.sum() < _LEAST_SPEECH_SECONDS * FRAME_RATE:
        return None
    seed = _seed(signals, blocks, reach)
    best_block = int(seed.own_evidence.argmax())
    lag, frame = int(seed.lags[seed.columns[best_block]]), seed.blocks[best_block].frames.start

    def path_at(drift: float, *, creeps: bool = False) -> _Path:
        centre = round((frame + lag) * (1 + seed.drift) / (1 + drift)) - frame
        lags = _possible_lags(signals, reach, centre - _BAND_FRAMES, centre + _BAND_FRAMES)
        return _best_path(signals, blocks, drift, lags, creeps=creeps)

    best = path_at(0.0)
    if signals.seconds >= _LEAST_SECONDS_FOR_DRIFT:
        drift = _refined_drift(path_at(seed.drift, creeps=True))
        if abs(drift) * signals.seconds >= TRACING.least_change_seconds:
            drifting = path_at(_refined_drift(path_at(drift)))
            best = max(best, drifting, key=lambda path: path.evidence)

    lags = [best.peak(rows) for rows in best.pieces()]
    if not best.drift and np.ptp(lags) < TRACING.least_change_seconds:
        offset = best.peak(np.arange(len(blocks)))
        is_near = abs(offset) * FRAME_RATE < NEAR_FRAMES
        return None if is_near else Traced(Retiming.steady(offset), best.evidence)
    retiming = Retiming(tuple(_cut_in_pauses(signals, best, lags)), best.drift)
    return Traced(retiming, best.evidence - TRACING.change_margin)


def best_steady_evidence(signals: Signals, reach: float) -> float:
    """That of the one lag which fits best, near or far, with no cost for its distance."""
    lags = _possible_lags(signals, reach, -_BAND_FRAMES, _BAND_FRAMES)
    blocks = (block for block in signals.divided(_BLOCK_STEPS) if block.lips)
    return float(np.max(sum(_block_evidence(signals.heard, block, lags) for block in blocks)))


def _seed(signals: Signals, blocks: Sequence[Section], reach: float) -> _Path:
    """The best path of a few blocks, at any drift and lag. Others are tried if they say little."""
    drifts = _DRIFTS if signals.seconds >= _LEAST_SECONDS_FOR_DRIFT else [0.0]
    lags, paths = _possible_lags(signals, reach, -math.inf, math.inf), []
    starts = _SEED_BLOCKS * evenly_spread(max(len(blocks) // _SEED_BLOCKS, 1), _SEED_TRIES)
    for start in starts:
        some = blocks[start : start + _SEED_BLOCKS]
        tried = (_best_path(signals, some, drift, lags, creeps=True) for drift in drifts)
        paths.append(max(tried, key=lambda path: path.evidence))
        if paths[-1].evidence > _SURE_SEED_EVIDENCE:
            break
    return max(paths, key=lambda path: path.evidence)


def _possible_lags(signals: Signals, reach: float, low: float, high: float) -> Ints:
    """Those between two bounds, and within reach, at which sound and picture overlap."""
    low = max(low, -reach, -signals.seconds * FRAME_RATE)
    return np.arange(int(low), int(max(min(high, reach, len(signals.heard)), low)) + 1)


def _best_path(
    signals: Signals, blocks: Sequence[Section], drift: float, lags: Ints, *, creeps: bool
) -> _Path:
    """By Viterbi's algorithm. With `creeps`, the lag may also change by a frame from a block on."""
    heard = sampled(signals.heard, np.arange(0, len(signals.heard), 1 + drift))
    table = np.array([_block_evidence(heard, block, lags) for block in blocks])
    distance = np.maximum(np.abs(lags) / NEAR_FRAMES, 1)
    start_costs = math.log(2 * NEAR_FRAMES) + np.where(distance > 1, TRACING.far_cost, 0)
    totals = [(table[0] - start_costs - 2 * np.log(distance)).astype(np.float32)]
    moves = [_moves(block, len(lags), creeps=creeps) for block in blocks[1:]]
    for row, allowed in zip(table[1:], moves, strict=True):
        options = (maximum_filter1d(totals[-1], 2 * most + 1) - cost for most, cost in allowed)
        totals.append(reduce(np.maximum, options, totals[-1]) + row)
    columns = [int(totals[-1].argmax())]
    for before, allowed in zip(totals[-2::-1], moves[::-1], strict=True):
        steps = np.abs(np.arange(len(lags)) - columns[-1])
        reachable = (np.where(steps <= most, cost, np.inf) for most, cost in [(0, 0), *allowed])
        columns.append(int(np.argmax(before - reduce(np.minimum, reachable))))
    total = float(totals[-1].max()) - (TRACING.drift_cost if drift else 0)
    return _Path(blocks, drift, lags, table, np.array(columns[::-1]), total)


def _moves(block: Section, lags: int, *, creeps: bool) -> list[tuple[int, float]]:
    """By up to how many frames the lag may change before a block, and at what cost."""
    jump = TRACING.jump_at_cut_cost if block.follows_cut else TRACING.jump_cost
    creep = [(1, TRACING.creep_cost)] if creeps else []
    return [*creep, (NEAR_FRAMES, jump), (min(lags, 2 * _BAND_FRAMES), jump + _FAR_JUMP_COST)]


def _block_evidence(heard: Floats, block: Section, lags: Ints) -> Floats:
    """For each lag, the log odds that a face in the block says the sound."""
    frames = block.frames
    sound = excerpt(heard, frames.start + int(lags[0]), len(frames) + len(lags) - 1)
    size = scipy.fft.next_fast_len(len(sound), real=True)
    spectrum = scipy.fft.rfft(np.vstack([sound.T, np.square(sound).sum(axis=1)]), size)
    odds = np.full(len(lags), math.log(OFF_SCREEN_CHANCE), np.float32)
    for lips in block.lips:
        values, seen = (
            excerpt(a, frames.start - lips.first, len(frames)) for a in (lips.values, lips.seen)
        )
        both = spectrum * scipy.fft.rfft(np.vstack([values.T, seen]), size).conj()
        products, power = scipy.fft.irfft([both[:-1].sum(axis=0), both[-1]], size)[:, : len(lags)]
        share = math.log((1 - OFF_SCREEN_CHANCE) / len(block.lips))
        odds = np.logaddexp(odds, share + evidence(products, power))
    return odds


def _refined_drift(path: _Path) -> float:
    """From the slope of the blocks' own peaks. Each piece between jumps has its own intercept."""
    rise = run = 0.0
    for rows in path.pieces(least_jump=2):
        weights = path.own_evidence[rows].clip(1e-6)
        times = np.array([sum(path.blocks[row].span) / 2 for row in rows])
        times -= np.average(times, weights=weights)
        rise += weights * times @ [path.peak(rows[[k]]) for k in range(len(rows))]
        run += weights @ times**2
    return float((1 + path.drift) * (1 + rise / (run + 1e-3)) - 1)


def _cut_in_pauses(signals: Signals, path: _Path, lags: Sequence[float]) -> Iterator[Piece]:
    """The pieces with these lags. Each ends where the lips say so, and if possible in a pause."""
    firsts = [path.blocks[rows[0]].frames.start for rows in path.pieces()]
    lasts = [path.blocks[rows[-1]].frames.stop for rows in path.pieces()]
    piece = Piece(lag=lags[0])
    for number, (before, after) in enumerate(pairwise(lags)):
        missing = round(max(before - after, 0) * FRAME_RATE)
        earliest = max(piece.start * FRAME_RATE + 1, firsts[number])
        low = max(lasts[number] - _CUT_SEARCH_FRAMES - missing, earliest)
        high = min(firsts[number + 1] + _CUT_SEARCH_FRAMES, lasts[number + 1])
        steps = range(math.ceil(low / STEP_FRAMES), max(high, math.ceil(low) + 9) // STEP_FRAMES)
        frames = range(steps.start * STEP_FRAMES, steps.stop * STEP_FRAMES)
        end = _best_cut(signals, frames, path.drift, before, after)
        yield replace(piece, end=end)
        piece = Piece(start=end + max(before - after, 0), lag=after)
    yield piece


def _best_cut(signals: Signals, frames: range, drift: float, before: float, after: float) -> float:
    """The time among some frames of the picture until which the lag `before` holds."""
    times = np.arange(frames.start, frames.stop + 1) / FRAME_RATE
    edges, section = times[::STEP_FRAMES], signals.section(frames)
    early, late = (signals.retimed(Retiming((Piece(lag=lag),), drift)) for lag in (before, after))
    gains_early, gains_late = (
        np.pad(own.evidence(section, np.array([0]))[..., 0], ((1, 0), (0, 1))).cumsum(axis=0)
        for own in (early, late)
    )
    until = np.interp(times, edges, gains_early.max(axis=1))
    onwards = (gains_late[-1] - gains_late).max(axis=1)
    score = until + np.interp(times + max(before - after, 0), edges, onwards)

    speech = signals.prediction.audible_speech()
    heard = np.arange(len(speech)) / FRAME_RATE / (1 + drift)
    cut_from, cut_to = times + before, times + max(before, after)
    spoken = np.interp([cut_from, cut_to], heard, speech.cumsum(dtype=float) / FRAME_RATE)
    # The edge of a gap is a pause too. All else being equal, a cut goes to a pause's middle.
    busy = 0.9 * minimum_filter1d(speech, 3) + 0.1 * gaussian_filter1d(speech, 3)
    at_edges = np.interp([cut_from, cut_to], heard, busy).mean(axis=0)
    score -= (
        TRACING.lost_speech_cost * (spoken[1] - spoken[0]) + TRACING.cut_in_speech_cost * at_edges
    )
    return float(times[score.argmax()])
