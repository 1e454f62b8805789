"""How well one face's lips agree with those that the sound predicts, moment by moment.

Both are reduced to their quick changes, in a few directions, at unit power. The sound's are then
scaled by how well each direction agrees on real faces. If the face says the sound, its signal is
the sound's plus noise. Evidence is the log of the
likelihood ratio between that and no relation.

The constants were set on the real clips for choosing.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from enface.core.arrays import Floats, Ints, Mask
from enface.face.lips.features import VisualFeatures
from enface.face.voice.predictor import Prediction
from enface.face.voice.spectrum import FRAME_RATE

STEP_FRAMES = 5
"""Evidence is summed over steps of 0.1 s."""
# What changes more slowly than a Gaussian of this width is the face's own, not a syllable's.
_SLOW_FRAMES = 6
# In a predictor's first directions. The others tell next to nothing outside a studio.
_CORRELATIONS = np.array([0.59, 0.43, 0.26], np.float32)
# Neighbouring frames and directions repeat each other: so many of them say what one would.
_REDUNDANCY = 3.6
_LOCAL_FRAMES, _USUAL_FRAMES = 10, 150
_LOCAL_SHARE = 0.75
# Powers below these are the jitter of still lips, and of silence, and are not blown up.
_STILL_LIPS, _SILENCE = 0.02, 0.002
# Lips start to move this long before the voice, and settle after it.
_AROUND_SPEECH_FRAMES = 9
_LONGEST_GAP_SECONDS = 1.0


@dataclass(frozen=True)
class LipSignal:
    """One face through a run of frames from `first` on: (n, k) `values`, zero where not `seen`."""

    face: int
    first: int
    values: Floats
    seen: Mask

    @property
    def stop(self) -> int:
        return self.first + len(self.values)


def heard_signal(prediction: Prediction, directions: Floats) -> Floats:
    """The (t, k) signal of the predicted lips; it fades out in pauses."""
    speech = gaussian_filter1d(maximum_filter1d(prediction.speech, _AROUND_SPEECH_FRAMES), 2)
    quick = _quick(prediction.lips @ _telling(directions), np.ones(len(speech)))
    return _at_unit_power(quick, speech, _SILENCE) * speech[:, None] * _CORRELATIONS


def lip_signals(face: int, visual: VisualFeatures, directions: Floats) -> Iterator[LipSignal]:
    """The signals of one face's lip measures: one for each time that it is in view."""
    times = visual.time[visual.seen]
    breaks = np.flatnonzero(np.diff(times) > _LONGEST_GAP_SECONDS) + 1
    for run in np.split(times, breaks) if len(times) else ():
        frames = np.arange(round(run[0] * FRAME_RATE), round(run[-1] * FRAME_RATE) + 1)
        measures, seen = visual.at(frames / FRAME_RATE)
        weights = seen.astype(np.float32)
        quick = _quick(measures @ _telling(directions), weights)
        values = _at_unit_power(quick, weights, _STILL_LIPS)
        yield LipSignal(face, int(frames[0]), values * weights[:, None], seen)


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


def evidence(products: Floats, power: Floats) -> Floats:
    """The log likelihood ratio of an `agreement`."""
    return (products - power / 2) / _REDUNDANCY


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
    return directions[:, : len(_CORRELATIONS)]


def _local_mean(values: Floats, weights: Floats, frames: float) -> Floats:
    total = gaussian_filter1d(values * weights[:, None], frames, axis=0, truncate=3)
    return total / (gaussian_filter1d(weights, frames, truncate=3)[:, None] + 1e-6)


def _quick(values: Floats, weights: Floats) -> Floats:
    return values - _local_mean(values, weights, _SLOW_FRAMES)


def _at_unit_power(values: Floats, weights: Floats, least: float) -> Floats:
    """Even out the directions, and then lively and sparing moments, so that a laugh cannot rule."""
    values = values / np.sqrt(_local_mean(values**2, weights, _USUAL_FRAMES) + least)
    local = _local_mean(np.mean(values**2, axis=1, keepdims=True), weights, _LOCAL_FRAMES)
    return (values / np.sqrt(_LOCAL_SHARE * local + 1 - _LOCAL_SHARE)).astype(np.float32)
