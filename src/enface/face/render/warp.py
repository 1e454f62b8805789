"""The warp: each pixel of a frontal view is lifted to 3D, posed, and read from the picture."""

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, Picture, ramp
from enface.face.geometry.raster import rasterize
from enface.face.geometry.rigid import Pose
from enface.face.geometry.sampling import sample_affine, sample_map
from enface.face.landmarks.indices import MESH_POINTS
from enface.face.render.donors import Donor
from enface.face.render.fill import even_light, fill_from_donor, fill_from_mirror
from enface.face.render.rules import VIEW
from enface.face.render.surface import Surface
from enface.face.render.views import View
from enface.face.render.visibility import visibility

# How far past the silhouette the background's colour is read.
_OVERSHOOT, _PAST_OUTLINE_MM = 1.2, 4
_BLANK, _SUBPIXEL_BITS = 128, 4


def warp_3d(
    picture: Picture,
    view: View,
    surface: Surface,
    vertices: Floats,
    pose: Pose,
    donor: Donor | None = None,
) -> tuple[Image, Floats | None]:
    """A frontal view, and how much of each pixel (0 to 1) the camera did not see, if any.

    `vertices` come from `surface`. Posing is linear, so interpolating the posed vertices over each
    triangle is the same as posing the barycentric depth map (equations 49 to 52).
    """
    shape = (view.size, view.size)
    in_view = view.project(vertices)
    _, positions = rasterize(in_view, surface.triangles, shape, pose.apply(vertices)[:, :2])
    pixels = sample_map(picture, positions, step=pose.scale / view.zoom)
    sideways = float(pose.rotation[2, 0])
    strength = float(ramp(abs(sideways), *VIEW.mirror_yaws))
    if strength == 0:
        return pixels, None
    seen = visibility(view, surface, vertices, pose.rotation)
    outwards = np.sign(sideways) * pose.rotation[:2, 0] / np.linalg.norm(pose.rotation[:2, 0])
    beyond = seen.seen_at + (_OVERSHOOT * seen.clearance + _PAST_OUTLINE_MM)[..., None] * outwards
    background = sample_map(picture, pose.scale * beyond + pose.translation[:2], step=pose.scale)
    pixels, filled = fill_from_mirror(pixels, seen, background, strength, 1 / pose.scale)
    if donor is not None and (lending := float(ramp(abs(sideways), *VIEW.donor_yaws))):
        _, positions = rasterize(in_view, surface.triangles, shape, donor.positions)
        lent = sample_map(donor.pixels, positions, step=donor.scale / view.zoom)
        landmarks = in_view[:MESH_POINTS, :2]
        pixels = fill_from_donor(pixels, lending * filled, lent, landmarks, view.zoom)
    return even_light(pixels, view.zoom, float(ramp(abs(sideways), *VIEW.even_light_yaws))), filled


def blank_surroundings(pixels: Image, outline: Floats) -> Image:
    """Make all grey that lies outside an (n, 2) outline.

    Hair, ears and neck have no known depth, so a turned head would show them stretched or twice.
    """
    inside = np.zeros(pixels.shape[:2], np.uint8)
    corners = np.round(outline * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(inside, [corners], 255, cv2.LINE_AA, _SUBPIXEL_BITS)
    share = cv2.blur(inside, (3, 3)) * np.float32(1 / 255)
    return cv2.blendLinear(pixels, np.full_like(pixels, _BLANK), share, 1 - share)


def warp_2d(picture: Picture, view: View, head_to_picture: Floats) -> Image:
    """The usual crop, under a (2, 3) map from the head's x and y to the picture."""
    linear = head_to_picture[:, :2]
    corner = view.centre - (view.size - 1) / 2 / view.zoom
    to_picture = np.column_stack([linear / view.zoom, linear @ corner + head_to_picture[:, 2]])
    return sample_affine(picture, to_picture, (view.size, view.size))
