"""Head poses under scaled orthographic projection, and closed-form fits of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from enface.core.arrays import Floats


@dataclass(frozen=True)
class Pose:
    """Carries head points to the image: `scale * rotation @ point + translation`."""

    scale: float
    rotation: Floats
    translation: Floats

    @classmethod
    def from_angles(
        cls, angles: ArrayLike, *, scale: float = 1.0, translation: ArrayLike = (0.0, 0.0, 0.0)
    ) -> Self:
        """Make a pose from yaw, pitch and roll in degrees."""
        return cls(scale, rotation_from_angles(angles), np.asarray(translation, float))

    @property
    def angles(self) -> Floats:
        """Yaw, pitch and roll in degrees."""
        return angles_from_rotation(self.rotation)

    def apply(self, points: Floats) -> Floats:
        """Transform points of shape (..., 3)."""
        return points @ (self.scale * self.rotation.T) + self.translation

    def inverse(self) -> "Pose":
        """The transform that undoes this one."""
        back = self.rotation.T.copy()
        return Pose(1 / self.scale, back, -back @ self.translation / self.scale)


def rotation_from_angles(angles: ArrayLike) -> Floats:
    """Turn (..., 3) yaw, pitch and roll in degrees into (..., 3, 3) head-to-camera rotations.

    Yaw grows as the nose turns to the image's right, pitch as it turns up, and roll clockwise.
    The rotation is Rz(roll) Ry(-yaw) Rx(-pitch), so turning the picture changes roll alone.
    """
    radians = np.moveaxis(np.radians(np.asarray(angles, float)), -1, 0)
    (sy, sp, sr), (cy, cp, cr) = np.sin(radians), np.cos(radians)
    rows = [
        [cr * cy, cr * sy * sp - sr * cp, -cr * sy * cp - sr * sp],
        [sr * cy, sr * sy * sp + cr * cp, -sr * sy * cp + cr * sp],
        [sy, -cy * sp, cy * cp],
    ]
    return np.ascontiguousarray(np.moveaxis(np.array(rows), (0, 1), (-2, -1)))


def angles_from_rotation(rotation: Floats) -> Floats:
    """The inverse of `rotation_from_angles`, for yaw within ±90 degrees."""
    yaw = np.arcsin(np.clip(rotation[..., 2, 0], -1, 1))
    pitch = np.arctan2(-rotation[..., 2, 1], rotation[..., 2, 2])
    roll = np.arctan2(rotation[..., 1, 0], rotation[..., 0, 0])
    return np.degrees(np.stack([yaw, pitch, roll], axis=-1))


def turn_degrees(rotation: Floats) -> Floats:
    """The angle between the way a head faces and the line to the camera."""
    return np.degrees(np.arccos(np.clip(rotation[..., 2, 2], -1, 1)))


def degrees_between(first: Floats, second: Floats) -> Floats:
    """The angle of the smallest rotation that carries one rotation to the other."""
    cosine = (np.sum(first * second, axis=(-2, -1)) - 1) / 2
    return np.degrees(np.arccos(np.clip(cosine, -1, 1)))


def fit_similarity(source: Floats, target: Floats, *, weights: Floats | None = None) -> Pose:
    """Find the pose that best carries `source` onto `target`, both (n, 3), in closed form.

    The scale is the ratio of the two sets' spreads (Horn, 1987): least squares would shrink it
    when the points match badly.
    """
    weights = np.ones(len(source)) if weights is None else weights
    source_centre, target_centre = (weights @ points / weights.sum() for points in (source, target))
    source, target = source - source_centre, target - target_centre
    u, _, vt = np.linalg.svd((target * weights[:, None]).T @ source)
    # A face is nearly flat, so its mirror image can fit best; this keeps a true rotation.
    u[:, -1] *= np.sign(np.linalg.det(u @ vt))
    rotation = u @ vt
    scale = float(np.sqrt(np.sum(weights @ target**2) / np.sum(weights @ source**2)))
    return Pose(scale, rotation, target_centre - scale * rotation @ source_centre)


def fit_similarity_2d(source: Floats, target: Floats) -> Floats:
    """The (2, 3) least-squares similarity from `source` to `target` points, by their x and y."""
    a, b = (points[:, 0] + 1j * points[:, 1].astype(float) for points in (source, target))
    centred = a - a.mean()
    turn = np.vdot(centred, b) / np.vdot(centred, centred)
    shift = b.mean() - turn * a.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def fit_affine_2d(source: Floats, target: Floats) -> Floats:
    """The (2, 3) least-squares affine map from `source` to `target` points, by their x and y."""
    design = np.column_stack([source[:, :2], np.ones(len(source))])
    return np.linalg.lstsq(design, target[:, :2], rcond=None)[0].T
