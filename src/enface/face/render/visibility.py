"""Which parts of a frontal view the camera saw, from the mesh's geometry."""

from typing import NamedTuple

import numpy as np

from enface.core.arrays import Floats, Ints, kernel
from enface.face.geometry.camera import project
from enface.face.geometry.grids import between, distance_inside, value_at
from enface.face.geometry.raster import draw_mesh
from enface.face.geometry.rigid import Pose
from enface.face.render.surface import Surface
from enface.face.render.views import View

# Visibility is worked out on a coarse grid, which also feathers the seam.
CELL_MM = 2.5
_BUFFER_CELLS = 96
# Surface that the camera sees shrunk to these shares of its frontal area: usable, and lost.
_GRAZING = (0.35, 0.1)
# Millimetres behind the nearest surface: surely seen, and surely hidden.
_BEHIND = (5.0, 12.0)
# Millimetres from the midline over which the far side begins.
_FAR_SIDE = (5.0, 30.0)


class Visibility(NamedTuple):
    """Maps over a view, with a cell every `CELL_MM`.

    Attributes
    ----------
    hidden : ndarray, shape (n, n)
        1 where the surface faces away or lies behind another part, 0 where it is in plain view.
    clearance : ndarray, shape (n, n)
        How far inside the mesh's silhouette the cell is seen, in millimetres.
    far_side : ndarray, shape (n,)
        1 in the columns that are turned away from the camera, 0 in the others.
    seen_at : ndarray, shape (n, n, 3)
        Where the camera sees the cell, in millimetres from the head's origin.
    """

    hidden: Floats
    clearance: Floats
    far_side: Floats
    seen_at: Floats


def visibility(
    view: View, surface: Surface, vertices: Floats, pose: Pose, to_picture: Floats
) -> Visibility:
    """For the `vertices` of `surface`, at a pose whose (3, 4) projection is `to_picture`."""
    coarse = view.resized(round(view.size / view.zoom / CELL_MM))
    triangles = surface.triangles, surface.face_triangles
    in_view = coarse.project(vertices)
    to_mm = to_picture.copy()
    to_mm[:2] = (to_picture[:2] - pose.translation[:2, None] * to_picture[2]) / pose.scale
    return Visibility(
        *_maps(in_view, vertices, *triangles, pose.rotation, to_mm, coarse.size, coarse.zoom)
    )


@kernel
def _maps(
    in_view: Floats, vertices: Floats, triangles: Ints, face_triangles: Ints, rotation: Floats,
    to_mm: Floats, cells: int, zoom: float,
) -> tuple[Floats, Floats, Floats, Floats]:  # fmt: skip
    _, points = draw_mesh(in_view, triangles, vertices, cells, cells)
    seen_at = _as_seen(points.reshape(-1, 3), rotation, to_mm).reshape(points.shape)
    turned = _as_seen(vertices, rotation, to_mm)
    # The z-buffer of equation 53: a point behind the nearest surface on its ray is hidden.
    for j in range(len(turned)):
        turned[j, 0], turned[j, 1] = _in_buffer(turned[j, 0]), _in_buffer(turned[j, 1])
    nothing = np.empty((len(turned), 0))
    nearest, _ = draw_mesh(turned, face_triangles, nothing, _BUFFER_CELLS, _BUFFER_CELLS)
    inside = distance_inside(nearest)

    hidden, clearance = np.empty((cells, cells), np.float32), np.empty((cells, cells), np.float32)
    far_side, last = np.empty(cells, np.float32), _BUFFER_CELLS - 1
    for i in range(cells):
        for j in range(cells):
            x, y = _in_buffer(seen_at[i, j, 0]), _in_buffer(seen_at[i, j, 1])
            row, column = min(max(int(y + 0.5), 0), last), min(max(int(x + 0.5), 0), last)
            behind = seen_at[i, j, 2] - nearest[row, column]
            area = _area(seen_at, i, j) * zoom**2
            hidden[i, j] = max(between(behind, _BEHIND), between(area, _GRAZING))
            clearance[i, j] = (value_at(inside, x, y) - 0.5) * CELL_MM
        from_midline = (i - (cells - 1) / 2) / zoom
        far_side[i] = between(from_midline if rotation[2, 0] > 0 else -from_midline, _FAR_SIDE)
    return hidden, clearance, far_side, seen_at


@kernel
def _as_seen(points: Floats, rotation: Floats, to_mm: Floats) -> Floats:
    """Head points as x and y in the picture, and depth along the line of sight."""
    flat, seen = project(points, to_mm), np.empty_like(points)
    for j in range(len(points)):
        x, y, z = points[j, 0], points[j, 1], points[j, 2]
        seen[j, 0], seen[j, 1] = flat[j, 0], flat[j, 1]
        seen[j, 2] = rotation[2, 0] * x + rotation[2, 1] * y + rotation[2, 2] * z
    return seen


@kernel
def _in_buffer(millimetres: float) -> float:
    return millimetres / CELL_MM + _BUFFER_CELLS / 2


@kernel
def _area(seen_at: Floats, i: int, j: int) -> float:
    """How large the camera sees a cell, in mm². It is negative if the cell faces away."""
    last = len(seen_at) - 1
    up, down, left, right = max(i - 1, 0), min(i + 1, last), max(j - 1, 0), min(j + 1, last)
    across_x, across_y = (
        seen_at[i, right, 0] - seen_at[i, left, 0],
        seen_at[i, right, 1] - seen_at[i, left, 1],
    )
    down_x, down_y = (
        seen_at[down, j, 0] - seen_at[up, j, 0],
        seen_at[down, j, 1] - seen_at[up, j, 1],
    )
    return (across_x * down_y - down_x * across_y) / ((down - up) * (right - left))
