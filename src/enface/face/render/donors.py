"""Choosing the frames that lend their pixels to the far side of a turned face.

A donor comes from the same tracklet and the same half minute, so that it has the same light.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from enface.core.arrays import Floats, Image
from enface.face.render.surface import Surface
from enface.face.tracking.motion import Motion

_STRETCH_SECONDS = 30
# Degrees by which a donor shows the wanted side to the camera: at least, at best and at most.
_LEAST_YAW, _BEST_YAW, _MOST_YAW = -3.0, 8.0, 35.0
_LEAST_CONFIDENCE = 0.6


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
        fit = (shown >= _LEAST_YAW) & (shown <= _MOST_YAW)
        if not fit.any():
            return None
        keyframe = self._motion.keyframe(int(frames[fit][abs(shown[fit] - _BEST_YAW).argmin()]))
        vertices = self._surface.vertices(keyframe.landmarks, keyframe.expression)
        return Donor(keyframe.pixels, keyframe.pose.apply(vertices)[:, :2], keyframe.pose.scale)
