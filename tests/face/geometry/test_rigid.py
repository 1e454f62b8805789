import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from skimage.transform import estimate_transform

from enface.face.geometry import rigid

angles = st.tuples(st.floats(-85, 85), st.floats(-85, 85), st.floats(-179, 179))


@given(angles)
def test_angles_agree_with_scipy_and_round_trip(turn):
    yaw, pitch, roll = turn
    rotation = rigid.rotation_from_angles(turn)
    expected = Rotation.from_euler("ZYX", [roll, -yaw, -pitch], degrees=True).as_matrix()
    np.testing.assert_allclose(rotation, expected, atol=1e-12)
    np.testing.assert_allclose(rigid.angles_from_rotation(rotation), turn, atol=1e-8)


def test_signs_are_as_documented():
    nose, crown = np.array([0, 0, -1]), np.array([0, -1, 0])
    assert (rigid.rotation_from_angles([20, 0, 0]) @ nose)[0] > 0
    assert (rigid.rotation_from_angles([0, 20, 0]) @ nose)[1] < 0
    assert (rigid.rotation_from_angles([0, 0, 20]) @ crown)[0] > 0


@given(angles, st.floats(0.1, 10), st.integers(0, 999))
def test_closed_form_recovers_a_pose_of_flat_points(turn, scale, seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(12, 3)) * [1, 1, 0]
    truth = rigid.Pose.from_angles(turn, scale=scale, translation=rng.normal(size=3))
    fitted = rigid.fit_similarity(points, truth.apply(points), weights=rng.uniform(0.1, 1, 12))
    np.testing.assert_allclose(fitted.rotation, truth.rotation, atol=1e-8)
    assert fitted.scale == pytest.approx(scale)
    np.testing.assert_allclose(fitted.inverse().apply(truth.apply(points)), points, atol=1e-7)


@given(st.integers(0, 999))
def test_2d_similarity_agrees_with_scikit_image(seed):
    source, target = np.random.default_rng(seed).normal(size=(2, 8, 2))
    expected = estimate_transform("similarity", source, target).params[:2]
    np.testing.assert_allclose(rigid.fit_similarity_2d(source, target), expected, atol=1e-9)
