"""Refining a person's depth until the frontal views of differently turned frames agree.

Where the depth is wrong, a view's content slides sideways as the head turns. The correction is
smooth and symmetric, and is found by Gauss-Newton steps on the views' local contrast. The constants
were set on series 2 of Pointing'04 and on the real clips for choosing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, ramp
from enface.face.geometry.raster import rasterize
from enface.face.geometry.sampling import sample_map
from enface.face.landmarks.indices import MOUTH, OUTLINE
from enface.face.render.surface import Surface
from enface.face.render.views import View
from enface.face.render.visibility import visibility
from enface.face.shape.model import FaceModel
from enface.face.tracking.motion import Keyframe, Motion

# The network sets the face's midline too far forward, from the nose to the chin. This ridge takes
# it back: its depth, its widths across and down, and its height over the lips, all in millimetres.
_RIDGE_MM, _RIDGE_WIDTHS, _RIDGE_HEIGHT, _CHEEKS_MM = 5.0, (11.0, 25.0), 8.0, -1.0
_INNER_LIPS = [13, 14]
_MOST_KEYFRAMES, _LEAST_YAW_RANGE = 20, 12.0
_LEAST_CONFIDENCE, _MOST_YAW = 0.5, 45.0
_CELLS, _CELL_MM = 104, 1.5
# The Gaussian bumps that make up the correction: their width, and their centres about the mouth.
_BUMP_MM = 9.0
_BUMPS_ACROSS, _BUMPS_DOWN = np.arange(0.0, 61, 12), np.arange(-84.0, 37, 12)
_ABOVE_MOUTH_MM = 25.0  # the middle of the compared window
_BLURS = (1.5, 1.0, 0.8)  # in cells, one for each step
_PROBE_MM = 1.5
_PRIOR = 0.15
_CLEARANCE_MM = (5.0, 12.0)
_OUTLIER_CONTRAST, _FLAT_GREYS, _CONTRAST_CELLS = 0.5, 2.0, 8


@dataclass(frozen=True)
class _Sampler:
    """Where a keyframe shows each cell, how that moves with depth, and how well it is seen."""

    grey: Image
    positions: Floats
    per_millimetre: Floats
    step: float
    weights: Floats

    def contrast(self, depth: Floats, blur: float) -> Floats:
        """The frontal view with `depth` added, without its light and shade."""
        positions = self.positions + depth[..., None] * self.per_millimetre
        view = sample_map(self.grey, positions, step=self.step).astype(np.float32)
        detail = _blurred(view, blur) - _blurred(view, 3 * blur + 1)
        return detail / np.sqrt(_blurred(detail**2, _CONTRAST_CELLS) + _FLAT_GREYS**2)


def usual_depth(model: FaceModel) -> Floats:
    """Millimetres to add to each landmark's depth, for anyone. A dense model knows its own."""
    if model.relief.size:
        return np.zeros(len(model.mean))
    top = np.array([0, model.mean[_INNER_LIPS, 1].mean() - _RIDGE_HEIGHT])
    distances = np.square((model.mean[:, :2] - top) / _RIDGE_WIDTHS).sum(axis=1)
    return _CHEEKS_MM + _RIDGE_MM * np.exp(-distances / 2)


def refined_depth(motion: Motion) -> Floats:
    """The same for one person. It is the usual one if their head hardly turns."""
    usual = usual_depth(motion.model)
    yaws = motion.poses.angles[:, 0]
    frames = motion.keyframes
    frames = frames[
        (motion.poses.confidence[frames] >= _LEAST_CONFIDENCE) & (abs(yaws[frames]) < _MOST_YAW)
    ]
    if not len(frames) or np.ptp(yaws[frames]) < _LEAST_YAW_RANGE:
        return usual
    wanted = np.linspace(yaws[frames].min(), yaws[frames].max(), _MOST_KEYFRAMES)
    chosen = np.unique(frames[abs(yaws[frames] - wanted[:, None]).argmin(axis=1)])
    keyframes = [motion.keyframe(frame) for frame in chosen.tolist()]
    surface = Surface(motion.model, motion.identity, usual)
    return usual + agreeing_depth(motion.model, surface, keyframes)


def agreeing_depth(model: FaceModel, surface: Surface, keyframes: Sequence[Keyframe]) -> Floats:
    """The (468,) correction of `surface` under which the keyframes look most alike."""
    shape = np.mean([keyframe.landmarks for keyframe in keyframes], axis=0)
    expression = np.mean([keyframe.expression for keyframe in keyframes], axis=0)
    mouth = np.array([0, shape[MOUTH, 1].mean()])
    view = View(_CELLS, 1 / _CELL_MM, mouth - [0, _ABOVE_MOUTH_MM])
    samplers = [_sampler(model, surface, view, keyframe, expression) for keyframe in keyframes]
    seen = np.array([sampler.weights for sampler in samplers])
    offsets = (np.arange(_CELLS) - (_CELLS - 1) / 2) * _CELL_MM
    bumps = _bumps(*np.meshgrid(offsets, offsets - _ABOVE_MOUTH_MM)).reshape(_CELLS**2, -1)

    def from_mean(values: Floats) -> Floats:
        return values - (values * seen).sum(axis=0) / (seen.sum(axis=0) + 1e-6)

    heights = np.zeros(bumps.shape[1], np.float32)
    for blur in _BLURS:
        depth = (bumps @ heights).reshape(_CELLS, _CELLS)
        nearer, further = (
            np.array([sampler.contrast(depth + probe, blur) for sampler in samplers])
            for probe in (-_PROBE_MM, _PROBE_MM)
        )
        misses = from_mean((nearer + further) / 2)
        slopes = from_mean((further - nearer) / (2 * _PROBE_MM))
        # Teeth, a blink or a hand disagree at any depth.
        misfit = np.array([cv2.blur(miss**2, (5, 5)) for miss in misses])
        weighted = slopes * seen / (1 + misfit / _OUTLIER_CONTRAST**2)
        curvature, gradient = ((weighted * x).mean(axis=0).ravel() for x in (slopes, misses))
        normal = (bumps.T * curvature) @ bumps + _PRIOR * np.eye(len(heights))
        heights -= np.linalg.solve(normal, gradient @ bumps + _PRIOR * heights)
    return _bumps(*(shape[:, :2] - mouth).T) @ heights


def _sampler(
    model: FaceModel, surface: Surface, view: View, keyframe: Keyframe, expression: Floats
) -> _Sampler:
    """The keyframe is laid out with `expression`, so that speech is not taken for disagreement."""
    pose = keyframe.pose
    vertices = surface.vertices(keyframe.landmarks, keyframe.expression)
    change = np.tensordot(expression - keyframe.expression, model.expression, 1)
    laid_out = view.project(surface.vertices(keyframe.landmarks + change, expression))
    size = (view.size, view.size)
    _, positions = rasterize(laid_out, surface.triangles, size, pose.apply(vertices)[:, :2])
    seen = visibility(view, surface, vertices, pose.rotation)
    plain = cv2.resize((1 - seen.hidden) * ramp(seen.clearance, *_CLEARANCE_MM), size)
    face = np.zeros(size, np.uint8)
    cv2.fillPoly(face, [laid_out[OUTLINE, :2].astype(np.int32)], 1)
    return _Sampler(
        cv2.cvtColor(keyframe.pixels, cv2.COLOR_RGB2GRAY),
        positions,
        (pose.scale * pose.rotation[:2, 2]).astype(np.float32),
        pose.scale / view.zoom,
        plain * cv2.erode(face, np.ones((7, 7), np.uint8)),
    )


def _bumps(x: Floats, y: Floats) -> Floats:
    """(..., n_bumps): each pair of mirrored bumps at these offsets from the mouth."""

    def bell(offsets: Floats) -> Floats:
        return np.exp(-0.5 * (offsets / _BUMP_MM) ** 2)

    x, y = x[..., None], y[..., None]
    across = bell(x - _BUMPS_ACROSS) + bell(x + _BUMPS_ACROSS) * (_BUMPS_ACROSS > 0)
    products = across[..., None] * bell(y - _BUMPS_DOWN)[..., None, :]
    return products.reshape(*products.shape[:-2], -1).astype(np.float32)


def _blurred(values: Floats, cells: float) -> Floats:
    return cv2.GaussianBlur(values, (0, 0), cells)
