"""The first pass over a clip: everyone's landmarks, from which any one person can be fitted.

Scanning all of it first is what lets identity, the choice of face and the smoothing use all of it.
"""

import copy
import weakref
from array import array
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Self

import numpy as np

from enface.core.arrays import Floats
from enface.core.errors import InputError
from enface.core.progress import Progress
from enface.core.spool import Spool
from enface.face.landmarks.appearance import Appearance
from enface.face.landmarks.finder import MAX_FACES
from enface.face.shape.model import FaceModel, as_model
from enface.face.tracking.footage import Footage
from enface.face.tracking.keyframes import KeyframeStore
from enface.face.tracking.motion import OBSERVATION, Motion
from enface.face.tracking.people import Person, join_tracklets
from enface.face.tracking.settings import FitSettings
from enface.face.tracking.shots import ShotFinder
from enface.face.tracking.tracker import FaceTracker
from enface.face.tracking.tracklet import Tracklet
from enface.media.frame import Frame


class Scan:
    """The `people` of some footage, its frames' `times` and `shape`, and its `cuts`.

    `close` it when done.
    """

    def __init__(self, footage: Footage, face_model: FaceModel | None, progress: Progress) -> None:
        progress("loading (slow the first time)", 0, None)
        self.footage = footage
        self._first = 0
        self._rows: dict[Tracklet, array[int]] = {}
        self._shot_finder = ShotFinder()
        with ExitStack() as stack:
            stack.callback(footage.close)
            self._observations = Spool(OBSERVATION)
            stack.callback(self._observations.close)
            self._keyframes = KeyframeStore()
            stack.callback(self._keyframes.close)
            self.times, self.shape = self._observe(as_model(face_model).appearance, progress)
            self._temporary_files = stack.pop_all()
        shots = self._shot_finder.shots(self.times)
        self.people, self.cuts = join_tracklets(self._rows, shots), shots.cuts

    @property
    def seconds(self) -> float:
        """How long the picture lasts."""
        return float(self.times[-1] + 1 / self.footage.rate)

    @property
    def notices(self) -> list[str]:
        """What a user should know of the picture."""
        crowded = f"more than {MAX_FACES} faces are in view at once; the others are left out"
        return [crowded] if self._was_crowded else []

    def fit(self, person: Person, settings: FitSettings, progress: Progress) -> Motion:
        """Fit one person in every frame that shows them."""
        first, stop = self._first, self._first + len(self.times)
        rows = [
            self._rows[t][max(first - t.first.index, 0) : max(stop - t.first.index, 0)]
            for t in person.tracklets
        ]
        motion = Motion(
            self._observations,
            self._keyframes,
            [np.array(own) for own in rows if own],
            self.times,
            self.shape,
            first=first,
            model=as_model(settings.face_model),
            smoothing=settings.smoothing,
            workers=self.footage.workers,
            progress=progress,
        )
        # A long film has hundreds of people, so a fit that no one holds lets go of its file.
        self._temporary_files.callback(weakref.finalize(motion, motion.shapes.close))
        return motion

    def excerpt(self, frames: range) -> Self:
        """Some of the frames as a scan of their own, counted from 0. Close it before this one."""
        part = copy.copy(self)
        part._first, part._temporary_files = self._first + frames.start, ExitStack()
        part.times = self.times[frames.start : frames.stop] - self.times[frames.start]
        part.cuts = ()
        return part

    def frames(self, numbers: Iterable[int], *, faces_only: bool) -> Iterator[Frame]:
        """Some frames again, in order. With `faces_only`, pixels far from a face are slow."""
        for index in numbers:
            picture = self.footage.picture(self._first + index, faces_only=faces_only)
            yield Frame(index, float(self.times[index]), picture)

    def close(self) -> None:
        """Delete the temporary files, those of the fits too."""
        self._temporary_files.close()

    def _observe(
        self, appearance: Appearance, progress: Progress
    ) -> tuple[Floats, tuple[int, ...]]:
        times, shapes, name = array("d"), set(), self.footage.name
        total = self.footage.video.expected_frames if self.footage.video else None

        def counted() -> Iterator[Frame]:
            for frame in self.footage.read():
                times.append(frame.time)
                self._shot_finder.add(frame)
                shapes.add(frame.picture.shape)
                progress("finding faces", len(times), total)
                yield frame

        tracker = FaceTracker(appearance)
        for seen in tracker.follow(counted(), workers=self.footage.workers):
            self._rows.setdefault(seen.tracklet, array("q")).append(len(self._observations))
            self._keyframes.offer(len(self._observations), seen, times[seen.index])
            mesh, look = seen.mesh, seen.look
            record = (seen.index, mesh.points, seen.flow, mesh.presence, look.mouth, look.is_masked)
            self._observations.append(np.array(record, OBSERVATION))
            self.footage.keep(seen.index, seen.picture, mesh)
        self._was_crowded = tracker.was_crowded
        if len(shapes) != 1:
            raise InputError(f"{name}: expected one or more frames, all of one size")
        return np.array(times), shapes.pop()
