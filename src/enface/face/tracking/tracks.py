"""A face's measurements over time, and the files that hold them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from enface.core.arrays import Floats, Mask
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.storage import Blocks, load_arrays, save_arrays
from enface.face.landmarks import indices

FORMAT_VERSION = 1
POSE_HEADER = "frame,time,found,confidence,yaw,pitch,roll,x,y,scale"
_DERIVED = ("landmarks68", "lip_opening", "lip_width")


@dataclass(frozen=True, repr=False, eq=False)
class Poses:
    """Where the head is in each of t frames. Where `found` is false, the pose is NaN.

    Attributes
    ----------
    time : (t,) seconds since the first frame
    found : (t,) bool
    confidence : (t,) from 0 to 1
    angles : (t, 3) yaw, pitch and roll in degrees
    position : (t, 2) x and y of the face's centre, in input pixels
    scale : (t,) input pixels a millimetre, for a face of average size
    """

    time: Floats
    found: Mask
    confidence: Floats
    angles: Floats
    position: Floats
    scale: Floats

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self)} frames, a face in {self.found.sum()})"

    def write_csv(self, path: Path) -> None:
        """Write pose.csv."""
        columns = [np.arange(len(self)), self.time, self.found, self.confidence]
        table = np.column_stack([*columns, self.angles, self.position, self.scale])
        formats = "%d,%.6f,%d,%.3f,%.2f,%.2f,%.2f,%.2f,%.2f,%.5f"
        np.savetxt(path, table, formats, header=POSE_HEADER, comments="")


@dataclass(frozen=True, repr=False, eq=False)
class Track(Poses):
    """`Poses`, and the face's shape in each frame. Where `found` is false, shapes are NaN.

    Attributes
    ----------
    image_landmarks : (t, 468, 3) as the network saw them, in input pixels
    landmarks : (t, 468, 3) pose-free, in millimetres for a face of average size
    weights : (t, 468) the fit's trust in each landmark; their mean is 1
    expression : (t, n_expression) coefficients in standard deviations
    identity : (n_identity,) coefficients in standard deviations, for the whole clip
    distance : (t,) millimetres from the camera, as fitted; infinite for an orthographic fit
    """

    image_landmarks: Floats
    landmarks: Floats
    weights: Floats
    expression: Floats
    identity: Floats
    distance: Floats

    @property
    def landmarks68(self) -> Floats:
        """The pose-free landmarks in the usual iBUG order: (t, 68, 3)."""
        return self.landmarks[:, indices.IBUG68]

    @property
    def lip_opening(self) -> Floats:
        """The gap between the lips at their middle, in millimetres: (t,)."""
        return indices.lip_opening(self.landmarks)

    @property
    def lip_width(self) -> Floats:
        """The distance between the mouth's corners, in millimetres: (t,)."""
        return indices.lip_width(self.landmarks)

    @property
    def usual_shape(self) -> Floats:
        """The mean of the pose-free landmarks, in which trusted frames count most: (468, 3)."""
        weights = usual_shape_weights(self.confidence[self.found])
        return np.average(self.landmarks[self.found], axis=0, weights=weights)

    @classmethod
    def join(cls, blocks: Iterable["Track"]) -> Self:
        """One track from consecutive pieces."""
        blocks = list(blocks)
        columns = {name: np.concatenate([getattr(b, name) for b in blocks]) for name in _PER_FRAME}
        return cls(identity=blocks[0].identity, **columns)

    def save(self, path: PathLike) -> None:
        """Write track.npz."""
        save_track(path, self, self.identity, lambda: [self])

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read track.npz."""
        names = [field.name for field in fields(cls)]
        required = [name for name in names if name != "distance"]
        arrays = load_arrays(path, kind="track", version=FORMAT_VERSION, required=required)
        arrays.setdefault("distance", np.where(arrays["found"], np.inf, np.nan).astype(np.float32))
        length = arrays["time"].size
        if any(arrays[name].shape[:1] != (length,) for name in _PER_FRAME):
            raise InputError(f"{path}: this track is damaged: its arrays differ in length")
        return cls(**{name: arrays[name] for name in names})


_PER_FRAME = [field.name for field in fields(Track) if field.name != "identity"]


def usual_shape_weights(confidence: Floats) -> Floats:
    """How much each frame counts towards a person's usual shape."""
    return confidence.astype(float) + 1e-3


def save_track(
    path: PathLike, poses: Poses, identity: Floats, blocks: Callable[[], Iterable[Track]]
) -> None:
    """Write a track whose shapes come in blocks, so that it never sits in memory whole."""

    def column(name: str) -> Iterator[Floats]:
        return (getattr(block, name) for block in blocks())

    arrays: dict[str, Any] = {field.name: getattr(poses, field.name) for field in fields(Poses)}
    arrays["identity"] = identity
    for name in [*_PER_FRAME, *_DERIVED]:
        if name not in arrays:
            arrays[name] = Blocks(len(poses), column(name))
    save_arrays(path, arrays, kind="track", version=FORMAT_VERSION)
