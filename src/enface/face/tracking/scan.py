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

from enface.core.arrays import Floats, Ints, evenly_spread
from enface.core.errors import InputError
from enface.core.progress import Progress
from enface.core.spool import Spool
from enface.face.geometry.camera import Camera, Lens
from enface.face.landmarks.appearance import FaceDescriber
from enface.face.landmarks.finder import MAX_FACES
from enface.face.shape.model import FaceModel, as_model
from enface.face.tracking.cameras import Cameras, find_cameras
from enface.face.tracking.footage import Footage
from enface.face.tracking.keyframes import KeyframeStore
from enface.face.tracking.motion import OBSERVATION, Motion
from enface.face.tracking.off_axis import is_off_axis, seen_on_axis
from enface.face.tracking.people import Person, join_tracklets
from enface.face.tracking.settings import FitSettings
from enface.face.tracking.shots import ShotFinder
from enface.face.tracking.tracker import FaceTracker
from enface.face.tracking.tracklet import Tracklet
from enface.media.frame import Frame

_OFF_AXIS_SAMPLES = 32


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
        self._all_times, self._cut_frames = self.times, np.searchsorted(self.times, shots.cuts)
        self._found_cameras: dict[Person, Cameras] = {}

    @property
    def seconds(self) -> float:
        """How long the picture lasts."""
        return float(self.times[-1] + 1 / self.footage.rate)

    @property
    def notices(self) -> list[str]:
        """What a user should know of the picture."""
        found = []
        if self._was_crowded:
            found.append(
                f"more than {MAX_FACES} faces are in view at once; the others are left out"
            )
        if freezes := sorted(span for person in self.people for span in person.freezes):
            first = "{:.1f}-{:.1f} s".format(*freezes[0])
            where = (
                f"at {first}" if len(freezes) == 1 else f"{len(freezes)} times, first at {first}"
            )
            found.append(f"a face's picture freezes {where}; its confidence is 0 there")
        return found

    def fit(self, person: Person, settings: FitSettings, progress: Progress) -> Motion:
        """Fit one person in every frame that shows them."""
        first, stop = self._first, self._first + len(self.times)
        rows = [
            self._rows[t][max(first - t.first.index, 0) : max(stop - t.first.index, 0)]
            for t in person.tracklets
        ]
        tracklets, cameras = [np.array(own) for own in rows if own], self._cameras(person, settings)
        is_frozen = np.zeros(len(self._all_times), bool)
        for start, end in np.searchsorted(self._all_times, person.freezes).tolist():
            is_frozen[start : end + 1] = True
        motion = Motion(
            self._observations,
            self._keyframes,
            [self._on_axis(own, cameras) for own in tracklets],
            self.times,
            self.shape,
            first=first,
            model=as_model(settings.face_model),
            cameras=cameras,
            is_frozen=is_frozen[first:stop],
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

    def _cameras(self, person: Person, settings: FitSettings) -> Cameras:
        """They are found from all of the footage, so its excerpts share them."""
        if settings.projection == "orthographic":
            return Cameras()
        if settings.fov is not None:
            return Cameras([Camera(lens=Lens.with_fov(settings.fov, self.shape))])
        if person not in self._found_cameras:
            rows = np.concatenate([self._rows[t] for t in person.tracklets])
            frames = [t.first.index + np.arange(len(self._rows[t])) for t in person.tracklets]
            fov = self.footage.tagged_fov(self.shape)
            self._found_cameras[person] = find_cameras(
                self._observations,
                rows,
                np.concatenate(frames),
                self._cut_frames,
                Lens.with_fov(fov, self.shape) if fov else None,
            )
        return self._found_cameras[person]

    def _on_axis(self, rows: Ints, cameras: Cameras) -> Ints:
        """A tracklet's rows; or new ones with better landmarks, if it strays far off the axis."""
        if not any(camera.lens for camera in cameras.by_shot):
            return rows
        sample = self._observations.read(rows[evenly_spread(len(rows), _OFF_AXIS_SAMPLES)])
        if not any(map(is_off_axis, sample["points"], cameras.at(sample["index"]))):
            return rows
        first = len(self._observations)
        for row in rows:
            seen = self._observations.read(np.array([row])).copy()
            picture = self.footage.picture(int(seen["index"][0]), faces_only=True)
            seen["points"] = seen_on_axis(picture, seen["points"][0], *cameras.at(seen["index"]))
            self._observations.append(seen)
        return first + np.arange(len(rows))

    def _observe(
        self, appearance: FaceDescriber, progress: Progress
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
            mesh, key = seen.mesh, len(self._observations)
            signs = mesh.presence, mesh.exposure.contrast, mesh.cover
            record = (seen.index, key, mesh.points, seen.flow, *signs)
            self._observations.append(np.array(record, OBSERVATION))
            self.footage.keep(seen.index, seen.picture, mesh)
        self._was_crowded = tracker.was_crowded
        if len(shapes) != 1:
            raise InputError(f"{name}: expected one or more frames, all of one size")
        return np.array(times), shapes.pop()
