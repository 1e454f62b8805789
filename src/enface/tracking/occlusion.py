"""Noticing a hand or a microphone over the mouth, behind which the network invents resting lips.

A mouth is compared with the same person's usual one only. An average of many people's mouths takes
a moustache on dark skin for a cover.
"""

import numpy as np

from enface.arrays import Floats
from enface.landmarks import indices
from enface.landmarks.appearance import unit
from enface.shape.model import EYE_DISTANCE_MM

_ALIKE = 0.65  # set on GRID and ORL, under painted covers
# Invented lips move by about this much.
_STILL_MM = 0.5


def usual_mouth(mouths: Floats, points: Floats) -> Floats:
    """The uncovered mouth's unit texture, from some frames' textures and image landmarks.

    Of the groups of like textures, the one that is largest and whose lips move most is taken.
    """
    gaps = np.linalg.norm(points[:, 14] - points[:, 13], axis=1)
    opening = gaps / indices.eye_distance(points) * EYE_DISTANCE_MM
    groups = (mouths @ mouths.T > _ALIKE) | np.eye(len(mouths), dtype=bool)
    movement = np.std(np.broadcast_to(opening, groups.shape), axis=1, where=groups)
    return unit(groups[(groups.sum(axis=1) * (movement + _STILL_MM)).argmax()] @ mouths)
