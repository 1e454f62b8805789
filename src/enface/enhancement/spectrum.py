"""The short-time Fourier transform, with frames of a fixed duration at any sample rate.

The models know 16 kHz. A recording at another rate is never resampled: its frames last as long,
so its bins lie at the same frequencies, and there are just more or fewer of them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from enface.core.arrays import Floats

MODEL_RATE = 16000

Spectrum = NDArray[np.complexfloating[Any, Any]]

# Most of the energy above a model's range is in hissed sounds, which fill its top third too.
_TOP_BAND = 1 / 3


@dataclass(frozen=True)
class Stft:
    """Sine-window frames of `hop * overlap` samples; frame k is centred on sample `k * hop`."""

    hop: int
    overlap: int

    def at_rate(self, rate: int) -> "Stft":
        """The frames that last as long at `rate` as these do at 16 kHz."""
        return Stft(max(round(self.hop * rate / MODEL_RATE), 1), self.overlap)

    @cached_property
    def window(self) -> Floats:
        size = self.hop * self.overlap
        sine = np.sin(np.pi * (np.arange(size) + 0.5) / size)
        return (sine * np.sqrt(2 / self.overlap)).astype(np.float32)

    def analyse(self, samples: Floats) -> Spectrum:
        """Turn (..., samples) into (..., frames, bins)."""
        half = len(self.window) // 2
        ends = (half, half + -samples.shape[-1] % self.hop)
        padded = np.pad(samples, [(0, 0)] * (samples.ndim - 1) + [ends])
        frames = sliding_window_view(padded, len(self.window), axis=-1)[..., :: self.hop, :]
        return scipy.fft.rfft(frames * self.window)

    def synthesise(self, spectrum: Spectrum, length: int) -> Floats:
        """Turn (..., frames, bins) back into (..., length) samples."""
        frames = scipy.fft.irfft(spectrum, len(self.window)) * self.window
        weights = np.broadcast_to(self.window**2, frames.shape[-2:])
        kept = slice(len(self.window) // 2, len(self.window) // 2 + length)
        return self._overlap_add(frames)[..., kept] / self._overlap_add(weights)[kept]

    def _overlap_add(self, frames: Floats) -> Floats:
        *leading, count, _ = frames.shape
        total = np.zeros((*leading, count + self.overlap - 1, self.hop), frames.dtype)
        for part, piece in enumerate(np.split(frames, self.overlap, axis=-1)):
            total[..., part : part + count, :] += piece
        return total.reshape(*leading, -1)


def power_of(spectrum: Spectrum) -> Floats:
    return spectrum.real**2 + spectrum.imag**2


def first_bins(values: NDArray[Any], bins: int) -> NDArray[Any]:
    """Cut the last axis to `bins`, or fill it up with zeros."""
    missing = max(bins - values.shape[-1], 0)
    return np.pad(values[..., :bins], [(0, 0)] * (values.ndim - 1) + [(0, missing)])


def extend_gain(gain: Floats, power: Floats) -> Floats:
    """Fit a model's (frames, bins) gain to the recording's own number of bins.

    Bins above the model's range keep the share of their power that its top band keeps.
    """
    known, wanted = gain.shape[1], power.shape[1]
    if wanted <= known:
        return gain[:, :wanted]
    top = slice(round(known * (1 - _TOP_BAND)), known)
    weights = power[:, top] + np.finfo(np.float32).tiny
    kept = np.sqrt(np.average(gain[:, top] ** 2, axis=1, weights=weights))
    return np.concatenate([gain, np.repeat(kept[:, None], wanted - known, axis=1)], axis=1)
