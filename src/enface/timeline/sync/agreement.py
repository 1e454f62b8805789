"""How well one face's lips agree with those that the sound predicts, moment by moment.

Both are reduced to their quick changes, in a few directions, at unit power. The sound's are then
scaled by how well each direction agrees on real faces. If the face says the sound, its signal is
the sound's plus noise. Evidence is the log of the likelihood ratio between that and no relation.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from enface.core.arrays import Floats, Ints, Mask, ramp
from enface.face.lips.features import VisualFeatures
from enface.timeline.sync.predictor import Prediction
from enface.timeline.sync.rules import MATCH
from enface.timeline.sync.spectrum import FRAME_RATE

STEP_FRAMES = 5
"""Evidence is summed over steps of 0.1 s."""
# The widths of the Gaussians over which a moment's power, and a signal's usual power, are taken.
_LOCAL_FRAMES = 10
_USUAL_FRAMES = 150
OFF_SCREEN_CHANCE = 0.1
"""That no one in view speaks, before the lips are looked at."""
_TURN_END_CHANCE = 0.01  # in a step
_LEAST_POWER = 0.002  # silence and still lips are not scaled up to unit power
_LONGEST_GAP_SECONDS = 1.0


@dataclass(frozen=True)
class LipSignal:
    """One face through a run of frames from `first` on: (n, k) `values`, zero where not `seen`.

    `moving` is 1 where the lips move as in speech, and 0 where they are still or unseen.
    """

    face: int
    first: int
    values: Floats
    seen: Mask
    moving: Floats

    @property
    def stop(self) -> int:
        return self.first + len(self.values)


def heard_signal(prediction: Prediction, directions: Floats) -> Floats:
    """The (t, k) signal of the predicted lips; it fades out in pauses."""
    around = round(MATCH.around_speech_seconds * FRAME_RATE) | 1
    speech = gaussian_filter1d(maximum_filter1d(prediction.speech, around), 2)
    quick = _quick(prediction.lips @ _telling(directions), np.ones(len(speech)))
    scales = speech[:, None] * np.array(MATCH.correlations, np.float32)
    return _at_unit_power(quick, speech) * scales


def lip_signals(face: int, visual: VisualFeatures, directions: Floats) -> Iterator[LipSignal]:
    """The signals of one face's lip measures: one for each time that it is in view."""
    times = visual.time[visual.seen]
    breaks = np.flatnonzero(np.diff(times) > _LONGEST_GAP_SECONDS) + 1
    for run in np.split(times, breaks) if len(times) else ():
        frames = np.arange(round(run[0] * FRAME_RATE), round(run[-1] * FRAME_RATE) + 1)
        measures, seen = visual.at(frames / FRAME_RATE)
        weights = seen.astype(np.float32)
        quick = _quick(measures @ _telling(directions), weights)
        values = _at_unit_power(quick, weights)
        swing = np.sqrt(_local_mean(_quick(measures[:, :1], weights) ** 2, weights, _LOCAL_FRAMES))
        moving = ramp(swing[:, 0], *MATCH.moving_swing) * weights
        yield LipSignal(face, int(frames[0]), values * weights[:, None], seen, moving)


def agreement(heard: Floats, lips: LipSignal, frames: range, lags: Ints) -> tuple[Floats, Floats]:
    """The two signals' product, and the sound's power where the lips are seen.

    Both are for each step of `frames` and each of consecutive `lags`. With a positive lag, the
    sound comes so many frames late.
    """
    seen, values = (
        excerpt(a, frames.start - lips.first, len(frames)) for a in (lips.seen, lips.values)
    )
    sound = excerpt(heard, frames.start + int(lags[0]), len(frames) + len(lags) - 1)
    products = np.einsum("tkl,tk->tl", sliding_window_view(sound, len(lags), axis=0), values)
    power = sliding_window_view(np.square(sound).sum(axis=1), len(lags)) * seen[:, None]
    return by_step(products), by_step(power)


def evidence(products: Floats, power: Floats, share: Floats | float = 1.0) -> Floats:
    """The log likelihood ratio of an `agreement`, if the face would say this `share` of it."""
    return share * (products - share * power / 2) / MATCH.redundancy


def excerpt(values: np.ndarray, start: int, length: int) -> np.ndarray:
    """Rows from `start` on, with zeros for those that are not there."""
    piece = np.zeros((length, *values.shape[1:]), values.dtype)
    inside = values[max(start, 0) : max(start + length, 0)]
    piece[max(-start, 0) :][: len(inside)] = inside
    return piece


def by_step(values: np.ndarray) -> Floats:
    """The sums over each step, of frames that fill whole steps."""
    return values.reshape(-1, STEP_FRAMES, *values.shape[1:]).sum(axis=1)


def _telling(directions: Floats) -> Floats:
    return directions[:, : len(MATCH.correlations)]


def _local_mean(values: Floats, weights: Floats, frames: float) -> Floats:
    total = gaussian_filter1d(values * weights[:, None], frames, axis=0, truncate=3)
    return total / (gaussian_filter1d(weights, frames, truncate=3)[:, None] + 1e-6)


def _quick(values: Floats, weights: Floats) -> Floats:
    return values - _local_mean(values, weights, MATCH.slow_seconds * FRAME_RATE)


def _at_unit_power(values: Floats, weights: Floats) -> Floats:
    """Even out the directions, and then lively and sparing moments, so that a laugh cannot rule."""
    values = values / np.sqrt(_local_mean(values**2, weights, _USUAL_FRAMES) + _LEAST_POWER)
    local = _local_mean(np.mean(values**2, axis=1, keepdims=True), weights, _LOCAL_FRAMES)
    return (values / np.sqrt(1 + MATCH.local_share * (local - 1))).astype(np.float32)


def peak_seconds(curve: Floats, lags: Ints) -> float:
    """Where a curve peaks, between its samples, by a parabola."""
    best = int(curve.argmax())
    if not 0 < best < len(curve) - 1:
        return float(lags[best] / FRAME_RATE)
    before, at, after = curve[best - 1 : best + 2]
    return float(
        (lags[best] + (after - before) / (2 * (2 * at - before - after) + 1e-9)) / FRAME_RATE
    )


def turn_taking_odds(evidence: Floats) -> Floats:
    """Pool (steps, faces, lags) evidence over every way in which the faces could take turns."""
    return running_odds(evidence)[-1]


def running_odds(evidence: Floats) -> Floats:
    """(steps, lags): `turn_taking_odds` of the evidence up to each step."""
    _, faces, lags = evidence.shape
    start = np.append(np.full(faces, (1 - OFF_SCREEN_CHANCE) / faces), OFF_SCREEN_CHANCE)[:, None]
    odds, totals = start * np.ones(lags), [np.ones(lags)]
    for ratios in np.exp(evidence):  # the forward algorithm
        odds = (1 - _TURN_END_CHANCE) * odds + _TURN_END_CHANCE * start * totals[-1]
        odds[:faces] *= ratios
        totals.append(odds.sum(axis=0))
    return np.log(totals[1:])
