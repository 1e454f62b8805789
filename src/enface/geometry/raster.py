"""The one rasterizer: orthographic, z-buffered, with barycentric interpolation."""

import numpy as np

from enface.arrays import Floats, Ints, kernel

# Lets a pixel on a shared edge belong to both triangles, so rounding opens no cracks.
_EDGE_SLACK = 1e-6


def rasterize(
    vertices: Floats, triangles: Ints, shape: tuple[int, int], values: Floats | None = None
) -> tuple[Floats, Floats]:
    """Draw a mesh, keeping the nearest surface at each pixel centre.

    Parameters
    ----------
    vertices : ndarray, shape (n_vertices, 3)
        x and y in pixels of the result, and z in any unit that grows away from the camera.
    triangles : ndarray, shape (n_triangles, 3)
        Vertex indices, in either winding.
    shape : (height, width)
    values : ndarray, shape (n_vertices, n_channels), optional
        What to interpolate over the surface, such as texture coordinates.

    Returns
    -------
    depth : float32 ndarray, shape (height, width)
        Infinite where no triangle covers the pixel.
    drawn : float32 ndarray, shape (height, width, n_channels)
        Zero where no triangle covers the pixel.
    """
    values = np.empty((len(vertices), 0)) if values is None else values
    depth = np.full(shape, np.inf, np.float32)
    drawn = np.zeros((*shape, values.shape[1]), np.float32)
    _draw(
        np.ascontiguousarray(vertices, np.float64),
        np.ascontiguousarray(triangles, np.int32),
        np.ascontiguousarray(values, np.float64),
        depth,
        drawn,
    )
    return depth, drawn


@kernel
def _draw(vertices: Floats, triangles: Ints, values: Floats, depth: Floats, drawn: Floats) -> None:
    height, width = depth.shape
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        ax, ay, az = vertices[a, 0], vertices[a, 1], vertices[a, 2]
        bx, by, bz = vertices[b, 0] - ax, vertices[b, 1] - ay, vertices[b, 2] - az
        cx, cy, cz = vertices[c, 0] - ax, vertices[c, 1] - ay, vertices[c, 2] - az
        area = bx * cy - by * cx
        if not abs(area) > 1e-12:
            continue
        left = int(max(0.0, np.ceil(ax + min(0.0, bx, cx) - _EDGE_SLACK)))
        right = int(min(width - 1.0, np.floor(ax + max(0.0, bx, cx) + _EDGE_SLACK)))
        top = int(max(0.0, np.ceil(ay + min(0.0, by, cy) - _EDGE_SLACK)))
        bottom = int(min(height - 1.0, np.floor(ay + max(0.0, by, cy) + _EDGE_SLACK)))
        for row in range(top, bottom + 1):
            for column in range(left, right + 1):
                x, y = column - ax, row - ay
                to_b, to_c = (x * cy - y * cx) / area, (y * bx - x * by) / area
                to_a = 1.0 - to_b - to_c
                if min(to_a, to_b, to_c) < -_EDGE_SLACK:
                    continue
                z = az + to_b * bz + to_c * cz
                if z < depth[row, column]:
                    depth[row, column] = z
                    for k in range(values.shape[1]):
                        drawn[row, column, k] = (
                            to_a * values[a, k] + to_b * values[b, k] + to_c * values[c, k]
                        )
