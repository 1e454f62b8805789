"""How the skin moved between two frames: far more precise than the landmarks' own motion."""

from dataclasses import replace

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, Ints, Picture, brief_kernel
from enface.face.geometry.sampling import grey
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.mesh import INPUT_SIZE, FaceMesh, view_of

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
_AGREEMENT_PIXELS = 1.0  # of the network's view


def measure_flow(before: FaceMesh, after: FaceMesh) -> tuple[Floats, bool]:
    """For each anchor, its motion in x and y in the picture's pixels, and a weight in 0..1.

    The second result says whether skin and landmarks moved together, as they do not at a cut.
    """
    to_picture = after.crop.to_picture(INPUT_SIZE)
    flow = _skin_flow(before, after.grey, after.view_points[ANCHORS], to_picture)
    return flow, _is_smooth(flow, before.points, after.points, after.crop.side)


def carry(before: FaceMesh, picture: Picture, crop: Crop) -> tuple[FaceMesh, Floats] | None:
    """A face moved on into the next frame without the network, and the flow that moved it.

    None if the skin did not move as a whole, as at a cut, in a fast turn or behind a hand.
    """
    view, to_picture = (
        before.exposure.normalise(view_of(picture, crop)),
        crop.to_picture(INPUT_SIZE),
    )
    grey_view, to_view = grey(view), cv2.invertAffineTransform(to_picture)
    flow = _skin_flow(before, grey_view, _in_view(before.points[ANCHORS], to_view), to_picture)
    x, y = _median_shift(flow)
    points = np.add(before.points, (x, y, 0))
    if not _is_smooth(flow, before.points, points, crop.side):
        return None
    face = replace(
        before,
        points=points,
        crop=crop,
        view=view,
        grey=grey_view,
        view_points=_in_view(points, to_view),
        next_crop=replace(before.next_crop, x=before.next_crop.x + x, y=before.next_crop.y + y),
        is_measured=False,
    )
    return face, flow


def _skin_flow(before: FaceMesh, grey_view: Image, guesses: Floats, to_picture: Floats) -> Floats:
    """The anchors' flow into the next frame's `grey_view`, from `guesses` of where they are."""
    ends, found, texture = cv2.calcOpticalFlowPyrLK(
        before.grey, grey_view, before.view_points[ANCHORS], guesses,
        winSize=_WINDOW, maxLevel=0, criteria=_STOP, flags=_FLAGS, minEigThreshold=1e-6,
    )  # fmt: skip
    return _in_picture(ends, found, texture, to_picture, before.points, ANCHORS)


def _is_smooth(flow: Floats, before: Floats, after: Floats, crop_side: float) -> bool:
    """Whether most anchors flowed as the (468, 3) points moved."""
    tolerance = _AGREEMENT_PIXELS * crop_side / INPUT_SIZE
    return _agreeing(flow, before, after, ANCHORS, tolerance) > _AGREEING_SHARE * len(ANCHORS)


@brief_kernel
def _agreeing(flow: Floats, before: Floats, after: Floats, anchors: Ints, tolerance: float) -> int:
    count = 0
    for j, point in enumerate(anchors):
        x = before[point, 0] + flow[j, 0] - after[point, 0]
        y = before[point, 1] + flow[j, 1] - after[point, 1]
        count += flow[j, 2] > 0 and x * x + y * y < tolerance**2
    return count


@brief_kernel
def _in_view(points: Floats, to_view: Floats) -> Floats:
    seen = np.empty((len(points), 2), np.float32)
    for j in range(len(points)):
        for axis in range(2):
            along = to_view[axis, 0] * points[j, 0] + to_view[axis, 1] * points[j, 1]
            seen[j, axis] = along + to_view[axis, 2]
    return seen


def _median_shift(flow: Floats) -> list[float]:
    return np.sort(flow[:, :2], axis=0)[len(flow) // 2].tolist()


@brief_kernel
def _in_picture(
    ends: Floats,
    found: Ints,
    texture: Floats,
    to_picture: Floats,
    before: Floats,
    anchors: Ints,
) -> Floats:
    flow = np.zeros((len(anchors), 3))
    for j in range(len(anchors)):
        if found[j, 0]:
            u, v = ends[j, 0], ends[j, 1]
            for axis in range(2):
                end = to_picture[axis, 0] * u + to_picture[axis, 1] * v + to_picture[axis, 2]
                flow[j, axis] = end - before[anchors[j], axis]
            flow[j, 2] = texture[j, 0] / (texture[j, 0] + _HALF_TEXTURE)
    return flow
