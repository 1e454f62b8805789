"""One face through an unbroken run of frames."""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from enface.core.arrays import Floats, Picture
from enface.face.landmarks.appearance import Descriptor, unit
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.mesh import FaceMesh
from enface.face.tracking.stillness import Freezes, Liveliness
from enface.media.frame import Frame

# Consecutive frames of one shot are nearly always more alike than this. A false break costs little,
# since tracklets are joined into people afterwards.
CONTINUOUS = 0.68
# A face less alike than this to its own past, at the same pose, has slowly become another's.
_TAKEN_OVER = 0.45
_PAST_SECONDS = 0.6
_MEMORY_STEP_SECONDS = 0.2
_MEMORIES = 16
_FRONTAL_POWER = 8  # frontal looks compare best: one at 23 degrees counts half
COLOUR_MEMORY = 0.98  # what is left of `late_colours` after a frame
# A face in profile hardly counts towards who is the largest.
_USABLE_TURN = math.cos(math.radians(50))
_UNUSABLE_WEIGHT = 0.02
# A face read into a mouth is unsure, has no eyes, and either overflows the picture, or fills it
# and faces the camera. A real one that is as unsure is turned.
_UNSURE_LOG_ODDS = 15.5
_NO_EYES = 0.48  # see `Descriptor.has_eyes`
_OVERFLOWING = 1.1  # the crop's side, as a share of the picture's longer one
_FILLING = 0.85  # the same share
_FACING = 0.9  # cosine of the turn from the camera
# Motion is carried on from so many frames, in part, since all of it would carry on their jitter.
_MOTION_FRAMES = 4
_FORESIGHT = 0.9
_JITTER = 0.006  # sides of the crop. Less motion over those frames is none.
_JERK = 0.15  # sides of the crop. More motion will not go on.
_PORTRAIT_SIDE = 64  # pixels
_MORE_FRONTAL = 0.02  # rise in the cosine of the turn that earns a new portrait
_FAR_TURN = math.cos(math.radians(30))
_SAME_POSE = math.cos(math.radians(15))
# The landmarks at the ends of two lines: across the face, and down it.
_STARTS = np.array([33, 10])
_ENDS = np.array([263, 152])


@dataclass(frozen=True)
class Observation:
    """A face in one frame.

    It has its `mesh`, the skin's `flow` since the frame before, its `look`, and the `picture`.
    """

    tracklet: "Tracklet"
    index: int
    time: float
    mesh: FaceMesh
    flow: Floats
    look: Descriptor
    picture: Picture


@dataclass(frozen=True)
class Snapshot:
    """Where a face was at one time, how it looked, and which way it faced."""

    index: int
    time: float
    x: float
    y: float
    size: float
    look: Descriptor
    facing: Floats

    @classmethod
    def of(cls, frame: Frame, face: FaceMesh, look: Descriptor) -> "Snapshot":
        (ax, ay, az), (dx, dy, dz) = (face.points[_ENDS] - face.points[_STARTS]).tolist()
        facing = unit(np.array([ay * dz - az * dy, az * dx - ax * dz, ax * dy - ay * dx]))
        crop = face.next_crop
        return cls(frame.index, frame.time, crop.x, crop.y, crop.side, look, facing)


class Tracklet:
    """A summary of the run, small enough to keep for every tracklet of a long film."""

    def __init__(self, first: Snapshot) -> None:
        self.first = self.last = first
        self.frames, self.x_sum, self.area = 0, 0.0, 0.0
        self.look_sum = np.zeros_like(first.look.texture)
        self.colour_sum = np.zeros_like(first.look.colours)
        self.early_colours, self.late_colours = self.colour_sum.copy(), self.colour_sum.copy()
        """Sums over the first and the last two seconds or so."""
        self.doubtful_frames = 0
        """Those in which it fills the picture, yet shows no eyes, as a mouth alone does."""
        self.portrait = b""
        """The most frontal view so far, as a small JPEG."""
        self.frontality = -math.inf
        self.face: FaceMesh | None = None
        """The latest mesh, until the tracklet ends."""
        self.freezes, self.liveliness = Freezes(), Liveliness()
        self.head_seen = first.time
        """The last time at which the head was seen, with or without its landmarks."""
        self.successor: Tracklet | None = None
        """The next tracklet of the same head, if that was followed in between."""
        self.predecessor: Tracklet | None = None
        """The tracklet that this one goes on from without a break, in the piece before."""
        self._crops: deque[Crop] = deque(maxlen=_MOTION_FRAMES)
        self._memories: deque[Snapshot] = deque([first], _MEMORIES)

    def extend(
        self, snapshot: Snapshot, face: FaceMesh, flow: Floats, picture: Picture
    ) -> Observation:
        """Add the next frame."""
        self.face, self.last = face, snapshot
        self._crops.append(face.next_crop)
        self.frames, self.head_seen = self.frames + 1, snapshot.time
        self.freezes.add(snapshot.time, picture, face)
        self.liveliness.add(snapshot.time, face)
        self.x_sum += snapshot.x
        is_usable = abs(snapshot.facing[2]) > _USABLE_TURN
        self.area += snapshot.size**2 * (1 if is_usable else _UNUSABLE_WEIGHT)
        weight = float(snapshot.facing[2] ** _FRONTAL_POWER)
        self.doubtful_frames += _may_be_a_mouth_alone(snapshot, face, picture)
        self.look_sum += weight * snapshot.look.texture
        self.late_colours = COLOUR_MEMORY * self.late_colours + snapshot.look.colours
        if self.frames <= 1 / (1 - COLOUR_MEMORY):
            self.early_colours += snapshot.look.colours
        self.colour_sum += snapshot.look.colours
        if abs(snapshot.facing[2]) > self.frontality + _MORE_FRONTAL:
            small = cv2.resize(face.view, (_PORTRAIT_SIDE,) * 2, interpolation=cv2.INTER_AREA)
            self.portrait = cv2.imencode(".jpg", small[..., ::-1])[1].tobytes()
            self.frontality = abs(snapshot.facing[2])
        if snapshot.time - self._memories[-1].time >= _MEMORY_STEP_SECONDS:
            self._memories.append(snapshot)
        return Observation(self, snapshot.index, snapshot.time, face, flow, snapshot.look, picture)

    def expected_crop(self, index: int) -> Crop:
        """Where the face will be in a frame soon to come.

        The network's errors depend on where the face sits in its crop, so a crop that lags behind
        a moving head would make the landmarks sway.
        """
        earlier, latest = self._crops[0], self._crops[-1]
        moved = latest.mismatch(earlier)
        if len(self._crops) < _MOTION_FRAMES or not _JITTER < moved < _JERK:
            return latest
        share = _FORESIGHT * (1 - (_JITTER / moved) ** 2)
        return latest.beyond(earlier, share * (index - self.last.index) / (_MOTION_FRAMES - 1))

    def end(self) -> None:
        """Let go of the pictures."""
        self.face = None
        self._memories.clear()
        self.liveliness.end()

    @property
    def is_turned(self) -> bool:
        """Whether the latest face is turned so far that its looks cannot be relied on."""
        return bool(abs(self.last.facing[2]) < _FAR_TURN)

    def likeness(self, snapshot: Snapshot) -> float:
        """How much a face looks like this tracklet's on the whole."""
        return float(unit(self.look_sum) @ snapshot.look.texture)

    def is_taken_over(self, snapshot: Snapshot) -> bool:
        """Whether the face has turned into another one too slowly for any one frame to show it."""
        if self.likeness(snapshot) > CONTINUOUS:
            return False
        likenesses = [
            past.look.likeness(snapshot.look)
            for past in self._memories
            if snapshot.time - past.time > _PAST_SECONDS
            and past.facing @ snapshot.facing > _SAME_POSE
        ]
        return bool(likenesses and np.median(likenesses) < _TAKEN_OVER)


def _may_be_a_mouth_alone(snapshot: Snapshot, face: FaceMesh, picture: Picture) -> bool:
    share = snapshot.size / max(picture.shape[:2])
    is_large = share > (_FILLING if abs(snapshot.facing[2]) > _FACING else _OVERFLOWING)
    return is_large and face.log_odds < _UNSURE_LOG_ODDS and snapshot.look.has_eyes < _NO_EYES
