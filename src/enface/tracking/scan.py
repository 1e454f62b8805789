"""The first pass over a clip: everyone's landmarks, from which any one person can be fitted.

Scanning all of it first is what lets identity, the choice of face and the smoothing use all of it.
"""

from array import array
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np

from enface.arrays import Floats
from enface.errors import InputError
from enface.landmarks.appearance import Appearance
from enface.landmarks.finder import TooManyFacesError
from enface.media.frame import Frame
from enface.progress import Progress
from enface.shape.model import FaceModel
from enface.spool import Spool
from enface.tracking.footage import Footage
from enface.tracking.motion import OBSERVATION, Motion
from enface.tracking.people import Person, join_tracklets
from enface.tracking.tracker import FaceTracker
from enface.tracking.tracklet import Tracklet


class Scan:
    """The `people` of some footage, its frames' `times` and their `shape`. Close it after use."""

    def __init__(
        self, footage: Footage, appearance: Appearance, *, workers: int, progress: Progress
    ) -> None:
        self.footage, self.workers, self.progress = footage, workers, progress
        self._rows: dict[Tracklet, array[int]] = {}
        with ExitStack() as stack:
            self._observations = Spool(OBSERVATION)
            stack.callback(self._observations.close)
            self.times, self.shape = self._observe(appearance)
            self._temporary_files = stack.pop_all()
        self.people = join_tracklets(self._rows)

    def fit(self, person: Person, model: FaceModel, *, smoothing: bool) -> Motion:
        """Fit one person in every frame that shows them."""
        motion = Motion(
            self._observations,
            np.concatenate([self._rows[tracklet] for tracklet in person.tracklets]),
            self.times,
            self.shape,
            model=model,
            smoothing=smoothing,
            workers=self.workers,
            progress=self.progress,
        )
        self._temporary_files.callback(motion.close)
        return motion

    def close(self) -> None:
        """Delete the temporary files, those of the fits too."""
        self._temporary_files.close()

    def _observe(self, appearance: Appearance) -> tuple[Floats, tuple[int, ...]]:
        times, shapes, name = array("d"), set(), self.footage.name
        total = self.footage.video.expected_frames if self.footage.video else None

        def counted() -> Iterator[Frame]:
            for frame in self.footage.read():
                times.append(frame.time)
                shapes.add(frame.picture.shape)
                self.progress("finding faces", len(times), total)
                yield frame

        try:
            for seen in FaceTracker(appearance).follow(counted(), workers=self.workers):
                self._rows.setdefault(seen.tracklet, array("q")).append(len(self._observations))
                record = (seen.index, seen.mesh.points, seen.flow, seen.mesh.presence, seen.mouth)
                self._observations.append(np.array(record, OBSERVATION))
        except TooManyFacesError as error:
            raise TooManyFacesError(f"{name}: {error}; crop the picture first") from error
        if len(shapes) != 1:
            raise InputError(f"{name}: expected one or more frames, all of one size")
        return np.array(times), shapes.pop()
