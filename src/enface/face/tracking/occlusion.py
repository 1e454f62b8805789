"""Noticing a hand, a microphone or a mask over the mouth, behind which the network invents lips.

A frame is compared with the same person's usual mouth only, unless that looks like a mask.
"""

import cv2
import numpy as np

from enface.core.arrays import Floats, Mask
from enface.face.landmarks import indices
from enface.face.landmarks.appearance import unit
from enface.face.landmarks.rules import COVERS
from enface.face.shape.model import EYE_DISTANCE_MM


def usual_mouth(mouths: Floats, masked: Mask, points: Floats) -> Floats:
    """The uncovered mouth's unit texture, from some frames' textures, `looks_masked` and landmarks.

    Of the groups of like textures that are no mask, the one that is largest and whose lips move
    most is taken. If all are masks, it is zero, which nothing is like.
    """
    gaps = np.linalg.norm(points[:, 14] - points[:, 13], axis=1)
    opening = gaps / indices.eye_distance(points) * EYE_DISTANCE_MM
    groups = (mouths @ mouths.T > COVERS.alike_mouths) | np.eye(len(mouths), dtype=bool)
    sizes = groups.sum(axis=1)
    movement = np.std(np.broadcast_to(opening, groups.shape), axis=1, where=groups)
    is_bare = (groups & masked).sum(axis=1) < sizes / 2
    if is_bare.mean() <= COVERS.least_bare_share:
        return np.zeros_like(mouths[0])
    return unit(groups[(is_bare * sizes * (movement + COVERS.still_lips_mm)).argmax()] @ mouths)


def without_speech_sounds(likeness: Floats, times: Floats) -> Floats:
    """Frames' likeness to the usual mouth, with the dips filled that are as brief as a sound."""
    period = float(np.median(np.diff(times))) if len(times) > 1 else np.inf
    window = np.ones((1, round(COVERS.speech_sound_seconds / period) | 1), np.uint8)
    return cv2.morphologyEx(likeness[None], cv2.MORPH_CLOSE, window)[0]
