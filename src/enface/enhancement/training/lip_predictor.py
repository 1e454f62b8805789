"""Predicting lips from clean sound, so that voices that were never filmed can be trained on."""

from collections.abc import Sequence

import numpy as np
import scipy.ndimage
import torch
from torch import Tensor, nn

from enface.arrays import Floats
from enface.articulation.measures import LIP_MEASURES
from enface.enhancement.mask.network import BINS, STFT, WINDOW_FRAMES, ConvBlock
from enface.enhancement.spectrum import power_of
from enface.enhancement.training.sounds import (
    Augmenter,
    Voice,
    at_frames,
    at_unit_power,
    log_uniform,
)
from enface.learning.store import StoredModel

_BANDS = 32
# How two bands' loudness, one for open and one for spread lips, moves each measure.
_SKETCH = np.array([[1, 1, 1, 0.5, 0.5, 0, 0, 0.8], [0, 0.1, 0, 0.5, -0.5, 1, 0.5, 0]], np.float32)


class LipPredictor(StoredModel):
    """Maps coarse band levels, which say little about who is speaking, to lip measures."""

    architecture = "lip predictor"

    def __init__(self, *, width: int = 96) -> None:
        super().__init__(width=width)
        blocks = [ConvBlock(width, dilation) for dilation in (1, 2, 4)]
        self.layers = nn.Sequential(
            nn.Linear(_BANDS, width), *blocks, nn.Linear(width, LIP_MEASURES)
        )

    def forward(self, levels: Tensor) -> Tensor:
        return self.layers(levels)

    def error(self, levels: Tensor, lips: Tensor) -> Tensor:
        """The mean squared error, whatever the lips' rest shape."""
        return (self(levels).float() - lips).var(dim=1).mean()

    @torch.inference_mode()
    def predict(self, samples: Floats) -> Floats:
        """(frames, 8) lips for clean 16 kHz speech."""
        lips = self(torch.from_numpy(band_levels(samples))[None])[0].numpy()
        return scipy.ndimage.gaussian_filter1d(lips, 1, axis=0)


def band_levels(samples: Floats) -> Floats:
    """(frames, 32) levels in mel-like bands, relative to each band's loud moments."""
    edges = np.geomspace(4 + 28, BINS + 28, _BANDS + 2) - 28
    bands = [np.interp(np.arange(BINS), edges[k : k + 3], [0, 1, 0]) for k in range(_BANDS)]
    power = power_of(STFT.analyse(at_unit_power(samples))[:, :BINS]) @ np.array(bands, np.float32).T
    loud = (power.sum(axis=0) / (np.sqrt(power).sum(axis=0) + 1e-9)) ** 2
    # The floor hides the room's own noise, which differs from corpus to corpus.
    return np.log(power / (loud + 1e-9) + 0.002) / 3 + 1


def predictor_batch(
    rng: np.random.Generator, augmenter: Augmenter, filmed: Sequence[Voice], size: int
) -> dict[str, Floats]:
    """Real lips, with the levels of their voice at other pitches, speeds and colours."""
    levels, lips = [], []
    for index in rng.integers(len(filmed), size=size):
        samples, frames = augmenter.voice(rng, filmed[index])
        hiss = rng.standard_normal(len(samples), np.float32) * log_uniform(rng, 1e-4, 0.02)
        levels.append(band_levels(samples + hiss)[:WINDOW_FRAMES])
        lips.append(at_frames(filmed[index].lips, frames))
    return {"levels": np.stack(levels), "lips": np.stack(lips, dtype=np.float32)}


def sketch_lips(samples: Floats) -> Floats:
    """Lips that simply follow loudness: a plain cue, from which training starts."""
    power = power_of(STFT.analyse(at_unit_power(samples)))
    loudness = np.stack([power[:, 16:44].sum(axis=1), power[:, 44:100].sum(axis=1)], 1) ** 0.15
    loudness = scipy.ndimage.gaussian_filter1d(loudness, 2, axis=0)
    return (loudness - loudness.mean(axis=0)) / (loudness.std(axis=0) + 1e-6) @ _SKETCH


def sketch_residuals(rng: np.random.Generator) -> Floats:
    """Random motion that blurs sketched lips."""
    return 2.2 * scipy.ndimage.gaussian_filter1d(rng.normal(size=(9000, 2)), 4, axis=0) @ _SKETCH
