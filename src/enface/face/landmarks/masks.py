"""Whether there are lips where the network puts them, by what all lips have in any skin.

From above the mouth to below it, brightness and redness both vary. Likeness to an average mouth
would not do: it takes a moustache on dark skin for a cover.
"""

import cv2
import numpy as np

from enface.face.landmarks.mesh import FaceMesh
from enface.face.landmarks.rules import COVERS

_UPPER, _LOWER = np.array([39, 37, 0, 267, 269]), np.array([181, 84, 17, 314, 405])
_BROW = np.array([9, 151, 108, 337, 168, 6, 8])
_DOWN_THE_MOUTH = np.linspace(-0.4, 1.4, 19, dtype=np.float32)[:, None, None]


def looks_masked(face: FaceMesh) -> bool:
    upper, lower = face.view_points[_UPPER], face.view_points[_LOWER]
    lines = cv2.remap(face.view, upper + _DOWN_THE_MOUTH * (lower - upper), None, cv2.INTER_LINEAR)
    brow = cv2.remap(face.view, face.view_points[None, _BROW], None, cv2.INTER_LINEAR)
    red, green, blue = np.vstack([brow.mean(axis=1), lines.mean(axis=1)]).T
    redness, brightness = (red - green) / (red + green + 20), (red + green + blue)[1:]
    is_flat = np.ptp(brightness) < COVERS.mask_brightness_range * (brightness.mean() + 30)
    is_pale = redness[0] - redness[1:].max() > COVERS.mask_paleness
    return bool(np.ptp(redness[1:]) < COVERS.mask_redness_range and (is_flat or is_pale))
