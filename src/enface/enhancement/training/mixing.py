"""Training mixtures, made afresh for each step: voices, noise, and right or wrong lips."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import scipy.ndimage

from enface.arrays import Floats, kernel
from enface.articulation.measures import LIP_MEASURES
from enface.enhancement.mask.harmonics import LOW_BINS
from enface.enhancement.mask.network import BINS, FRAME_RATE, STFT, WINDOW_FRAMES
from enface.enhancement.spectrum import Spectrum, power_of
from enface.enhancement.training.sounds import (
    Augmenter,
    Voice,
    at_frames,
    at_unit_power,
    burst,
    log_uniform,
    wander,
)

_FRAMES = np.arange(WINDOW_FRAMES)
_FILMED_SHARE = 0.4
_STEPS_A_STOCK = 24
_CAST = 12
_OPENING = np.array([1, 1, 0.4, 1, 0.6, -0.3, 0, 1])  # how each measure moves as the mouth opens
_PERSONAL = np.array([0.7, 1, 1, 0.7, 2, 1.5, 2, 0.7])  # how much it differs between people


@dataclass(frozen=True)
class Talker:
    """One window of a voice at unit power, and of its lips."""

    spectrum: Spectrum
    lips: Floats

    @cached_property
    def loudness(self) -> Floats:
        return power_of(self.spectrum).sum(axis=1)

    @cached_property
    def activity(self) -> Floats:
        return scipy.ndimage.uniform_filter1d(np.sqrt(self.loudness), 30)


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
        # Long ambiences are drawn more often than short events, but not in proportion.
        weights = np.sqrt([len(noise) for noise in noises])
        self._noise_odds = weights / weights.sum()
        self._augmenter, self._seed = Augmenter(np.random.default_rng(seed)), seed
        self._stock = lru_cache(maxsize=1)(self._new_stock)

    def batch(self, step: int, rng: np.random.Generator, size: int) -> dict[str, Floats]:
        """The examples of one step."""
        talkers, noises = self._stock(step // _STEPS_A_STOCK, 6 * size + _CAST)
        examples = []
        for _ in range(size):
            cast = [talkers[i] for i in rng.choice(len(talkers), _CAST, replace=False)]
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
        return talkers, [self._noise(rng, talkers[i : i + _CAST]) for i in range(size * 2 // 3)]

    def _example(
        self, rng: np.random.Generator, cast: list[Talker], noise: Spectrum
    ) -> dict[str, Floats]:
        own, *others = cast
        rival = _most_simultaneous(own, others[: rng.choice([1, 4, 4])])
        crowd = others[4:]
        has_rival = rng.random() < 0.6
        odds = [0.87, 0.02, 0.04, 0.07] if has_rival else [0.62, 0.12, 0.26, 0]
        picture = rng.choice(["right", "missing", "wrong", "listening"], p=odds)

        voices = own.spectrum
        if has_rival:
            intruder = _in_pauses(rng, own, rival) if rng.random() < 0.15 else rival.spectrum
            voices = voices + intruder * _gain(-rng.normal(0.5, 3.5))
            if rng.random() < 0.08:
                voices = voices + crowd[0].spectrum * _gain(-rng.uniform(3, 15))
        wanted, lips = (own.spectrum if picture == "right" else voices), own.lips
        if picture == "wrong":
            lips = _wrong_lips(rng, own, crowd)
        elif picture == "listening":
            voices = voices if rng.random() < 0.2 else own.spectrum
            wanted, lips = np.zeros_like(voices), self._residual(rng) + _fidgets(rng)
            lips *= rng.random() ** 2

        is_noisy = rng.random() < (0.3 if has_rival else 0.65)
        snr = rng.normal(10 if has_rival else 1, 6) if is_noisy else rng.uniform(30, 60)
        mixture = voices + noise * _gain(-snr)
        band = np.arange(BINS) < (rng.integers(135, BINS) if rng.random() < 0.08 else BINS)
        seen = _visibility(rng) * (picture != "missing")
        talking = scipy.ndimage.maximum_filter1d(own.loudness > 0.03 * own.loudness.mean(), 7)
        power = power_of(mixture) * band
        return {
            "power": power,
            "lips": _another_face(rng, lips),
            "seen": seen,
            "talking": talking * seen * (picture == "right"),
            "mismatch": np.array(picture == "wrong"),
            "second_voice": np.array(voices is not own.spectrum),
            "rival_root": np.sqrt(np.abs(voices[:, :LOW_BINS] - wanted[:, :LOW_BINS])),
            **_ideal_gain("voices", voices, mixture, power),
            **_ideal_gain("wanted", wanted, mixture, power),
        }

    def _talker(self, rng: np.random.Generator) -> Talker:
        is_filmed = not self._unfilmed or rng.random() < _FILMED_SHARE
        pool = self._filmed if is_filmed else self._unfilmed
        voice = pool[int(rng.integers(len(pool)))]
        samples, frames = self._augmenter.voice(rng, voice)
        lag = rng.normal(0, 0.025 * FRAME_RATE) + 0.4 * wander(rng, WINDOW_FRAMES, 8)
        lips, spectrum = at_frames(voice.lips, frames + lag), _spectrum(samples)
        if not is_filmed:
            if rng.random() < 0.5:
                gate = burst(rng)[:, None]
                spectrum = spectrum * gate
                spectrum /= np.sqrt(np.mean(power_of(spectrum)) / STFT.hop + np.float32(1e-6))
                # Lips start before the voice does, and settle after it.
                moving = scipy.ndimage.maximum_filter1d(gate, rng.integers(1, 14), axis=0)
                moving = scipy.ndimage.gaussian_filter1d(moving, 2.5, axis=0)
                rest = lips[np.argsort(lips[:, 0])[: rng.integers(10, 100)]].mean(axis=0)
                lips = rest + moving * (lips - rest)
            lips = lips + self._residual(rng) * rng.uniform(0.5, 1.5)
        elif rng.random() < 0.5:
            lips = lips + self._residual(rng) * rng.uniform(0, 1)
        return _fidgeting(rng, Talker(spectrum, lips))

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
        if kind > 0.93:  # babble
            murmurs = [np.roll(t.spectrum, rng.integers(WINDOW_FRAMES), 0) for t in crowd]
            spectrum = (spectrum + sum(murmurs)) / (len(murmurs) + 1) ** 0.5
        return spectrum

    def _recorded_noise(self, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(len(self._noises), p=self._noise_odds)
        return self._augmenter.noise(rng, self._noises[chosen])


def _gain(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))


def _spectrum(samples: Floats) -> Spectrum:
    return np.ascontiguousarray(STFT.analyse(samples)[:WINDOW_FRAMES, :BINS])


def _ideal_gain(name: str, part: Spectrum, mixture: Spectrum, power: Floats) -> dict[str, Floats]:
    """What the loss needs to know of a part of the mixture, without its phase.

    A real gain g leaves the error `power * (g - ideal)**2`, summed, plus `lost` whatever g is.
    """
    ideal, root, lost = _project(part.ravel(), mixture.ravel(), power.ravel())
    return {
        name: ideal.reshape(power.shape),
        f"{name}_root": root.reshape(power.shape),
        f"{name}_lost": np.array(max(lost, 0)),
    }


@kernel
def _project(part: Spectrum, mixture: Spectrum, power: Floats) -> tuple[Floats, Floats, float]:
    ideal, root, lost = np.empty_like(power), np.empty_like(power), np.float32(0)
    for i in range(len(power)):
        counts = np.float32(power[i] > 0)
        real, imaginary = part[i].real * counts, part[i].imag * counts
        own = real * real + imaginary * imaginary
        shared = real * mixture[i].real + imaginary * mixture[i].imag
        ideal[i], root[i] = shared / (power[i] + np.float32(1e-12)), np.sqrt(np.sqrt(own))
        lost += own - shared * ideal[i]
    return ideal, root, float(lost)


def _fidgeting(rng: np.random.Generator, talker: Talker) -> Talker:
    """In their pauses people breathe through the mouth, smile, and rest in shapes of their own."""
    speaks = scipy.ndimage.maximum_filter1d(talker.loudness > 0.02 * talker.loudness.mean(), 15)
    pauses = scipy.ndimage.gaussian_filter1d(1.0 - speaks, 2)[:, None]
    return Talker(talker.spectrum, talker.lips + pauses * _fidgets(rng))


def _fidgets(rng: np.random.Generator) -> Floats:
    breaths = np.maximum(wander(rng, WINDOW_FRAMES, int(rng.integers(3, 10))), 0)
    breaths = (
        scipy.ndimage.gaussian_filter1d(breaths, 3)[:, None] * _OPENING * rng.uniform(-0.3, 2.5)
    )
    return breaths + rng.normal(0, 0.5, LIP_MEASURES)


def _wrong_lips(rng: np.random.Generator, own: Talker, crowd: list[Talker]) -> Floats:
    """The talker's lips out of sync, or another's, often one who talks at much the same times."""
    if rng.random() < 0.35:
        shift = rng.choice([-1, 1]) * log_uniform(rng, 0.2, 1.5) * FRAME_RATE
        return np.roll(own.lips, round(shift), axis=0)
    return _most_simultaneous(own, crowd[1 : rng.choice([2, _CAST])]).lips


def _most_simultaneous(own: Talker, others: list[Talker]) -> Talker:
    """The one whose timing says least about who is who."""
    return min(others, key=lambda other: float(np.abs(other.activity - own.activity).sum()))


def _in_pauses(rng: np.random.Generator, own: Talker, rival: Talker) -> Spectrum:
    """The rival's voice only where the talker is silent, if that leaves enough of it."""
    speaks = own.loudness > 0.02 * own.loudness.mean()
    gate = 1.0 - scipy.ndimage.maximum_filter1d(speaks, rng.integers(9, 30))
    if gate @ rival.loudness < 0.1 * rival.loudness.sum():
        return rival.spectrum
    return rival.spectrum * scipy.ndimage.uniform_filter1d(gate, 3).astype(np.float32)[:, None]


def _mumbled(rng: np.random.Generator, lips: Floats) -> Floats:
    """Lips that hardly move for a while, as in "two soon", though the voice goes on."""
    inside = np.abs(_FRAMES - rng.integers(WINDOW_FRAMES)) < rng.uniform(0.2, 0.7) * FRAME_RATE
    weight = scipy.ndimage.gaussian_filter1d(inside * rng.uniform(0.5, 1), 3)[:, None]
    return lips + weight * (np.median(lips[inside], axis=0) - lips)


def _another_face(rng: np.random.Generator, lips: Floats) -> Floats:
    """The same motion on a face that moves differently, tracked less well."""
    lips = _mumbled(rng, lips) if rng.random() < 0.15 else lips
    blend = np.diag(np.exp(rng.normal(0, 0.25, LIP_MEASURES)))
    blend += rng.normal(0, 0.1, blend.shape) * _PERSONAL
    lips = lips @ blend * log_uniform(rng, 0.6, 1.6)
    if rng.random() < 0.3:
        lips = scipy.ndimage.gaussian_filter1d(lips, rng.uniform(0.5, 2), axis=0)
    filmed = lips[::2]  # at 25 frames a second
    filmed = filmed + rng.standard_normal(filmed.shape) * log_uniform(rng, 0.01, 0.25)
    knots = rng.standard_normal((5, LIP_MEASURES))
    drift = at_frames(knots, _FRAMES * 4 / WINDOW_FRAMES) * rng.uniform(0, 0.4)
    return at_frames(filmed, _FRAMES / 2) + drift


def _visibility(rng: np.random.Generator) -> Floats:
    seen = np.ones(WINDOW_FRAMES)
    if rng.random() < 0.12:
        centre, half = rng.integers(WINDOW_FRAMES), log_uniform(rng, 1, 45)
        seen[np.abs(_FRAMES - centre) < half] = 0
    return seen
