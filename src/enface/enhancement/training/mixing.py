"""Training mixtures, made afresh for each step: voices, noise, and right or wrong lips."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import scipy.ndimage

from enface.core.arrays import Floats
from enface.enhancement.mask.harmonics import LOW_BINS
from enface.enhancement.mask.network import BINS, FRAME_RATE, STFT, WINDOW_FRAMES
from enface.enhancement.spectrum import Spectrum, power_of
from enface.enhancement.training.talkers import (
    Talker,
    another_face,
    fidgeting,
    fidgets,
    in_pauses,
    most_simultaneous,
    visibility,
    wrong_lips,
)
from enface.enhancement.training.targets import ideal_gain
from enface.learning.augmentation.codecs import coded
from enface.learning.augmentation.sounds import (
    Augmenter,
    Voice,
    at_frames,
    at_unit_power,
    band_limit,
    burst,
    wander,
)

_FRAMES = np.arange(WINDOW_FRAMES)
_FILMED_SHARE = 0.22  # of the voices; the rest have predicted lips
_CODED_SHARE = 0.2  # of the voices, which pass through a lossy codec
_BAND_LIMITED_SHARE = 0.15  # of the mixtures
_SIMILAR_PITCH_SHARE = 0.25  # of the competing voices
_BABBLE_SHARE = 0.15  # of the noises
# The residuals of real lips are scaled by a factor in this range, and added to predicted lips. Most
# then agree with the sound as well as the lips of the validation clips do. The best agree as well
# as the predicted lips that `choose_voice` gives the network.
_RESIDUAL_SIZES = (0.3, 2.0)
_HERTZ = 25.0 * np.arange(BINS)
_STEPS_PER_STOCK = 24  # for which one set of augmented voices and noises is reused
_TALKERS_PER_EXAMPLE = 12  # drawn as the wanted voice, its possible rivals, and babble


class Mixer:
    """Draws batches from filmed voices, voices with predicted lips, and noises.

    `residuals` are tracks of what real lips do that sound cannot tell. They are added to predicted
    lips, which would otherwise give the sound away.
    """

    def __init__(
        self,
        filmed: Sequence[Voice],
        unfilmed: Sequence[Voice],
        noises: Sequence[Floats],
        residuals: Floats,
        *,
        seed: int,
    ) -> None:
        self._filmed, self._unfilmed, self._noises, self._residuals = (
            filmed,
            unfilmed,
            noises,
            residuals,
        )
        lengths = np.array([len(voice.samples) for voice in unfilmed])
        self._voice_odds = lengths / lengths.sum()
        # Long ambiences are drawn more often than short events, but not in proportion.
        weights = np.sqrt([len(noise) for noise in noises])
        self._noise_odds = weights / weights.sum()
        self._augmenter, self._seed = Augmenter(np.random.default_rng(seed)), seed
        self._stock = lru_cache(maxsize=1)(self._new_stock)

    def batch(self, step: int, rng: np.random.Generator, size: int) -> dict[str, Floats]:
        """The examples of one step."""
        talkers, noises = self._stock(step // _STEPS_PER_STOCK, 6 * size + _TALKERS_PER_EXAMPLE)
        examples = []
        for _ in range(size):
            cast = [
                talkers[i] for i in rng.choice(len(talkers), _TALKERS_PER_EXAMPLE, replace=False)
            ]
            noise = np.roll(noises[rng.integers(len(noises))], rng.integers(WINDOW_FRAMES), 0)
            examples.append(self._example(rng, cast, noise))
        return {
            name: np.stack([example[name] for example in examples], dtype=np.float32)
            for name in examples[0]
        }

    def _new_stock(self, number: int, size: int) -> tuple[list[Talker], list[Spectrum]]:
        """Sources cost more than mixing them, so each serves in a few mixtures."""
        rng = np.random.default_rng([self._seed, number, size])
        talkers = [self._talker(rng) for _ in range(size)]
        return talkers, [
            self._noise(rng, talkers[i : i + _TALKERS_PER_EXAMPLE]) for i in range(size * 2 // 3)
        ]

    def _example(
        self, rng: np.random.Generator, cast: list[Talker], noise: Spectrum
    ) -> dict[str, Floats]:
        own, *others = cast
        rival = most_simultaneous(own, others[: rng.choice([1, 4, 4])])
        if rng.random() < _SIMILAR_PITCH_SHARE:
            rival = max(others[:4], key=lambda other: float(other.timbre @ own.timbre))
        crowd = others[4:]
        has_rival = rng.random() < 0.65
        odds = [0.87, 0.02, 0.04, 0.07] if has_rival else [0.62, 0.12, 0.26, 0]
        picture = rng.choice(["right", "missing", "wrong", "listening"], p=odds)

        voices = own.spectrum
        if has_rival:
            intruder = in_pauses(rng, own, rival) if rng.random() < 0.15 else rival.spectrum
            voices = voices + intruder * _gain(_rival_level(rng))
            if rng.random() < 0.08:
                voices = voices + crowd[0].spectrum * _gain(-rng.uniform(3, 15))
        wanted, lips = (own.spectrum if picture == "right" else voices), own.lips
        if picture == "wrong":
            lips = wrong_lips(rng, own, crowd)
        elif picture == "listening":
            voices = voices if rng.random() < 0.2 else own.spectrum
            wanted, lips = np.zeros_like(voices), self._residual(rng) + fidgets(rng)
            lips *= rng.random() ** 2

        is_noisy = rng.random() < (0.3 if has_rival else 0.65)
        snr = rng.normal(10 if has_rival else 1, 6) if is_noisy else rng.uniform(30, 60)
        mixture = voices + noise * _gain(-snr)
        has_second_voice = voices is not own.spectrum
        if rng.random() < _BAND_LIMITED_SHARE:
            band = band_limit(rng, _HERTZ)
            mixture, voices, wanted = mixture * band, voices * band, wanted * band
        seen = visibility(rng) * (picture != "missing")
        talking = scipy.ndimage.maximum_filter1d(own.loudness > 0.03 * own.loudness.mean(), 7)
        power = power_of(mixture)
        return {
            "power": power,
            "lips": another_face(rng, lips),
            "seen": seen,
            "talking": talking * seen * (picture == "right"),
            "mismatch": np.array(picture == "wrong"),
            "second_voice": np.array(has_second_voice),
            "rival_root": np.sqrt(np.abs(voices[:, :LOW_BINS] - wanted[:, :LOW_BINS])),
            **ideal_gain("voices", voices, mixture, power),
            **ideal_gain("wanted", wanted, mixture, power),
        }

    def _talker(self, rng: np.random.Generator) -> Talker:
        is_filmed = not self._unfilmed or rng.random() < _FILMED_SHARE
        if is_filmed:
            voice = self._filmed[int(rng.integers(len(self._filmed)))]
        else:
            voice = self._unfilmed[rng.choice(len(self._unfilmed), p=self._voice_odds)]
        samples, frames = self._augmenter.voice(rng, voice)
        if rng.random() < _CODED_SHARE:
            samples = coded(rng, samples)
        lag = rng.normal(0, 0.025 * FRAME_RATE) + 0.4 * wander(rng, WINDOW_FRAMES, 8)
        lips, spectrum = at_frames(voice.lips, frames + lag), _spectrum(samples)
        if not is_filmed:
            if rng.random() < 0.2:
                gate = burst(rng)[:, None]
                spectrum = spectrum * gate
                spectrum /= np.sqrt(np.mean(power_of(spectrum)) / STFT.hop + np.float32(1e-6))
                # Lips start before the voice does, and settle after it.
                moving = scipy.ndimage.maximum_filter1d(gate, rng.integers(1, 14), axis=0)
                moving = scipy.ndimage.gaussian_filter1d(moving, 2.5, axis=0)
                rest = lips[np.argsort(lips[:, 0])[: rng.integers(10, 100)]].mean(axis=0)
                lips = rest + moving * (lips - rest)
            lips = lips + self._residual(rng) * rng.uniform(*_RESIDUAL_SIZES)
        elif rng.random() < 0.5:
            lips = lips + self._residual(rng) * rng.uniform(0, 1)
        return fidgeting(rng, Talker(spectrum, lips))

    def _residual(self, rng: np.random.Generator) -> Floats:
        frames = rng.integers(len(self._residuals)) + _FRAMES * rng.uniform(0.7, 1.2)
        return at_frames(self._residuals, frames % (len(self._residuals) - 1)) * rng.choice([-1, 1])

    def _noise(self, rng: np.random.Generator, crowd: list[Talker]) -> Spectrum:
        kind = rng.random()
        if kind < 0.15:
            return _spectrum(self._augmenter.made_up_noise(rng))
        samples = self._recorded_noise(rng)
        if kind < 0.35:
            samples = at_unit_power(samples + self._recorded_noise(rng) * rng.uniform(0.2, 1))
        spectrum = _spectrum(samples)
        if kind > 1 - _BABBLE_SHARE:
            murmurs = [np.roll(t.spectrum, rng.integers(WINDOW_FRAMES), 0) for t in crowd]
            spectrum = (spectrum + sum(murmurs)) / (len(murmurs) + 1) ** 0.5
        return spectrum

    def _recorded_noise(self, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(len(self._noises), p=self._noise_odds)
        return self._augmenter.noise(rng, self._noises[chosen])


def _rival_level(rng: np.random.Generator) -> float:
    """In decibels. Some are the louder, or the network would learn to follow loudness alone."""
    low, high = [(-20, -4), (-4, 4), (3, 10)][rng.choice(3, p=[0.4, 0.48, 0.12])]
    return rng.uniform(low, high)


def _gain(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))


def _spectrum(samples: Floats) -> Spectrum:
    return np.ascontiguousarray(STFT.analyse(samples)[:WINDOW_FRAMES, :BINS])
