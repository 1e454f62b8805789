"""The square of a picture that a network looks at."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from enface.core.arrays import Floats, brief_kernel

# The mesh network was trained on faces that fill two thirds of its input.
MARGIN = 1.5


@dataclass(frozen=True)
class Crop:
    """A centre and a side in pixels, and a clockwise angle in radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    @classmethod
    def around(cls, points: Floats) -> Self:
        """The crop that suits a face's landmarks. It turns with them, so a tilt changes no view."""
        angle = math.atan2(points[263, 1] - points[33, 1], points[263, 0] - points[33, 0])
        cos, sin = math.cos(angle), math.sin(angle)
        left, top, right, bottom = _level_box(points, cos, sin)
        u, v = (left + right) / 2, (top + bottom) / 2
        side = MARGIN * max(right - left, bottom - top)
        return cls(cos * u - sin * v, sin * u + cos * v, side, angle)

    def beyond(self, earlier: "Crop", share: float) -> "Crop":
        """Where the crop comes to if it moves on by a share of its way from `earlier`."""
        return Crop(
            self.x + share * (self.x - earlier.x),
            self.y + share * (self.y - earlier.y),
            self.side * (self.side / earlier.side) ** share,
            self.angle + share * math.remainder(self.angle - earlier.angle, math.tau),
        )

    def to_picture(self, size: int) -> Floats:
        """The (2, 3) map from the pixels of a `size` x `size` view of the crop to the picture's."""
        cos, sin = (self.side / size * f(self.angle) for f in (math.cos, math.sin))
        middle = (size - 1) / 2
        return np.array(
            [[cos, -sin, self.x - middle * (cos - sin)], [sin, cos, self.y - middle * (sin + cos)]]
        )

    def offset(self, other: "Crop") -> float:
        """The distance between two crops' centres, in sides of the larger."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side)

    def mismatch(self, other: "Crop") -> float:
        """Roughly how far the face's edge moves from one crop to the other, in sides."""
        zoom = abs(math.log(max(self.side, 1e-6) / max(other.side, 1e-6)))
        turn = abs(math.remainder(self.angle - other.angle, math.tau))
        return self.offset(other) + (zoom + turn) / 3


@brief_kernel
def _level_box(points: Floats, cos: float, sin: float) -> tuple[float, float, float, float]:
    left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
    for j in range(len(points)):
        u, v = cos * points[j, 0] + sin * points[j, 1], cos * points[j, 1] - sin * points[j, 0]
        left, top, right, bottom = min(left, u), min(top, v), max(right, u), max(bottom, v)
    return left, top, right, bottom
