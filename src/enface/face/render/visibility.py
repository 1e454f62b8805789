"""Which parts of a frontal view the camera saw, from the mesh's geometry."""

from dataclasses import dataclass

import cv2
import numpy as np

from enface.core.arrays import Floats, ramp
from enface.face.geometry.raster import rasterize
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


@dataclass(frozen=True)
class Visibility:
    """Maps over a view, with a cell every `CELL_MM`.

    Attributes
    ----------
    hidden : ndarray, shape (n, n)
        1 where the surface faces away or lies behind another part, 0 where it is in plain view.
    clearance : ndarray, shape (n, n)
        How far inside the mesh's silhouette the cell is seen, in millimetres.
    far_side : ndarray, shape (n,)
        1 in the columns that are turned away from the camera, 0 in the others.
    seen_at : ndarray, shape (n, n, 2)
        Where the camera sees the cell, in millimetres from the head's origin.
    """

    hidden: Floats
    clearance: Floats
    far_side: Floats
    seen_at: Floats


def visibility(view: View, surface: Surface, vertices: Floats, rotation: Floats) -> Visibility:
    """For the `vertices` of `surface`, under a head-to-camera rotation."""
    coarse = view.resized(round(view.size / view.zoom / CELL_MM))
    turned = vertices @ rotation.T
    _, drawn = rasterize(coarse.project(vertices), surface.triangles, (coarse.size,) * 2, turned)
    x, y, z = cv2.split(drawn)
    across, down = (
        [cv2.Sobel(v, -1, *d, ksize=1, borderType=cv2.BORDER_REPLICATE) for v in (x, y)]
        for d in ((1, 0), (0, 1))
    )
    area = (across[0] * down[1] - down[0] * across[1]) * (coarse.zoom / 2) ** 2
    area[[0, -1]] *= 2  # the differences at the border span one cell, not two
    area[:, [0, -1]] *= 2

    # The z-buffer of equation 53: a point behind the nearest surface on its ray is hidden.
    turned[:, :2] = turned[:, :2] / CELL_MM + _BUFFER_CELLS / 2
    nearest, _ = rasterize(turned, surface.face_triangles, (_BUFFER_CELLS,) * 2)
    in_buffer = drawn[..., :2] / CELL_MM + _BUFFER_CELLS / 2
    behind = z - cv2.remap(nearest, in_buffer, None, cv2.INTER_NEAREST)
    hidden = np.maximum(ramp(behind, *_BEHIND), ramp(area, *_GRAZING))

    inside = cv2.distanceTransform(np.isfinite(nearest).view(np.uint8), cv2.DIST_L2, 3)
    clearance = (cv2.remap(inside, in_buffer, None, cv2.INTER_LINEAR) - 0.5) * CELL_MM
    from_midline = (np.arange(coarse.size, dtype=np.float32) - (coarse.size - 1) / 2) / coarse.zoom
    far_side = ramp(from_midline if rotation[2, 0] > 0 else -from_midline, *_FAR_SIDE)
    return Visibility(hidden, clearance, far_side, drawn[..., :2])
