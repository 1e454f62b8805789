"""What the lips say about who speaks. A face track is one face through one shot, or part of one.

Everything is on the sound's clock, in steps of 0.1 s. A track has one offset, which is unknown:
the tiles of a call differ, and so do the shots of an edit.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d
from scipy.special import softmax

from enface.core.arrays import Floats, Ints
from enface.face.lips.features import VisualFeatures
from enface.media.retiming import Piece, Retiming
from enface.timeline.rules import LIPS
from enface.timeline.sync.agreement import (
    STEP_FRAMES,
    LipSignal,
    by_step,
    evidence,
    excerpt,
    lip_signals,
    peak_seconds,
    turn_taking_odds,
)
from enface.timeline.sync.offset import lag_prior
from enface.timeline.sync.signals import Signals
from enface.timeline.sync.spectrum import FRAME_RATE
from enface.timeline.sync.tracing import NEAR_FRAMES

_LONGEST_FRAMES = 30 * FRAME_RATE
_SHORTEST_FRAMES = 10


@dataclass(frozen=True, eq=False)
class FaceTrack:
    """A face's lips against the sound.

    Attributes
    ----------
    frames : range
        In which the face is shown, once the recording's drift and jumps are undone.
    steps : slice
        Of the sound that it may be saying.
    evidence : ndarray, shape (steps, lags)
        The log likelihood ratio that it says the sound, if that is so many frames late.
    seen, moving : ndarray, shape (steps, lags)
        The share of the step for which its lips are seen, and seen to move.
    log_prior : ndarray, shape (lags,)
        Of each lag, by all the other tracks.
    """

    face: int
    frames: range
    steps: slice
    lags: Ints
    evidence: Floats
    seen: Floats
    moving: Floats
    log_prior: Floats

    @cached_property
    def lag_odds(self) -> Floats:
        """At each lag, the log odds that it says some of the sound, whoever speaks when."""
        return turn_taking_odds(self.evidence[:, None])

    def expected(self, values: Floats) -> Floats:
        """Each step's mean of (steps, lags) values over the likely lags."""
        return values @ softmax(self.log_prior + self.lag_odds)

    def lag_scores(self, weights: Floats) -> Floats:
        """(..., lags): the joint log odds of each lag and of saying the steps with these weights.

        `weights` has the shape (..., all steps of the recording).
        """
        return self.log_prior + weights[..., self.steps] @ self.evidence

    def delay_seconds(self, weights: Floats) -> float:
        """How late the sound is that it says."""
        return peak_seconds(self.lag_scores(weights), self.lags)


def face_tracks(
    signals: Signals,
    lips: Mapping[int, VisualFeatures],
    retiming: Retiming,
    overlap: Floats,
    max_offset: float | None,
) -> list[FaceTrack]:
    """Everyone's, from lips on the picture's clock. `overlap` has a probability for each frame."""
    reach = min(NEAR_FRAMES, math.ceil((max_offset or NEAR_FRAMES) * FRAME_RATE))
    lags = np.arange(-reach, reach + 1)
    edges = [*signals.cuts, *(piece.start for piece in retiming.pieces[1:])]
    cuts = sorted(np.round(retiming.sound_time(np.array(edges)) * FRAME_RATE).astype(int).tolist())
    tracks = [
        _against_sound(piece, signals, overlap, lags)
        for face, own in lips.items()
        for signal in lip_signals(face, on_sound_clock(own, retiming), signals.directions)
        for piece in _by_shot(signal, cuts)
    ]
    return list(_with_priors([track for track in tracks if len(track.evidence)], retiming))


def on_sound_clock(lips: VisualFeatures, retiming: Retiming, delay: float = 0.0) -> VisualFeatures:
    """Each frame at the time when it is heard. Those that have no sound are left out."""
    heard = retiming.has_sound(lips.time)
    time = retiming.sound_time(lips.time[heard]) + delay
    return VisualFeatures(time, lips.features[heard], lips.seen[heard])


def _by_shot(signal: LipSignal, cuts: Sequence[int]) -> Iterator[LipSignal]:
    inside = (cut for cut in cuts if signal.first < cut < signal.stop)
    for start, stop in pairwise([signal.first, *inside, signal.stop]):
        count = math.ceil((stop - start) / _LONGEST_FRAMES)
        for first, last in pairwise(np.linspace(start, stop, count + 1).astype(int).tolist()):
            own = slice(first - signal.first, last - signal.first)
            if signal.seen[own].sum() >= _SHORTEST_FRAMES:
                arrays = signal.values[own], signal.seen[own], signal.moving[own]
                yield LipSignal(signal.face, first, *arrays)


def _against_sound(lips: LipSignal, signals: Signals, overlap: Floats, lags: Ints) -> FaceTrack:
    reach, all_steps = int(lags[-1]), math.ceil(len(signals.heard) / STEP_FRAMES)
    first = min(max((lips.first - reach) // STEP_FRAMES, 0), all_steps)
    stop = max(min(math.ceil((lips.stop + reach) / STEP_FRAMES), all_steps), first)
    start, length = first * STEP_FRAMES, (stop - first) * STEP_FRAMES

    def earlier(values: np.ndarray) -> Floats:
        """(frames, ..., lags): for each frame of the sound, the lips of so many frames before."""
        around = excerpt(values, start - reach - lips.first, length + len(lags))
        return sliding_window_view(around, len(lags), axis=0)[:length, ..., ::-1]

    heard, speech, both = (
        excerpt(values, start, length)
        for values in (signals.heard, signals.prediction.speech, overlap)
    )
    seen, moving = earlier(lips.seen.astype(np.float32)), earlier(lips.moving)
    products = np.einsum("tkl,tk->tl", earlier(lips.values), heard)
    power = np.square(heard).sum(axis=1, keepdims=True) * seen
    # Of two voices at once, a face says only half.
    ratios = evidence(products, power, 1 - both[:, None] / 2)
    ratios -= LIPS.still_cost_a_second / FRAME_RATE * speech[:, None] * (seen - moving)
    return FaceTrack(
        lips.face,
        range(lips.first, lips.stop),
        slice(first, stop),
        lags,
        by_step(ratios),
        by_step(seen) / STEP_FRAMES,
        by_step(moving) / STEP_FRAMES,
        np.zeros(len(lags)),
    )


def _with_priors(tracks: Sequence[FaceTrack], retiming: Retiming) -> Iterator[FaceTrack]:
    """Each track's lag is mostly near zero, or near the lag that the other tracks show.

    The retiming has followed the best lag of each piece, which may be a chance match. So it counts
    for nothing here, and neither does a track's own evidence.
    """
    middles = np.array([np.mean(track.frames) for track in tracks]) / FRAME_RATE
    times = retiming.picture_time(middles).tolist()
    pieces = [retiming.piece_at(time) for time in times]
    by_piece: dict[Piece, Floats] = {}
    for track, piece in zip(tracks, pieces, strict=True):
        by_piece[piece] = by_piece.get(piece, 0) + track.lag_odds
    for track, piece, time in zip(tracks, pieces, times, strict=True):
        lags = track.lags
        everyone = sum(
            np.interp(
                lags + (piece.lag - other.lag) * FRAME_RATE, lags, odds, odds.min(), odds.min()
            )
            for other, odds in by_piece.items()
        )
        moved = round(retiming.offset_at(time) * FRAME_RATE)
        alone = softmax(lag_prior(lags + moved, LIPS.in_sync_share))
        shared = softmax(np.log(alone) + everyone - track.lag_odds)
        shared = gaussian_filter1d(shared, LIPS.offset_spread_seconds * FRAME_RATE)
        prior = LIPS.shared_offset_share * shared + (1 - LIPS.shared_offset_share) * alone
        yield replace(track, log_prior=np.log(prior))
