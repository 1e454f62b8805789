"""Turning a dense model into a `FaceModel`: its own bases at the landmarks, and its fine relief."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from enface.core.arrays import Floats, Ints
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.staging import reserved_file
from enface.core.threads import serial_libraries
from enface.face.geometry.raster import rasterize
from enface.face.geometry.rigid import fit_similarity
from enface.face.landmarks import indices
from enface.face.landmarks.finder import find_faces
from enface.face.shape.dense import DenseModel, read_dense
from enface.face.shape.model import FaceModel, shipped_model
from enface.face.shape.surface import subdivide

# A frame's fit takes time with the square of the modes, and later ones barely move the landmarks.
_IDENTITY_MODES = 40
_EXPRESSION_MODES = 24
_RENDER = 512  # pixels
_SKIN = np.array([225, 175, 150])  # RGB
_BACKGROUND = 60  # grey level
# Relief deeper than this, in millimetres, is a view through an eye, a nostril or the mouth.
_DEEPEST_RELIEF = 4.0


@serial_libraries()
def convert_face_model(source: PathLike, output: PathLike, *, overwrite: bool = False) -> FaceModel:
    """Convert ICT-FaceKit or a Basel-style model, and save it for use as `face_model`."""
    with reserved_file(output, overwrite=overwrite, sources=[Path(source)]):
        dense = read_dense(source)
        model = from_dense(dense, landmark_vertices(dense, name=str(source)))
        model.save(output)
    return model


def landmark_vertices(dense: DenseModel, *, name: str) -> Ints:
    """The vertex of each of the 468 mesh points, found on a render unless the model names them."""
    if dense.landmarks is not None:
        return dense.landmarks
    low, high = dense.mean.min(axis=0), dense.mean.max(axis=0)
    vertices = (dense.mean - (low + high) / 2) * (
        0.7 * _RENDER / (high - low)[:2].max()
    ) + _RENDER / 2
    depth, _ = rasterize(vertices, dense.triangles, (_RENDER, _RENDER))
    faces = find_faces(_shaded(depth))
    if not faces:
        raise InputError(f"{name}: its mean shape is no face that looks along z, with y up")

    points, ours = faces[0].points.copy(), shipped_model()
    millimetre = indices.eye_distance(points) / indices.eye_distance(ours.mean)
    # Shut lips meet, so each lip's points step back from the line to find their own lip.
    opens = np.tensordot(ours.opening_direction, ours.expression, 1)[indices.LIPS, 1]
    side = np.clip(2 * (opens - opens.min()) / np.ptp(opens) - 1, -0.5, 0.5)
    points[indices.LIPS, 1] += 2 * side * millimetre

    def surface_depth(at: Floats) -> Floats:
        columns, rows = np.clip(at[:, :2].round().astype(int), 0, _RENDER - 1).T
        return depth[rows, columns]

    points[:, 2] += np.median(surface_depth(points) - points[:, 2])
    visible = np.flatnonzero(vertices[:, 2] < surface_depth(vertices) + 3 * millimetre)
    trust = np.array([1, 1, 0.2])  # the network's depth only settles ties, as at the outline
    return visible[KDTree(vertices[visible] * trust).query(points * trust)[1]]


def from_dense(dense: DenseModel, landmarks: Ints) -> FaceModel:
    """The converted model. What a dense model does not hold, such as Γ_V, comes from ours."""
    ours = shipped_model()
    pose = fit_similarity(dense.mean[landmarks], ours.mean, weights=ours.steadiness)
    mean, turn = pose.apply(dense.mean), (pose.scale * pose.rotation.T).astype(np.float32)
    identity = _strongest(dense.identity, landmarks, _IDENTITY_MODES) @ turn
    expression = _strongest(dense.expression, landmarks, _EXPRESSION_MODES) @ turn

    new, old = (
        modes.reshape(len(modes), -1) for modes in (expression[:, landmarks], ours.expression)
    )
    translate = old @ new.T @ np.linalg.inv(new @ new.T + np.eye(len(new)))
    disagreement = mean[landmarks] - ours.mean
    return replace(
        ours,
        mean=mean[landmarks],
        identity=identity[:, landmarks].astype(float),
        expression=expression[:, landmarks].astype(float),
        gamma_s=translate.T @ ours.gamma_s @ translate + 0.02 * np.eye(len(new)),
        gamma_v=ours.gamma_v + disagreement[:, :, None] * disagreement[:, None, :],
        relief=_relief(
            np.concatenate([mean[None], identity, expression]), dense.triangles, landmarks
        ),
    )


def _shaded(depth: Floats) -> np.ndarray:
    """A skin-coloured face lit from the front, with its hollows darkened."""
    covered = np.isfinite(depth)
    depth = np.where(covered, depth, depth[covered].max())
    down, across = np.gradient(cv2.GaussianBlur(depth, (0, 0), 1))
    facing = (1 - 0.4 * down) / np.sqrt(1.16 * (1 + down**2 + across**2))
    hollow = np.clip(1 - (depth - cv2.GaussianBlur(depth, (0, 0), 5)) / 8, 0.3, 1)
    shade = (0.25 + 0.75 * np.clip(facing, 0, 1)) * hollow
    return np.where(covered[..., None], shade[..., None] * _SKIN, _BACKGROUND).astype(np.uint8)


def _strongest(modes: Floats, landmarks: Ints, count: int) -> Floats:
    """The mixtures of modes that move the landmarks most. They are still standard normal."""
    mixtures = np.linalg.svd(modes[:, landmarks].reshape(len(modes), -1), full_matrices=False)[0]
    return np.tensordot(mixtures[:, :count].T, modes, 1)


def _relief(shapes: Floats, triangles: Ints, landmarks: Ints) -> Floats:
    """For the mean and each mode: the dense surface's depth behind the subdivided landmark mesh."""
    flat = subdivide(shipped_model().triangles).apply(shapes[:, landmarks])
    per_millimetre, size = 2, 400
    vertices, at = (points * per_millimetre + size / 2 for points in (shapes[0], flat[0]))
    depth, drawn = rasterize(vertices, triangles, (size, size), shapes[..., 2].T)
    columns, rows = np.clip(at[:, :2].round().astype(int), 0, size - 1).T
    relief = drawn[rows, columns].T - flat[..., 2]
    is_skin = np.isfinite(depth[rows, columns]) & (np.abs(relief[0]) < _DEEPEST_RELIEF)
    is_skin[: indices.MESH_POINTS] = False  # the tracked points stay where they were seen
    return relief * is_skin
