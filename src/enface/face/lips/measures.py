"""Lengths that describe the lips. Unlike pixels, they mean the same on every face.

Phoneticians get them in millimetres, and the speech models get eight, on one scale.
"""

import numpy as np

from enface.core.arrays import Floats
from enface.face.geometry.rigid import fit_similarity_2d
from enface.face.landmarks.indices import CROP_POINTS, lip_width
from enface.face.tracking.tracks import Track

_ACROSS, _DOWN = 0, 1
NOSE_BASE = [2, 97, 326]
_CHIN = [152, 175, 199]
_UPPER_LIP = [0, 37, 267]
_LOWER_LIP = [17, 84, 314]
# The axis, the mesh points measured from and to, and how many millimetres it varies in speech.
_MEASURES = [
    (_DOWN, [13, 82, 312], [14, 87, 317], 2.5),  # the gap between the lips
    (_DOWN, _UPPER_LIP, _LOWER_LIP, 2.5),  # the height of the mouth
    (_DOWN, NOSE_BASE, _CHIN, 2.0),  # the drop of the jaw
    (_DOWN, NOSE_BASE, [14, 87, 317], 2.0),  # of the lower lip
    (_DOWN, [13, 82, 312], NOSE_BASE, 1.0),  # the lift of the upper lip
    (_ACROSS, [61, 78], [291, 308], 2.0),  # the width of the mouth
    (_DOWN, [13, 312, 17, 314], [0, 267, 14, 317], 0.5),  # how thin the lips are
    (_DOWN, [80, 310], [88, 318], 1.5),  # the gap near the corners
]
LIP_MEASURES = len(_MEASURES)


def lip_measures(points: Floats) -> Floats:
    """(t, 8) measures, each varying by about one, from (t, 468, 2 or 3) upright millimetres."""
    columns = [
        (points[:, end, axis].mean(axis=1) - points[:, start, axis].mean(axis=1)) / spread
        for axis, start, end, spread in _MEASURES
    ]
    return np.stack(columns, axis=1, dtype=np.float32)


def lip_lengths(points: Floats) -> dict[str, Floats]:
    """The measures of frontal (..., 468, 2) points that lie outside the aperture."""
    y = points[..., _DOWN]
    nose, chin, upper, lower = (
        y[..., part].mean(axis=-1) for part in (NOSE_BASE, _CHIN, _UPPER_LIP, _LOWER_LIP)
    )
    return {
        "width": lip_width(points),
        "jaw": chin - nose,
        "height": y[..., 17] - y[..., 0],
        "upper_lip": nose - upper,
        "lower_lip": lower - nose,
        "asymmetry": y[..., 291] - y[..., 61],
    }


def flattened(track: Track, shape: Floats) -> Floats:
    """The picture's own landmarks, under the 2D similarity that best carries them onto `shape`."""
    points = track.image_landmarks[..., :2].copy()
    for frame in np.flatnonzero(track.found):
        to_shape = fit_similarity_2d(points[frame, CROP_POINTS], shape[CROP_POINTS, :2])
        points[frame] = points[frame] @ to_shape[:2, :2].T + to_shape[:2, 2]
    return points
