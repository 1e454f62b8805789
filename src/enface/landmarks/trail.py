"""One face through an unbroken run of frames."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from enface.arrays import Floats
from enface.landmarks.appearance import Look, unit
from enface.landmarks.mesh import Sighting
from enface.media.frame import Frame

# Consecutive frames of one shot are nearly always more alike than this. A false break costs little,
# since trails are joined into people afterwards.
CONTINUOUS = 0.68
# A face less alike than this to its own past, at the same pose, has slowly become another's.
_TAKEN_OVER = 0.45
_PAST_SECONDS, _MEMORY_STEP_SECONDS, _MEMORIES = 0.6, 0.2, 16
_SAME_POSE = math.cos(math.radians(15))
_STARTS, _ENDS = np.array([33, 10]), np.array([263, 152])  # across the face, and down it


@dataclass(frozen=True)
class Observation:
    """A face in one frame.

    It has (468, 3) `points`, the skin's `flow` since the frame before, and the `mouth`'s texture.
    """

    trail: "Trail"
    index: int
    time: float
    points: Floats
    flow: Floats
    presence: float
    mouth: Floats


@dataclass(frozen=True)
class Moment:
    """Where a face was at one time, how it looked, and which way it faced."""

    index: int
    time: float
    x: float
    y: float
    size: float
    look: Look
    facing: Floats

    @classmethod
    def of(cls, frame: Frame, face: Sighting, look: Look) -> "Moment":
        (ax, ay, az), (dx, dy, dz) = (face.points[_ENDS] - face.points[_STARTS]).tolist()
        facing = unit(np.array([ay * dz - az * dy, az * dx - ax * dz, ax * dy - ay * dx]))
        crop = face.next_crop
        return cls(frame.index, frame.time, crop.x, crop.y, crop.side, look, facing)


class Trail:
    """A summary of the run, small enough to keep for every trail of a long film."""

    def __init__(self, first: Moment, *, took_over: bool = False) -> None:
        self.first = self.last = first
        self.took_over = took_over
        """Whether it began where another trail's face had slowly changed, as in a dissolve."""
        self.frames, self.x_sum, self.area = 0, 0.0, 0.0
        self.look_sum = np.zeros_like(first.look.texture)
        self.face: Sighting | None = None
        """The latest sighting, until the trail ends."""
        self._memories: deque[Moment] = deque([first], _MEMORIES)

    def extend(self, moment: Moment, face: Sighting, flow: Floats) -> Observation:
        """Add the next frame."""
        self.face, self.last = face, moment
        self.frames += 1
        self.x_sum += moment.x
        self.area += moment.size**2
        self.look_sum += moment.facing[2] ** 8 * moment.look.texture  # frontal looks compare best
        if moment.time - self._memories[-1].time >= _MEMORY_STEP_SECONDS:
            self._memories.append(moment)
        return Observation(
            self, moment.index, moment.time, face.points, flow, face.presence, moment.look.mouth
        )

    def end(self) -> None:
        """Let go of the pictures."""
        self.face = None
        self._memories.clear()

    def likeness(self, moment: Moment) -> float:
        """How much a face looks like this trail's on the whole."""
        return float(unit(self.look_sum) @ moment.look.texture)

    def is_taken_over(self, moment: Moment) -> bool:
        """Whether the face has turned into another one too slowly for any one frame to show it."""
        if self.likeness(moment) > CONTINUOUS:
            return False
        likenesses = [
            past.look.likeness(moment.look)
            for past in self._memories
            if moment.time - past.time > _PAST_SECONDS and past.facing @ moment.facing > _SAME_POSE
        ]
        return bool(likenesses and np.median(likenesses) < _TAKEN_OVER)
