"""How the skin moved between two frames: far more precise than the landmarks' own motion."""

import cv2
import numpy as np

from enface.arrays import Floats
from enface.landmarks.mesh import INPUT_SIZE, Sighting

ANCHORS = np.array(
    [151, 9, 168, 197, 4, 69, 299, 105, 334, 156, 383, 226, 446, 244, 464, 229, 449, 116, 345,
     120, 349, 48, 278, 50, 280]
)  # fmt: skip
"""Points on the upper face, which speech does not move."""

NO_FLOW = np.zeros((len(ANCHORS), 3))
_WINDOW = (16, 16)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.02)
_FLAGS = cv2.OPTFLOW_USE_INITIAL_FLOW | cv2.OPTFLOW_LK_GET_MIN_EIGENVALS
# OpenCV's measure of a window's texture at which the window earns half the full weight.
_HALF_TEXTURE = 0.002


def measure_flow(before: Sighting, after: Sighting) -> Floats:
    """For each anchor: its motion in x and y, in the picture's pixels, and a weight in 0..1."""
    starts = before.view_points[ANCHORS].astype(np.float32)
    ends, found, texture = cv2.calcOpticalFlowPyrLK(
        before.grey, after.grey, starts, after.view_points[ANCHORS].astype(np.float32),
        winSize=_WINDOW, maxLevel=0, criteria=_STOP, flags=_FLAGS, minEigThreshold=1e-6,
    )  # fmt: skip
    to_picture = after.crop.to_picture(INPUT_SIZE)
    flow = np.empty((len(ANCHORS), 3))
    flow[:, :2] = ends @ to_picture[:, :2].T + to_picture[:, 2] - before.points[ANCHORS, :2]
    flow[:, 2] = np.where(found, texture / (texture + _HALF_TEXTURE), 0)[:, 0]
    return flow
