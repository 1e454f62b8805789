"""The pinhole camera through which a head is fitted and warped.

A head's `Pose` is orthographic: it gives pixels as a camera would see them from very far away,
along the line of sight to the face. A `Camera` carries those to the real picture, and back.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from enface.core.arrays import Floats, brief_kernel, kernel
from enface.face.geometry.rigid import Pose

# The surface is continued far past the face, and must not reach the lens.
_LEAST_RELATIVE_DEPTH = 0.3


@dataclass(frozen=True)
class Lens:
    """A focal length and a principal point, in pixels."""

    focal: float
    x: float
    y: float

    @classmethod
    def with_fov(cls, degrees: float, shape: tuple[int, ...]) -> Self:
        """That of an uncropped picture of some shape, by its horizontal field of view."""
        height, width = shape[:2]
        return cls(
            width / 2 / math.tan(math.radians(degrees) / 2), (width - 1) / 2, (height - 1) / 2
        )


@dataclass(frozen=True)
class Camera:
    """A camera that is aimed at the face from some `distance` in millimetres, or a known `lens`.

    The first suits footage that may be zoomed or cropped. By default it is orthographic. Methods
    take the face's `centre` (x, y and z in pixels), and its `scale` in pixels a millimetre.
    """

    distance: float = math.inf
    lens: Lens | None = None

    def distance_to(self, centre: Floats, scale: float) -> float:
        """How far the face is from the lens, in millimetres."""
        return math.hypot(*self._ray(centre, scale)) / scale

    def matrix(self, centre: Floats, scale: float) -> Floats:
        """The (3, 4) projection of orthographic pixels. It leaves the centre where it is."""
        off_x, off_y, focal = self._ray(centre, scale)
        x, y, z = centre.tolist()
        return _matrix(x, y, z, off_x, off_y, 1 / focal)

    def head_matrix(self, pose: Pose, centre_mm: Floats) -> Floats:
        """The (3, 4) projection of a posed head's own millimetres, given its centre in those."""
        matrix = self.matrix(pose.apply(centre_mm), pose.scale)
        matrix[:, 3] += matrix[:, :3] @ pose.translation
        matrix[:, :3] = matrix[:, :3] @ (pose.scale * pose.rotation)
        return matrix

    def _ray(self, centre: Floats, scale: float) -> tuple[float, float, float]:
        if self.lens is None:
            return 0.0, 0.0, self.distance * scale
        return float(centre[0]) - self.lens.x, float(centre[1]) - self.lens.y, self.lens.focal


@brief_kernel
def _matrix(x: float, y: float, z: float, off_x: float, off_y: float, power: float) -> Floats:
    """K R [I | t], where R turns the optical axis to the line of sight by the shortest way."""
    cos = 1 / math.sqrt(1 + (off_x * power) ** 2 + (off_y * power) ** 2)
    ray_x, ray_y, bend = cos * off_x * power, cos * off_y * power, 1 / (1 + cos)
    matrix = np.empty((3, 4))
    matrix[2, 0], matrix[2, 1], matrix[2, 2] = -power * ray_x, -power * ray_y, power * cos
    matrix[0, 0], matrix[0, 1], matrix[0, 2] = 1 - bend * ray_x**2, -bend * ray_x * ray_y, ray_x
    matrix[1, 0], matrix[1, 1], matrix[1, 2] = -bend * ray_x * ray_y, 1 - bend * ray_y**2, ray_y
    for column in range(3):
        matrix[0, column] += (x - off_x) * matrix[2, column]
        matrix[1, column] += (y - off_y) * matrix[2, column]
    matrix[0, 3], matrix[1, 3], matrix[2, 3] = x, y, 1.0
    for row in range(3):
        matrix[row, 3] -= matrix[row, 0] * x + matrix[row, 1] * y + matrix[row, 2] * z
    return matrix


@kernel
def project(points: Floats, matrix: Floats) -> Floats:
    """Where a (3, 4) projection shows (n, 3) points in the picture: (n, 2), of the same type."""
    seen = np.empty((len(points), 2), points.dtype)
    for j in range(len(points)):
        x, y, z = points[j, 0], points[j, 1], points[j, 2]
        depth = matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3]
        nearness = 1 / max(depth, _LEAST_RELATIVE_DEPTH)
        for a in range(2):
            along = matrix[a, 0] * x + matrix[a, 1] * y + matrix[a, 2] * z + matrix[a, 3]
            seen[j, a] = along * nearness
    return seen


@brief_kernel
def unproject(seen: Floats, matrix: Floats) -> Floats:
    """The inverse of `project`, for (n, 3) points whose x and y are the picture's. z is kept."""
    points = np.empty((len(seen), 3))
    for j in range(len(seen)):
        u, v, z = seen[j, 0], seen[j, 1], seen[j, 2]
        depth = matrix[2, 2] * z + matrix[2, 3]
        a, b = matrix[0, 0] - u * matrix[2, 0], matrix[0, 1] - u * matrix[2, 1]
        c, d = matrix[1, 0] - v * matrix[2, 0], matrix[1, 1] - v * matrix[2, 1]
        across = u * depth - matrix[0, 2] * z - matrix[0, 3]
        down = v * depth - matrix[1, 2] * z - matrix[1, 3]
        points[j, 0] = (d * across - b * down) / (a * d - b * c)
        points[j, 1] = (a * down - c * across) / (a * d - b * c)
        points[j, 2] = z
    return points
