"""What every enhancer offers, and taking sound apart with one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.ndimage import uniform_filter1d

from enface.clip import Clip
from enface.core.arrays import Floats, Mask
from enface.enhancement.spectrum import Spectrum, Stft, extend_gain, power_of
from enface.enhancement.stream import in_pieces
from enface.face.lips.features import VisualFeatures
from enface.face.render.settings import ViewSettings
from enface.face.tracking.motion import Motion

_PIECE_SECONDS, _MARGIN_SECONDS = 30, 6
_FADE_FRAMES = 5


class Gains(NamedTuple):
    """From 0 to 1 for each frame's lowest bins: to keep all `voices`, and the person's `own`."""

    voices: Floats
    own: Floats


class Parts(NamedTuple):
    """(channels, samples) arrays that add up to the input."""

    kept: Floats
    noise: Floats
    other_voices: Floats


class Enhancer(Protocol):
    """A model that gives a gain to each bin of its `stft`, from `features` numbers of the lips."""

    stft: Stft
    features: int
    views: ViewSettings

    def watch(self, clip: Clip, motion: Motion) -> VisualFeatures:
        """Take what it needs from one person's picture."""

    def gains(self, spectrum: Spectrum, features: Floats, seen: Mask) -> Gains:
        """For a (frames, bins) spectrum."""


@dataclass(frozen=True)
class Removal:
    """How much is taken out. Where the lips are not seen, so is all speech in `others_turns`."""

    strength: float = 1.0
    noise_only: bool = False
    others_turns: Sequence[tuple[float, float]] = ()

    def applied(self, gains: Gains, seconds: Floats, seen: Mask) -> Gains:
        """The gains to use, in frames at these times."""
        is_others = np.zeros(len(seconds), bool)
        for start, end in self.others_turns:
            is_others[slice(*np.searchsorted(seconds, [start, end]))] = True
        muted = uniform_filter1d((is_others & ~seen).astype(np.float32), _FADE_FRAMES)
        own = gains.voices if self.noise_only else gains.own * (1 - muted[:, None])
        return Gains(*(1 - self.strength * (1 - gain) for gain in (gains.voices, own)))


def separate(
    enhancer: Enhancer,
    blocks: Iterable[Floats],
    visual: VisualFeatures,
    *,
    rate: int,
    start: float = 0.0,
    removal: Removal | None = None,
) -> Iterator[Parts]:
    """Part (channels, samples) blocks whose first sample lies at `start` on the picture's clock.

    All channels get the same gains, which keeps the voice's place between them.
    """
    stft, wanted = enhancer.stft.at_rate(rate), removal or Removal()

    def stacked_parts(samples: Floats, position: int) -> Floats:
        samples = np.nan_to_num(samples, posinf=0, neginf=0)
        spectrum = stft.analyse(samples)
        powers = power_of(spectrum)
        power = powers.mean(axis=0)
        # A plain mean of the channels could cancel the voice.
        loudest = spectrum[powers.sum(axis=(1, 2)).argmax()]
        mono = np.sqrt(power) * np.exp(1j * np.angle(loudest))
        seconds = start + (position + stft.hop * np.arange(len(power))) / rate
        features, seen = visual.at(seconds)
        gains = wanted.applied(enhancer.gains(mono, features, seen), seconds, seen)
        voices, own = (extend_gain(gain, power) for gain in gains)
        noise, others = (
            stft.synthesise(spectrum * share.astype(np.float32), samples.shape[1])
            for share in (1 - voices, voices - own)
        )
        return np.concatenate([samples - noise - others, noise, others])

    size, margin = _PIECE_SECONDS * rate, _MARGIN_SECONDS * rate
    for piece in in_pieces(blocks, stacked_parts, size=size, margin=margin):
        yield Parts(*np.split(piece, len(Parts._fields)))


def cleaned(
    enhancer: Enhancer,
    channels: Floats,
    visual: VisualFeatures,
    *,
    rate: int,
    removal: Removal | None = None,
) -> Floats:
    """What `separate` keeps of a (channels, samples) array."""
    parts = separate(enhancer, [channels], visual, rate=rate, removal=removal)
    return np.concatenate([channels[:, :0], *(part.kept for part in parts)], axis=1)
