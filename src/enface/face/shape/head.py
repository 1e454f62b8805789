"""One person's head through a clip: identity once, then Algorithms 1 and 2 on every frame."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from enface.core.arrays import Floats, Mask, kernel
from enface.face.geometry.camera import Camera, unproject
from enface.face.geometry.rigid import Pose, fit_similarity, turn_degrees
from enface.face.landmarks import indices
from enface.face.landmarks.flow import ANCHORS
from enface.face.shape.dynamic import DynamicFilter, Step
from enface.face.shape.model import FaceModel
from enface.face.shape.pose_state import PoseState
from enface.face.shape.robust import Fit, RobustFitter
from enface.face.shape.steady import motion_from_flow, no_motion
from enface.face.shape.turn import correct_depth

# The network's errors are shared between neighbouring points, so 468 of them say less than 468
# independent ones would, and the shape prior must weigh more than 1.
_KAPPA = 10.0
_COVARIANCE_FLOOR = 0.01  # mm²
# The network sees the lips' position in the picture well, and an unusual one is no outlier.
_LIP_ERROR = 0.05  # mm
# Depth is inferred, not seen. This is its added error with the face turned a right angle, in mm.
_DEPTH_ERROR = 3.0
_FRONTAL_DEGREES = 10  # a frame turned so far counts 1/e towards the identity
_TOLERANCE = 2e-3  # radians: far below the landmarks' own jitter
_IS_LIP = np.isin(np.arange(indices.MESH_POINTS), indices.LIPS)


@dataclass(frozen=True)
class FittedFace:
    """A face in one picture: `pose.apply(vertices)` lies on its landmarks."""

    pose: Pose
    vertices: Floats
    identity: Floats
    expression: Floats


@dataclass(frozen=True)
class HeadFrame:
    """One frame's own evidence, before any smoothing.

    `change` is that of the pose since the frame before, by the optical flow.
    `misfit` is the typical distance of the landmarks from the model, in millimetres.
    """

    pose: PoseState
    change: Floats
    change_covariance: Floats
    step: Step
    weights: Floats
    misfit: float


def without_perspective(model: FaceModel, points: Floats, camera: Camera) -> Floats:
    """The network's (468, 3) landmarks as an orthographic camera would see them."""
    return _Sight.of(points, camera, model).points


def estimate_identity(model: FaceModel, faces: Iterable[Floats]) -> Floats:
    """Identity coefficients from many frames `without_perspective`. Frontal ones count most."""
    total, weight = np.zeros_like(model.mean), 0.0
    for points in faces:
        to_head = fit_similarity(points, model.mean, weights=model.steadiness)
        share = math.exp(-float(turn_degrees(to_head.rotation)) / _FRONTAL_DEGREES)
        total, weight = total + share * to_head.apply(points), weight + share
    both = np.concatenate([model.identity, model.expression])
    fit = _fitter(model, model.mean, both)(total / weight, iterations=15, tolerance=1e-4)
    return fit.coefficients[: len(model.identity)]


def fit_face(model: FaceModel, points: Floats) -> FittedFace:
    """Fit the (468, 3) landmarks of a single photo, as if it were taken from far away."""
    identity = estimate_identity(model, [without_perspective(model, points, Camera())])
    fitter = HeadFitter(model, identity)
    step = fitter.step(points, Camera(), None, None).step
    assert fitter.fit is not None
    return FittedFace(fitter.fit.to_head.inverse(), step.vertices, identity, step.expression)


class HeadFitter:
    """Takes one person's frames in order. With `dynamic` off, each frame stands alone."""

    def __init__(self, model: FaceModel, identity: Floats, *, dynamic: bool = True) -> None:
        self._model, self._dynamic = model, dynamic
        neutral = model.shape(identity)
        self.filter = DynamicFilter(neutral, model.expression, model.gamma_s, model.gamma_v)
        self._fitter = _fitter(model, neutral, model.expression)
        self.fit: Fit | None = None
        self._before: tuple[PoseState, Floats, _Sight] | None = None

    def change_identity(self, identity: Floats) -> None:
        """Carry on with a better estimate of the person's shape."""
        neutral = self._model.shape(identity)
        self.filter.change_mean(neutral)
        self._fitter = _fitter(self._model, neutral, self._model.expression)

    def step(
        self, points: Floats, camera: Camera, flow: Floats | None, seconds: float | None
    ) -> HeadFrame:
        """Fit (468, 3) landmarks. `flow` and `seconds` lead from the frame before, if any does."""
        sight = _Sight.of(points, camera, self._model)
        points = sight.points
        start = None if seconds is None else self.fit
        fit = self.fit = self._fitter(points, start, iterations=12, tolerance=_TOLERANCE)
        to_image = fit.to_head.inverse()
        pose = PoseState.of(to_image)
        frontal = fit.to_head.apply(points)
        step = self.filter.step(
            frontal,
            _noise(fit.covariance, fit.weights, to_image.rotation[2], _IS_LIP),
            seconds if self._dynamic else None,
        )

        anchors = points[ANCHORS] - to_image.translation
        if self._dynamic and flow is not None and seconds is not None and self._before:
            pose_before, anchors_before, _ = self._before
            midway = (anchors + anchors_before) / 2, pose.midway_from(pose_before)
            motion = sight.motion(flow, *midway)
        else:
            motion = no_motion()
        self._before = pose, anchors, sight
        mean_weight = fit.weights.sum() / len(fit.weights)
        misfit = math.sqrt(fit.covariance.trace() / mean_weight)
        return HeadFrame(pose, *motion, step, fit.weights / mean_weight, misfit)

    def coast(self, flow: Floats) -> tuple[PoseState, Floats, Floats]:
        """A frame without landmarks: its pose by the flow alone, the change, and its covariance."""
        assert self._before is not None
        pose, anchors, sight = self._before
        change, covariance = sight.motion(flow, anchors, pose)
        pose = PoseState(*(np.array(pose) + change).tolist())
        self._before = pose, anchors, sight
        return pose, change, covariance


@dataclass(frozen=True)
class _Sight:
    """A frame's landmarks as `seen` in the picture, and as `points` without the perspective.

    `matrix` projects the second onto the first, through a lens that is `reach` pixels away.
    """

    seen: Floats
    points: Floats
    matrix: Floats
    reach: float

    @classmethod
    def of(cls, landmarks: Floats, camera: Camera, model: FaceModel) -> "_Sight":
        seen = correct_depth(landmarks)
        centre, scale = model.locate(seen)
        matrix = camera.matrix(centre, scale)
        return cls(seen, unproject(seen, matrix), matrix, scale * camera.distance_to(centre, scale))

    def motion(self, flow: Floats, anchors: Floats, pose: PoseState) -> tuple[Floats, Floats]:
        """`motion_from_flow`, once the perspective is taken out of the flow."""
        starts, steps = self.seen[ANCHORS], flow.astype(float)
        starts[:, :2] -= steps[:, :2]
        steps[:, :2] = (self.points[ANCHORS] - unproject(starts, self.matrix))[:, :2]
        return motion_from_flow(anchors, steps, pose, self.reach)


def _fitter(model: FaceModel, mean: Floats, basis: Floats) -> RobustFitter:
    return RobustFitter(
        mean, basis, steadiness=model.steadiness, kappa=_KAPPA, floor=_COVARIANCE_FLOOR
    )


@kernel
def _noise(covariance: Floats, weights: Floats, ray: Floats, is_lip: Mask) -> Floats:
    """Each landmark's (3, 3, 468) noise: σ / ω, so that the filter too distrusts outliers.

    `ray` is the camera's line of sight in the head's frame.
    """
    usual_depth_error = total = 0.0
    for j in range(len(weights)):
        total += weights[j]
    for a in range(3):
        for b in range(3):
            usual_depth_error += ray[a] * covariance[a, b] * ray[b] * len(weights) / total
    noise = np.empty((3, 3, len(weights)))
    for a in range(3):
        for b in range(3):
            turned = _DEPTH_ERROR**2 * (1 - ray[2] ** 2) * ray[a] * ray[b]
            on_lips = usual_depth_error * ray[a] * ray[b] + _LIP_ERROR**2 * (a == b)
            for j in range(len(weights)):
                noise[a, b, j] = turned + (on_lips if is_lip[j] else covariance[a, b] / weights[j])
    return noise
