"""What every enhancer offers."""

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
        Of the speech.
    sure : ndarray, shape (frames,)
        That share may be relied on.
    talking : ndarray, shape (frames,), or None
        Their voice is in the sound. Only a voice that was learned tells that.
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
        """Take what it needs from one person's picture."""

    def hear(self, spectrum: Spectrum, people: Mapping[int, Lips]) -> Hearing:
        """For a (frames, bins) spectrum, and one person or more."""
