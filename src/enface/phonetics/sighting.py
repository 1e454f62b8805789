"""What one frontal view shows of the lips: by the landmark network, and by its pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from enface.core.arrays import Floats, Image
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.finder import networks
from enface.face.landmarks.indices import LOWER_EDGE, UPPER_EDGE, eye_distance, lip_opening
from enface.face.landmarks.mesh import view_of
from enface.face.lips.measures import lip_lengths
from enface.face.lips.second_look import mirrored_look
from enface.face.render.views import View
from enface.phonetics.rules import LIP

COLUMNS = 41
"""The aperture is followed at so many places, from one inner corner to the other."""
MIDDLE = COLUMNS // 2
# The pixels are read in rows along the line between the lips.
_ROW_MM = 0.5
_ROWS = np.arange(-16, 17)[:, None] * _ROW_MM
_SEAM = np.abs(_ROWS[:, 0]) <= 3.5
_WIDEST_VALLEY = np.ones((19, 1), np.uint8)
_DARKEST = 8  # added to each pixel, so that ratios in the dark stay tame


class Sighting(NamedTuple):
    """Lengths are in the millimetres of the head's fit.

    Attributes
    ----------
    lengths : dict
        Those of `lip_lengths`.
    eyes : float
        How far apart they are in this view. A misjudged turn stretches them as it does the mouth.
    corners : ndarray, shape (2, 2)
    x, seam, gap : ndarray, shape (COLUMNS,)
        Each column's place, the height of the line between the lips, and the network's opening.
    darkness : ndarray, shape (COLUMNS,)
        How wide a black line would be that takes away as much light as the one between the lips.
    contrast : float
        How unlike the lower lip the middle of the opening is, as a share of that lip's colour.
    spread : float
        The standard deviation of the opening over the looks.
    """

    lengths: dict[str, Floats]
    eyes: float
    corners: Floats
    x: Floats
    seam: Floats
    gap: Floats
    darkness: Floats
    contrast: float
    spread: float


def sighted(face: Image, view: View, crop: Crop) -> Sighting:
    """`crop` is the one that suits the face in this `view`."""
    looks = (_looks(face, crop) - view.project(np.zeros(3))[:2]) / view.zoom
    points = looks.mean(axis=0)
    x = np.linspace(points[UPPER_EDGE[0], 0], points[UPPER_EDGE[-1], 0], COLUMNS)
    upper, lower = (np.interp(x, *points[edge].T) for edge in (UPPER_EDGE, LOWER_EDGE))
    seam, gap = (upper + lower) / 2, np.maximum(lower - upper, 0)

    def colours(y: Floats) -> Floats:
        places = view.project(np.stack(np.broadcast_arrays(x, y, 0), axis=-1))[..., :2]
        return cv2.remap(face, places.astype(np.float32), None, cv2.INTER_LINEAR) + np.float32(
            _DARKEST
        )

    # Lips are brightest in red, so the line between them shows best there.
    red = colours(seam + _ROWS)[..., 0]
    valley = 1 - red / cv2.morphologyEx(red, cv2.MORPH_CLOSE, _WIDEST_VALLEY)
    darkness = cv2.blur(valley[_SEAM].sum(axis=0, keepdims=True) * _ROW_MM, (7, 1))[0]

    central = slice(MIDDLE - 8, MIDDLE + 9)
    inside = colours(seam + gap * np.linspace(-0.3, 0.3, 7)[:, None])[:, central]
    lip = colours((lower + (points[17, 1] - points[14, 1]) / 2)[None])[:, central]
    contrast = float(np.abs(inside - lip).mean() / lip.mean())
    eyes, spread = float(eye_distance(points)), float(lip_opening(looks).std())
    return Sighting(
        lip_lengths(points), eyes, points[[61, 291]], x, seam, gap, darkness, contrast, spread
    )


def _looks(face: Image, crop: Crop) -> Floats:
    """(n, 468, 2) points in the view. The network is not symmetric, and its errors average out."""
    found = []
    for zoom in LIP.zooms:
        closer = Crop(crop.x, crop.y, crop.side / zoom, crop.angle)
        seen = view_of(face, closer)
        found += [
            networks.mesh.look(face, closer, seen).points[:, :2],
            mirrored_look(seen, closer)[0],
        ]
    return np.array(found)
