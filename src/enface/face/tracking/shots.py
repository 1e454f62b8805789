"""Where one shot ends and the next begins."""

from array import array
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from enface.core.arrays import Floats, Image
from enface.face.tracking.rules import SHOTS
from enface.media.frame import Frame

GLANCE_SIDE = 16
"""Frames are compared at this size, in pixels."""
_NEIGHBOURS = 11
_LEAST_FLASH_CHANGE = 1.0


@dataclass(frozen=True)
class Shots:
    """The times of the `cuts`, and of all frames at which the scene changes."""

    cuts: Sequence[float] = ()
    scene_changes: Sequence[float] = ()

    def is_one_shot(self, start: float, end: float) -> bool:
        is_uncut = bisect_right(self.cuts, start) == bisect_right(self.cuts, end)
        return is_uncut and self.is_one_scene(start, end)

    def is_one_scene(self, start: float, end: float) -> bool:
        return bisect_right(self.scene_changes, start) == bisect_right(self.scene_changes, end)


class ShotFinder:
    """Is shown each frame in order."""

    def __init__(self) -> None:
        self._changes = array("f")
        self._dissolving: list[int] = []
        self._recent: deque[Image] = deque(maxlen=2 * SHOTS.dissolve_frames + 1)

    def add(self, frame: Frame) -> None:
        self.add_glance(frame.glance(GLANCE_SIDE))

    def add_glance(self, glance: Image) -> None:
        recent = self._recent
        self._changes.append(_difference(glance, recent[-1]) if recent else 0)
        recent.append(glance)
        self._forget_flash()
        if (
            len(recent) == recent.maxlen
            and (change := _difference(recent[0], glance)) > SHOTS.new_scene_change
        ):
            blend = cv2.addWeighted(recent[0], 0.5, glance, 0.5, 0)
            if _difference(blend, recent[SHOTS.dissolve_frames]) < SHOTS.dissolve_miss * change:
                self._dissolving.append(len(self._changes) - 1 - SHOTS.dissolve_frames)

    def _forget_flash(self) -> None:
        """A flash brightens a few frames, and leaves the picture as it was. It is no change."""
        recent, changes = self._recent, self._changes
        for lit in range(1, min(SHOTS.flash_frames, len(recent) - 2) + 1):
            before, first, rise = recent[-lit - 2], recent[-lit - 1], changes[-lit - 1]
            if (
                rise > _LEAST_FLASH_CHANGE
                and first[..., 0].mean() > before[..., 0].mean()
                and (across := _difference(before, recent[-1])) < SHOTS.left_by_flash * rise
            ):
                changes[-lit - 1 :] = array("f", [across / (lit + 1)] * (lit + 1))
                return

    def shots(self, times: Floats) -> Shots:
        changes = np.array(self._changes)
        # The third largest, since a flash or two cuts in a row are no motion.
        around = sliding_window_view(np.pad(changes, _NEIGHBOURS // 2), _NEIGHBOURS)
        usual = np.partition(around, -3)[:, -3]
        is_cut = changes > SHOTS.cut_ratio * usual + SHOTS.least_cut_change
        is_new = is_cut & (changes > SHOTS.new_scene_change)
        for index in self._dissolving:
            stop = np.searchsorted(times, times[index] + SHOTS.after_dissolve_seconds)
            is_new[index - SHOTS.dissolve_frames : stop] = True
        is_cut[self._dissolving] = np.diff(self._dissolving, prepend=-_NEIGHBOURS) >= _NEIGHBOURS
        return Shots(times[is_cut].tolist(), times[is_new].tolist())


class LiveShots:
    """For a stream, which cannot wait for the frames after a cut: any large change counts."""

    def __init__(self) -> None:
        self._changed: deque[float] = deque(maxlen=1)
        self._last: Image | None = None

    def add(self, frame: Frame) -> None:
        glance, last = frame.glance(GLANCE_SIDE), self._last
        if last is not None and _difference(glance, last) > SHOTS.new_scene_change:
            self._changed.append(frame.time)
        self._last = glance

    def latest(self) -> Shots:
        return Shots(scene_changes=self._changed)


def _difference(first: Image, second: Image) -> float:
    return cv2.norm(first, second, cv2.NORM_L1) / first.size
