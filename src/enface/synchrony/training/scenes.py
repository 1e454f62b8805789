"""Training examples for the lip predictor: one or two voices, with rooms, noise and codecs."""

from collections.abc import Sequence

import numpy as np
import scipy.signal
from scipy.ndimage import binary_closing, binary_opening, uniform_filter1d

from enface.core.arrays import Floats, Mask
from enface.learning.augmentation.codecs import coded
from enface.learning.augmentation.sounds import (
    LENGTH,
    WINDOW_FRAMES,
    Augmenter,
    Voice,
    at_frames,
    band_limited,
)
from enface.timeline.sync.spectrum import HOP, RATE, sound_features

_FILMED_SHARE = 0.1  # of the voices; the rest have the teacher's lips
# This and the following shares are of the training examples.
_NO_VOICE_SHARE = 0.06
_TURN_TAKING_SHARE = 0.12
_OVERLAP_SHARE = 0.16
_NOISY_SHARE = 0.6
_SYNTHETIC_NOISE_SHARE = 0.3
_BAND_LIMITED_SHARE = 0.15
_CODED_SHARE = 0.2
_DISTORTED_SHARE = 0.08
_SNR_MEAN_DB = 12
_SNR_SPREAD_DB = 9
_UNDER_LOUD_DB = 30  # speech is at most this far under a recording's loud frames
_OVER_QUIET_DB = 10  # and at least this far over its quiet ones
_SHORTEST_PAUSE_FRAMES = 10
_SHORTEST_SPEECH_FRAMES = 3


def with_activity(samples: Floats, lips: Floats) -> Floats:
    """Clean speech's (frames, 8) lips, with a last column that is 1 where it is heard."""
    band = scipy.signal.butter(2, [150, 5000], "bandpass", fs=RATE, output="sos")
    power = uniform_filter1d(scipy.signal.sosfilt(band, samples) ** 2, 2 * HOP)[::HOP]
    level = 10 * np.log10(np.resize(power, len(lips)).clip(1e-12))
    quiet, loud = np.quantile(level, [0.05, 0.97])
    heard = level > min(max(loud - _UNDER_LOUD_DB, quiet + _OVER_QUIET_DB), loud - _OVER_QUIET_DB)
    heard = binary_opening(heard, np.ones(_SHORTEST_SPEECH_FRAMES))
    heard |= binary_closing(heard, np.ones(_SHORTEST_PAUSE_FRAMES))
    heard[[0, -1]] = False  # a window holds these past the recording's ends
    return np.column_stack([lips, heard]).astype(np.float32)


class SceneMaker:
    """Draws batches from voices whose lips come `with_activity`."""

    def __init__(
        self,
        filmed: Sequence[Voice],
        unfilmed: Sequence[Voice],
        noises: Sequence[Floats],
        seed: int,
    ) -> None:
        self._filmed, self._unfilmed, self._noises = filmed, unfilmed, noises
        self._augmenter = Augmenter(np.random.default_rng(seed))
        lengths = np.array([len(voice.samples) for voice in unfilmed])
        self._voice_odds = lengths / lengths.sum()
        self._noise_odds = (roots := np.sqrt([len(noise) for noise in noises])) / roots.sum()

    def batch(self, rng: np.random.Generator, size: int) -> dict[str, Floats]:
        """The sound's `features`, and the `lips`, `speech` and `overlap` to predict."""
        scenes = [self._scene(rng) for _ in range(size)]
        return {name: np.stack([s[name] for s in scenes], dtype=np.float32) for name in scenes[0]}

    def _scene(self, rng: np.random.Generator) -> dict[str, Floats]:
        samples, lips, speech = self._voice(rng)
        overlap, kind = np.zeros(WINDOW_FRAMES), rng.random()
        if kind < _NO_VOICE_SHARE:
            samples, lips, speech = 0 * samples, 0 * lips, 0 * speech
        elif kind < _NO_VOICE_SHARE + _TURN_TAKING_SHARE + _OVERLAP_SHARE:
            other, other_lips, other_speech = self._voice(rng)
            is_later = np.arange(WINDOW_FRAMES) > rng.integers(WINDOW_FRAMES)
            if kind < _NO_VOICE_SHARE + _TURN_TAKING_SHARE:
                first, second = ~is_later, is_later
            else:
                first, second = np.ones_like(is_later), is_later | (rng.random() < 0.5)
            gain = 10 ** (rng.uniform(-12, 3) / 20)
            samples = samples * _gate(first) + gain * other * _gate(second)
            speech, other_speech = speech * first, other_speech * second
            own, others = speech + 0.01 * first, gain * (other_speech + 0.01 * second)
            lips = (own[:, None] * lips + others[:, None] * other_lips) / (own + others)[:, None]
            speech, overlap = np.maximum(speech, other_speech), speech * other_speech
        is_noisy = kind < _NO_VOICE_SHARE or rng.random() < _NOISY_SHARE
        snr = rng.normal(_SNR_MEAN_DB, _SNR_SPREAD_DB) if is_noisy else rng.uniform(30, 70)
        heard = _recorded(rng, (samples + 10 ** (-snr / 20) * self._noise(rng)).astype(np.float32))
        features = sound_features(heard)[:WINDOW_FRAMES]
        return {"features": features, "lips": lips, "speech": speech, "overlap": overlap}

    def _voice(self, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        if rng.random() < _FILMED_SHARE:
            voice = self._filmed[int(rng.integers(len(self._filmed)))]
        else:
            voice = self._unfilmed[rng.choice(len(self._unfilmed), p=self._voice_odds)]
        samples, frames = self._augmenter.voice(rng, voice)
        targets = at_frames(voice.lips, frames)
        return samples, targets[:, :-1], targets[:, -1]

    def _noise(self, rng: np.random.Generator) -> Floats:
        if rng.random() < _SYNTHETIC_NOISE_SHARE:
            return self._augmenter.made_up_noise(rng)
        chosen = rng.choice(len(self._noises), p=self._noise_odds)
        return self._augmenter.noise(rng, self._noises[chosen])


def _gate(is_open: Mask) -> Floats:
    return uniform_filter1d(np.repeat(is_open.astype(np.float32), HOP), HOP)[:LENGTH]


def _recorded(rng: np.random.Generator, samples: Floats) -> Floats:
    if rng.random() < _DISTORTED_SHARE:
        samples = np.tanh(samples * np.float32(rng.uniform(0.3, 1.5)))
    if rng.random() < _BAND_LIMITED_SHARE:
        samples = band_limited(rng, samples)
    return coded(rng, samples) if rng.random() < _CODED_SHARE else samples
