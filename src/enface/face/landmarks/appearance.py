"""Telling the people in one clip apart by their faces' texture. It is no face recognition."""

from dataclasses import dataclass

import cv2
import numpy as np

from enface.core.arrays import Floats, Ints
from enface.face.geometry.raster import rasterize
from enface.face.landmarks import indices
from enface.face.landmarks.mesh import FaceMesh

_SHAPE = (42, 34)
_EYE_ROW = 10.0
_MOUTH_ROW = 30.0
_EYE_DISTANCE = 19.7  # pixels of the texture
_ROWS, _COLUMNS = np.ogrid[-1 : 1 : _SHAPE[0] * 1j, -1 : 1 : _SHAPE[1] * 1j]
_INSIDE = np.abs(_ROWS) ** 2.5 + np.abs(_COLUMNS) ** 2.5 < 1
_LEFT_HALF = _INSIDE & (_COLUMNS < 0)
TEXTURE_PIXELS = int(_LEFT_HALF.sum())
UPPER_FACE = np.nonzero(_LEFT_HALF)[0] < _EYE_ROW + 8
"""The part of a texture that stays in view when the mouth is covered."""
_SAME_COLOURS = 0.97  # cosine of two colour histograms
_SAME_SHOT_BONUS = 0.2  # added to the cosine of two textures


class FaceTexture:
    """Lays a face out on the mean shape, which removes its pose, and evens out the light."""

    def __init__(self, mean: Floats, triangles: Ints) -> None:
        eyes, mouth = (mean[points, 1].mean() for points in (indices.LEFT_EYE, indices.MOUTH))
        self._layout, self._triangles = mean.copy(), triangles
        self._layout[:, 0] = mean[:, 0] * _EYE_DISTANCE / indices.eye_distance(mean)
        self._layout[:, 0] += (_SHAPE[1] - 1) / 2
        self._layout[:, 1] = _EYE_ROW + (mean[:, 1] - eyes) * (_MOUTH_ROW - _EYE_ROW) / (
            mouth - eyes
        )
        covered = np.isfinite(rasterize(self._layout, triangles, _SHAPE)[0])
        self._mask = (covered & _INSIDE).astype(np.float32)
        self._near, self._wide = (
            self._mask / np.maximum(_blur(self._mask, sigma), 1e-6) for sigma in (1.5, 4)
        )

    def __call__(self, face: FaceMesh) -> Floats:
        """A unit vector of `TEXTURE_PIXELS`."""
        _, positions = rasterize(self._layout, self._triangles, _SHAPE, face.view_points * 0.5)
        grey = cv2.remap(cv2.pyrDown(face.grey), positions, None, cv2.INTER_LINEAR)
        level = np.log(grey + np.float32(0.1 * cv2.mean(grey)[0] + 0.1)) * self._mask
        detail = level - _blur(level, 1.5) * self._near
        detail = np.tanh(detail / np.sqrt(2.25 * _blur(detail**2, 4) * self._wide + 1e-3))
        # What a turn or a side light does to one half, it undoes in the other.
        return unit((detail + detail[:, ::-1])[_LEFT_HALF])


@dataclass(frozen=True)
class Descriptor:
    """Unit vectors for a face's own `texture`, and the `colours` in and around it.

    `has_eyes` is the correlation of its upper part with that of all faces.
    """

    texture: Floats
    colours: Floats
    has_eyes: float

    def likeness(self, other: "Descriptor") -> float:
        """For moments close in time: up to about 1 for the same person, and near 0 for another.

        A fast turn of a small face changes its texture as much as a cut to a lookalike does, but
        only the cut changes the colours.
        """
        is_same_shot = self.colours @ other.colours > _SAME_COLOURS
        return float(self.texture @ other.texture) + _SAME_SHOT_BONUS * bool(is_same_shot)


class FaceDescriber:
    """Gives a face's `Descriptor`.

    What all faces' textures share (`mean`) is removed, and so is most of what varies within one
    person (`nuisance`): light, expression and turn.
    """

    def __init__(self, texture: FaceTexture, mean: Floats, nuisance: Floats) -> None:
        self._texture = texture
        self._mean, self._nuisance = mean.astype(np.float32), nuisance.astype(np.float32)
        self._mean_upper = unit(self._mean[UPPER_FACE])

    def __call__(self, face: FaceMesh) -> Descriptor:
        whole = self._texture(face)
        own = whole - self._mean
        own -= (self._nuisance @ own) @ self._nuisance
        small = cv2.resize(face.view, (48, 48))
        counts = cv2.calcHist([small], [0, 1, 2], None, [12] * 3, [0, 256] * 3).ravel()
        has_eyes = float(unit(whole[UPPER_FACE]) @ self._mean_upper)
        return Descriptor(unit(own), unit(np.sqrt(counts)), has_eyes)


def unit(vector: Floats) -> Floats:
    """The vector scaled to length one."""
    return vector / (np.sqrt(vector @ vector) + 1e-9)


def _blur(image: Floats, sigma: float) -> Floats:
    taps = 2 * int(2 * sigma) + 1
    return cv2.GaussianBlur(image, (taps, taps), sigma, borderType=cv2.BORDER_CONSTANT)
