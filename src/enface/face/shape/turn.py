"""Correcting the depth that the landmark network reports.

It under-reads large turns. Tilting z corrects the turn, and
leaves every point where the network saw it in the picture.
"""

import math

import numpy as np

from enface.core.arrays import Floats
from enface.face.landmarks.indices import MESH_POINTS, NOSE_TIP

# From scripts/calibrate_turns.py: the yaw as read, in degrees, and the tilt that makes it right.
# Below 40 degrees it over-reads these renders by about 3 degrees. That is left alone, since it
# reads real photos (Pointing'04, series 2) below their labels.
READ_YAW = (0.0, 42.0, 44.7, 49.8)
TILT = (0.0, 0.0, 0.037, 0.125)
# Multiplied by the landmarks, this gives a line across the face, from five pairs of points.
_ACROSS = np.zeros(MESH_POINTS)
_ACROSS[[33, 133, 70, 50, 61]], _ACROSS[[263, 362, 300, 280, 291]] = -1, 1


def signed_yaw(points: Floats) -> float:
    """How (468, 3) landmarks are turned, in degrees, with no face model."""
    x, y, z = _ACROSS @ points
    return math.degrees(math.atan2(z, math.hypot(x, y)))


def read_yaw(points: Floats) -> float:
    """How far they are turned to either side."""
    return abs(signed_yaw(points))


def correct_depth(points: Floats) -> Floats:
    """The same (468, 3) landmarks, as float64, with z corrected."""
    corrected = points.astype(float)
    x, y, z = (_ACROSS @ corrected).tolist()
    tilt = math.copysign(1, z) * np.interp(read_yaw(corrected), READ_YAW, TILT) / math.hypot(x, y)
    offsets = corrected @ (tilt * x, tilt * y, 0)
    corrected[:, 2] += offsets - offsets[NOSE_TIP]
    return corrected
