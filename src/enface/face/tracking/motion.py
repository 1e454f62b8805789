"""Fitting one person through a whole clip, a block of frames at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enface.core.arrays import Floats, Image, Ints, Mask, evenly_spread
from enface.core.errors import UsageError
from enface.core.processes import map_on_cores
from enface.core.progress import Progress
from enface.core.spool import Spool
from enface.face.geometry.rigid import Pose
from enface.face.landmarks.indices import MESH_POINTS
from enface.face.landmarks.rules import COVERS
from enface.face.shape.head import estimate_identity, without_perspective
from enface.face.shape.model import FaceModel, as_model
from enface.face.shape.pose_state import PoseState
from enface.face.shape.steady import smooth_poses
from enface.face.tracking.blocks import Block, BlockFitter, shape_record
from enface.face.tracking.cameras import Cameras
from enface.face.tracking.keyframes import Keyframes
from enface.face.tracking.observations import Observations
from enface.face.tracking.tracks import Poses, Track, usual_shape_weights

# Blocks are smoothed on their own, with margins longer than the smoothers' memory.
_SHAPE_BLOCK_FRAMES = 64
_SHAPE_MARGIN_FRAMES = 3  # which also reaches across the longest stride
_POSE_BLOCK_FRAMES = 2000
_POSE_MARGIN_FRAMES = 150
_BLOCKS_AT_ONCE = 2  # for a helper process, so that sending them costs little beside fitting them
_IDENTITY_FRAMES = 48
_COVER_MARGIN_FRAMES = 16
BRIDGED_SECONDS = 0.3
"""A face that is lost for less keeps its view, and its utterance."""


@dataclass(frozen=True)
class FaceState:
    """A face in one frame: its pose, its image and pose-free landmarks, and its expression.

    `to_picture` is the (3, 4) projection of the head's millimetres, through pose and camera.
    """

    pose: Pose
    to_picture: Floats
    image_landmarks: Floats
    landmarks: Floats
    expression: Floats


@dataclass(frozen=True)
class Keyframe:
    """A small picture of a face, its pixels a millimetre, and the rest as in `FaceState`."""

    pixels: Image
    scale: float
    to_picture: Floats
    landmarks: Floats
    expression: Floats


class Motion:
    """One person's head pose and shape through a clip, as `Clip.fit` gives it.

    The poses are in memory. The shapes are in a temporary file, and `blocks` reads them.

    Attributes
    ----------
    poses : Poses
    model : FaceModel
    identity : ndarray, shape (n_identity,)
    usual_shape : ndarray, shape (468, 3)
        The mean of the pose-free landmarks.
    mouth_centres : ndarray, shape (t, 2)
        The lips' centre in each frame, in the head's millimetres.
    tracklet_starts, keyframes : ndarray
        The frames in which the face is found anew, and those that hidden parts are filled from.
    """

    def __init__(
        self,
        observations: Observations,
        keyframes: Keyframes,
        tracklets: Sequence[Ints],
        times: Floats,
        frame_shape: tuple[int, ...],
        *,
        first: int,
        face_model: FaceModel | None,
        cameras: Cameras,
        is_frozen: Mask,
        smoothing: bool,
        cores: int,
        progress: Progress,
    ) -> None:
        """Fit the rows of `observations` in one person's `tracklets`.

        `times` and `is_frozen` are for the frames from `first` on.
        """
        rows = np.concatenate(tracklets)
        self._first, self._keyframes = first, keyframes
        self._observations, self._rows, self._times = observations, rows, times
        self._cameras, self._is_frozen = cameras, is_frozen
        self.model = model = as_model(face_model)
        sample = observations.read(rows[evenly_spread(len(rows), _IDENTITY_FRAMES)])
        faces = zip(sample["points"], cameras.at(sample["index"]), strict=True)
        self.identity = estimate_identity(model, (without_perspective(model, *f) for f in faces))
        self.shapes = Spool(shape_record(model))
        summaries, shape_sum = [], np.zeros((MESH_POINTS, 3))
        fitter = BlockFitter(face_model, self.identity, smoothing, frame_shape)
        starts = range(0, len(rows), _SHAPE_BLOCK_FRAMES)
        batches = (
            [self._block(start) for start in starts[first : first + _BLOCKS_AT_ONCE]]
            for first in range(0, len(starts), _BLOCKS_AT_ONCE)
        )
        for shapes, summary in chain.from_iterable(map_on_cores(fitter, batches, cores=cores)):
            self.shapes.append(shapes)
            summaries.append(summary)
            shape_sum += np.tensordot(
                usual_shape_weights(summary["confidence"]), shapes["landmarks"], 1
            )
            progress("fitting the head", len(self.shapes), len(rows))
        summary = np.concatenate(summaries)
        self.usual_shape = shape_sum / usual_shape_weights(summary["confidence"]).sum()

        self._frames, self._keys = summary["index"].copy(), summary["key"].copy()
        self._pose_vectors = _steadied(summary) if smoothing else summary["pose"].copy()
        self._projections, self._distances = self._through_cameras(summary["centre"])
        self.mouth_centres = _spread(summary["mouth"], self._frames, len(times))
        self.poses = self._poses(summary["confidence"])
        self.tracklet_starts = self._frames[np.cumsum([0, *map(len, tracklets[:-1])])]
        self.keyframes = self._frames[keyframes.among(self._keys)]

    def blocks(self, *, in_view_only: bool = False) -> Iterator[Track]:
        """The track in consecutive pieces: of every frame, or only those that show the person."""
        if self.shapes.file.is_closed:
            raise UsageError("this motion's clip is closed; use it inside the clip's with block")
        frames_wanted = self._frames if in_view_only else np.arange(len(self._times))
        for start in (
            np.unique(frames_wanted // _SHAPE_BLOCK_FRAMES) * _SHAPE_BLOCK_FRAMES
        ).tolist():
            frames = slice(start, min(start + _SHAPE_BLOCK_FRAMES, len(self._times)))
            found = np.arange(*np.searchsorted(self._frames, [frames.start, frames.stop]))
            shapes, seen = self.shapes.read(found), self._observations.read(self._rows[found])
            columns = {name: shapes[name] for name in ("landmarks", "weights", "expression")}
            columns["image_landmarks"] = seen["points"]
            columns["distance"] = self._distances[found]
            places, length = self._frames[found] - start, frames.stop - start
            spread: dict[str, Any] = {n: _spread(v, places, length) for n, v in columns.items()}
            yield Track(
                identity=self.identity,
                **{name: values[frames] for name, values in vars(self.poses).items()},
                **spread,
            )

    def states(self) -> Iterator[FaceState | None]:
        """What the renderer needs of each frame; None where the person is not in view.

        Through a brief loss, such as a blurred frame, the view stays where it was.
        """
        done, state = 0, None
        is_brief = np.append(np.diff(self._times[self._frames]) < BRIDGED_SECONDS, False)
        for block in self.blocks():
            vectors = self._pose_vectors[done : done + block.found.sum()]
            poses = iter(PoseState.from_vectors(vectors).poses())
            for found, *shape in zip(
                block.found, block.image_landmarks, block.landmarks, block.expression, strict=True
            ):
                if found:
                    done, state = done + 1, FaceState(next(poses), self._projections[done], *shape)
                yield state if found or is_brief[done - 1] else None

    def keyframe(self, frame: int) -> Keyframe:
        """One of the `keyframes`."""
        place = int(np.searchsorted(self._frames, frame))
        (shape,) = self.shapes.read(np.array([place]))
        pixels, from_frame = self._keyframes.read(int(self._keys[place]))
        scale = float(self.poses.scale[frame] * from_frame[0, 0])
        to_pixels = from_frame @ self._projections[place]
        return Keyframe(pixels, scale, to_pixels, shape["landmarks"], shape["expression"])

    def _block(self, start: int) -> Block:
        first = max(start - _SHAPE_MARGIN_FRAMES, 0)
        seen = self._observations.read(
            self._rows[first : start + _SHAPE_BLOCK_FRAMES + _SHAPE_MARGIN_FRAMES]
        )
        frames = seen["index"] - self._first
        return Block(
            seen,
            frames,
            self._times[frames],
            self._cameras.at(seen["index"]),
            self._is_frozen[frames],
            self._cover(first, len(seen)),
            own=slice(start - first, start - first + _SHAPE_BLOCK_FRAMES),
        )

    def __repr__(self) -> str:
        return f"Motion({len(self.poses)} frames, a face in {self.poses.found.sum()})"

    def _cover(self, first: int, count: int) -> Floats:
        """For some rows, the mean log odds of a cover in the frames up to each, or from it on.

        The larger counts, or the first and the last frame under a cover would be trusted.
        """
        start = max(first - _COVER_MARGIN_FRAMES, 0)
        seen = self._observations.read(self._rows[start : first + count + _COVER_MARGIN_FRAMES])
        times = self._times[seen["index"] - self._first]
        later = times - times[first - start :][:count, None]
        is_near = abs(later) <= COVERS.window_seconds / 2
        sides = is_near & (later <= 0), is_near & (later >= 0)
        return np.maximum(*(side @ seen["cover"] / side.sum(axis=1) for side in sides))

    def _through_cameras(self, centres: Floats) -> tuple[Floats, Floats]:
        """Each fitted frame's (3, 4) projection, and its distance from the camera."""
        projections, distances = np.empty((len(centres), 3, 4)), np.empty(len(centres))
        for start in range(0, len(centres), _POSE_BLOCK_FRAMES):
            block = slice(start, start + _POSE_BLOCK_FRAMES)
            poses = PoseState.from_vectors(self._pose_vectors[block]).poses()
            cameras = self._cameras.at(self._frames[block] + self._first)
            for k, (pose, camera) in enumerate(zip(poses, cameras, strict=True), start):
                projections[k] = camera.head_matrix(pose, centres[k])
                distances[k] = camera.distance_to(pose.apply(centres[k]), pose.scale)
        return projections, distances

    def _poses(self, trust: Floats) -> Poses:
        states = PoseState.from_vectors(self._pose_vectors)
        seen = self._projections @ np.append(self.model.centre, 1)
        angles, position, scale = states.degrees, seen[:, :2] / seen[:, 2:], states.scale
        found = np.zeros(len(self._times), bool)
        found[self._frames] = True
        columns = [_spread(c, self._frames, len(found)) for c in (trust, angles, position, scale)]
        return Poses(self._times, found, np.nan_to_num(columns[0]), *columns[1:])


def _steadied(summary: NDArray[Any]) -> Floats:
    blocks = []
    for start in range(0, len(summary), _POSE_BLOCK_FRAMES):
        first = max(start - _POSE_MARGIN_FRAMES, 0)
        part = summary[first : start + _POSE_BLOCK_FRAMES + _POSE_MARGIN_FRAMES]
        smooth = smooth_poses(
            part["pose"], part["change"], part["change_covariance"], part["is_measured"]
        )
        blocks.append(smooth[start - first :][:_POSE_BLOCK_FRAMES])
    return np.concatenate(blocks)


def _spread(values: Floats, places: Ints, length: int) -> Floats:
    """Put rows at their frames, with NaN between."""
    spread = np.full((length, *values.shape[1:]), np.nan, np.float32)
    spread[places] = values
    return spread
