"""Fitting the head in a block of one person's frames. Any process can do it."""

from collections.abc import Sequence
from dataclasses import dataclass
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
        gaps = np.diff(block.times, prepend=0)
        follows = seen["flow"][:, :, 2].any(axis=1) & (np.arange(len(seen)) > 0)
        frames = [
            fitter.step(points, camera, flow, gap if is_next else None)
            for points, camera, flow, gap, is_next in zip(
                seen["points"], block.cameras, seen["flow"], gaps, follows, strict=True
            )
        ]
        steps = [frame.step for frame in frames]
        shapes, summary = np.empty(len(seen), shape_record(model)), np.empty(len(seen), _SUMMARY)
        if self.smoothing:
            shapes["expression"], shapes["landmarks"] = fitter.filter.smooth(steps)
        else:
            shapes["expression"] = [step.expression for step in steps]
            shapes["landmarks"] = [step.vertices for step in steps]
        shapes["weights"] = [frame.weights for frame in frames]
        for name in ("pose", "change", "change_covariance"):
            summary[name] = [getattr(frame, name) for frame in frames]
        summary["index"], summary["key"] = block.frames, seen["key"]
        summary["mouth"] = shapes["landmarks"][:, MOUTH, :2].mean(axis=1)
        summary["centre"] = model.steady_centre(shapes["landmarks"])
        misfit = np.array([frame.misfit for frame in frames])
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
