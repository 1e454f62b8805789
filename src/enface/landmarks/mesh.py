"""468 3D landmarks from MediaPipe's attention mesh (Grishchenko et al., 2020)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import cv2
import numpy as np

from enface.arrays import Floats, Image, Ints, kernel
from enface.geometry.sampling import Picture, sample_affine
from enface.landmarks.crop import Crop
from enface.landmarks.runtime import Network
from enface.landmarks.surgery import cut_mesh

INPUT_SIZE = 192
_PATCH = 16
_FEATURE_STRIDE = 4
# A face that sits this far off its crop is looked at again, in a crop that suits it.
_LARGEST_MISMATCH = 0.06


@dataclass(frozen=True)
class Sighting:
    """What the network saw in one crop.

    `points` is (468, 3) in the picture's pixels, with z about zero on average. `presence` is the
    network's probability of a face, and `view` is its input.
    """

    points: Floats
    presence: float
    crop: Crop
    view: Image

    @cached_property
    def grey(self) -> Image:
        """The view without colour."""
        return cast(Image, cv2.cvtColor(self.view, cv2.COLOR_RGB2GRAY))

    @cached_property
    def view_points(self) -> Floats:
        """The points' (468, 2) positions in the view."""
        to_view = cv2.invertAffineTransform(self.crop.to_picture(INPUT_SIZE))
        return self.points[:, :2] @ to_view[:, :2].T + to_view[:, 2]

    @cached_property
    def next_crop(self) -> Crop:
        """The crop that suits these points."""
        return Crop.around(self.points)


class MeshNetwork:
    """The landmark network. Threads must not share it."""

    def __init__(self) -> None:
        cut = cut_mesh()
        self._trunk, self._heads = Network(cut.trunk), Network(cut.heads)
        self._regions = cut.regions

    def look(self, picture: Picture, crop: Crop) -> Sighting:
        """Run the network once."""
        to_picture = crop.to_picture(INPUT_SIZE)
        view = sample_affine(picture, to_picture, (INPUT_SIZE, INPUT_SIZE))
        points, presence = self.run(view)
        points[:, :2] = (points[:, :2] - 0.5) @ to_picture[:, :2].T + to_picture[:, 2]
        points[:, 2] *= crop.side / INPUT_SIZE
        return Sighting(points, presence, crop, view)

    def settle(self, picture: Picture, crop: Crop, *, passes: int = 3) -> Sighting | None:
        """Look, and look again while the face sits badly in its crop. None if there is none."""
        for _ in range(passes):
            sighting = self.look(picture, crop)
            if sighting.presence < 0.5:
                return None
            crop = sighting.next_crop
            if crop.mismatch(sighting.crop) < _LARGEST_MISMATCH:
                break
        return sighting

    def run(self, view: Image) -> tuple[Floats, float]:
        """The points in a 192x192 view, where pixel i spans i to i + 1, and the presence."""
        mesh, features, logit = self._trunk([np.multiply(view, np.float32(1 / 255))])
        points = mesh.reshape(-1, 3).astype(np.float64)
        patches = np.zeros((len(self._regions), _PATCH, _PATCH, features.shape[2]), np.float32)
        maps = [
            _cut_patch(features, points, region.points, region.left, region.right, patch)
            for region, patch in zip(self._regions, patches, strict=True)
        ]
        for region, to_view, refined in zip(
            self._regions, maps, self._heads(list(patches)), strict=True
        ):
            points[region.points, :2] = refined.reshape(-1, 2) @ to_view[:2] + to_view[2]
        return points, 0.5 + 0.5 * math.tanh(logit.item() / 2)


@kernel
def _cut_patch(
    features: Floats, points: Floats, subset: Ints, left: int, right: int, patch: Floats
) -> Floats:
    """MediaPipe's three custom operators: level and box a region, and sample its features.

    Fills `patch`, and returns the (3, 2) map of row vectors from the head's output to the view.
    """
    angle = math.atan2(points[right, 1] - points[left, 1], points[right, 0] - points[left, 0])
    cos, sin = math.cos(angle), math.sin(angle)
    low_u, low_v, high_u, high_v = np.inf, np.inf, -np.inf, -np.inf
    for point in subset:
        x, y = points[point, 0] / _FEATURE_STRIDE, points[point, 1] / _FEATURE_STRIDE
        u, v = cos * x + sin * y, cos * y - sin * x
        low_u, high_u, low_v, high_v = min(low_u, u), max(high_u, u), min(low_v, v), max(high_v, v)
    step_u, step_v = 1.5 * (high_u - low_u) / _PATCH, 1.5 * (high_v - low_v) / _PATCH
    first_u, first_v = (
        (low_u + high_u - _PATCH * step_u) / 2,
        (low_v + high_v - _PATCH * step_v) / 2,
    )

    last = features.shape[0] - 1
    for row in range(_PATCH):
        for column in range(_PATCH):
            u, v = first_u + step_u * (column + 0.5), first_v + step_v * (row + 0.5)
            x, y = cos * u - sin * v - 0.5, sin * u + cos * v - 0.5
            if not (0 <= x <= last and 0 <= y <= last):
                continue
            i, j = min(int(y), last - 1), min(int(x), last - 1)
            down, across = np.float32(y - i), np.float32(x - j)
            for k in range(features.shape[2]):
                a, b = features[i, j, k], features[i, j + 1, k]
                c, d = features[i + 1, j, k], features[i + 1, j + 1, k]
                upper, lower = a + across * (b - a), c + across * (d - c)
                patch[row, column, k] = upper + down * (lower - upper)

    to_view = np.empty((3, 2))
    to_view[0, 0], to_view[0, 1] = cos * step_u, sin * step_u
    to_view[1, 0], to_view[1, 1] = -sin * step_v, cos * step_v
    to_view[2, 0] = _FEATURE_STRIDE * (cos * first_u - sin * first_v)
    to_view[2, 1] = _FEATURE_STRIDE * (sin * first_u + cos * first_v)
    return to_view
