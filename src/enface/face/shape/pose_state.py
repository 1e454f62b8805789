"""A head's pose in the form that is filtered over time."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from enface.core.arrays import Floats
from enface.face.geometry.rigid import Pose, rotation_from_angles


class PoseState(NamedTuple):
    """Angles in radians, as in `rotation_from_angles`, and where the head's origin is in pixels.

    Each field is a number, or an array with one for each frame. `np.array(state)` is the state
    vector of the Kalman filter.
    """

    yaw: Any
    pitch: Any
    roll: Any
    log_scale: Any
    x: Any
    y: Any

    @classmethod
    def of(cls, pose: Pose) -> Self:
        """The state of a head-to-image pose."""
        (xx, _, _), (yx, _, _), (zx, zy, zz) = pose.rotation.tolist()
        x, y, _ = pose.translation.tolist()
        yaw, pitch = math.atan2(zx, math.hypot(xx, yx)), math.atan2(-zy, zz)
        return cls(yaw, pitch, math.atan2(yx, xx), math.log(pose.scale), x, y)

    @classmethod
    def from_vectors(cls, vectors: Floats) -> Self:
        """From one state vector, or from (t, 6) of them."""
        return cls(*vectors.T)

    @property
    def scale(self) -> Floats:
        """Pixels a millimetre."""
        return np.exp(self.log_scale)

    @property
    def degrees(self) -> Floats:
        """Yaw, pitch and roll along the last axis, from -180 to 180."""
        return (np.degrees(np.stack([self.yaw, self.pitch, self.roll], axis=-1)) + 180) % 360 - 180

    @property
    def turn_degrees(self) -> Floats:
        """The angle between the way that the head faces and the line to the camera."""
        return np.degrees(np.arccos(np.cos(self.yaw) * np.cos(self.pitch)))

    def midway_from(self, earlier: "PoseState") -> "PoseState":
        """Half way between two frames' poses, with the roll taken the short way round."""
        mean = PoseState(*((now + before) / 2 for now, before in zip(self, earlier, strict=True)))
        return mean._replace(
            roll=self.roll - math.remainder(self.roll - earlier.roll, math.tau) / 2
        )

    def poses(self) -> list[Pose]:
        """The head-to-image pose of each frame."""
        rotations = rotation_from_angles(
            np.degrees(np.column_stack([self.yaw, self.pitch, self.roll]))
        )
        translations = np.column_stack([self.x, self.y, np.zeros_like(self.x)])
        return list(map(Pose, np.atleast_1d(self.scale).tolist(), rotations, translations))
