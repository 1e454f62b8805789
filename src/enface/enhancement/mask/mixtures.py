"""Mixtures of two known voices, on which the network learns to keep one of them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

import numpy as np
import torch

from enface.enhancement.enhancer import Lips
from enface.enhancement.enrolment import Enrolment
from enface.enhancement.mask.network import BINS, STFT, WINDOW_FRAMES, MaskNetwork
from enface.enhancement.spectrum import Spectrum

# Half a minute of a voice is soon memorized, unless its speed and tone are varied.
_LENGTHS_PERCENT = (92, 96, 100, 100, 104, 108)
_TONE_NEPERS = 0.25  # the standard deviation of the random frequency response
_RIVAL_DB = (-8.0, 6.0)  # the level of the competing voice, relative to the wanted one
_WITHOUT_LIPS_SHARE = 0.3  # of the mixtures
_PAUSING_SHARE = 0.2  # of the mixtures, in which one of the two voices pauses
_PAUSE_FRAMES = 80


class KnownVoice(Protocol):
    def window(self, rng: np.random.Generator) -> tuple[Spectrum, Lips]:
        """Some of its speech at about unit power, with the lips that say it."""

    def listening(self, rng: np.random.Generator) -> Lips:
        """The same lips in silence."""


class Mixture(NamedTuple):
    mixture: Spectrum
    wanted: Spectrum
    lips: Lips


class AugmentedEnrolment:
    """One voice, at several speeds."""

    def __init__(self, enrolment: Enrolment) -> None:
        from scipy.signal import resample_poly  # which is slow to import

        self._enrolment, level = enrolment, enrolment.samples.std() + 1e-9
        self._samples = {
            n: resample_poly(enrolment.samples / level, n, 100) for n in _LENGTHS_PERCENT
        }

    def window(self, rng: np.random.Generator) -> tuple[Spectrum, Lips]:
        percent = int(rng.choice(_LENGTHS_PERCENT))
        samples, length = self._samples[percent], WINDOW_FRAMES * STFT.hop
        first = rng.integers(len(samples) - length)
        spectrum = STFT.analyse(samples[first : first + length])[:WINDOW_FRAMES, :BINS]
        tone = np.interp(np.arange(BINS), np.linspace(0, BINS, 8), rng.normal(0, _TONE_NEPERS, 8))
        frames = ((first / STFT.hop + np.arange(WINDOW_FRAMES)) * 100 / percent).round().astype(int)
        return spectrum * np.exp(tone), self._enrolment.lips.at(frames)

    def listening(self, rng: np.random.Generator) -> Lips:
        lips = self._enrolment.listening
        return lips.at(
            rng.integers(max(len(lips.seen) - WINDOW_FRAMES, 1)) + np.arange(WINDOW_FRAMES)
        )


def training_batch(
    pairs: Iterable[tuple[KnownVoice, KnownVoice]], rng: np.random.Generator
) -> dict[str, torch.Tensor]:
    """A batch in which the first voice of each pair is wanted."""
    mixtures, wanted, lips = zip(*(_mixture(*pair, rng) for pair in pairs), strict=True)
    features, seen = zip(*lips, strict=True)
    arrays = {"mixture": mixtures, "wanted": wanted, "lips": features, "seen": seen}
    return {name: torch.from_numpy(np.array(each)) for name, each in arrays.items()}


def error_db(
    network: MaskNetwork, batch: Mapping[str, torch.Tensor], codes: torch.Tensor
) -> torch.Tensor:
    """The mean error against the mixture's power, given the wanted voices' codes."""
    batch = {name: tensor.to(network.device) for name, tensor in batch.items()}
    mixture = batch["mixture"]
    power = mixture.real**2 + mixture.imag**2
    share = network(power, batch["lips"], batch["seen"].float(), codes).share
    error = torch.view_as_real(share * mixture - batch["wanted"]).square().sum((1, 2, 3))
    return 10 * (error / (power.sum((1, 2)) + 1e-12) + 1e-3).log10().mean()


def _mixture(target: KnownVoice, other: KnownVoice, rng: np.random.Generator) -> Mixture:
    own, lips = target.window(rng)
    rival, _ = other.window(rng)
    rival *= 10 ** (rng.uniform(*_RIVAL_DB) / 20)
    # One of them pauses. With a whole window of one voice, the easy cases would rule the loss.
    pause = np.roll(np.arange(WINDOW_FRAMES) < _PAUSE_FRAMES, rng.integers(WINDOW_FRAMES))
    if (kind := rng.random()) < _PAUSING_SHARE / 2:
        rival[pause] = 0
    elif kind < _PAUSING_SHARE:
        own[pause], listening = 0, target.listening(rng)
        lips.features[pause], lips.seen[pause] = listening.features[pause], listening.seen[pause]
    if rng.random() < _WITHOUT_LIPS_SHARE:
        lips = Lips.unseen(WINDOW_FRAMES)
    return Mixture((own + rival).astype(np.complex64), own.astype(np.complex64), lips)
