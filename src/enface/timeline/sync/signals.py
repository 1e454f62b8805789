"""A recording as the matching sees it: the sound and everyone's lips, in short sections."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from enface.core.arrays import Floats, Ints
from enface.face.lips.features import VisualFeatures
from enface.media.retiming import Retiming
from enface.timeline.sync.agreement import (
    STEP_FRAMES,
    LipSignal,
    agreement,
    by_step,
    evidence,
    excerpt,
    heard_signal,
    lip_signals,
)
from enface.timeline.sync.predictor import Prediction
from enface.timeline.sync.spectrum import FRAME_RATE

_BEYOND_THE_END_FRAMES = 2 * FRAME_RATE  # a last shot may have its own offset
_SHORTEST_STEPS = 5  # of a section
_LONGEST_STEPS = 70  # of a section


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


class Signals:
    """Frames count at 50 a second from the first picture.

    Parameters
    ----------
    faces
        Each person's lip measures, by their number.
    seconds
        How long the picture lasts.
    cuts
        The times at which the picture is cut.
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
        self.prediction, self.seconds, self.cuts = prediction, seconds, list(cuts)
        self.directions = directions
        self.heard = heard_signal(prediction, directions)
        self.lips = [s for face, seen in faces.items() for s in lip_signals(face, seen, directions)]
        self.sections = self.divided(_LONGEST_STEPS)

    def retimed(self, retiming: Retiming) -> Self:
        """The same with the sound moved onto the picture's clock."""
        times = np.arange(self.sections[-1].frames.stop + _BEYOND_THE_END_FRAMES) / FRAME_RATE
        places = np.where(retiming.has_sound(times), retiming.sound_time(times) * FRAME_RATE, -1)
        other = copy.copy(self)
        other.heard = sampled(self.heard, places)
        other.prediction = Prediction(*(sampled(v, places) for v in vars(self.prediction).values()))
        return other

    def section(self, frames: range) -> Section:
        """Any whole steps as a section."""
        inner = frames[2:-2]  # a face of the next shot may reach in by a frame or two
        in_view = [s for s in self.lips if s.first < inner.stop and inner.start < s.stop]
        return Section(frames, in_view, follows_cut=False)

    def divided(self, longest_steps: int) -> list[Section]:
        """The picture in sections that end at cuts."""
        return _sections(self.lips, self.seconds, self.cuts, longest_steps)

    def speech_in_view(self, section: Section, lag: int = 0) -> float:
        """The seconds of speech during which some lips are seen."""
        speech = self.on_picture(self.prediction.speech, section.frames, lag)
        return float(by_step(speech) @ self.seen(section).max(axis=1, initial=0) / FRAME_RATE)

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
        return _by_face(section, lambda lips: lips.seen)

    def moving(self, section: Section) -> Floats:
        """The same for lips that are seen to move as in speech."""
        return _by_face(section, lambda lips: lips.moving)

    def on_picture(self, values: Floats, frames: range, lag: int = 0) -> Floats:
        """What the sound has for each frame, such as its `speech`, at the picture's `frames`."""
        return excerpt(values, frames.start + lag, len(frames))


def _by_face(section: Section, values: Callable[[LipSignal], np.ndarray]) -> Floats:
    faces, frames = section.faces, section.frames
    shares = np.zeros((len(frames) // STEP_FRAMES, len(faces)))
    for lips in section.lips:
        own = excerpt(values(lips), frames.start - lips.first, len(frames))
        shares[:, faces.index(lips.face)] += by_step(own) / STEP_FRAMES
    return shares


def sampled(values: Floats, places: Floats) -> Floats:
    """Rows at fractional places, with zeros outside."""
    rows, columns = np.arange(len(values)), values.reshape(len(values), -1).T
    between = [np.interp(places, rows, column, left=0, right=0) for column in columns]
    return np.stack(between, axis=1, dtype=np.float32).reshape(len(places), *values.shape[1:])


def _sections(
    signals: Sequence[LipSignal], seconds: float, cuts: Iterable[float], longest: int
) -> list[Section]:
    last = max(int(np.ceil(seconds * FRAME_RATE / STEP_FRAMES)), 1)
    edges = [0]
    for step in sorted({round(cut * FRAME_RATE / STEP_FRAMES) for cut in cuts}):
        if edges[-1] + _SHORTEST_STEPS <= step <= last - _SHORTEST_STEPS:
            edges.append(step)
    starts = []
    for start, stop in pairwise([*edges, last]):
        count = -((start - stop) // longest)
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
