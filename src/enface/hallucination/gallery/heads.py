"""A photo as a textured mesh in the head's frame, and its picture at any pose.

The mesh is a grid laid over the photo. Under the face its depth is that of our fit; it continues
over an ellipsoid for the skull, and then over a plane. Hair, ears and the head's outline therefore
turn with the face, and at the photo's own pose the render is the photo.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import cast

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, Ints
from enface.face.geometry.raster import rasterize
from enface.face.geometry.rigid import Pose
from enface.face.geometry.sampling import sample_affine
from enface.face.shape.model import shipped_model
from enface.hallucination.pictures import luma, resize, to_bytes

BOX_ASPECT = 1.2
"""A face's height over its width."""
FACE_CENTRE = np.array([0.0, 6.0, 25.0])
"""The point of the head's frame that is in the middle of a box around the face."""
SIDE_MM = 320.0
"""The side of the square of the photo that is kept."""
GRID_LINES = 33  # of a head's mesh, in each direction
THUMBNAIL_PIXELS = 64  # on a side
HISTOGRAM_BINS = 16
_LARGEST_TEXTURE_PIXELS = 640
_SKULL_CENTRE_MM = np.array([0.0, -26.0, 68.0])
_SKULL_RADII_MM = np.array([80.0, 115.0, 95.0])
MIDDLE = np.array([0.0, -8.0, 34.0])
"""The point of the head's frame that is in the middle of the kept square."""


@dataclass(frozen=True)
class Head:
    """One photo, registered to the reference.

    Attributes
    ----------
    vertices : ndarray, shape (33, 33, 3)
        Millimetres in the head's frame. The grid spans the texture from edge to edge.
    texture : ndarray, shape (side, side, channels)
    thumbnail : ndarray, shape (64, 64)
        The texture in grey.
    histogram : ndarray, shape (16,)
        The share of the face in each band of brightness.
    """

    vertices: Floats
    texture: Image
    thumbnail: Image
    histogram: Floats


def make_head(photo: Image, pose: Pose, face: Floats) -> Head:
    """Lift a photo whose face has the (468, 3) vertices `face` at `pose`."""
    side = 8 * round(SIDE_MM * pose.scale / 8)  # whole JPEG blocks, which decode at any size
    corner = np.round(pose.apply(MIDDLE)[:2] - side / 2) + 0.5  # whole pixels: nothing is blurred
    size = min(side, _LARGEST_TEXTURE_PIXELS)
    step = side / size
    to_photo = np.column_stack([step * np.eye(2), corner + step / 2])
    texture = np.atleast_3d(sample_affine(photo, to_photo, (size, size)))
    thumbnail = to_bytes(resize(luma(texture), (THUMBNAIL_PIXELS, THUMBNAIL_PIXELS)))
    vertices, is_face = _lift(pose, face, corner, side)
    weights = resize(is_face, thumbnail.shape).clip(0, 1)
    return Head(vertices, texture, thumbnail, histograms(thumbnail[None], weights)[0])


def histograms(pictures: Image, weights: Floats) -> Floats:
    """The (n, 16) brightness histograms of (n, height, width) pictures, each summing to one."""
    inside = weights > 0.5
    bins = (
        pictures[:, inside] // (256 // HISTOGRAM_BINS)
        + HISTOGRAM_BINS * np.arange(len(pictures))[:, None]
    )
    counts = np.bincount(bins.ravel(), minlength=HISTOGRAM_BINS * len(pictures)).reshape(
        -1, HISTOGRAM_BINS
    )
    return counts / max(inside.sum(), 1)


def render(vertices: Floats, texture: Image, pose: Pose, shape: tuple[int, int]) -> Image:
    """Draw a head's grid, or every other line of it, with a texture of any size."""
    lines, side = len(vertices), len(texture)
    where = texture_places(vertices, side, pose, shape)
    texels_a_pixel = side / (SIDE_MM * pose.scale)
    if texels_a_pixel > 1.2:
        sigma = 0.33 * math.sqrt(texels_a_pixel**2 - 0.5)
        texture = cast(Image, cv2.GaussianBlur(texture, (0, 0), sigma).reshape(texture.shape))
    method = cv2.INTER_CUBIC if lines == GRID_LINES else cv2.INTER_LINEAR
    drawn = cv2.remap(texture, where, None, method, borderMode=cv2.BORDER_REPLICATE)
    return cast(Image, drawn.reshape(*shape, *texture.shape[2:]))


def texture_places(vertices: Floats, side: int, pose: Pose, shape: tuple[int, ...]) -> Floats:
    """For each pixel of a head's picture, its x and y in a texture of this `side`."""
    placed, lines = pose.apply(vertices.reshape(-1, 3).astype(float)), len(vertices)
    return rasterize(placed, _triangles(lines), (shape[0], shape[1]), _grid(lines) * side - 0.5)[1]


def render_reference(pose: Pose, shape: tuple[int, int]) -> tuple[Floats, Floats, Floats]:
    """The mean head at a pose, and for each pixel: its point in the head's frame, how far it is
    on the face (0 to 1), and how far on the face or its outline."""
    values = _reference()
    _, drawn = rasterize(pose.apply(values[:, :3]), _triangles(GRID_LINES), shape, values)
    return drawn[..., :3], drawn[..., 3], drawn[..., 4]


def reference_vertices() -> Floats:
    """The grid of the mean head, seen from the front."""
    return _reference()[:, :3].reshape(GRID_LINES, GRID_LINES, 3)


@cache
def _reference() -> Floats:
    front = Pose(1.0, np.eye(3), np.zeros(3))
    vertices, is_face = _lift(front, shipped_model().mean, MIDDLE[:2] - SIDE_MM / 2, SIDE_MM)
    with_outline = (2.5 * cv2.GaussianBlur(is_face, (0, 0), 1.0)).clip(0, 1)
    return np.dstack([vertices, is_face, with_outline]).reshape(-1, 5)


def _lift(pose: Pose, face: Floats, corner: Floats, side: float) -> tuple[Floats, Floats]:
    """The grid over a square of the photo, in the head's frame, and which of it is on the face."""
    grid = corner + side * _grid(GRID_LINES).reshape(GRID_LINES, GRID_LINES, 2)
    seen = pose.apply(face)
    seen[:, :2] = (seen[:, :2] - corner) * (GRID_LINES - 1) / side
    depth, _ = rasterize(seen, shipped_model().triangles, (GRID_LINES, GRID_LINES))
    is_face = np.isfinite(depth)

    # Where each pixel's ray enters the skull, or else crosses the plane through its centre.
    centre = pose.apply(_SKULL_CENTRE_MM)
    form = pose.rotation @ np.diag((_SKULL_RADII_MM * pose.scale) ** -2.0) @ pose.rotation.T
    offset = grid - centre[:2]
    half_b, c = offset @ form[:2, 2], np.sum(offset @ form[:2, :2] * offset, axis=-1) - 1
    root = np.sqrt((half_b**2 - form[2, 2] * c).clip(0))
    skull = centre[2] - np.where(root > 0, half_b + root, 0) / form[2, 2]

    # The step from the face to the skull fades out over a few cells.
    known = np.dstack([np.where(is_face, depth - skull, 0), is_face])
    spread = np.asarray(cv2.GaussianBlur(known, (0, 0), 1.2))
    depth = np.where(is_face, depth, skull + spread[..., 0] / (spread[..., 1] + 0.1))
    # The border is drawn far out, so that it still fills the picture when the head is turned.
    is_border = np.pad(np.zeros((GRID_LINES - 2, GRID_LINES - 2), bool), 1, constant_values=True)
    grid[is_border] += 3 * (grid[is_border] - corner - side / 2)
    return pose.inverse().apply(np.dstack([grid, depth])), is_face.astype(np.float32)


@cache
def _grid(lines: int) -> Floats:
    return np.stack(np.meshgrid(*[np.linspace(0, 1, lines)] * 2), axis=-1).reshape(-1, 2)


@cache
def _triangles(lines: int) -> Ints:
    corner = np.arange(lines**2).reshape(lines, lines)[:-1, :-1].reshape(-1, 1)
    return (corner + np.array([0, 1, lines, 1, lines + 1, lines])).reshape(-1, 3).astype(np.int32)
