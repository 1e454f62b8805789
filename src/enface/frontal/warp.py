"""The warp: each pixel of a frontal view is lifted to 3D, posed, and read from the picture."""

import numpy as np

from enface.arrays import Floats, Image
from enface.frontal.fill import fill_from_mirror, unseen_share
from enface.frontal.surface import Surface
from enface.frontal.views import View
from enface.geometry.raster import rasterize
from enface.geometry.rigid import Pose
from enface.geometry.sampling import Picture, sample_affine, sample_map


def warp_3d(
    picture: Picture, view: View, surface: Surface, vertices: Floats, pose: Pose
) -> tuple[Image, Floats | None]:
    """A frontal view, and how much of each pixel (0 to 1) the camera did not see, if any.

    `vertices` come from `surface`. Posing is linear, so interpolating the posed vertices over each
    triangle is the same as posing the barycentric depth map (equations 49 to 52).
    """
    shape = (view.size, view.size)
    _, positions = rasterize(
        view.project(vertices), surface.triangles, shape, pose.apply(vertices)[:, :2]
    )
    pixels = sample_map(picture, positions, step=pose.scale / view.zoom)
    unseen = unseen_share(view, surface, vertices, pose.rotation)
    if unseen is None:
        return pixels, None
    return fill_from_mirror(pixels, unseen)


def warp_2d(picture: Picture, view: View, head_to_picture: Floats) -> Image:
    """The usual crop, under a (2, 3) map from the head's x and y to the picture."""
    linear = head_to_picture[:, :2]
    corner = view.centre - (view.size - 1) / 2 / view.zoom
    to_picture = np.column_stack([linear / view.zoom, linear @ corner + head_to_picture[:, 2]])
    return sample_affine(picture, to_picture, (view.size, view.size), cubic=True)
