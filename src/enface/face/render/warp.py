"""The warp: each pixel of a frontal view is lifted to 3D, posed, and read from the picture."""

import math

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, Ints, Picture, brief_kernel, kernel
from enface.face.geometry.camera import project
from enface.face.geometry.grids import between
from enface.face.geometry.raster import draw_mesh, rasterize
from enface.face.geometry.rigid import Pose
from enface.face.geometry.sampling import sample_affine, sample_map
from enface.face.landmarks.indices import MESH_POINTS
from enface.face.render.donors import Donor, fill_from_donor
from enface.face.render.fill import even_light, fill_from_mirror
from enface.face.render.rules import VIEW
from enface.face.render.surface import Surface
from enface.face.render.views import View
from enface.face.render.visibility import visibility

# How far past the silhouette the background's colour is read.
_OVERSHOOT = 1.2  # times the distance to it
_PAST_OUTLINE_MM = 4
# A larger view interpolates its positions, since the mesh's triangles span several pixels.
_LARGEST_GRID = 128
_BLANK = 128  # grey level
_SUBPIXEL_BITS = 4


def warp_3d(
    picture: Picture,
    view: View,
    surface: Surface,
    vertices: Floats,
    pose: Pose,
    to_picture: Floats,
    donor: Donor | None = None,
) -> tuple[Image, Floats | None]:
    """A frontal view, and how much of each pixel (0 to 1) the camera did not see, if any.

    `vertices` come from `surface`. Their barycentric depth map (equations 49 to 52) is carried
    into the picture by the (3, 4) projection `to_picture`, which includes the `pose`.
    """
    in_view = view.project(vertices)
    if view.size <= _LARGEST_GRID:
        positions = _positions(in_view, surface.triangles, vertices, to_picture, view.size)
    else:
        in_grid = view.resized(_LARGEST_GRID).project(vertices)
        coarse = _positions(in_grid, surface.triangles, vertices, to_picture, _LARGEST_GRID)
        positions = cv2.resize(coarse, (view.size, view.size))
    pixels = sample_map(picture, positions, step=pose.scale / view.zoom)
    sideways = float(pose.rotation[2, 0])
    strength = between(abs(sideways), VIEW.mirror_yaws)
    if strength == 0:
        return pixels, None
    seen = visibility(view, surface, vertices, pose, to_picture)
    beyond = _beyond_outline(
        seen.seen_at,
        seen.clearance,
        seen.far_side,
        pose.rotation,
        pose.translation,
        pose.scale,
        VIEW.unsure_band_mm[0],
    )
    background = sample_map(picture, beyond, step=pose.scale)
    pixels, filled = fill_from_mirror(pixels, seen, background, strength, 1 / pose.scale)
    if donor is not None and (lending := between(abs(sideways), VIEW.donor_yaws)):
        _, positions = rasterize(in_view, surface.triangles, pixels.shape[:2], donor.positions)
        lent = sample_map(donor.pixels, positions, step=donor.scale / view.zoom)
        landmarks = in_view[:MESH_POINTS, :2]
        pixels = fill_from_donor(pixels, lending * filled, lent, landmarks, view.zoom)
    return even_light(pixels, view.zoom, between(abs(sideways), VIEW.even_light_yaws)), filled


@kernel
def _positions(
    in_view: Floats, triangles: Ints, vertices: Floats, to_picture: Floats, size: int
) -> Floats:
    points = draw_mesh(in_view, triangles, vertices, size, size)[1]
    return project(points.reshape(-1, 3), to_picture).reshape(size, size, 2)


@brief_kernel
def _beyond_outline(
    seen_at: Floats, clearance: Floats, far_side: Floats, rotation: Floats, shift: Floats,
    scale: float, band_mm: float,
) -> Floats:  # fmt: skip
    """For each cell within `band_mm` of the far silhouette, where the picture shows background."""
    cells = len(clearance)
    outwards = (1 if far_side[-1] else -1) / math.hypot(rotation[0, 0], rotation[1, 0])
    places = np.empty((cells, cells, 2), np.float32)
    for i in range(cells):
        for j in range(cells):
            # The other cells all get one place, which keeps the region that is read small.
            is_wanted = far_side[j] and clearance[i, j] < band_mm
            row, column = (i, j) if is_wanted else (cells // 2, cells - 1 if far_side[-1] else 0)
            way = outwards * (_OVERSHOOT * clearance[i, j] + _PAST_OUTLINE_MM) if is_wanted else 0.0
            for axis in range(2):
                millimetres = seen_at[row, column, axis] + way * rotation[axis, 0]
                places[i, j, axis] = scale * millimetres + shift[axis]
    return places


def blank_surroundings(pixels: Image, outline: Floats) -> Image:
    """Make all grey that lies outside an (n, 2) outline.

    Hair, ears and neck have no known depth, so a turned head would show them stretched or twice.
    """
    inside = np.zeros(pixels.shape[:2], np.uint8)
    corners = np.round(outline * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(inside, [corners], 255, cv2.LINE_AA, _SUBPIXEL_BITS)
    return _faded_to_blank(np.ascontiguousarray(pixels), cv2.blur(inside, (3, 3)))


@kernel
def _faded_to_blank(pixels: Image, inside: Image) -> Image:
    """`inside` runs from 0 to 255."""
    result = pixels.copy()
    for y in range(len(pixels)):
        for x in range(pixels.shape[1]):
            share = np.int32(inside[y, x])
            if share == 0:
                for c in range(3):
                    result[y, x, c] = _BLANK
            elif share < 255:
                for c in range(3):
                    result[y, x, c] = (
                        share * pixels[y, x, c] + (255 - share) * _BLANK + 127
                    ) // 255
    return result


def warp_2d(picture: Picture, view: View, head_to_picture: Floats) -> Image:
    """The usual crop, under a (2, 3) map from the head's x and y to the picture."""
    linear = head_to_picture[:, :2]
    corner = view.centre - (view.size - 1) / 2 / view.zoom
    to_picture = np.column_stack([linear / view.zoom, linear @ corner + head_to_picture[:, 2]])
    return sample_affine(picture, to_picture, (view.size, view.size))
