"""The paper's Figure 5: rigid fits to 68 landmarks, more and more of which are outliers."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from enface.core.arrays import Floats
from enface.core.progress import Progress, silent
from enface.face.geometry.rigid import Pose, degrees_between, fit_similarity
from enface.face.landmarks.indices import IBUG68
from enface.face.shape.model import shipped_model
from enface.face.shape.robust import RobustFitter

OUTLIER_PERCENTS = (0, 10, 20, 30, 40, 50, 60)
ERRORS = ("rotation (degrees)", "scale", "translation")
# The landmarks span the unit cube. This and the next are the paper's noise levels for that size.
_INLIER_VARIANCE = 0.0025
_OUTLIER_CUBE_SIDE = 1.5
_ITERATIONS = 30


def _generalized_horn(
    observed: Floats, model: Floats, weights: Floats, pose: Pose
) -> tuple[Pose, Floats]:
    """One round of a weighted Gaussian fit with full covariance. Returns it and the covariance."""
    errors = pose.apply(observed) - model
    covariance = (errors.T * weights) @ errors / weights.sum() + 1e-9 * np.eye(3)
    precision = np.linalg.inv(covariance)
    x_centre, v_centre = (weights @ points / weights.sum() for points in (observed, model))
    z, v = (observed - x_centre) @ pose.rotation.T, model - v_centre
    scale = np.sqrt(
        np.sum((v.T * weights) @ v * precision) / np.sum((z.T * weights) @ z * precision)
    )
    slopes = np.cross(np.eye(3)[:, None], scale * z)
    weighted = (slopes @ precision * weights[:, None]).reshape(3, -1)
    turn = np.linalg.solve(weighted @ slopes.reshape(3, -1).T, weighted @ (v - scale * z).ravel())
    half = np.cross(turn / 2, np.eye(3)).T
    rotation = np.linalg.solve(np.eye(3) - half, np.eye(3) + half) @ pose.rotation
    return Pose(float(scale), rotation, v_centre - scale * rotation @ x_centre), covariance


def _gaussian_em(observed: Floats, model: Floats, *, with_uniform: bool) -> Pose:
    """Gen-Horn, or with a uniform component for the outliers, GUM-EM."""
    pose, weights, inlier_share = fit_similarity(observed, model), np.ones(len(model)), 0.8
    for _ in range(_ITERATIONS):
        before = pose
        pose, covariance = _generalized_horn(observed, model, weights, pose)
        if np.abs(pose.rotation - before.rotation).max() < 1e-5:
            break
        if with_uniform:
            errors = pose.apply(observed) - model
            distances = np.sum(errors @ np.linalg.inv(covariance) * errors, axis=1)
            density = np.exp(-distances / 2) / np.sqrt(np.linalg.det(2 * np.pi * covariance))
            weights = inlier_share * density
            weights /= weights + (1 - inlier_share) / _OUTLIER_CUBE_SIDE**3
            inlier_share = min(float(weights.mean()), 0.999)
    return pose


ESTIMATORS: dict[str, Callable[[Floats, Floats], Pose]] = {
    "Horn": fit_similarity,
    "Gen-Horn": lambda observed, model: _gaussian_em(observed, model, with_uniform=False),
    "GUM-EM": lambda observed, model: _gaussian_em(observed, model, with_uniform=True),
    "enface": lambda observed, model: RobustFitter(model)(observed).to_head,
}


def simulate_outliers(*, trials: int = 500, seed: int = 0, progress: Progress = silent) -> Floats:
    """Root mean square errors, of shape (percents, estimators, kinds of error)."""
    rng = np.random.default_rng(seed)
    model = shipped_model().mean[IBUG68]
    model = (model - model.min(axis=0)) / np.ptp(model, axis=0)
    errors = np.empty((len(OUTLIER_PERCENTS), trials, len(ESTIMATORS), len(ERRORS)))
    for row, trial in np.ndindex(errors.shape[:2]):
        progress("simulating outliers", row * trials + trial, errors[..., 0, 0].size)
        truth = Pose.from_angles(
            rng.uniform(-60, 60, 3), scale=rng.uniform(0.5, 2), translation=rng.uniform(-1, 1, 3)
        )
        spreads = np.sqrt(_INLIER_VARIANCE * rng.dirichlet(np.full(3, 2.0)))
        axes = Pose.from_angles(rng.uniform(-180, 180, 3)).rotation
        noise = (rng.normal(size=model.shape) * spreads) @ axes
        wild = rng.permutation(len(model))[: round(len(model) * OUTLIER_PERCENTS[row] / 100)]
        noise[wild] = rng.uniform(-0.5, 0.5, (len(wild), 3)) * _OUTLIER_CUBE_SIDE
        observed = truth.inverse().apply(model + noise)
        for column, estimate in enumerate(ESTIMATORS.values()):
            pose = estimate(observed, model)
            errors[row, trial, column] = (
                degrees_between(pose.rotation, truth.rotation),
                pose.scale / truth.scale - 1,
                np.linalg.norm(pose.translation - truth.translation),
            )
    return np.sqrt(np.mean(errors**2, axis=1))


def plot_outliers(errors: Floats, path: Path) -> None:
    """Plot the result of `simulate_outliers`."""
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    for kind, axes in enumerate(figure.subplots(1, len(ERRORS))):
        axes.plot(OUTLIER_PERCENTS, errors[..., kind], marker="o", label=list(ESTIMATORS))
        axes.set(xlabel="outliers (%)", ylabel=f"RMS error in {ERRORS[kind]}", ylim=(0, None))
    figure.axes[0].legend()
    figure.savefig(path, dpi=100)
