"""468 3D landmarks from MediaPipe's attention mesh (Grishchenko et al., 2020)."""

import math
from dataclasses import dataclass

import numpy as np

from enface.core.arrays import Floats, Image, Ints, Picture, brief_kernel, kernel
from enface.face.geometry.sampling import grey, sample_affine
from enface.face.landmarks.cover import cover_log_odds
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.exposure import Exposure
from enface.face.landmarks.runtime import Network
from enface.face.landmarks.surgery import cut_mesh

INPUT_SIZE = 192
_PATCH = 16
_FEATURE_STRIDE = 4
# A face that sits this far off its crop is looked at again, in a crop that suits it.
_LARGEST_MISMATCH = 0.05


@dataclass(frozen=True)
class FaceMesh:
    """What the network saw in one crop.

    `points` is (468, 3) in the picture's pixels, with z about zero on average. `log_odds` are
    the network's for a face. `view` is the crop as the network saw it, `grey` is that
    without colour, and `view_points` are the (468, 2) points in it. `next_crop` is the crop that
    suits the points. `exposure` is the face's, before it was normalised for the network, and
    `cover` has the log odds that something hides the lips. If `is_measured` is false, the network
    did not run, and the points are an earlier frame's, moved along with the optical flow.
    """

    points: Floats
    log_odds: float
    crop: Crop
    view: Image
    grey: Image
    view_points: Floats
    next_crop: Crop
    exposure: Exposure
    cover: float
    is_measured: bool = True

    @property
    def presence(self) -> float:
        """The probability of a face."""
        return 0.5 + 0.5 * math.tanh(self.log_odds / 2)


def view_of(picture: Picture, crop: Crop) -> Image:
    """A crop at the network's size."""
    return sample_affine(picture, crop.to_picture(INPUT_SIZE), (INPUT_SIZE, INPUT_SIZE))


class MeshNetwork:
    """The landmark network. Threads must not share it."""

    def __init__(self) -> None:
        cut = cut_mesh()
        self._trunk, self._heads = Network(cut.trunk), Network(cut.heads)
        self._regions, self._levellers = cut.regions, cut.levellers
        self.lip_features = self._heads.inputs[0]
        """The (16, 16, 32) features around the lips in the latest look."""

    def look(self, picture: Picture, crop: Crop, view: Image | None = None) -> FaceMesh:
        """Run the network once. `view` is the crop's, if that is at hand."""
        to_picture = crop.to_picture(INPUT_SIZE)
        view = view_of(picture, crop) if view is None else view
        exposure = Exposure.of_face(view)
        view = exposure.normalise(view)
        in_view, log_odds = self.run(view)
        points, view_points = _place(in_view, to_picture)
        next_crop, cover = Crop.around(points), cover_log_odds(self.lip_features)
        return FaceMesh(
            points, log_odds, crop, view, grey(view), view_points, next_crop, exposure, cover
        )

    def settle(self, picture: Picture, crop: Crop, *, passes: int = 3) -> FaceMesh | None:
        """Look, and look again while the face sits badly in its crop. None if there is none."""
        for _ in range(passes):
            mesh = self.look(picture, crop)
            if mesh.log_odds < 0:
                return None
            crop = mesh.next_crop
            if crop.mismatch(mesh.crop) < _LARGEST_MISMATCH:
                break
        return mesh

    def run(self, view: Image) -> tuple[Floats, float]:
        """The points in a 192x192 view, where pixel i spans i to i + 1, and a face's log odds."""
        _to_unit_range(view.reshape(-1), self._trunk.inputs[0].reshape(-1))
        mesh, features, logit = self._trunk.run()
        points = mesh.reshape(-1, 3).astype(np.float64)
        maps = _cut_patches(features, points, self._regions, self._levellers, self._heads.inputs)
        lips, left_eye, right_eye = self._heads.run()
        _refine(points, self._regions, maps, (lips.ravel(), left_eye.ravel(), right_eye.ravel()))
        return points, logit.item()


@brief_kernel
def _to_unit_range(pixels: Image, out: Floats) -> None:
    for k in range(len(pixels)):
        out[k] = np.float32(pixels[k]) * np.float32(1 / 255)


@brief_kernel
def _cut_patches(
    features: Floats,
    points: Floats,
    regions: tuple[Ints, ...],
    levellers: Ints,
    patches: tuple[Floats, ...],
) -> Floats:
    maps = np.empty((len(regions), 3, 2))
    for k in range(len(regions)):
        _cut_patch(
            features, points, regions[k], levellers[k, 0], levellers[k, 1], patches[k], maps[k]
        )
    return maps


@brief_kernel
def _refine(
    points: Floats, regions: tuple[Ints, ...], maps: Floats, refined: tuple[Floats, ...]
) -> None:
    """Put the heads' x and y in place of the trunk's."""
    for k in range(len(regions)):
        for n, point in enumerate(regions[k]):
            u, v = refined[k][2 * n], refined[k][2 * n + 1]
            for axis in range(2):
                points[point, axis] = u * maps[k, 0, axis] + v * maps[k, 1, axis] + maps[k, 2, axis]


@brief_kernel
def _place(in_view: Floats, to_picture: Floats) -> tuple[Floats, Floats]:
    """The points in the picture, and in the view's array indices."""
    points, view_points = np.empty(in_view.shape), np.empty((len(in_view), 2), np.float32)
    step = math.hypot(to_picture[0, 0], to_picture[0, 1])
    for j in range(len(in_view)):
        u, v = in_view[j, 0] - 0.5, in_view[j, 1] - 0.5
        x = to_picture[0, 0] * u + to_picture[0, 1] * v + to_picture[0, 2]
        y = to_picture[1, 0] * u + to_picture[1, 1] * v + to_picture[1, 2]
        points[j, 0], points[j, 1], points[j, 2] = x, y, step * in_view[j, 2]
        view_points[j, 0], view_points[j, 1] = u, v
    return points, view_points


@kernel
def _cut_patch(
    features: Floats,
    points: Floats,
    subset: Ints,
    left: int,
    right: int,
    patch: Floats,
    to_view: Floats,
) -> None:
    """MediaPipe's three custom operators: level and box a region, and sample its features.

    Fills `patch`, and `to_view`: the (3, 2) map of row vectors from the head's output to the view.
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
                for k in range(features.shape[2]):
                    patch[row, column, k] = 0
                continue
            i, j = min(int(y), last - 1), min(int(x), last - 1)
            down, across = np.float32(y - i), np.float32(x - j)
            for k in range(features.shape[2]):
                a, b = features[i, j, k], features[i, j + 1, k]
                c, d = features[i + 1, j, k], features[i + 1, j + 1, k]
                upper, lower = a + across * (b - a), c + across * (d - c)
                patch[row, column, k] = upper + down * (lower - upper)

    to_view[0, 0], to_view[0, 1] = cos * step_u, sin * step_u
    to_view[1, 0], to_view[1, 1] = -sin * step_v, cos * step_v
    to_view[2, 0] = _FEATURE_STRIDE * (cos * first_u - sin * first_v)
    to_view[2, 1] = _FEATURE_STRIDE * (sin * first_u + cos * first_v)
