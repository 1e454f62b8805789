"""The paper's score (equation 57): how well a mouth view matches a frontal camera's."""

import cv2
import numpy as np

from enface.core.arrays import Image

_MOUTH_ROWS = slice(26, 70)
_MOUTH_COLUMNS = slice(16, 80)
_SHIFT_PIXELS = 8
_SCALES = (0.9, 0.95, 1.0, 1.05, 1.1)


def mouth_zncc(view: Image, truth: Image) -> float:
    """The best zero-mean normalised correlation of the 64x44 mouth box of two 96x96 RGB views.

    The truth is searched over ±8 pixels and scales of 0.9 to 1.1. A blank view scores 0.
    """
    grey, true_grey = (
        cv2.cvtColor(v, cv2.COLOR_RGB2GRAY).astype(np.float32) for v in (view, truth)
    )
    box = grey[_MOUTH_ROWS, _MOUTH_COLUMNS]
    if np.ptp(box) == 0:
        return 0.0
    searched = tuple(
        slice(s.start - _SHIFT_PIXELS, s.stop + _SHIFT_PIXELS)
        for s in (_MOUTH_ROWS, _MOUTH_COLUMNS)
    )
    best = -1.0
    for scale in _SCALES:
        scaled = cv2.warpAffine(
            true_grey, cv2.getRotationMatrix2D((47.5, 47.5), 0, scale), (96, 96)
        )
        best = max(
            best, float(cv2.matchTemplate(scaled[searched], box, cv2.TM_CCOEFF_NORMED).max())
        )
    return best
