"""The interface that the mask model and the VAEs share, and the types that they return."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats, Ints, Mask
from enface.enhancement.spectrum import Spectrum, Stft
from enface.face.lips.features import VisualFeatures
from enface.face.lips.measures import LIP_MEASURES
from enface.face.render.settings import ViewSettings
from enface.face.tracking.people import Person


class Lips(NamedTuple):
    """One person's `features` in each frame of a spectrum. They are zero where not `seen`."""

    features: Floats
    seen: Mask

    @classmethod
    def unseen(cls, frames: int) -> Self:
        return cls(np.zeros((frames, LIP_MEASURES), np.float32), np.zeros(frames, bool))

    def at(self, frames: Ints) -> "Lips":
        """Past the end, the last frame stands in."""
        return Lips(self.features.take(frames, 0, mode="clip"), self.seen.take(frames, mode="clip"))


class Separated(NamedTuple):
    """One person's voice in a mixture. All values are from 0 to 1.

    Attributes
    ----------
    share : ndarray, shape (frames, bins)
        The part of the speech in each bin that is theirs.
    sure : ndarray, shape (frames,)
        How far `share` can be trusted in each frame.
    talking : ndarray, shape (frames,), or None
        Whether their voice is heard. It is None unless their voice was learned.
    """

    share: Floats
    sure: Floats
    talking: Floats | None = None


class Hearing(NamedTuple):
    """What an enhancer finds in a spectrum's lowest bins.

    `voices` is the gain that keeps all speech. `overlap` is 1 in the frames that hold two voices,
    and there some people's voices are `separated`, by face.
    """

    voices: Floats
    overlap: Floats
    separated: Mapping[int, Separated]


class Enhancer(Protocol):
    """A model that gives a gain to each bin of its `stft`, from `features` numbers of the lips."""

    stft: Stft
    features: int
    views: ViewSettings
    learner: Path | None
    """The file from which it starts to learn a recording's voices, if it can."""

    def watch(self, clip: Clip, person: Person) -> VisualFeatures:
        """Compute the visual features that this model needs, for one person."""

    def hear(self, spectrum: Spectrum, people: Mapping[int, Lips]) -> Hearing:
        """Find the speech and each person's voice in a (frames, bins) spectrum."""
