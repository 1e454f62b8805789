"""How sharp a clip's face is."""

import cv2
import numpy as np

from enface.core.arrays import Image
from enface.face.geometry.sampling import grey
from enface.face.tracking.tracks import Poses

_MEASURED_FRAMES = 10
_FINE_SIGMA = 1.5  # pixels of the mouth view
_COARSE_SIGMA = 8.0


def frames_to_measure(poses: Poses) -> frozenset[int]:
    """Some of those that show the face, spread over the clip."""
    found = np.flatnonzero(poses.found)
    return frozenset(found[:: -(-len(found) // _MEASURED_FRAMES)].tolist())


def sharpness(mouth: Image) -> float:
    """The finest detail of a mouth view, against all its detail. Exposure and shading cancel."""
    pixels = grey(mouth).astype(np.float32)
    fine, coarse = (
        cv2.norm(pixels, cv2.GaussianBlur(pixels, (0, 0), sigma))
        for sigma in (_FINE_SIGMA, _COARSE_SIGMA)
    )
    return fine / max(coarse, 1.0)
