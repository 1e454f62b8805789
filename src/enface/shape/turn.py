"""Correcting the depth that the landmark network reports.

It exaggerates small turns a little, and under-reads large ones. Tilting z corrects the turn and
leaves every point where the network saw it in the picture.
"""

import math

import numpy as np

from enface.arrays import Floats

# From scripts/calibrate_turns.py: the yaw as read, in degrees, and the tilt that makes it right.
READ_YAW = (0.0, 18.1, 33.4, 39.8, 44.7, 49.8)
TILT = (0.0, -0.058, -0.063, -0.031, 0.037, 0.125)
_LEFT, _RIGHT = np.array([33, 133, 70, 50, 61]), np.array([263, 362, 300, 280, 291])


def read_yaw(points: Floats) -> float:
    """How far (468, 3) landmarks are turned to either side, in degrees, with no face model."""
    x, y, z = (points[_RIGHT] - points[_LEFT]).sum(axis=0).tolist()
    return math.degrees(math.atan2(abs(z), math.hypot(x, y)))


def correct_depth(points: Floats) -> Floats:
    """The same (468, 3) landmarks, as float64, with z corrected."""
    corrected = points.astype(float)
    across = (corrected[_RIGHT] - corrected[_LEFT]).sum(axis=0)
    tilt = math.copysign(1, across[2]) * np.interp(read_yaw(points), READ_YAW, TILT)
    offsets = corrected[:, :2] @ (across[:2] * tilt / math.hypot(across[0], across[1]))
    corrected[:, 2] += offsets - offsets.mean()
    return corrected
