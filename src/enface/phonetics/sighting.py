"""What one frontal view shows of the lips: by the landmark network, and by its pixels."""

from typing import NamedTuple

import numpy as np

from enface.core.arrays import Floats, Image, ramp
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.exposure import Exposure
from enface.face.landmarks.finder import networks
from enface.face.landmarks.indices import LOWER_EDGE, UPPER_EDGE, lip_opening
from enface.face.landmarks.mesh import view_of
from enface.face.lips.measures import lip_lengths
from enface.face.lips.second_look import mirrored_look
from enface.face.render.views import View
from enface.phonetics.pixels import Mouth
from enface.phonetics.rules import LIP

COLUMNS = 41
"""The aperture is followed at so many places, from one inner corner to the other."""
MIDDLE = COLUMNS // 2


class Sighting(NamedTuple):
    """Lengths are in the millimetres of the head's fit.

    Attributes
    ----------
    lengths : dict
        Those of `lip_lengths`.
    corners : ndarray, shape (2, 2)
    x, seam, gap : ndarray, shape (COLUMNS,)
        Each column's place, the height of the line between the lips, and the network's opening.
    darkness, overlaps, slit, contrast
        What the methods of `Mouth` read from the pixels.
    poor_picture : float
        From 0 to 1: how far the picture lacks colour or contrast.
    spread : float
        The standard deviation of the opening over the looks.
    """

    lengths: dict[str, Floats]
    corners: Floats
    x: Floats
    seam: Floats
    gap: Floats
    darkness: Floats
    overlaps: Floats
    slit: float
    contrast: float
    poor_picture: float
    spread: float


def sighted(face: Image, view: View, crop: Crop) -> Sighting:
    """`crop` is the one that suits the face in this `view`."""
    looks = (_looks(face, crop) - view.project(np.zeros(3))[:2]) / view.zoom
    points = looks.mean(axis=0)
    x = np.linspace(points[UPPER_EDGE[0], 0], points[UPPER_EDGE[-1], 0], COLUMNS)
    upper, lower = (np.interp(x, *points[edge].T) for edge in (UPPER_EDGE, LOWER_EDGE))
    seam, gap = (upper + lower) / 2, np.maximum(lower - upper, 0)

    exposure = Exposure.of_face(view_of(face, crop))
    mouth = Mouth(exposure.normalise(face), view, x, seam, gap)
    return Sighting(
        lengths=lip_lengths(points),
        corners=points[[61, 291]],
        x=x,
        seam=seam,
        gap=gap,
        darkness=mouth.darkness(),
        overlaps=mouth.overlaps(),
        slit=mouth.slit(),
        contrast=mouth.contrast(points[17, 1] - points[14, 1]),
        poor_picture=_poorness(exposure),
        spread=float(lip_opening(looks).std()),
    )


def _poorness(exposure: Exposure) -> float:
    is_grey, is_flat = (
        ramp(exposure.colour, *LIP.grey_share),
        ramp(exposure.contrast, *LIP.flat_levels),
    )
    return float(np.maximum(is_grey, is_flat))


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
