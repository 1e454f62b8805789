"""Small pictures of each face from each angle, kept during the first pass."""

import math
from array import array
from pathlib import Path

import numpy as np

from enface.core.arrays import Floats, Image, Ints
from enface.core.spool import Spool
from enface.face.geometry.sampling import sample_affine
from enface.face.shape.turn import signed_yaw
from enface.face.tracking.tracklet import Observation, Tracklet

_SIDE = 176  # pixels, which gives about the mouth view's resolution
_MARGIN = 1.15  # times the face's size
_YAW_STEP_DEGREES = 5
# An angle is kept again after this long, so that a short excerpt has pictures of its own.
_RENEWAL_SECONDS = 5.0
_RECORD = np.dtype(
    [("pixels", np.uint8, (_SIDE, _SIDE, 3)), ("corner", np.float64, 2), ("step", np.float64)]
)


class KeyframeStore:
    """One piece's keyframes in a temporary file, and the `rows` of their observations."""

    def __init__(self, folder: Path | None = None) -> None:
        self._spool, self.rows = Spool(_RECORD, folder), array("q")
        self.file = self._spool.file
        self._last_kept: dict[tuple[Tracklet, int], float] = {}

    def offer(self, row: int, seen: Observation) -> None:
        """Keep a face if it was not lately kept at this yaw. Rows must rise."""
        points = seen.mesh.points
        angle = seen.tracklet, round(signed_yaw(points) / _YAW_STEP_DEGREES)
        if seen.time - self._last_kept.get(angle, -math.inf) < _RENEWAL_SECONDS:
            return
        self._last_kept[angle] = seen.time
        low, high = points[:, :2].min(axis=0), points[:, :2].max(axis=0)
        step = _MARGIN * float(max(high - low)) / _SIDE
        corner = (low + high - step * _SIDE) / 2
        to_picture = np.column_stack([step * np.eye(2), corner])
        pixels = sample_affine(seen.picture, to_picture, (_SIDE, _SIDE))
        self._spool.append(np.array((pixels, corner, step), _RECORD))
        self.rows.append(row)

    def read(self, place: int) -> tuple[Image, Floats]:
        """The keyframe of `rows[place]`, and the (3, 3) map from its frame's pixels to its own."""
        (record,) = self._spool.read(np.array([place]))
        zoom, (x, y) = 1 / float(record["step"]), record["corner"]
        return record["pixels"], np.array([[zoom, 0, -zoom * x], [0, zoom, -zoom * y], [0, 0, 1]])


class Keyframes:
    """Those of all of a clip's pieces, by the row of their observation in the whole clip."""

    def __init__(self) -> None:
        self._stores: list[KeyframeStore] = []
        self._places: dict[int, tuple[KeyframeStore, int]] = {}

    def add_piece(self, store: KeyframeStore, first_row: int) -> None:
        self._stores.append(store)
        self._places |= {first_row + row: (store, place) for place, row in enumerate(store.rows)}

    def among(self, rows: Ints) -> Ints:
        """The places in `rows` of those that have a keyframe."""
        return np.flatnonzero([row in self._places for row in rows.tolist()])

    def read(self, row: int) -> tuple[Image, Floats]:
        store, place = self._places[row]
        return store.read(place)

    def close(self) -> None:
        """Delete the files."""
        for store in self._stores:
            store.file.close()
