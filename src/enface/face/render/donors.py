"""Frames that lend their pixels to the far side of a turned face.

A donor comes from the same tracklet and the same half minute, so that it has the same light.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, ramp
from enface.face.geometry.camera import project
from enface.face.landmarks.indices import LEFT_EYE, LIPS, OUTLINE, RIGHT_EYE
from enface.face.render.fill import DARKEST
from enface.face.render.rules import VIEW
from enface.face.render.surface import Surface
from enface.face.render.visibility import CELL_MM
from enface.face.tracking.motion import Motion

_STRETCH_SECONDS = 30
# How far a donor turns the wanted side to the camera.
_LEAST_YAW_DEGREES = -3.0
_BEST_YAW_DEGREES = 8.0
_MOST_YAW_DEGREES = 35.0
_LEAST_CONFIDENCE = 0.6
# A donor's patch counts from this difference to the mirror's colour, and fully from that one.
_ALIKE = (0.3, 0.2)
_PATCH_MM = 5.0
_AROUND_LIPS_MM = (3.0, 9.0)
_SUM = np.ones((1, 3), np.float32)


@dataclass(frozen=True)
class Donor:
    """A picture, its `scale` in pixels a millimetre, and where it shows the surface's vertices."""

    pixels: Image
    positions: Floats
    scale: float


class Donors:
    """One person's donors, made when they are first asked for."""

    def __init__(self, motion: Motion, surface: Surface) -> None:
        self._motion, self._surface, poses = motion, surface, motion.poses
        tracklet = np.searchsorted(motion.tracklet_starts, np.arange(len(poses.time)), "right") - 1
        began = poses.time[motion.tracklet_starts[tracklet.clip(0)]]
        period = (poses.time - began) // _STRETCH_SECONDS
        self._stretch = np.append(0, np.cumsum((np.diff(tracklet) != 0) | (np.diff(period) != 0)))
        self._usable = motion.keyframes[poses.confidence[motion.keyframes] >= _LEAST_CONFIDENCE]
        self._best = lru_cache(maxsize=4)(self._find)

    def of(self, frame: int) -> Donor | None:
        """A frame that saw the side which is turned away in this one, if any did."""
        yaw = self._motion.poses.angles[frame, 0]
        return None if np.isnan(yaw) else self._best(int(self._stretch[frame]), bool(yaw > 0))

    def _find(self, stretch: int, looks_right: bool) -> Donor | None:
        frames = self._usable[self._stretch[self._usable] == stretch]
        shown = self._motion.poses.angles[frames, 0] * (-1 if looks_right else 1)
        fit = (shown >= _LEAST_YAW_DEGREES) & (shown <= _MOST_YAW_DEGREES)
        if not fit.any():
            return None
        keyframe = self._motion.keyframe(
            int(frames[fit][abs(shown[fit] - _BEST_YAW_DEGREES).argmin()])
        )
        vertices = self._surface.vertices(keyframe.landmarks, keyframe.expression)
        return Donor(keyframe.pixels, project(vertices, keyframe.to_picture), keyframe.scale)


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
            (cv2.transform(view, _SUM) + DARKEST) * skin, (0, 0), VIEW.light_mm / CELL_MM
        )
        for view in (own, other)
    )
    gain = np.clip((own_light + 1) / (other_light + 1), 0.5, 2)
    difference = cv2.transform(cv2.absdiff(own, other * gain[..., None]), _SUM)
    difference /= cv2.transform(own, _SUM) + 3 * DARKEST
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


def _scaled(pixels: Image, coarse_gain: Floats) -> Image:
    gain = cv2.cvtColor(cv2.resize(coarse_gain, pixels.shape[1::-1]), cv2.COLOR_GRAY2RGB)
    return cv2.multiply(pixels, gain, dtype=cv2.CV_8U)
