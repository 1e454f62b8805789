"""Fitting one person through a whole clip, a block of frames at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enface.core.arrays import Floats, Image, Ints, evenly_spread
from enface.core.progress import Progress
from enface.core.spool import Spool
from enface.core.threads import map_ahead
from enface.face.geometry.rigid import Pose
from enface.face.landmarks.appearance import MOUTH_PIXELS
from enface.face.landmarks.flow import ANCHORS
from enface.face.landmarks.indices import MESH_POINTS, MOUTH
from enface.face.shape.head import HeadFitter, estimate_identity
from enface.face.shape.model import FaceModel
from enface.face.shape.pose_state import PoseState
from enface.face.shape.steady import smooth_poses
from enface.face.tracking.confidence import confidence
from enface.face.tracking.keyframes import KeyframeStore
from enface.face.tracking.occlusion import usual_mouth, without_speech_sounds
from enface.face.tracking.tracks import Poses, Track, usual_shape_weights

OBSERVATION = np.dtype(
    [
        ("index", np.int64),
        ("points", np.float32, (MESH_POINTS, 3)),
        ("flow", np.float32, (len(ANCHORS), 3)),
        ("presence", np.float32),
        ("mouth", np.float32, MOUTH_PIXELS),
        ("is_masked", bool),
    ]
)

# Blocks are smoothed on their own, with margins longer than the smoothers' memory.
_SHAPE_BLOCK, _SHAPE_MARGIN = 64, 3
_POSE_BLOCK, _POSE_MARGIN = 2000, 150
_IDENTITY_FRAMES, _LIKENESS_MARGIN = 48, 16
BRIDGED_SECONDS = 0.3
"""A face that is lost for less keeps its view, and its utterance."""


@dataclass(frozen=True)
class FaceState:
    """A face in one frame: its pose, its image and pose-free landmarks, and its expression."""

    pose: Pose
    image_landmarks: Floats
    landmarks: Floats
    expression: Floats


@dataclass(frozen=True)
class Keyframe:
    """A small picture of a face, with its pose in that, its pose-free landmarks and expression."""

    pixels: Image
    pose: Pose
    landmarks: Floats
    expression: Floats


class Motion:
    """One person's fit. Poses are in memory, and shapes in a temporary file.

    Attributes
    ----------
    poses : Poses
    shapes : Spool
        The temporary file. The clip closes it.
    model : FaceModel
    identity : ndarray, shape (n_identity,)
    usual_shape : ndarray, shape (468, 3)
        The mean of the pose-free landmarks.
    mouth_centres : ndarray, shape (t, 2)
        The lips' centre in each frame, in the head's millimetres.
    tracklet_starts, keyframes : ndarray
        The frames in which the face is found anew, and those that `keyframe` has.
    """

    def __init__(
        self,
        observations: Spool,
        keyframes: KeyframeStore,
        tracklets: Sequence[Ints],
        times: Floats,
        frame_shape: tuple[int, ...],
        *,
        first: int,
        model: FaceModel,
        smoothing: bool,
        workers: int,
        progress: Progress,
    ) -> None:
        """Fit the rows of `observations` in one person's `tracklets`.

        `times` are those from frame `first` on.
        """
        rows = np.concatenate(tracklets)
        self._first, self._keyframes = first, keyframes
        self._observations, self._rows, self._times = observations, rows, times
        self._smoothing = smoothing
        self.model, self._frame_shape = model, frame_shape
        sample = observations.read(rows[evenly_spread(len(rows), _IDENTITY_FRAMES)])
        self.identity = estimate_identity(model, sample["points"])
        self._usual_mouth = usual_mouth(sample["mouth"], sample["is_masked"], sample["points"])
        self.shapes = Spool(
            np.dtype(
                [
                    ("landmarks", np.float32, (MESH_POINTS, 3)),
                    ("weights", np.float32, MESH_POINTS),
                    ("expression", np.float32, len(model.expression)),
                ]
            )
        )
        summaries, shape_sum = [], np.zeros((MESH_POINTS, 3))
        starts = range(0, len(rows), _SHAPE_BLOCK)
        for shapes, summary in map_ahead(self._fit_block, starts, workers=workers, ahead=2):
            self.shapes.append(shapes)
            summaries.append(summary)
            shape_sum += np.tensordot(
                usual_shape_weights(summary["confidence"]), shapes["landmarks"], 1
            )
            progress("fitting the head", len(self.shapes), len(rows))
        summary = np.concatenate(summaries)
        self.usual_shape = shape_sum / usual_shape_weights(summary["confidence"]).sum()

        self._frames = summary["index"].copy()
        self._pose_vectors = _steadied(summary) if self._smoothing else summary["pose"].copy()
        self.mouth_centres = _spread(summary["mouth"], self._frames, len(times))
        self.poses = self._poses(summary["confidence"])
        self.tracklet_starts = self._frames[np.cumsum([0, *map(len, tracklets[:-1])])]
        self.keyframes = self._frames[keyframes.among(rows)]

    def blocks(self, *, in_view_only: bool = False) -> Iterator[Track]:
        """The track in consecutive pieces: of every frame, or only those that show the person."""
        frames_wanted = self._frames if in_view_only else np.arange(len(self._times))
        for start in (np.unique(frames_wanted // _SHAPE_BLOCK) * _SHAPE_BLOCK).tolist():
            frames = slice(start, min(start + _SHAPE_BLOCK, len(self._times)))
            found = np.arange(*np.searchsorted(self._frames, [frames.start, frames.stop]))
            shapes, seen = self.shapes.read(found), self._observations.read(self._rows[found])
            columns = {name: shapes[name] for name in ("landmarks", "weights", "expression")}
            columns["image_landmarks"] = seen["points"]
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
                    done, state = done + 1, FaceState(next(poses), *shape)
                yield state if found or is_brief[done - 1] else None

    def keyframe(self, frame: int) -> Keyframe:
        """One of the `keyframes`."""
        place = np.searchsorted(self._frames, [frame])
        (pose,) = PoseState.from_vectors(self._pose_vectors[place]).poses()
        (shape,) = self.shapes.read(place)
        pixels, pose = self._keyframes.read(int(self._rows[place[0]]), pose)
        return Keyframe(pixels, pose, shape["landmarks"], shape["expression"])

    def _fit_block(self, start: int) -> tuple[NDArray[Any], NDArray[Any]]:
        first = max(start - _SHAPE_MARGIN, 0)
        seen = self._observations.read(self._rows[first : start + _SHAPE_BLOCK + _SHAPE_MARGIN])
        fitter = HeadFitter(self.model, self.identity, dynamic=self._smoothing)
        indices = seen["index"] - self._first
        gaps = np.diff(self._times[indices], prepend=0)
        follows = seen["flow"][:, :, 2].any(axis=1) & (np.arange(len(seen)) > 0)
        frames = [
            fitter.step(points, flow, gap if is_next else None)
            for points, flow, gap, is_next in zip(
                seen["points"], seen["flow"], gaps, follows, strict=True
            )
        ]
        steps = [frame.step for frame in frames]
        shapes, summary = np.empty(len(seen), self.shapes.dtype), np.empty(len(seen), _SUMMARY)
        if self._smoothing:
            shapes["expression"], shapes["landmarks"] = fitter.filter.smooth(steps)
        else:
            shapes["expression"] = [step.expression for step in steps]
            shapes["landmarks"] = [step.vertices for step in steps]
        shapes["weights"] = [frame.weights for frame in frames]
        for name in ("pose", "change", "change_covariance"):
            summary[name] = [getattr(frame, name) for frame in frames]
        summary["index"] = indices
        summary["mouth"] = shapes["landmarks"][:, MOUTH, :2].mean(axis=1)
        misfit = np.array([frame.misfit for frame in frames])
        likeness = self._mouth_likeness(first, len(seen))
        summary["confidence"] = confidence(
            PoseState.from_vectors(summary["pose"]),
            seen["points"],
            misfit,
            seen["presence"],
            likeness,
            self._frame_shape,
        )
        own = slice(start - first, start - first + _SHAPE_BLOCK)
        return shapes[own], summary[own]

    def _mouth_likeness(self, first: int, count: int) -> Floats:
        start = max(first - _LIKENESS_MARGIN, 0)
        seen = self._observations.read(self._rows[start : first + count + _LIKENESS_MARGIN])
        likeness = seen["mouth"] @ self._usual_mouth
        times = self._times[seen["index"] - self._first]
        return without_speech_sounds(likeness, times)[first - start :][:count]

    def _poses(self, trust: Floats) -> Poses:
        states = PoseState.from_vectors(self._pose_vectors)
        angles, position, scale = states.degrees, states.locate(self.model.centre), states.scale
        found = np.zeros(len(self._times), bool)
        found[self._frames] = True
        columns = [_spread(c, self._frames, len(found)) for c in (trust, angles, position, scale)]
        return Poses(self._times, found, np.nan_to_num(columns[0]), *columns[1:])


_SUMMARY = np.dtype(
    [
        ("index", np.int64),
        ("pose", np.float64, 6),
        ("change", np.float32, 6),
        ("change_covariance", np.float64, (6, 6)),
        ("mouth", np.float32, 2),
        ("confidence", np.float32),
    ]
)


def _steadied(summary: NDArray[Any]) -> Floats:
    blocks = []
    for start in range(0, len(summary), _POSE_BLOCK):
        first = max(start - _POSE_MARGIN, 0)
        part = summary[first : start + _POSE_BLOCK + _POSE_MARGIN]
        smooth = smooth_poses(part["pose"], part["change"], part["change_covariance"])
        blocks.append(smooth[start - first :][:_POSE_BLOCK])
    return np.concatenate(blocks)


def _spread(values: Floats, places: Ints, length: int) -> Floats:
    """Put rows at their frames, with NaN between."""
    spread = np.full((length, *values.shape[1:]), np.nan, np.float32)
    spread[places] = values
    return spread
