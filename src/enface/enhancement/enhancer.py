"""What every enhancer offers, and cleaning sound with one."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from enface.arrays import Floats, Mask
from enface.articulation.features import VisualFeatures
from enface.enhancement.spectrum import Stft, extend_gain, power_of
from enface.enhancement.stream import in_pieces, limited
from enface.frontal.clip import Clip
from enface.render.settings import ViewSettings
from enface.tracking.motion import Motion

_PIECE_SECONDS, _MARGIN_SECONDS = 30, 6


class Enhancer(Protocol):
    """A model that gives a gain to each bin of its `stft`, from `features` numbers of the lips."""

    stft: Stft
    features: int
    views: ViewSettings

    def watch(self, clip: Clip, motion: Motion) -> VisualFeatures:
        """Take what it needs from one person's picture."""

    def gain(self, power: Floats, features: Floats, seen: Mask) -> Floats:
        """Gains from 0 to 1 for the lowest bins of a (frames, bins) power spectrum."""


def clean_blocks(
    enhancer: Enhancer,
    blocks: Iterable[Floats],
    visual: VisualFeatures,
    *,
    rate: int,
    start: float = 0.0,
    ceiling: float = np.inf,
) -> Iterator[Floats]:
    """Clean (channels, samples) blocks whose first sample lies at `start` on the picture's clock.

    All channels get the same gains, which keeps the voice's place between them.
    """
    stft = enhancer.stft.at_rate(rate)

    def clean(samples: Floats, position: int) -> Floats:
        spectrum = stft.analyse(np.nan_to_num(samples, posinf=0, neginf=0))
        power = power_of(spectrum).mean(axis=0)
        seconds = start + (position + stft.hop * np.arange(len(power))) / rate
        spectrum *= extend_gain(enhancer.gain(power, *visual.at(seconds)), power)
        return limited(stft.synthesise(spectrum, samples.shape[1]), rate, ceiling)

    return in_pieces(blocks, clean, size=_PIECE_SECONDS * rate, margin=_MARGIN_SECONDS * rate)
