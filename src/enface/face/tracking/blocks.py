"""Fitting the head in a block of one person's frames. Any process can do it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enface.core.arrays import Floats, Ints, Mask
from enface.face.geometry.camera import Camera
from enface.face.landmarks.indices import MESH_POINTS, MOUTH
from enface.face.shape.head import HeadFitter
from enface.face.shape.model import FaceModel, as_model
from enface.face.shape.pose_state import PoseState
from enface.face.tracking.confidence import confidence

_SUMMARY = np.dtype(
    [
        ("index", np.int64),
        ("key", np.int64),
        ("pose", np.float64, 6),
        ("is_measured", np.bool_),
        ("change", np.float32, 6),
        ("change_covariance", np.float64, (6, 6)),
        ("mouth", np.float32, 2),
        ("centre", np.float32, 3),
        ("confidence", np.float32),
    ]
)


def shape_record(model: FaceModel) -> np.dtype[Any]:
    """What is kept of each frame's shape."""
    return np.dtype(
        [
            ("landmarks", np.float32, (MESH_POINTS, 3)),
            ("weights", np.float32, MESH_POINTS),
            ("expression", np.float32, len(model.expression)),
        ]
    )


@dataclass(frozen=True)
class Block:
    """Some observations, and what is known of their frames. All but its `own` are a margin."""

    seen: NDArray[Any]
    frames: Ints
    times: Floats
    cameras: Sequence[Camera]
    is_frozen: Mask
    cover: Floats
    own: slice


@dataclass(frozen=True)
class BlockFitter:
    """Gives each block's shapes, and a summary with its poses, which are not yet steadied."""

    face_model: FaceModel | None
    identity: Floats
    smoothing: bool
    frame_shape: tuple[int, ...]

    def __call__(self, blocks: Sequence[Block]) -> list[tuple[NDArray[Any], NDArray[Any]]]:
        return [self._fit(block, as_model(self.face_model)) for block in blocks]

    def _fit(self, block: Block, model: FaceModel) -> tuple[NDArray[Any], NDArray[Any]]:
        seen, fitter = block.seen, HeadFitter(model, self.identity, dynamic=self.smoothing)
        follows = seen["flow"][:, :, 2].any(axis=1) & (np.arange(len(seen)) > 0)
        shapes, summary = np.empty(len(seen), shape_record(model)), np.empty(len(seen), _SUMMARY)
        summary["is_measured"] = is_measured = seen["is_measured"] | ~follows
        frames, fitted_at, motion = [], 0.0, summary[["pose", "change", "change_covariance"]]
        for k, (flow, time) in enumerate(zip(seen["flow"], block.times.tolist(), strict=True)):
            if is_measured[k]:
                gap = time - fitted_at if follows[k] else None
                frames.append(frame := fitter.step(seen["points"][k], block.cameras[k], flow, gap))
                motion[k], fitted_at = (frame.pose, frame.change, frame.change_covariance), time
            else:
                motion[k] = fitter.coast(flow)

        steps = [frame.step for frame in frames]
        if self.smoothing:
            expressions, landmarks = fitter.filter.smooth(steps)
        else:
            expressions = np.array([step.expression for step in steps])
            landmarks = np.array([step.vertices for step in steps])
        in_every_frame = partial(_interpolated, is_measured=is_measured, follows=follows)
        shapes["expression"] = in_every_frame(expressions)
        shapes["landmarks"] = in_every_frame(landmarks)
        shapes["weights"] = in_every_frame(np.array([frame.weights for frame in frames]))
        summary["index"], summary["key"] = block.frames, seen["key"]
        summary["mouth"] = shapes["landmarks"][:, MOUTH, :2].mean(axis=1)
        summary["centre"] = model.steady_centre(shapes["landmarks"])
        misfit = in_every_frame(np.array([frame.misfit for frame in frames]))
        summary["confidence"] = ~block.is_frozen * confidence(
            PoseState.from_vectors(summary["pose"]),
            seen["points"],
            misfit,
            seen["presence"],
            seen["contrast"],
            block.cover,
            self.frame_shape,
        )
        return shapes[block.own], summary[block.own]


def _interpolated(values: Floats, is_measured: Mask, follows: Mask) -> Floats:
    """From a row for each measured frame, one for every frame. Before a break, the last is held."""
    if is_measured.all():
        return values
    measured, before = np.flatnonzero(is_measured), is_measured.cumsum() - 1
    after = np.minimum(before + 1, len(measured) - 1)
    after = np.where(follows[measured[after]], after, before)
    span = np.maximum(measured[after] - measured[before], 1)
    share = (np.arange(len(before)) - measured[before]) / span
    return values[before] + ((values[after] - values[before]).T * share).T
