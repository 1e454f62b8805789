"""Steadying the pose, without lag and without assuming that heads or cameras move smoothly.

Landmarks say where the head is, but jitter. The skin's optical flow says how it moved, very
precisely, but drifts. A Kalman filter fuses the two, so a sudden jerk is followed at once.
Vectors and covariances are in the order of the fields of `PoseState`.
"""

import math

import numpy as np

from enface.core.arrays import Floats, Mask, kernel
from enface.face.shape.kernels import invert
from enface.face.shape.pose_state import PoseState

# Standard deviations of a pose from landmarks alone; x and y are in millimetres on the face.
_LANDMARK_ERROR = PoseState(
    yaw=math.radians(0.9),
    pitch=math.radians(0.9),
    roll=math.radians(0.35),
    log_scale=0.006,
    x=0.4,
    y=0.4,
)
_ROLL = PoseState._fields.index("roll")
# The least error that an anchor's flow is taken to have, in millimetres.
_LEAST_FLOW_ERROR = 0.04
# Flow under-reads a turn, since light and outline do not turn with the skin.
_TURN_ERROR_SHARE = 0.15
_UNKNOWN = 1e6


@kernel
def motion_from_flow(
    anchors: Floats, flow: Floats, pose: PoseState, reach: float
) -> tuple[Floats, Floats]:
    """The change of pose that explains the flow, and its covariance.

    `anchors` are (n, 3) offsets in pixels from the head's origin, and `pose` is the pose; both
    are taken midway between the frames. `flow` is (n, 3): x, y and a weight. The lens is
    `reach` pixels away.
    """
    sin_yaw, cos_yaw = math.sin(pose.yaw), math.cos(pose.yaw)
    sin_roll, cos_roll, scale = math.sin(pose.roll), math.cos(pose.roll), math.exp(pose.log_scale)
    count = len(anchors)
    slopes = np.zeros((count, 2, 6))
    for j in range(count):
        x, y, z = anchors[j, 0], anchors[j, 1], anchors[j, 2]
        slopes[j, 0, 0], slopes[j, 1, 0] = -cos_roll * z, -sin_roll * z
        slopes[j, 0, 1] = sin_yaw * y - sin_roll * cos_yaw * z
        slopes[j, 1, 1] = cos_roll * cos_yaw * z - sin_yaw * x
        slopes[j, 0, 2], slopes[j, 1, 2], slopes[j, 0, 3], slopes[j, 1, 3] = -y, x, x, y
        slopes[j, 0, 4] = slopes[j, 1, 5] = 1.0
        # A point that a turn takes away from the lens is also drawn in towards the centre.
        across, down = cos_roll * x + sin_roll * y, cos_roll * y - sin_roll * x
        for angle, away in enumerate((across, -cos_yaw * down)):
            slopes[j, 0, angle] -= x * away / (reach + z)
            slopes[j, 1, angle] -= y * away / (reach + z)

    # A Student-t fit again: a blink, a raised brow or a hand must not count as the head's motion.
    change = np.zeros(6)
    covariance: Floats = np.zeros((6, 6))
    weights, misses, variance = flow[:, 2].copy(), np.zeros(count), 1.0
    for _ in range(8):
        matrix, vector = np.zeros((6, 6)), np.zeros(6)
        for a in range(6):
            matrix[a, a] = 1e-9
            for j in range(count):
                for axis in range(2):
                    weighted = weights[j] * slopes[j, axis, a]
                    vector[a] += weighted * flow[j, axis]
                    for b in range(6):
                        matrix[a, b] += weighted * slopes[j, axis, b]
        covariance = invert(matrix)
        for a in range(6):
            change[a] = 0.0
            for b in range(6):
                change[a] += covariance[a, b] * vector[b]
        total = usable = 0.0
        for j in range(count):
            misses[j] = 0.0
            for axis in range(2):
                miss = flow[j, axis]
                for a in range(6):
                    miss -= slopes[j, axis, a] * change[a]
                misses[j] += miss * miss
            total += weights[j] * misses[j]
            usable += flow[j, 2] > 0
        variance = total / max(2 * usable - 6, 1.0) + (_LEAST_FLOW_ERROR * scale) ** 2
        for j in range(count):
            weights[j] = flow[j, 2] * 4 / (2 + flow[j, 2] * misses[j] / variance)
    for a in range(6):
        for b in range(6):
            covariance[a, b] *= variance
        if usable < count / 3:
            covariance[a, a] += _UNKNOWN
        elif a < 2:
            covariance[a, a] += (_TURN_ERROR_SHARE * change[a]) ** 2
    return change, covariance


class PoseFilter:
    """The causal half. `smooth_poses` adds the backward half."""

    def __init__(self) -> None:
        self._pose: Floats = np.zeros(6)
        self._covariance: Floats = np.eye(6)

    def step(
        self, measured: Floats, change: Floats, covariance: Floats, is_measured: bool = True
    ) -> tuple[Floats, Floats, Floats]:
        """Take in a pose and the flow's `change` since the last one, with its covariance.

        Unless it `is_measured`, the pose is a guess, which counts only if the change is unknown.
        Returns the estimate, the prediction, and the gain that carries a correction backwards.
        """
        predicted, spread = self._pose + change, self._covariance + covariance
        predicted[_ROLL] += math.tau * round((measured[_ROLL] - predicted[_ROLL]) / math.tau)
        scale, usual = PoseState.from_vectors(measured).scale, _LANDMARK_ERROR
        error = np.array(usual._replace(x=usual.x * scale, y=usual.y * scale))
        if covariance[0, 0] >= _UNKNOWN:
            self._pose, self._covariance = measured.copy(), np.diag(error**2)
            return self._pose, self._pose, np.zeros((6, 6))
        information = invert(spread)
        carry = self._covariance @ information
        if not is_measured:
            self._pose, self._covariance = predicted, spread
            return predicted, predicted, carry
        self._covariance = invert(information + np.diag(error**-2))
        self._pose = predicted + self._covariance @ ((measured - predicted) / error**2)
        return self._pose, predicted, carry


def smooth_poses(
    measured: Floats, changes: Floats, covariances: Floats, is_measured: Mask
) -> Floats:
    """Fuse (t, 6) poses with the flow's (t, 6) changes and their (t, 6, 6) covariances."""
    forward, covariances = PoseFilter(), covariances.astype(float)
    covariances[0] = _UNKNOWN * np.eye(6)
    frames = zip(measured, changes, covariances, is_measured, strict=True)
    steps = [forward.step(*frame) for frame in frames]
    poses = np.array([estimate for estimate, _, _ in steps])
    for t in reversed(range(len(poses) - 1)):
        _, predicted, carry = steps[t + 1]
        correction = poses[t + 1] - predicted
        correction[_ROLL] = math.remainder(correction[_ROLL], math.tau)
        poses[t] += carry @ correction
    return poses


def no_motion() -> tuple[Floats, Floats]:
    """The change and covariance for a frame that follows no other."""
    return np.zeros(6), _UNKNOWN * np.eye(6)
