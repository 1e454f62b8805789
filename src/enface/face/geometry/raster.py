"""The one rasterizer: orthographic, z-buffered, with barycentric interpolation."""

import numpy as np

from enface.core.arrays import Floats, Ints, kernel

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
    return draw_mesh(
        np.ascontiguousarray(vertices, np.float64),
        np.ascontiguousarray(triangles, np.int32),
        np.ascontiguousarray(values, np.float64),
        int(shape[0]),
        int(shape[1]),
    )


@kernel
def draw_mesh(
    vertices: Floats, triangles: Ints, values: Floats, height: int, width: int
) -> tuple[Floats, Floats]:
    """`rasterize`, for other kernels."""
    depth = np.full((height, width), np.inf, np.float32)
    drawn = np.zeros((height, width, values.shape[1]), np.float32)
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        ax, ay, az = vertices[a, 0], vertices[a, 1], vertices[a, 2]
        bx, by, bz = vertices[b, 0] - ax, vertices[b, 1] - ay, vertices[b, 2] - az
        cx, cy, cz = vertices[c, 0] - ax, vertices[c, 1] - ay, vertices[c, 2] - az
        area = bx * cy - by * cx
        if not abs(area) > 1e-12:
            continue
        left = max(0.0, np.ceil(ax + min(0.0, bx, cx) - _EDGE_SLACK))
        right = min(width - 1.0, np.floor(ax + max(0.0, bx, cx) + _EDGE_SLACK))
        top = int(max(0.0, np.ceil(ay + min(0.0, by, cy) - _EDGE_SLACK)))
        bottom = int(min(height - 1.0, np.floor(ay + max(0.0, by, cy) + _EDGE_SLACK)))
        if left > right:
            continue
        # Along a row each barycentric share is linear in x, so each bounds the row's span.
        b_slope, c_slope = cy / area, -by / area
        for row in range(top, bottom + 1):
            b_start = -ax * b_slope - (row - ay) * cx / area
            c_start = -ax * c_slope + (row - ay) * bx / area
            first, last = _narrow(left, right, b_start, b_slope)
            first, last = _narrow(first, last, c_start, c_slope)
            first, last = _narrow(first, last, 1 - b_start - c_start, -b_slope - c_slope)
            if first > last:
                continue
            for column in range(int(np.ceil(first)), int(last) + 1):
                to_b, to_c = b_start + b_slope * column, c_start + c_slope * column
                z = az + to_b * bz + to_c * cz
                if z < depth[row, column]:
                    depth[row, column] = z
                    to_a = 1.0 - to_b - to_c
                    for k in range(values.shape[1]):
                        drawn[row, column, k] = (
                            to_a * values[a, k] + to_b * values[b, k] + to_c * values[c, k]
                        )
    return depth, drawn


@kernel
def _narrow(first: float, last: float, start: float, slope: float) -> tuple[float, float]:
    """The part of a span of x in which `start + slope * x` is not negative."""
    if slope > 0:
        return max(first, (-_EDGE_SLACK - start) / slope), last
    if slope < 0:
        return first, min(last, (-_EDGE_SLACK - start) / slope)
    return (first, last) if start >= -_EDGE_SLACK else (1.0, 0.0)
