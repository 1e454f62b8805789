"""Synthetic talking heads with exact poses: ICT-FaceKit geometry, textured from a real clip.

The geometry owes nothing to enface's own face model. It is fitted to the landmarks' x and y only,
so its depth comes from ICT's scans and not from the landmark network.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, Ints
from enface.core.files import PathLike
from enface.face.geometry.raster import rasterize
from enface.face.geometry.rigid import Pose, fit_similarity, rotation_from_angles
from enface.face.geometry.sampling import sample_map
from enface.face.landmarks import indices
from enface.face.shape.convert import landmark_vertices
from enface.face.shape.dense import read_dense

_IDENTITY_MODES = 40
# The landmark errors that the two fits assume. They are set high because real errors are
# correlated, and the fits treat them as independent.
_IDENTITY_NOISE_MM = 5.0
_EXPRESSION_NOISE_MM = 2.0
_TEETH_DEPTH_MM = 4.0
_PIVOT_DEPTH_MM = 70.0
_SWING_DEGREES = np.array([30, 10, 5])
_SWING_SECONDS = (2, 4)


@dataclass(frozen=True)
class TalkingHead:
    """A person's head in each of t frames.

    `shapes` is (t, n_vertices, 3) in millimetres, and `texture_positions` is (t, n_vertices, 2):
    where each vertex lies in its source frame. `landmarks` names the 468 mesh points' vertices.
    """

    frames: Sequence[Image]
    shapes: Floats
    texture_positions: Floats
    triangles: Ints
    landmarks: Ints
    scale: float

    def pose(self, angles: Floats, shape: tuple[int, int] | None = None) -> Pose:
        """The pose that `render` gives the head for some yaw, pitch and roll."""
        height, width = shape or self.frames[0].shape[:2]
        rotation = rotation_from_angles(angles)
        pivot = self.shapes[0, self.landmarks].mean(axis=0) + np.array([0, 0, _PIVOT_DEPTH_MM])
        middle = np.array([width / 2, height / 2, 0])
        return Pose(self.scale, rotation, middle - self.scale * rotation @ pivot)

    def render(
        self,
        index: int,
        angles: Floats,
        shape: tuple[int, int] | None = None,
        *,
        distance: float = math.inf,
        off_axis: float = 0.0,
    ) -> Image:
        """Frame `index` with the head at `angles` in degrees, before a plain background.

        A pinhole camera is `distance` millimetres from the face, and `angles` are relative to its
        line of sight. It points `off_axis` degrees to the left of the face, which moves the face
        to the right in a picture whose lens has `field_of_view`.
        """
        source = self.frames[index]
        shape = shape or (source.shape[0], source.shape[1])
        vertices = self.pose(angles, shape).apply(self.shapes[index])
        if distance < math.inf:
            centre = self.pose(angles, shape).apply(self.shapes[0, self.landmarks].mean(axis=0))
            vertices = _through_pinhole(vertices - centre, self.scale * distance, off_axis, shape)
        depth, positions = rasterize(vertices, self.triangles, shape, self.texture_positions[index])
        covered = np.isfinite(depth)
        positions[~covered] = self.texture_positions[index, 0]
        background = np.empty((*shape, 3), np.uint8)
        background[:] = self.frames[0][:8, :8].mean(axis=(0, 1))
        inside = cv2.erode(covered.astype(np.float32), None)
        share = cv2.GaussianBlur(inside, (3, 3), 0)
        return cv2.blendLinear(
            sample_map(source, positions, step=1, cubic=True), background, share, 1 - share
        )

    def field_of_view(self, width: int, distance: float, off_axis: float = 0.0) -> float:
        """That of the lens through which `render` makes a picture of some width, in degrees."""
        focal = self.scale * distance * math.cos(math.radians(off_axis))
        return math.degrees(2 * math.atan(width / 2 / focal))

    def clip(self, angles: Floats, *, distance: float = math.inf) -> list[Image]:
        """All frames, at (3,) or (t, 3) angles."""
        angles = np.broadcast_to(angles, (len(self.frames), 3))
        return [self.render(k, turn, distance=distance) for k, turn in enumerate(angles)]


class HeadMaker:
    """Makes talking heads from ICT-FaceKit, given as its folder or as an .npz file."""

    def __init__(self, ict: PathLike) -> None:
        self._model = read_dense(ict)
        self._landmarks = landmark_vertices(self._model, name=str(ict))
        self._holes, self._triangles = _close_holes(self._model.triangles, len(self._model.mean))
        self._trust = np.ones(indices.MESH_POINTS)
        self._trust[indices.OUTLINE] = 0.3  # these slide over the skin

    def __call__(self, frames: Sequence[Image], image_landmarks: Floats) -> TalkingHead:
        """From a nearly frontal clip's frames and their (t, 468, 3) landmarks, all found."""
        model, chosen = self._model, self._landmarks
        upper_face = self._trust * (model.mean[chosen, 1] < model.mean[chosen[2], 1]) + 0.01
        poses = [fit_similarity(model.mean[chosen], p, weights=upper_face) for p in image_landmarks]
        frontal = np.array(
            [p.inverse().apply(x) for p, x in zip(poses, image_landmarks, strict=True)]
        )

        identity = model.identity[:_IDENTITY_MODES]
        offsets = frontal.mean(axis=0, keepdims=True) - model.mean[chosen]
        both = np.concatenate([identity, model.expression])
        own = self._solve(both, offsets, _IDENTITY_NOISE_MM)[0, : len(identity)]
        neutral = model.mean + np.tensordot(own.astype(np.float32), identity, 1)
        expressions = self._solve(model.expression, frontal - neutral[chosen], _EXPRESSION_NOISE_MM)
        shapes = neutral + np.tensordot(expressions.astype(np.float32), model.expression, 1)
        centres = np.stack([shapes[:, hole].mean(axis=1) for hole in self._holes], axis=1)
        centres[..., 2] += _TEETH_DEPTH_MM
        shapes = np.concatenate([shapes, centres], axis=1)

        # The camera did not see the head's sides, so they borrow skin from inside its outline.
        outline = frontal[:, indices.OUTLINE].mean(axis=0)
        outline = outline[np.argsort(outline[:, 1])]
        half_width = 0.92 * np.interp(shapes[0, :, 1], outline[:, 1], np.abs(outline[:, 0]))
        half_width = np.maximum(half_width, 0.6 * half_width.max())  # the neck
        across = np.abs(shapes[0, :, 0])
        folded = np.minimum(across, half_width - 0.15 * (across - half_width))
        squeeze = np.column_stack([folded / np.maximum(across, 1e-6), np.ones((len(across), 2))])
        seen = [
            pose.apply(shape * squeeze)[:, :2] for pose, shape in zip(poses, shapes, strict=True)
        ]
        scale = float(np.median([pose.scale for pose in poses]))
        return TalkingHead(frames, shapes, np.array(seen), self._triangles, chosen, scale)

    def _solve(self, basis: Floats, offsets: Floats, noise: float) -> Floats:
        """Ridge regression of (t, 468, 3) offsets on a basis, by x and y alone."""
        weights = np.sqrt(self._trust)[:, None]
        design = (basis[:, self._landmarks, :2] * weights).reshape(len(basis), -1)
        targets = (offsets[..., :2] * weights).reshape(len(offsets), -1)
        return np.linalg.solve(
            design @ design.T + noise**2 * np.eye(len(basis)), design @ targets.T
        ).T


def head_angles(turn: str, frames: int, rng: np.random.Generator) -> Floats:
    """Yaw, pitch and roll at 25 fps. `turn` is "moving", or a yaw that is held to either side."""
    if turn != "moving":
        return np.tile([float(turn) * rng.choice([-1, 1]), 0, 0], (frames, 1))
    cycles = np.arange(frames)[:, None] / 25 / rng.uniform(*_SWING_SECONDS, 3) + rng.random(3)
    return _SWING_DEGREES * np.sin(2 * np.pi * cycles)


def _through_pinhole(
    offsets: Floats, reach: float, off_axis: float, shape: tuple[int, int]
) -> Floats:
    """Project offsets from the face's centre, which is `reach` pixels from the lens."""
    x, y, z = ((offsets + np.array([0, 0, reach])) @ rotation_from_angles([-off_axis, 0, 0]).T).T
    focal = reach * math.cos(math.radians(off_axis))
    return np.column_stack(
        [(shape[1] - 1) / 2 + focal * x / z, (shape[0] - 1) / 2 + focal * y / z, z]
    )


def _close_holes(triangles: Ints, vertex_count: int) -> tuple[list[Ints], Ints]:
    """Close the eyes and the mouth with a fan each. Returns their rims and all triangles."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    sides = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    border = np.array([side for side, n in Counter(map(tuple, sides.tolist())).items() if n == 1])
    graph = coo_array((np.ones(len(border)), border.T), shape=(vertex_count,) * 2)
    loop_of = connected_components(graph, directed=False)[1][border[:, 0]]
    loops = [border[loop_of == loop] for loop in np.unique(loop_of)]
    # The head's own outer edge is the loop with the last vertices.
    holes = sorted(loops, key=np.max)[:-1]
    fans = [np.column_stack([h, np.full(len(h), vertex_count + k)]) for k, h in enumerate(holes)]
    return [np.unique(hole) for hole in holes], np.vstack([triangles, *fans]).astype(np.int32)
