"""A recording as the matching sees it: the sound and everyone's lips, in short sections."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from enface.core.arrays import Floats, Ints
from enface.face.lips.features import VisualFeatures
from enface.face.voice.agreement import (
    STEP_FRAMES,
    LipSignal,
    agreement,
    by_step,
    evidence,
    excerpt,
    heard_signal,
    lip_signals,
)
from enface.face.voice.predictor import Prediction
from enface.face.voice.spectrum import FRAME_RATE

# A section has one offset. It is long enough to show it, and short enough to follow a drift.
_SHORTEST_STEPS, _LONGEST_STEPS = 5, 70


@dataclass(frozen=True)
class Section:
    """Some whole steps of the picture, and the lips that are in view in them."""

    frames: range
    lips: Sequence[LipSignal]
    follows_cut: bool

    @property
    def faces(self) -> list[int]:
        return sorted({lips.face for lips in self.lips})

    @property
    def span(self) -> tuple[float, float]:
        """Its start and end in seconds."""
        return self.frames.start / FRAME_RATE, self.frames.stop / FRAME_RATE


class Timeline:
    """Frames count at 50 a second from the first picture.

    Parameters
    ----------
    faces
        Each person's lip measures, by their number.
    seconds
        How long the picture lasts.
    cuts
        The times at which the offset may well change.
    """

    def __init__(
        self,
        prediction: Prediction,
        faces: Mapping[int, VisualFeatures],
        directions: Floats,
        *,
        seconds: float,
        cuts: Iterable[float] = (),
    ) -> None:
        self.prediction, self.seconds = prediction, seconds
        self.heard = heard_signal(prediction, directions)
        self.lips = [s for face, seen in faces.items() for s in lip_signals(face, seen, directions)]
        self.sections = _sections(self.lips, seconds, cuts)

    def agreement(self, section: Section, lags: Ints) -> tuple[Floats, Floats]:
        """`agreement` for each of the section's faces: two arrays of (steps, faces, lags)."""
        faces = section.faces
        both = np.zeros((2, len(section.frames) // STEP_FRAMES, len(faces), len(lags)))
        for lips in section.lips:
            own = agreement(self.heard, lips, section.frames, lags)
            both[:, :, faces.index(lips.face)] += own
        return both[0], both[1]

    def evidence(self, section: Section, lags: Ints) -> Floats:
        """(steps, faces, lags): the evidence that each face says the sound."""
        return evidence(*self.agreement(section, lags))

    def seen(self, section: Section) -> Floats:
        """(steps, faces): the share of each step in which each face's lips are seen."""
        faces, frames = section.faces, section.frames
        shares = np.zeros((len(frames) // STEP_FRAMES, len(faces)))
        for lips in section.lips:
            seen = excerpt(lips.seen, frames.start - lips.first, len(frames))
            shares[:, faces.index(lips.face)] += by_step(seen) / STEP_FRAMES
        return shares

    def on_picture(self, values: Floats, frames: range, lag: int) -> Floats:
        """What the sound has for each frame, such as its `speech`, at the picture's `frames`."""
        return excerpt(values, frames.start + lag, len(frames))


def _sections(signals: Sequence[LipSignal], seconds: float, cuts: Iterable[float]) -> list[Section]:
    last = max(int(np.ceil(seconds * FRAME_RATE / STEP_FRAMES)), 1)
    edges = [0]
    for step in sorted({round(cut * FRAME_RATE / STEP_FRAMES) for cut in cuts}):
        if edges[-1] + _SHORTEST_STEPS <= step <= last - _SHORTEST_STEPS:
            edges.append(step)
    starts = []
    for start, stop in pairwise([*edges, last]):
        count = -((start - stop) // _LONGEST_STEPS)
        starts += np.linspace(start, stop, count, endpoint=False).round().astype(int).tolist()
    bounds = STEP_FRAMES * np.array([*starts, last])
    in_view = defaultdict(list)
    for lips in signals:
        first, stop = np.searchsorted(bounds, [lips.first + 1, lips.stop]).tolist()
        for number in range(first - 1, stop):
            in_view[number].append(lips)
    after_cuts = {STEP_FRAMES * edge for edge in edges}
    return [
        Section(range(start, stop), in_view[number], start in after_cuts)
        for number, (start, stop) in enumerate(pairwise(bounds.tolist()))
    ]
