"""The camera through which each of a person's shots is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from enface.core.arrays import Floats, Ints, evenly_spread
from enface.face.geometry.camera import Camera, Lens
from enface.face.shape.distance import DistanceEvidence, estimate_distances
from enface.face.shape.model import shipped_model
from enface.face.tracking.observations import Observations
from enface.face.tracking.shots import Shots
from enface.face.tracking.tracklet import Observation

_FRAMES_A_SHOT = 32
_LEAST_FRAMES_APART = 4  # nearer frames say the same
# A picture that was cropped may have kept its tags, by which the face would be impossibly near.
_NEAREST_TAGGED_MM = 200.0
# A stream's distance is estimated anew this often. Between those frames, the one in use moves a
# share of the way towards the estimate, so that the view does not jump.
_DISTANCE_EVERY_FRAMES = 5
_DISTANCE_SHARE = 0.1


@dataclass(frozen=True)
class Cameras:
    """A camera for each shot, and the `starts` of all but the first, as frame numbers."""

    by_shot: Sequence[Camera] = (Camera(),)
    starts: Sequence[int] = ()

    def at(self, frames: Ints) -> list[Camera]:
        return [self.by_shot[shot] for shot in np.searchsorted(self.starts, frames, "right")]


def find_cameras(
    observations: Observations, rows: Ints, frames: Ints, cuts: Ints, tagged: Lens | None
) -> Cameras:
    """For the `rows` of one person's observations, which are in `frames`.

    `cuts` are the frames at which shots begin, and `tagged` is the lens that the file names.
    """
    changes = np.flatnonzero(np.diff(np.searchsorted(cuts, frames, "right"))) + 1
    evidence, tag_holds = [], []
    for own in np.split(rows, changes):
        spaced = own[::_LEAST_FRAMES_APART]
        faces = observations.read(spaced[evenly_spread(len(spaced), _FRAMES_A_SHOT)])["points"]
        evidence.append(DistanceEvidence())
        for points in faces:
            evidence[-1].add(points)
        tag_holds.append(tagged is not None and _is_plausible(tagged, faces))
    cameras = [
        Camera(lens=tagged) if holds else Camera(distance)
        for distance, holds in zip(estimate_distances(evidence), tag_holds, strict=True)
    ]
    return Cameras(cameras, frames[changes].tolist())


def _is_plausible(lens: Lens, faces: Floats) -> bool:
    scale = np.median([shipped_model().locate(points)[1] for points in faces])
    return bool(lens.focal / scale >= _NEAREST_TAGGED_MM)


class LiveCamera:
    """The camera of a stream: by its field of view, or by the frames of this shot so far."""

    def __init__(self, fov: float | None) -> None:
        self._fov, self._evidence = fov, DistanceEvidence()
        self._frames, self._time, self._dioptres, self._estimate = 0, 0.0, 0.0, 0.0

    def after(self, seen: Observation, shots: Shots) -> Camera:
        if self._fov is not None:
            return Camera(lens=Lens.with_fov(self._fov, seen.picture.shape))
        # Fast motion can pass for a change of scene, but then the tracklet goes on.
        is_new = seen.tracklet.first.index == seen.index
        if is_new and not shots.is_one_scene(self._time, seen.time):
            self._frames, self._evidence = 0, DistanceEvidence()
        if self._frames % _DISTANCE_EVERY_FRAMES == 0:
            self._evidence.add(seen.mesh.points)
            self._estimate = 1000 / estimate_distances([self._evidence])[0]
        share = _DISTANCE_SHARE if self._frames else 1
        self._dioptres += share * (self._estimate - self._dioptres)
        self._frames, self._time = self._frames + 1, seen.time
        return Camera(1000 / self._dioptres)
