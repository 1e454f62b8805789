"""Triangles over the landmarks: making them, and dividing them for dense models."""

from dataclasses import dataclass

import numpy as np

from enface.core.arrays import Floats, Ints
from enface.face.landmarks.indices import MESH_POINTS, OUTLINE

_CUTS = 4  # parts that each edge is cut into; that gives a vertex about every 2 mm


@dataclass(frozen=True)
class Subdivision:
    """A finer mesh whose vertex i is the mean of the coarse vertices `parents[i]`.

    The coarse vertices come first, under their old numbers.
    """

    parents: Ints
    triangles: Ints

    def apply(self, coarse: Floats) -> Floats:
        """Carry (..., 468, n_values) values to the fine vertices."""
        return coarse[..., self.parents, :].mean(axis=-2)


def triangulate(points: Floats) -> Ints:
    """Delaunay triangles of a frontal face, with its mouth open, inside the face's outline."""
    from matplotlib.path import Path
    from scipy.spatial import Delaunay

    triangles = Delaunay(points[:, :2]).simplices
    inside = Path(points[OUTLINE, :2]).contains_points(points[triangles, :2].mean(axis=1))
    return triangles[inside].astype(np.int32)


def subdivide(triangles: Ints) -> Subdivision:
    """Cut each triangle into 16."""
    numbers = {(point,) * _CUTS: point for point in range(MESH_POINTS)}
    fine = []
    for a, b, c in triangles.tolist():
        grid = {
            (i, j): numbers.setdefault(
                tuple(sorted([b] * i + [c] * j + [a] * (_CUTS - i - j))), len(numbers)
            )
            for i in range(_CUTS + 1)
            for j in range(_CUTS + 1 - i)
        }
        for i, j in grid:
            if i + j < _CUTS:
                fine.append((grid[i, j], grid[i + 1, j], grid[i, j + 1]))
            if i + j < _CUTS - 1:
                fine.append((grid[i + 1, j], grid[i + 1, j + 1], grid[i, j + 1]))
    return Subdivision(np.array(list(numbers)), np.array(fine, np.int32))
