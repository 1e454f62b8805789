"""Pitch as a layer. Dense layers are slow to learn that a voice is a comb of harmonics."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from enface.core.arrays import Floats

PITCHES = 80
LOW_BINS = 96  # to 2.4 kHz; higher harmonics blur within a frame

_BANDS = 3


@cache
def _tables() -> dict[str, Floats]:
    hertz, pitch = 25.0 * np.arange(LOW_BINS), np.geomspace(72, 360, PITCHES)[:, None]
    comb = np.where(hertz > pitch / 2, np.cos(2 * np.pi * hertz / pitch), -1)
    # Each fades out with frequency, and ignores a flat spectrum.
    fades = np.array([np.exp(-((hertz / reach) ** 2)) * (hertz > 40) for reach in (1400, 550)])
    weighted = comb * fades[:, None]
    weighted -= fades[:, None] * weighted.sum(-1, keepdims=True) / fades.sum(-1)[:, None, None]
    sieves = weighted / np.linalg.norm(weighted, axis=-1, keepdims=True)
    bands = [np.interp(hertz, [200, 800, 2400], row) for row in np.eye(_BANDS)]
    return {"comb": comb, "sieves": sieves.reshape(-1, LOW_BINS).T, "bands": np.array(bands)}


def _table(name: str, like: Tensor) -> Tensor:
    return torch.as_tensor(_tables()[name], dtype=torch.float32, device=like.device)


def salience(root: Tensor) -> Tensor:
    """How well each pitch explains (..., bins) square roots of magnitudes: (..., 2, pitches).

    The first row weighs many harmonics, and the second the lowest few.
    """
    return (root[..., :LOW_BINS] @ _table("sieves", root)).unflatten(-1, (2, PITCHES))


class Harmonics(nn.Module):
    """Estimates the pitch of the wanted and of the competing voice, to shape the masks.

    The comb of each pitch's harmonics is added to the masks' log odds.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.hear = nn.Linear(2 * PITCHES, width, bias=False)
        self.norm = nn.LayerNorm(width)
        self.expect, self.trust = nn.Linear(width, 2 * PITCHES), nn.Linear(width, 4)
        self.recall = nn.Linear(2 * PITCHES, width, bias=False)
        self.reshape = nn.Linear(PITCHES, LOW_BINS, bias=False)
        self.depth = nn.Linear(width, 4 * _BANDS)
        for layer in (self.hear, self.expect, self.trust, self.recall, self.reshape, self.depth):
            nn.init.zeros_(layer.weight)

    def pick(self, state: Tensor, evidence: Tensor) -> Tensor:
        """(batch, frames, 2, pitches) log odds, from the mixture's salience."""
        state = self.norm(state)
        trust = 2 + self.trust(state).unflatten(-1, (2, 2, 1))
        heard = (trust * evidence[:, :, None]).sum(3)
        return (self.expect(state).unflatten(-1, (2, PITCHES)) + heard).float()

    def combs(self, state: Tensor, chances: Tensor) -> Tensor:
        """What to add to the lowest bins of both masks' log odds: (batch, frames, 2, 96)."""
        shapes = chances @ _table("comb", state) + self.reshape(chances)
        depths = self.depth(state).unflatten(-1, (2, 2, _BANDS)) @ _table("bands", state)
        return (depths * shapes[:, :, None]).sum(3)
