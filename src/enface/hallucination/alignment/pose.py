"""The pose of a face too small for landmarks, by fitting the gallery's renders to it.

Faces are compared by their `structure`, so that lighting does not count. A pose's evidence is the
log of how much more probable the picture is as a face at that pose than as no face.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, Ints
from enface.face.geometry.framing import FACE_HEIGHT_MM
from enface.face.geometry.rigid import Pose
from enface.hallucination.alignment.placement import PosedPlacement, preview_scale
from enface.hallucination.gallery import heads
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import Window, structure, to_bytes

SMALLEST_FACE = 4
USUAL_TURN = np.array([30.0, 15.0, 12.0])
"""How far people usually turn, in degrees of yaw, pitch and roll."""

_RADIUS_MM = 115.0
# How wrong a starting pose may be: yaw, pitch and roll, the log of the size, and x and y in faces.
_START_ERROR = np.array([12.0, 10.0, 8.0, 0.1, 0.08, 0.08])
_DERIVATIVE_STEP = 0.05  # for finite differences, as a share of `_START_ERROR`
# The poses that the search tries.
_YAW_DEGREES = (-50, -32, -16, 0, 16, 32, 50)
_ROLL_DEGREES = (-32, -16, 16, 32)
_SIZE_STEP = 1.16  # the ratio of one face height that is tried to the next
_STARTS = 4  # how many starting poses are refined
_LEAST_GAP_FACE_HEIGHTS = 0.13  # between two starting poses
# The variance of `structure` that even a perfect match leaves.
_LEAST_ERROR = 0.01
# The corners of the eyes, the tip of the nose, the chin and the ears.
_FEATURES = np.array(
    [[-44, -23, 14], [44, -23, 14], [0, 9, -30], [0, 86, 13], [-67, -4, 68], [67, -4, 68]]
)


@dataclass(frozen=True)
class PoseFit:
    """A pose, and the evidence for it."""

    pose: Pose
    evidence: float

    @property
    def uncertainty(self) -> float:
        """From 0 to 1, the risk that the face's features are somewhere else."""
        return float(np.interp(self.evidence, (-2, 10), (0.8, 0)))


@dataclass(frozen=True)
class PosePrior:
    """Roughly where a face is, in tiny pixels. `spread` is the standard deviation of the log of
    its height; its centre is about as uncertain as its edges."""

    centre: Floats
    height: float
    spread: float

    def log_prior(self, x: Floats, y: Floats, height: float, angles: Floats) -> Floats:
        """Up to a constant."""
        place = ((x - self.centre[0]) ** 2 + (y - self.centre[1]) ** 2) / (0.6 * self.height) ** 2
        size = np.log(height / self.height) ** 2
        return -0.5 * ((place + size) / self.spread**2 + np.sum((angles / USUAL_TURN) ** 2))


def pose_at(angles: Floats, height: float, centre: Floats) -> Pose:
    """The pose of a face of some height whose centre is at x, y."""
    turned = Pose.from_angles(angles, scale=height / FACE_HEIGHT_MM)
    shift = np.append(centre[:2], 0) - turned.apply(heads.FACE_CENTRE)
    return Pose(turned.scale, turned.rotation, shift)


def gap(first: Pose, second: Pose) -> float:
    """How far the face's features move from one pose to the other, in face heights."""
    moves = (first.apply(_FEATURES) - second.apply(_FEATURES))[:, :2]
    return float(np.sqrt(np.mean(np.sum(moves**2, axis=1))) / (FACE_HEIGHT_MM * first.scale))


@dataclass(frozen=True)
class PoseFitter:
    """Fits some `views` of a gallery to faces in a (height, width) tiny picture."""

    grey: Floats
    gallery: Gallery
    views: Ints
    camera: Camera

    def best(self, expected: PosePrior, known: Sequence[PoseFit]) -> PoseFit:
        """The most probable pose: one that is `known`, or a refined start of a search."""

        def probability(fit: PoseFit) -> float:
            x, y, _ = fit.pose.apply(heads.FACE_CENTRE)
            height = FACE_HEIGHT_MM * fit.pose.scale
            return fit.evidence + float(expected.log_prior(x, y, height, fit.pose.angles))

        return max([*known, *map(self.refine, self._search(expected))], key=probability)

    def refine(self, start: Pose, *, steps: int = 3, freedom: float = 1.0) -> PoseFit:
        """Gauss-Newton steps on the pose, jointly with a mixture of the views.

        `freedom` scales how far from `start` the pose may go.
        """
        height, centre = FACE_HEIGHT_MM * start.scale, start.apply(heads.FACE_CENTRE)
        spread, angles = freedom * _START_ERROR * (1, 1, 1, 1, height, height), start.angles
        coarse = self.camera.at_scale(preview_scale(height))
        window = Window.around(centre, _RADIUS_MM * start.scale + 1, self.grey.shape)
        target = structure(self.grey[window.slices()]).ravel()

        def moved(change: Floats) -> Pose:
            by = change * spread
            return pose_at(angles + by[:3], height * np.exp(by[3]), centre[:2] + by[4:])

        def looks_of(pictures: Image | Floats) -> Floats:
            return structure(coarse.shrink_all(pictures)).reshape(len(pictures), -1)

        change, root = np.zeros(6), np.sqrt(len(self.views))
        for _ in range(steps):
            pose = moved(change)
            previews = PosedPlacement(self.gallery, window, pose).previews(self.views, coarse.scale)
            points, _, outline = heads.render_reference(
                window.inside(pose, coarse.scale), previews.shape[1:]
            )
            weights, looks = coarse.shrink(outline).ravel().clip(0), looks_of(previews)
            mean = looks.mean(axis=0)
            modes = np.vstack([0.3 * mean, (looks - mean) / root])
            mixture = _explain(target - mean, modes, weights)[0][1:] / root
            picture = np.tensordot(mixture - mixture.mean() + root**-2, previews, 1)

            down, across = np.gradient(picture)
            flows = [
                moved(change + nudge).apply(points) - pose.apply(points)
                for nudge in _DERIVATIVE_STEP * np.eye(6)
            ]
            nudged = [
                picture - coarse.scale * (across * f[..., 0] + down * f[..., 1]) for f in flows
            ]
            seen = looks_of(np.array([picture, *nudged], np.float32))
            slopes = (seen[1:] - seen[0]) / _DERIVATIVE_STEP
            solution, as_face = _explain(
                target - mean + change @ slopes, np.vstack([slopes, modes]), weights
            )
            change = solution[:6].clip(-3, 3)
        return PoseFit(moved(change), as_face - _explain(target, modes[:0], weights)[1])

    def _search(self, expected: PosePrior) -> list[Pose]:
        """The likeliest few distinct poses of the mean face, by trying turns, sizes and places."""
        radius = expected.height * (0.8 + 2 * expected.spread)
        window = Window.around(expected.centre, radius, self.grey.shape)
        target, texture = structure(self.grey[window.slices()]), self._mean_texture()
        steps = round(2 * expected.spread / np.log(_SIZE_STEP))
        heights = expected.height * _SIZE_STEP ** np.arange(-steps, steps + 1)
        heights = np.unique(heights.clip(SMALLEST_FACE, 1.5 * max(self.grey.shape)))

        def best_place(height: float, yaw: float, roll: float) -> tuple[float, Pose]:
            angles = np.array([yaw, 0.0, roll])
            evidence, x, y = _slide(target, texture, self.camera, angles, height)
            x, y = x + window.left, y + window.top
            score = evidence + expected.log_prior(x, y, height, angles)
            best = np.unravel_index(score.argmax(), score.shape)
            return float(score[best]), pose_at(angles, height, np.array([x[best], y[best]]))

        # A tilted head still shows at about its size when upright, so tilts are tried at few sizes.
        found = [best_place(height, yaw, 0) for height in heights for yaw in _YAW_DEGREES]
        by_height = np.reshape([score for score, _ in found], (len(heights), -1)).max(axis=1)
        tilted = itertools.product(
            heights[np.argsort(-by_height)[:2]], _YAW_DEGREES[1::2], _ROLL_DEGREES
        )
        found += [best_place(*trial) for trial in tilted]
        distinct: list[Pose] = []
        for _, pose in sorted(found, key=lambda pair: -pair[0]):
            if len(distinct) < _STARTS and all(
                gap(pose, other) > _LEAST_GAP_FACE_HEIGHTS for other in distinct
            ):
                distinct.append(pose)
        return distinct

    def _mean_texture(self) -> Image:
        """The mean of the views from the front: a texture for the reference head."""
        size, scale = heads.THUMBNAIL_PIXELS, heads.THUMBNAIL_PIXELS / heads.SIDE_MM
        front = Pose(scale, np.eye(3), (size - 1) / 2 - scale * heads.MIDDLE)
        placement = PosedPlacement(self.gallery, Window(0, 0, size, size), front)
        mean = placement.previews(self.views, 1).mean(axis=0)
        return to_bytes((mean + mean[:, ::-1]) / 2)


def _explain(target: Floats, modes: Floats, weights: Floats) -> tuple[Floats, float]:
    """Bayesian regression with standard normal coefficients: their mean, and the log evidence."""
    count, variance = weights.sum() + 1e-9, 0.2
    powers, directions = np.linalg.eigh((modes * weights).astype(float) @ modes.T)
    pull = directions.T @ (modes @ (weights * target))
    for _ in range(4):
        misfit = weights @ target**2 - np.sum(pull**2 / (powers + variance))
        variance = misfit / count + _LEAST_ERROR
    evidence = -0.5 * (count * np.log(variance) + np.sum(np.log1p(powers / variance)))
    return directions @ (pull / (powers + variance)), float(evidence)


def _slide(
    target: Floats, texture: Image, camera: Camera, angles: Floats, height: float
) -> tuple[Floats, Floats, Floats]:
    """The evidence for one template at every half pixel, and the x and y of its centre there."""
    half, step = int(0.6 * height) + 1, max(1, round(preview_scale(height) / 2))
    box = Window(0, 0, 2 * half + 1, 2 * half + 1)
    pose = pose_at(angles, height, np.array([half, half]))
    grid = heads.reference_vertices()[::2, ::2]
    drawn = heads.render(grid, texture, box.inside(pose, 2 * step), box.shape(2 * step))
    blurred = camera.at_scale(2 * step).blur(drawn)[::step, ::step]
    phases = np.array(list(itertools.product((0, 1), repeat=2)))
    templates = structure(np.stack([blurred[i::2, j::2] for i, j in phases]))
    weights = heads.render_reference(box.inside(pose), box.shape())[2]

    def correlate(picture: Floats, template: Floats) -> Floats:
        return np.asarray(cv2.filter2D(picture, -1, template, borderType=cv2.BORDER_CONSTANT))

    present = np.ones_like(target)
    count, energy = correlate(present, weights), correlate(target**2, weights)
    own_energy = correlate(present, weights * np.mean(templates**2, axis=0))
    products = np.stack([correlate(target, weights * template) for template in templates])
    explained = products.clip(0) ** 2 / ((energy + _LEAST_ERROR * count) * own_energy + 1e-3)
    y, x = np.indices(target.shape)[:, None] - phases.T[:, :, None, None] / 2
    return -0.5 * count * np.log1p(-explained.clip(0, 0.95)), x, y
