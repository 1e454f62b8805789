"""Faces that do not move: for a while, as the picture freezes, or ever, as in a portrait."""

import math

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, Picture
from enface.face.geometry.sampling import sample_affine
from enface.face.landmarks.crop import MARGIN, Crop
from enface.face.landmarks.indices import IBUG68
from enface.face.landmarks.mesh import INPUT_SIZE, FaceMesh
from enface.face.tracking.rules import STILLNESS

_CELLS = 24
_MOVED_SIDES = 0.15
_CHECK_EVERY_SECONDS = 0.19
_SURE_CHANGES = 5
_FOLLOWED = IBUG68[17:]
_INNER_FACE = np.s_[56:152, 48:144]
_BACKWARDS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Freezes:
    """The times at which one face's picture is frozen. It is shown each frame in order.

    In a freeze, most frames repeat the one before exactly. The rest are those in which the encoder
    refreshes the picture, which stays near to the first. A person who holds still is seldom as near
    for so long, and their frames are no repeats.
    """

    def __init__(self) -> None:
        self.spans: list[tuple[float, float]] = []
        """The times of the first repeated frame of each freeze, and of the last so far."""
        self._region: Crop | None = None
        self._first: Floats = np.zeros(0)
        self._latest: Floats = self._first
        self._shown = self._start = 0.0
        self._frames = self._repeats = 0
        self._began = 0.0
        # The last time, and the counts, of the run of like frames that it began with.
        self._opening = 0.0, 0, 0

    def add(self, time: float, picture: Picture, face: FaceMesh) -> None:
        if self._region is None:
            self._began, self._opening = time, (time, 0, 0)
        cells = None if self._region is None else _cells(picture, self._region)
        if cells is not None and _change(cells, self._first) < STILLNESS.refreshed_change:
            self._carry_on(time, cells)
            return
        region = Crop(face.next_crop.x, face.next_crop.y, face.next_crop.side / MARGIN)
        if cells is None or self._region is None or region.mismatch(self._region) > _MOVED_SIDES:
            self._region, cells = region, _cells(picture, region)
        self._first = self._latest = cells
        self._shown, self._frames, self._repeats = time, 0, 0

    def _carry_on(self, time: float, cells: Floats) -> None:
        self._start = self._start if self._frames else time
        self._frames += 1
        self._repeats += _change(cells, self._latest) < STILLNESS.repeated_change
        self._latest = cells
        if self._shown == self._began:
            self._opening = time, self._frames, self._repeats
        if _is_freeze(time - self._shown, self._frames, self._repeats):
            if self.spans and self.spans[-1][0] == self._start:
                self.spans.pop()
            self.spans.append((self._start, time))

    def go_on_from(self, earlier: "Freezes", before: FaceMesh, after: FaceMesh) -> None:
        """Find a freeze across the seam to an `earlier` piece, given the faces on its two sides."""
        assert earlier._region is not None
        cells = (_cells_of_view(face, earlier._region) for face in (after, before))
        if _change(*cells) >= STILLNESS.refreshed_change:
            return
        start = earlier._start if earlier._frames else self._began
        end, frames, repeats = self._opening
        frames, repeats = frames + earlier._frames + 1, repeats + earlier._repeats
        if _is_freeze(end - earlier._shown, frames, repeats):
            self.spans = [(start, end), *(span for span in self.spans if span[0] > end)]
        if self._shown == self._began:  # the run lasts into the next piece
            self._shown, self._start = earlier._shown, start
            self._frames, self._repeats = frames, repeats

    def is_frozen(self, time: float) -> bool:
        """Whether the latest frame, at this time, is known to be frozen."""
        return bool(self.spans) and self.spans[-1][1] == time


class Liveliness:
    """Whether a face changes in itself. A portrait does not, even if the camera moves."""

    def __init__(self) -> None:
        self.checks = self.changes = self._in_a_row = 0
        self._before: tuple[float, FaceMesh] | None = None

    @property
    def is_sure(self) -> bool:
        """Whether it has changed in so many checks in a row that no more are needed."""
        return self._in_a_row >= _SURE_CHANGES

    def add(self, time: float, face: FaceMesh) -> None:
        if self.is_sure or (self._before and time - self._before[0] < _CHECK_EVERY_SECONDS):
            return
        if self._before:
            has_changed = _own_change(self._before[1], face) > STILLNESS.lively_change
            self.checks, self.changes = self.checks + 1, self.changes + has_changed
            self._in_a_row = self._in_a_row + 1 if has_changed else 0
        self._before = time, face

    def end(self) -> None:
        """Let go of the picture."""
        self._before = None


def _is_freeze(seconds: float, frames: int, repeats: int) -> bool:
    return seconds >= STILLNESS.freeze_seconds and repeats >= STILLNESS.repeated_share * frames


def _own_change(before: FaceMesh, after: FaceMesh) -> float:
    """The change of a face's pixels that no flat motion explains."""
    starts, guesses = before.view_points[_FOLLOWED], after.view_points[_FOLLOWED]
    ends, _, _ = cv2.calcOpticalFlowPyrLK(
        before.grey, after.grey, starts, guesses, maxLevel=1, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    move = cv2.estimateAffine2D(starts, ends, method=cv2.LMEDS)[0]
    if move is None:
        return math.inf
    moved = cv2.warpAffine(after.grey, move, after.grey.shape, flags=_BACKWARDS)
    return _change(_coarse(moved[_INNER_FACE]), _coarse(before.grey[_INNER_FACE]))


def _cells(picture: Picture, region: Crop) -> Floats:
    fine = sample_affine(picture, region.to_picture(2 * _CELLS), (2 * _CELLS, 2 * _CELLS))
    return _coarse(np.asarray(cv2.cvtColor(fine, cv2.COLOR_RGB2GRAY), np.uint8))


def _cells_of_view(face: FaceMesh, region: Crop) -> Floats:
    """`_cells`, where only the network's view of the picture is left."""
    to_view = cv2.invertAffineTransform(face.crop.to_picture(INPUT_SIZE))
    x, y = to_view @ [region.x, region.y, 1]
    side = region.side * INPUT_SIZE / face.crop.side
    return _cells(face.view, Crop(x, y, side, -face.crop.angle))


def _coarse(grey: Image) -> Floats:
    cells = cv2.resize(grey.astype(np.float32), (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
    return np.asarray(cells, np.float32)


def _change(cells: Floats, before: Floats) -> float:
    """The largest change of a cell, as a share of the face's contrast."""
    return cv2.norm(cells, before, cv2.NORM_INF) / (cv2.meanStdDev(before)[1].item() + 1)
