"""Learning a face model from many people's landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from enface.core.arrays import Floats, Ints, Mask
from enface.core.errors import InputError
from enface.face.geometry.rigid import angles_from_rotation, fit_similarity, turn_degrees
from enface.face.landmarks import indices
from enface.face.landmarks.appearance import FaceTexture
from enface.face.landmarks.mesh import FaceMesh
from enface.face.shape.dynamic import ALPHA, STEP_SECONDS
from enface.face.shape.model import EYE_DISTANCE_MM, FaceModel, likeliest_opening
from enface.face.shape.surface import triangulate

# The network's error on turned faces must not be learned as shape: it would make pose ambiguous.
_FRONTAL_DEGREES = 15.0
# Keeps the few steadiest points from deciding the pose alone, in square millimetres.
_VARIANCE_FLOOR = 0.6
_NUISANCE_MODES = 80
_FLIP = np.array([-1.0, 1.0, 1.0])


@dataclass(frozen=True)
class LandmarkSequence:
    """One person's (t, 468, 3) landmarks in pixels: frames 40 ms apart, or one photo.

    `samples` are a few of those frames with their pictures.
    """

    person: str
    points: Floats
    samples: Sequence[FaceMesh]


def learn_model(
    sequences: Sequence[LandmarkSequence], *, identity_modes: int = 30, expression_modes: int = 16
) -> FaceModel:
    """Learn the mean, both bases and the filter's covariances. People count equally."""
    points = np.concatenate([sequence.points for sequence in sequences]).astype(float)
    lengths = [len(sequence.points) for sequence in sequences]
    people = np.unique([r.person for r in sequences], return_inverse=True)[1].repeat(lengths)
    follows = np.concatenate([np.arange(length) > 0 for length in lengths])
    if people.max() < 2 or follows.sum() < 1 / STEP_SECONDS:
        raise InputError("a face model needs at least three people, and a second of video")

    aligned, rotations, steadiness, mirror = _align(points, people)
    frontal = turn_degrees(rotations) < _FRONTAL_DEGREES
    follows = (follows & np.roll(frontal, 1))[frontal]
    people = np.unique(people[frontal], return_inverse=True)[1]
    if len(set(people)) < 3 or not follows.any():
        raise InputError("a face model needs three people who face the camera, one in a video")
    aligned, angles = aligned[frontal], angles_from_rotation(rotations[frontal])[:, :2]

    own_shapes = _person_means(aligned, people)
    symmetric = (own_shapes + _mirrored(own_shapes, mirror)) / 2
    mean = symmetric.mean(axis=0)
    identity = _modes(symmetric - mean, min(identity_modes, len(symmetric) - 2))

    # A person with many frames shows more of what faces can do, but must not drown the others.
    counts = np.bincount(people)
    shares = 1 / np.sqrt(counts)[people]
    motion = _without_turns(aligned - own_shapes[people], angles, people, shares)
    both_sides = np.concatenate([motion, _mirrored(motion, mirror)])
    expression = _modes(both_sides, expression_modes, np.tile(shares, 2))

    gamma_s, gamma_v = _dynamics(motion, expression, follows, shares, mirror)
    gamma_v += _unexplained_identity(own_shapes, symmetric, len(identity))
    gamma_v = (gamma_v + gamma_v[mirror] * np.outer(_FLIP, _FLIP)) / 2
    # With the mouth 6 mm open, no two of the lips' points meet.
    triangles = triangulate(mean + 6 * np.tensordot(likeliest_opening(expression), expression, 1))
    looks = _looks(sequences, FaceTexture(mean, triangles))
    return FaceModel(mean, identity, expression, triangles, steadiness, gamma_s, gamma_v, *looks)


def _looks(sequences: Sequence[LandmarkSequence], texture: FaceTexture) -> tuple[Floats, Floats]:
    """The average face's texture, and the ways in which one person's texture varies most."""
    textures = np.array([texture(sample) for r in sequences for sample in r.samples])
    names = [r.person for r in sequences for _ in r.samples]
    people = np.unique(names, return_inverse=True)[1]
    own = _person_means(textures, people)
    changes = (textures - own[people]) / np.sqrt(np.bincount(people))[people, None]
    _, sizes, directions = np.linalg.svd(changes, full_matrices=False)
    count = min(_NUISANCE_MODES, len(textures) // 4)
    # Scaled so that taking them out leaves each as strong as the first that is kept.
    strengths = np.sqrt(1 - sizes[count] / np.maximum(sizes[:count], 1e-12))
    return own.mean(axis=0), strengths[:, None] * directions[:count]


def _align(points: Floats, people: Ints) -> tuple[Floats, Floats, Floats, Ints]:
    """Procrustes analysis that finds the steady points as it goes.

    Returns the pose-free points, head rotations, the steadiness, and each point's mirror partner.
    """
    steadiness = np.ones(indices.MESH_POINTS)
    centred = points - points.mean(axis=1, keepdims=True)
    mean = _person_means(centred / indices.eye_distance(points)[:, None, None], people).mean(axis=0)
    for _ in range(5):
        mean, mirror = _symmetric(mean)
        mean *= EYE_DISTANCE_MM / indices.eye_distance(mean)
        mean -= np.average(mean, axis=0, weights=steadiness)
        poses = [fit_similarity(face, mean, weights=steadiness) for face in points]
        aligned = np.array([pose.apply(face) for pose, face in zip(poses, points, strict=True)])
        own_shapes = _person_means(aligned, people)
        spread = _person_means(((aligned - own_shapes[people]) ** 2).sum(axis=2), people).mean(0)
        steadiness = 1 / ((spread + spread[mirror]) / 2 + _VARIANCE_FLOOR)
        steadiness /= steadiness.mean()
        mean = own_shapes.mean(axis=0)
    # Zero pitch is how the average person holds their head before a camera.
    return aligned, np.array([pose.rotation.T for pose in poses]), steadiness, mirror


def _symmetric(face: Floats) -> tuple[Floats, Ints]:
    """Turn a nearly frontal face square to the camera, and average it with its mirror image."""
    face = face - face.mean(axis=0)
    for _ in range(3):
        distances = ((face[:, None] - (face * _FLIP)[None]) ** 2).sum(axis=2)
        mirror = linear_sum_assignment(distances)[1]
        even = (face + _mirrored(face, mirror)) / 2
        face = fit_similarity(face, even).apply(face)
    return even, mirror


def _mirrored(shapes: Floats, mirror: Ints) -> Floats:
    return shapes[..., mirror, :] * _FLIP


def _person_means(values: Floats, people: Ints) -> Floats:
    return np.array([values[people == person].mean(axis=0) for person in range(people.max() + 1)])


def _modes(offsets: Floats, count: int, shares: Floats | None = None) -> Floats:
    """Principal components of (m, 468, 3) offsets, each scaled to one standard deviation."""
    shares = np.ones(len(offsets)) if shares is None else shares
    rows = offsets.reshape(len(offsets), -1) * np.sqrt(shares / shares.sum())[:, None]
    if len(rows) > rows.shape[1]:
        rows = np.linalg.qr(rows, mode="r")
    _, deviations, directions = np.linalg.svd(rows, full_matrices=False)
    modes = (deviations[:, None] * directions)[:count]
    modes *= np.sign(modes[np.arange(len(modes)), np.abs(modes).argmax(axis=1)])[:, None]
    return modes.reshape(len(modes), -1, 3)


def _without_turns(motion: Floats, angles: Floats, people: Ints, shares: Floats) -> Floats:
    """Take out of each person's motion the part that yaw and pitch predict."""
    turns = angles - _person_means(angles, people)[people]
    weighted, flat = turns.T * shares, motion.reshape(len(motion), -1)
    slopes = np.linalg.solve(weighted @ turns + np.eye(2), weighted @ flat)
    return motion - (turns @ slopes).reshape(motion.shape)


def _dynamics(
    motion: Floats, basis: Floats, follows: Mask, shares: Floats, mirror: Ints
) -> tuple[Floats, Floats]:
    """Γ_S and Γ_V from consecutive frames, and from their mirror images."""
    flat_basis = basis.reshape(len(basis), -1)
    projection, later = np.linalg.pinv(flat_basis), np.flatnonzero(follows)
    weights = shares[later] / shares[later].sum()
    gamma_s = np.zeros((len(basis), len(basis)))
    for side in (_mirrored(motion, mirror), motion):
        coefficients = side.reshape(len(side), -1) @ projection
        changes = coefficients[later] - coefficients[later - 1]
        gamma_s += (changes.T * weights) @ changes / 2
    modelled = (coefficients @ flat_basis).reshape(motion.shape)
    misses = motion[later] - ALPHA * motion[later - 1] - (1 - ALPHA) * modelled[later]
    return gamma_s, np.einsum("t,tja,tjb->jab", weights, misses, misses, optimize=True)


def _unexplained_identity(own_shapes: Floats, symmetric: Floats, modes: int) -> Floats:
    """How far a new person lies from the identity basis, by leaving each person out."""
    misses = []
    for person, shape in enumerate(own_shapes):
        others = np.delete(symmetric, person, axis=0)
        basis = _modes(others - others.mean(axis=0), modes).reshape(modes, -1)
        offset = (shape - others.mean(axis=0)).ravel()
        misses.append((offset - offset @ np.linalg.pinv(basis) @ basis).reshape(-1, 3))
    return np.einsum("pja,pjb->jab", misses, misses) / len(misses)
