"""The square of a picture that a network looks at."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from enface.arrays import Floats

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
    def around(cls, points: Floats, box: tuple[float, float, float, float]) -> Self:
        """The crop that suits a face, from its landmarks and their left, top, right and bottom."""
        x, y = points[:, 0], points[:, 1]
        left, top, right, bottom = box
        side = MARGIN * max(right - left, bottom - top)
        angle = math.atan2(y[263] - y[33], x[263] - x[33])
        return cls((left + right) / 2, (top + bottom) / 2, side, angle)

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
