"""How the skin moved between two frames: far more precise than the landmarks' own motion."""

import cv2
import numpy as np

from enface.core.arrays import Floats, Ints, brief_kernel
from enface.face.landmarks.mesh import INPUT_SIZE, FaceMesh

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
_AGREEING_SHARE = 0.7
_AGREEMENT = 1.0  # pixels of the network's view


def measure_flow(before: FaceMesh, after: FaceMesh) -> tuple[Floats, bool]:
    """For each anchor, its motion in x and y in the picture's pixels, and a weight in 0..1.

    The second result says whether skin and landmarks moved together, as they do not at a cut.
    """
    expected = after.view_points[ANCHORS]
    ends, found, texture = cv2.calcOpticalFlowPyrLK(
        before.grey, after.grey, before.view_points[ANCHORS], expected.copy(),
        winSize=_WINDOW, maxLevel=0, criteria=_STOP, flags=_FLAGS, minEigThreshold=1e-6,
    )  # fmt: skip
    to_picture = after.crop.to_picture(INPUT_SIZE)
    flow, agreeing = _in_picture(ends, expected, found, texture, to_picture, before.points, ANCHORS)
    return flow, agreeing > _AGREEING_SHARE * len(ANCHORS)


@brief_kernel
def _in_picture(
    ends: Floats,
    expected: Floats,
    found: Ints,
    texture: Floats,
    to_picture: Floats,
    before: Floats,
    anchors: Ints,
) -> tuple[Floats, int]:
    flow, agreeing = np.zeros((len(anchors), 3)), 0
    for j in range(len(anchors)):
        if found[j, 0]:
            u, v = ends[j, 0], ends[j, 1]
            for axis in range(2):
                end = to_picture[axis, 0] * u + to_picture[axis, 1] * v + to_picture[axis, 2]
                flow[j, axis] = end - before[anchors[j], axis]
            flow[j, 2] = texture[j, 0] / (texture[j, 0] + _HALF_TEXTURE)
            agreeing += (u - expected[j, 0]) ** 2 + (v - expected[j, 1]) ** 2 < _AGREEMENT**2
    return flow, agreeing
