"""The surface that the picture is laid on: the mesh, continued past its border."""

import numpy as np

from enface.core.arrays import Floats
from enface.face.landmarks.indices import CHIN, MESH_POINTS, MOUTH, OUTLINE
from enface.face.render.rules import VIEW
from enface.face.shape.model import FaceModel
from enface.face.shape.surface import subdivide

# Rings around the outline: how far out each lies in millimetres, and its share of the drop in
# depth. The depth levels off, so that ears, neck and background are carried along without a tear.
_RINGS = np.array([[8.0, 0.55], [25.0, 1.0], [300.0, 1.0]])
_LEAST_DROP_MM = 9.0
_NECK_MM = 40.0  # behind the chin
_RIDGE_WIDTHS_MM = (11.0, 25.0)  # of the ridge of `ViewRules`, across and down
_RIDGE_HEIGHT_MM = 8.0  # of its top over the lips
_CHEEKS_MM = -1.0  # added to the depth away from the ridge
_INNER_LIPS = [13, 14]


class Surface:
    """Makes the mesh of each frame. `face_triangles` leaves out the rings that `triangles` has."""

    def __init__(self, model: FaceModel, identity: Floats) -> None:
        self._shift = np.zeros((MESH_POINTS, 3))
        self._shift[:, 2] = _depth_correction(model)
        self._fine = subdivide(model.triangles) if model.relief.size else None
        triangles = model.triangles if self._fine is None else self._fine.triangles
        self.face_triangles = np.ascontiguousarray(triangles, np.int32)
        if self._fine is not None:
            self._relief = np.append(1, identity) @ model.relief[: 1 + len(identity)]
            self._moving_relief = model.relief[1 + len(identity) :]

        count = MESH_POINTS if self._fine is None else len(self._fine.parents)
        numbers = count + np.arange(len(_RINGS) * len(OUTLINE)).reshape(len(_RINGS), -1)
        inner, outer = np.vstack([OUTLINE, numbers[:-1]]), numbers
        next_inner, next_outer = np.roll(inner, -1, axis=1), np.roll(outer, -1, axis=1)
        bands = np.stack([inner, outer, next_outer, inner, next_outer, next_inner], axis=-1)
        self.triangles = np.vstack([self.face_triangles, bands.reshape(-1, 3)]).astype(np.int32)

        outwards = model.mean[OUTLINE, :2] - model.mean[OUTLINE, :2].mean(axis=0)
        outwards /= np.linalg.norm(outwards, axis=1, keepdims=True)
        self._offsets = np.zeros((len(_RINGS), len(OUTLINE), 3))
        self._offsets[..., :2] = _RINGS[:, 0, None, None] * outwards
        to_neck = np.maximum(
            model.mean[CHIN, 2] + _NECK_MM - model.mean[OUTLINE, 2], _LEAST_DROP_MM
        )
        drop = np.where(
            model.mean[OUTLINE, 1] > model.mean[MOUTH, 1].mean(), to_neck, _LEAST_DROP_MM
        )
        self._offsets[..., 2] = _RINGS[:, 1, None] * drop

    def vertices(self, landmarks: Floats, expression: Floats) -> Floats:
        """All vertices, for a frame's pose-free (468, 3) landmarks."""
        landmarks = landmarks + self._shift
        rings = (landmarks[OUTLINE] + self._offsets).reshape(-1, 3)
        if self._fine is not None:
            landmarks = self._fine.apply(landmarks)
            landmarks[:, 2] += self._relief + expression @ self._moving_relief
        return np.concatenate([landmarks, rings])


def _depth_correction(model: FaceModel) -> Floats:
    """Millimetres to add to each landmark's depth. A dense model knows its own."""
    if model.relief.size:
        return np.zeros(len(model.mean))
    top = np.array([0, model.mean[_INNER_LIPS, 1].mean() - _RIDGE_HEIGHT_MM])
    distances = np.square((model.mean[:, :2] - top) / _RIDGE_WIDTHS_MM).sum(axis=1)
    return _CHEEKS_MM + VIEW.ridge_mm * np.exp(-distances / 2)
