"""Filling the unseen side of a turned face: from the near side, or from another frame."""

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, ramp
from enface.face.landmarks.indices import LEFT_EYE, LIPS, OUTLINE, RIGHT_EYE
from enface.face.render.rules import VIEW
from enface.face.render.visibility import CELL_MM, Visibility

_COLOUR_NOISE = 10.0
_LIGHT_PRIOR = 0.01
# A donor's patch counts from this difference to the mirror's colour, and fully from that one.
_ALIKE, _PATCH_MM = (0.3, 0.2), 5.0
_AROUND_LIPS_MM = (3.0, 9.0)
_DARKEST = 12  # added to the sum of the channels, so that ratios in the dark stay tame
_SUM = np.ones((1, 3), np.float32)


def fill_from_mirror(
    pixels: Image, seen: Visibility, background: Image, strength: float, pixel_mm: float
) -> tuple[Image, Floats]:
    """Fill a view that is centred on the face's midline. Returns it, and each pixel's filled share.

    `background` has, for each cell of `seen`, the colour just beyond the far silhouette. The
    picture blurs that edge by its pixels' size, `pixel_mm`. Light is not symmetric, so the mirrored
    side takes on the brightness of what is seen nearby.
    """
    own = cv2.resize(cv2.blur(pixels, (2, 2)), seen.hidden.shape).astype(np.float32)
    brightness = cv2.transform(own, _SUM) + _DARKEST
    unseen = np.maximum(
        seen.hidden, ramp(seen.clearance - 2 * pixel_mm, *VIEW.rim_mm) * seen.far_side
    )
    unsure = ramp(seen.clearance, *VIEW.unsure_band_mm) * seen.far_side

    mirrored = own[:, ::-1] * _gain(brightness, np.maximum(unseen, unsure))[..., None]
    from_skin, from_background = (
        cv2.transform(cv2.absdiff(own, other), _SUM)
        for other in (mirrored, background.astype(np.float32))
    )
    odds = from_skin / (from_skin + from_background + _COLOUR_NOISE)
    outside = cv2.blur(ramp(odds, *VIEW.background_odds) * unsure, (1, 3))
    # Once a row has left the face it stays out, and the mixed cells at the edge go with it.
    outwards = slice(None, None, 1 if seen.far_side[-1] else -1)
    outside = np.maximum.accumulate(outside[:, outwards], axis=1)[:, outwards]
    unseen = np.maximum(unseen, cv2.dilate(outside, np.ones((3, 7), np.uint8)))
    unseen = cv2.GaussianBlur(unseen, (3, 3), 0)

    size = pixels.shape[1::-1]
    share = cv2.resize(strength * np.maximum(unseen - unseen[:, ::-1], 0), size)
    filling = _scaled(cv2.flip(pixels, 1), _gain(brightness, unseen))
    return cv2.blendLinear(filling, pixels, share, 1 - share), share


def fill_from_donor(
    pixels: Image, filled: Floats, lent: Image, landmarks: Floats, zoom: float
) -> Image:
    """Put another frame's view, `lent`, in place of the mirrored skin that is marked in `filled`.

    The lips and eyes stay mirrored, since only this frame shows how they are now. So does whatever
    is far from the mirror's colour, such as a hand in the donor. `landmarks` are in view pixels.
    """
    cells = round(len(pixels) / zoom / CELL_MM)
    own, other = (
        cv2.resize(view, (cells, cells), interpolation=cv2.INTER_AREA).astype(np.float32)
        for view in (pixels, lent)
    )
    skin = _still_skin((landmarks + 0.5) * cells / len(pixels) - 0.5, cells)
    own_light, other_light = (
        cv2.GaussianBlur(
            (cv2.transform(view, _SUM) + _DARKEST) * skin, (0, 0), VIEW.light_mm / CELL_MM
        )
        for view in (own, other)
    )
    gain = np.clip((own_light + 1) / (other_light + 1), 0.5, 2)
    difference = cv2.transform(cv2.absdiff(own, other * gain[..., None]), _SUM)
    difference /= cv2.transform(own, _SUM) + 3 * _DARKEST
    alike = ramp(cv2.GaussianBlur(difference, (0, 0), _PATCH_MM / CELL_MM), *_ALIKE)
    share = filled * cv2.resize(skin * alike, pixels.shape[1::-1])
    return cv2.blendLinear(_scaled(lent, gain), pixels, share, 1 - share)


def _still_skin(landmarks: Floats, cells: int) -> Floats:
    """1 inside the face, and 0 outside it and around the lips and the eyes."""
    corners = landmarks.round().astype(np.int32)
    face, moving = np.zeros((2, cells, cells), np.uint8)
    cv2.fillPoly(face, [corners[OUTLINE]], 1)
    for part in (LIPS, LEFT_EYE, RIGHT_EYE):
        cv2.fillConvexPoly(moving, cv2.convexHull(corners[part]), 1)
    from_moving = cv2.distanceTransform(1 - moving, cv2.DIST_L2, 3) * CELL_MM
    return cv2.blur(face.astype(np.float32), (3, 3)) * ramp(from_moving, *_AROUND_LIPS_MM)


def even_light(pixels: Image, zoom: float, share: float) -> Image:
    """Remove a share of the broad difference in brightness between a view's two sides.

    A head that turns moves one cheek into the light and the other out of it, which is head motion
    in the view all the same. `zoom` is pixels a millimetre. Nothing moves, and detail is kept.
    """
    cells = round(len(pixels) / zoom / CELL_MM)
    small = cv2.resize(cv2.blur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (2, 2)), (cells, cells))
    light = cv2.GaussianBlur(small + np.float32(8), (0, 0), VIEW.shading_mm / CELL_MM)
    return _scaled(pixels, (light[:, ::-1] / light) ** (share / 2))


def _scaled(pixels: Image, coarse_gain: Floats) -> Image:
    gain = cv2.cvtColor(cv2.resize(coarse_gain, pixels.shape[1::-1]), cv2.COLOR_GRAY2RGB)
    return cv2.multiply(pixels, gain, dtype=cv2.CV_8U)


def _gain(brightness: Floats, unseen: Floats) -> Floats:
    """How much brighter each cell's surroundings are than their mirror image, as far as seen."""
    both_seen = ((1 - unseen) * (1 - unseen[:, ::-1])) ** 2
    light = cv2.GaussianBlur(brightness * both_seen, (0, 0), VIEW.light_mm / CELL_MM)
    light += _LIGHT_PRIOR * cv2.mean(brightness)[0]
    return np.clip(light / light[:, ::-1], 0.5, 2)
