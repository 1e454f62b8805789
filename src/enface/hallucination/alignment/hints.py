"""What the user says about where the face is: a box, or a few points."""

import math
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from enface.core.arrays import Floats
from enface.core.errors import InputError, UsageError
from enface.face.geometry.rigid import Pose, fit_similarity_2d
from enface.face.landmarks import indices
from enface.face.shape.model import shipped_model
from enface.hallucination.alignment.pose import USUAL_TURN


@dataclass(frozen=True)
class Hint:
    """x, y, width and height; or (n, 2) points; or neither. All in the input's pixels."""

    box: Floats | None = None
    points: Floats | None = None

    def check_inside(self, shape: tuple[int, ...]) -> None:
        """Refuse points, or a box's centre, outside a picture of `shape`."""
        places = self.points if self.box is None else self.box[:2] + self.box[2:] / 2
        if places is not None and ((places < -0.5) | (places > shape[1::-1])).any():
            what = "a point" if self.box is None else "the box"
            raise InputError(
                f"{what} lies outside the picture, which is {shape[1]}x{shape[0]}; "
                "give positions in the input's pixels"
            )


def parse_hint(box: ArrayLike | None, points: ArrayLike | None) -> Hint:
    """Check a box or points, given as numbers or as text."""
    if box is not None and points is not None:
        raise UsageError("give `box` or `points`, not both")
    if box is not None:
        numbers = _numbers(box)
        if len(numbers) != 4 or min(numbers[2:]) <= 0:
            raise UsageError(f"`box` must be X,Y,WIDTH,HEIGHT, such as 40,25,12,15, not {box}")
        return Hint(box=numbers)
    if points is not None:
        numbers = _numbers(points)
        if len(numbers) not in (4, 6, 8, 10):
            raise UsageError(f"`points` must be two to five pairs X,Y, eyes first, not {points}")
        pairs = numbers.reshape(-1, 2)
        for first in (0, 3) if len(pairs) == 5 else (0,):  # either eye or corner may come first
            pairs[first : first + 2] = sorted(pairs[first : first + 2].tolist())
        if (pairs[0] == pairs[1]).all():
            raise UsageError("the first two points are the eyes, and must differ")
        return Hint(points=pairs)
    return Hint()


def pose_from_points(points: Floats) -> Pose:
    """From the eyes; the eyes and mouth; eyes, nose and mouth; or eyes, nose and mouth corners."""
    from scipy.optimize import least_squares  # which is slow to import

    mean = shipped_model().mean
    eyes = [mean[indices.LEFT_EYE].mean(axis=0), mean[indices.RIGHT_EYE].mean(axis=0)]
    nose, mouth = mean[indices.NOSE_TIP], mean[indices.MOUTH].mean(axis=0)
    others = {2: [], 3: [mouth], 4: [nose, mouth], 5: [nose, *mean[indices.IBUG68[[48, 54]]]]}
    model = np.array(eyes + others[len(points)])
    flat = fit_similarity_2d(model, points)
    size, roll = math.hypot(*flat[:, 0]), math.degrees(math.atan2(flat[1, 0], flat[0, 0]))
    click_error = max(0.35, 3 * size)  # whole pixels, or 3 mm

    def pose_of(numbers: Floats) -> Pose:
        scale = size * math.exp(numbers[3])
        return Pose.from_angles(numbers[:3], scale=scale, translation=[*numbers[4:], 0])

    def misses(numbers: Floats) -> Floats:
        off = (pose_of(numbers).apply(model)[:, :2] - points).ravel() / click_error
        return np.append(off, numbers[:2] / USUAL_TURN[:2])

    return pose_of(least_squares(misses, [0, 0, roll, 0, *flat[:, 2]]).x)


def _numbers(given: ArrayLike) -> Floats:
    """The finite numbers in some text or array; none if it holds anything else."""
    parts = re.findall(r"[^\s,;()\[\]]+", given) if isinstance(given, str) else given
    try:
        numbers = np.array(parts, float).ravel()
    except (TypeError, ValueError):
        return np.empty(0)
    return numbers if np.isfinite(numbers).all() else np.empty(0)
