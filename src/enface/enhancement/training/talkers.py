"""A voice with its lips, and the ways in which real lips differ from ideal ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.ndimage

from enface.core.arrays import Floats
from enface.enhancement.mask.network import FRAME_RATE, WINDOW_FRAMES
from enface.enhancement.spectrum import Spectrum, power_of
from enface.face.lips.measures import LIP_MEASURES
from enface.learning.augmentation.sounds import at_frames, log_uniform, wander

_FRAMES = np.arange(WINDOW_FRAMES)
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
    def timbre(self) -> Floats:
        """Where the voice's power lies under 500 Hz, which is mostly its pitch."""
        low = np.sqrt(power_of(self.spectrum[:, 3:20]).sum(axis=0)) + 1e-9
        return low / np.linalg.norm(low)

    @cached_property
    def activity(self) -> Floats:
        return scipy.ndimage.uniform_filter1d(np.sqrt(self.loudness), 30)


def fidgeting(rng: np.random.Generator, talker: Talker) -> Talker:
    """In their pauses people breathe through the mouth, smile, and rest in shapes of their own."""
    speaks = scipy.ndimage.maximum_filter1d(talker.loudness > 0.02 * talker.loudness.mean(), 15)
    pauses = scipy.ndimage.gaussian_filter1d(1.0 - speaks, 2)[:, None]
    return Talker(talker.spectrum, talker.lips + pauses * fidgets(rng))


def fidgets(rng: np.random.Generator) -> Floats:
    breaths = np.maximum(wander(rng, WINDOW_FRAMES, int(rng.integers(3, 10))), 0)
    breaths = (
        scipy.ndimage.gaussian_filter1d(breaths, 3)[:, None] * _OPENING * rng.uniform(-0.3, 2.5)
    )
    return breaths + rng.normal(0, 0.5, LIP_MEASURES)


def wrong_lips(rng: np.random.Generator, own: Talker, crowd: list[Talker]) -> Floats:
    """The talker's lips out of sync, or another's, often one who talks at much the same times."""
    if rng.random() < 0.35:
        shift = rng.choice([-1, 1]) * log_uniform(rng, 0.2, 1.5) * FRAME_RATE
        return np.roll(own.lips, round(shift), axis=0)
    return most_simultaneous(own, crowd[1 : rng.choice([2, len(crowd)])]).lips


def most_simultaneous(own: Talker, others: list[Talker]) -> Talker:
    """The talker who speaks most nearly at the same times as `own`, which is the hard case."""
    return min(others, key=lambda other: float(np.abs(other.activity - own.activity).sum()))


def in_pauses(rng: np.random.Generator, own: Talker, rival: Talker) -> Spectrum:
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


def another_face(rng: np.random.Generator, lips: Floats) -> Floats:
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


def visibility(rng: np.random.Generator) -> Floats:
    seen = np.ones(WINDOW_FRAMES)
    if rng.random() < 0.12:
        centre, half = rng.integers(WINDOW_FRAMES), log_uniform(rng, 1, 45)
        seen[np.abs(_FRAMES - centre) < half] = 0
    return seen
