import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from enface.face.geometry.camera import Camera, Lens, project, unproject
from enface.face.geometry.rigid import Pose

POINTS = np.random.default_rng(0).uniform(-70, 70, (30, 3))


@given(
    place=st.tuples(st.floats(-400, 400), st.floats(-300, 300), st.floats(300, 3000)),
    angles=st.tuples(*[st.floats(-50, 50)] * 3),
)
def test_a_head_is_projected_as_opencv_projects_it(place, angles):
    lens, distance = Lens.with_fov(100, (720, 1280)), np.linalg.norm(place)
    intrinsics = np.array([[lens.focal, 0, lens.x], [0, lens.focal, lens.y], [0, 0, 1]])
    centre = (intrinsics @ place / place[2]) * [1, 1, 0]
    pose = Pose.from_angles(angles, scale=lens.focal / place[2], translation=centre)
    to_line_of_sight = Rotation.align_vectors([place], [[0, 0, 1]])[0]
    turn = (to_line_of_sight * Rotation.from_matrix(pose.rotation)).as_rotvec()
    expected = cv2.projectPoints(POINTS, turn, np.array(place), intrinsics, None)[0][:, 0]

    camera = Camera(lens=lens)
    matrix = camera.head_matrix(pose, np.zeros(3))
    np.testing.assert_allclose(project(POINTS, matrix), expected, atol=1e-3)
    assert camera.distance_to(centre, pose.scale) == pytest.approx(distance)
    seen = np.column_stack([expected, pose.apply(POINTS)[:, 2]])
    flat = unproject(seen, camera.matrix(centre, pose.scale))
    np.testing.assert_allclose(flat, pose.apply(POINTS), atol=1e-3)


def test_the_default_camera_is_orthographic():
    pose = Pose.from_angles([30, 10, 5], scale=2.0, translation=(100, 50, 0))
    seen = project(POINTS, Camera().head_matrix(pose, np.ones(3)))
    np.testing.assert_allclose(seen, pose.apply(POINTS)[:, :2])
