"""Where one shot ends and the next begins. The constants were set on the clips for choosing."""

from array import array
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from enface.core.arrays import Floats, Image
from enface.media.frame import Frame

_SIDE, _NEIGHBOURS = 16, 11
# A cut changes the picture so many times more than the frames around it, plus so many grey levels.
_SPIKE, _LEAST_CHANGE = 2.5, 0.6
# A change of fewer levels leaves the scene as it was, as a jump cut does.
_NEW_SCENE = 5.5
# In a dissolve, a frame is the mean of those so far before and after it, but for this share of
# their difference. Motion leaves far more.
_DISSOLVE_FRAMES, _UNEXPLAINED = 6, 0.15
_FLASH_FRAMES, _LEAST_FLASH, _LEFT_BY_FLASH = 5, 1.0, 0.5
# A tracklet breaks up to so long after its face has dissolved into another.
_AFTER_DISSOLVE_SECONDS = 0.6


@dataclass(frozen=True)
class Shots:
    """The times of the `cuts`, and of all frames at which the scene changes."""

    cuts: Sequence[float] = ()
    scene_changes: Sequence[float] = ()

    def is_one_scene(self, start: float, end: float) -> bool:
        return bisect_right(self.scene_changes, start) == bisect_right(self.scene_changes, end)


class ShotFinder:
    """Is shown each frame in order."""

    def __init__(self) -> None:
        self._changes = array("f")
        self._dissolving: list[int] = []
        self._recent: deque[Image] = deque(maxlen=2 * _DISSOLVE_FRAMES + 1)

    def add(self, frame: Frame) -> None:
        glance, recent = frame.glance(_SIDE), self._recent
        self._changes.append(_difference(glance, recent[-1]) if recent else 0)
        recent.append(glance)
        self._forget_flash()
        if len(recent) == recent.maxlen and (change := _difference(recent[0], glance)) > _NEW_SCENE:
            blend = cv2.addWeighted(recent[0], 0.5, glance, 0.5, 0)
            if _difference(blend, recent[_DISSOLVE_FRAMES]) < _UNEXPLAINED * change:
                self._dissolving.append(len(self._changes) - 1 - _DISSOLVE_FRAMES)

    def _forget_flash(self) -> None:
        """A flash brightens a few frames, and leaves the picture as it was. It is no change."""
        recent, changes = self._recent, self._changes
        for lit in range(1, min(_FLASH_FRAMES, len(recent) - 2) + 1):
            before, first, rise = recent[-lit - 2], recent[-lit - 1], changes[-lit - 1]
            if (
                rise > _LEAST_FLASH
                and first[..., 0].mean() > before[..., 0].mean()
                and (across := _difference(before, recent[-1])) < _LEFT_BY_FLASH * rise
            ):
                changes[-lit - 1 :] = array("f", [across / (lit + 1)] * (lit + 1))
                return

    def shots(self, times: Floats) -> Shots:
        changes = np.array(self._changes)
        # The third largest, since a flash or two cuts in a row are no motion.
        around = sliding_window_view(np.pad(changes, _NEIGHBOURS // 2), _NEIGHBOURS)
        usual = np.partition(around, -3)[:, -3]
        is_cut = changes > _SPIKE * usual + _LEAST_CHANGE
        is_new = is_cut & (changes > _NEW_SCENE)
        for index in self._dissolving:
            stop = np.searchsorted(times, times[index] + _AFTER_DISSOLVE_SECONDS)
            is_new[index - _DISSOLVE_FRAMES : stop] = True
        is_cut[self._dissolving] = np.diff(self._dissolving, prepend=-_NEIGHBOURS) >= _NEIGHBOURS
        return Shots(times[is_cut].tolist(), times[is_new].tolist())


class LiveShots:
    """For a stream, which cannot wait for the frames after a cut: any large change counts."""

    def __init__(self) -> None:
        self._changed: deque[float] = deque(maxlen=1)
        self._last: Image | None = None

    def add(self, frame: Frame) -> None:
        glance, last = frame.glance(_SIDE), self._last
        if last is not None and _difference(glance, last) > _NEW_SCENE:
            self._changed.append(frame.time)
        self._last = glance

    def latest(self) -> Shots:
        return Shots(scene_changes=self._changed)


def _difference(first: Image, second: Image) -> float:
    return cv2.norm(first, second, cv2.NORM_L1) / first.size
