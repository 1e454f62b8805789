"""The far eye of a turned face. Both eyes look the same way, so it is no mirror image."""

import cv2
import numpy as np

from enface.core.arrays import Floats, Image
from enface.face.landmarks.indices import LEFT_EYE, RIGHT_EYE

_AROUND_MM = 4.0
_FEATHER_MM = 1.0


def with_one_gaze(pixels: Image, filled: Floats, landmarks: Floats, zoom: float) -> Image:
    """Where an eye was `filled` from the mirror, show the near one moved across instead.

    `landmarks` are in the view's pixels.
    """
    eyes = [landmarks[eye, :2] for eye in (LEFT_EYE, RIGHT_EYE)]
    centres = [eye.mean(axis=0).round().astype(int) for eye in eyes]
    reach = np.ceil(np.ptp(eyes[0], axis=0) / 2 + _AROUND_MM * zoom).astype(int)
    if (np.min(centres, axis=0) < reach).any() or (
        np.max(centres, axis=0) + reach >= len(pixels)
    ).any():
        return pixels
    boxes = [
        np.s_[y - reach[1] : y + reach[1] + 1, x - reach[0] : x + reach[0] + 1] for x, y in centres
    ]
    near, far = np.argsort([filled[box].sum() for box in boxes])
    opening = np.zeros(filled[boxes[far]].shape, np.float32)
    cv2.fillConvexPoly(opening, (eyes[far] - centres[far] + reach).round().astype(np.int32), 1)
    share = filled[boxes[far]] * np.minimum(
        2 * cv2.GaussianBlur(opening, (0, 0), _FEATHER_MM * zoom), 1
    )
    moved = pixels[boxes[near]].astype(np.float32)
    change = share[..., None] * (moved - moved[:, ::-1])
    pixels[boxes[far]] = np.clip(pixels[boxes[far]] + change, 0, 255)
    return pixels
