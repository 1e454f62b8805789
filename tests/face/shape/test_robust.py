import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation
from scipy.special import digamma

from enface.face.geometry.rigid import Pose, degrees_between, fit_similarity
from enface.face.shape.model import shipped_model
from enface.face.shape.robust import RobustFitter


def observed_face(seed, outlier_share, shape=None):
    rng = np.random.default_rng(seed)
    shape = shipped_model().mean if shape is None else shape
    truth = Pose.from_angles(
        rng.uniform(-50, 50, 3), scale=rng.uniform(0.3, 4), translation=(90, 70, 0)
    )
    noise = rng.normal(size=shape.shape) * [0.3, 0.5, 1.0]
    wild = rng.random(len(shape)) < outlier_share
    noise[wild] = rng.uniform(-80, 80, (wild.sum(), 3))
    return truth, truth.apply(shape + noise), wild


@given(st.integers(0, 999), st.floats(0.1, 0.6))
def test_known_poses_are_recovered_under_outliers(seed, share):
    truth, points, wild = observed_face(seed, share)
    fit = RobustFitter(shipped_model().mean)(points)
    pose = fit.to_head.inverse()
    assert degrees_between(pose.rotation, truth.rotation) < 0.4
    assert pose.scale == pytest.approx(truth.scale, rel=0.005)
    assert np.median(fit.weights[wild]) < 0.05 * np.median(fit.weights[~wild])


def test_those_outliers_do_defeat_least_squares():
    truth, points, _ = observed_face(1, 0.5)
    assert (
        degrees_between(fit_similarity(shipped_model().mean, points).rotation, truth.rotation) > 1
    )


def test_the_result_is_the_fixed_point_that_slsqp_and_scipy_find():
    mean = shipped_model().mean
    _, points, _ = observed_face(3, 0.3)
    fit = RobustFitter(mean)(points, iterations=3000, tolerance=0)
    precision = np.linalg.inv(fit.covariance)

    def cost(numbers):
        rotation = Rotation.from_rotvec(numbers[:3] / 100).as_matrix() @ fit.to_head.rotation
        scale = fit.to_head.scale * np.exp(numbers[3] / 100)
        errors = Pose(scale, rotation, fit.to_head.translation + numbers[4:]).apply(points) - mean
        return fit.weights @ np.sum(errors @ precision * errors, axis=1) / 2 / len(
            mean
        ) - 3 * np.log(scale)

    best = minimize(cost, np.full(7, 0.3), method="SLSQP", options={"ftol": 1e-13})
    np.testing.assert_allclose(best.x, 0, atol=2e-3)

    errors = fit.to_head.apply(points) - mean
    b = 1 + np.sum(errors @ precision * errors, axis=1) / 2
    np.testing.assert_allclose(fit.weights, (fit.mu + 1.5) / b, rtol=1e-4)
    np.testing.assert_allclose(
        fit.covariance, (errors.T * fit.weights) @ errors / len(mean), atol=1e-5
    )
    assert digamma(fit.mu) == pytest.approx(digamma(fit.mu + 1.5) - np.log(b).mean(), abs=1e-4)


def test_the_shape_step_finds_the_expression():
    model = shipped_model()
    expression = np.array([2.5, -1.5, 1.0])
    truth, points, _ = observed_face(
        5, 0.2, model.mean + np.tensordot(expression, model.expression[:3], 1)
    )
    fit = RobustFitter(model.mean, model.expression[:3])(points)
    np.testing.assert_allclose(fit.coefficients, expression, atol=0.3)
    assert degrees_between(fit.to_head.rotation.T, truth.rotation) < 0.3


def test_perfect_points_do_not_make_the_covariance_singular():
    mean = shipped_model().mean
    np.testing.assert_allclose(
        RobustFitter(mean)(2 * mean).to_head.apply(2 * mean), mean, atol=1e-6
    )
