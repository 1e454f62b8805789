import numpy as np
import pytest

from enface.face.geometry.camera import Camera
from enface.face.geometry.rigid import Pose
from enface.face.landmarks.flow import ANCHORS
from enface.face.landmarks.indices import lip_opening
from enface.face.shape.head import HeadFitter, estimate_identity
from enface.face.shape.model import shipped_model
from enface.face.shape.pose_state import PoseState
from enface.face.shape.steady import motion_from_flow, smooth_poses


@pytest.mark.parametrize("fps", [15, 25, 120])
def test_a_closure_of_one_frame_is_kept(fps):
    model, rng = shipped_model(), np.random.default_rng(0)
    identity, openings = np.zeros(len(model.identity)), np.full(21, 9.0)
    openings[10] = 0
    fitter, steps = HeadFitter(model, identity), []
    for t, opening in enumerate(openings):
        face = model.shape(identity, (opening - lip_opening(model.mean)) * model.opening_direction)
        steps.append(
            fitter.step(
                face + rng.normal(0, 0.05, face.shape), Camera(), None, 1 / fps if t else None
            ).step
        )
    for shapes in (np.array([step.vertices for step in steps]), fitter.filter.smooth(steps)[1]):
        np.testing.assert_allclose(lip_opening(shapes), openings, atol=0.5)


def test_identity_comes_from_frontal_frames_more_than_from_turned_ones():
    model, rng = shipped_model(), np.random.default_rng(0)
    own, misread = rng.normal(size=(2, len(model.identity)))
    turned = Pose.from_angles([45, 0, 0]).apply(model.shape(misread))
    found = model.shape(estimate_identity(model, [turned] * 5 + [model.shape(own)] * 2))
    assert (
        np.abs(found - model.shape(own)).mean() < 0.3 * np.abs(found - model.shape(misread)).mean()
    )


def test_flow_gives_the_change_of_pose_despite_a_blink():
    anchors = shipped_model().mean[ANCHORS]
    before = Pose.from_angles([20, -10, 30], scale=2.0, translation=(100, 80, 0))
    after = Pose.from_angles([22, -11, 31.5], scale=2.02, translation=(104, 77, 0))
    flow = after.apply(anchors) - before.apply(anchors)
    flow[:, 2] = 1
    flow[:3, 1] += 4
    offsets = sum(pose.apply(anchors) - pose.translation for pose in (before, after)) / 2
    change, _ = motion_from_flow(
        offsets, flow, PoseState.of(after).midway_from(PoseState.of(before)), np.inf
    )
    expected = np.subtract(PoseState.of(after), PoseState.of(before))
    np.testing.assert_allclose(change[:4], expected[:4], atol=1e-3)
    np.testing.assert_allclose(change[4:], expected[4:], atol=0.02)


def test_flow_through_a_close_camera_gives_the_turn():
    model, camera = shipped_model(), Camera(300)
    fitter, seen = HeadFitter(model, np.zeros(len(model.identity))), []
    for angles in ([20, -10, 30], [22, -12, 30]):
        points = Pose.from_angles(angles, scale=2.0).apply(model.mean)
        points[:, :2] /= 1 + points[:, 2:] / (2.0 * 300)
        seen.append(points)
    flow = np.column_stack([(seen[1] - seen[0])[ANCHORS, :2], np.ones(len(ANCHORS))])
    fitter.step(seen[0], camera, None, None)
    head = fitter.step(seen[1], camera, flow, 0.04)
    np.testing.assert_allclose(np.degrees(head.change[:3]), [2, -2, 0], atol=0.03)
    np.testing.assert_allclose(head.pose.degrees, [22, -12, 30], atol=0.05)


@pytest.mark.parametrize("stride", [1, 3])
def test_smoothing_removes_jitter_but_follows_jolts_and_a_roll_past_180_degrees(stride):
    rng = np.random.default_rng(0)
    changes = rng.normal(size=(200, 6)) * [0.01, 0.01, 0.01, 0.002, 3, 3]
    truth = np.cumsum(changes, axis=0) + np.array([0, 0, np.pi, 0, 0, 0])
    jitter = rng.normal(size=(200, 6)) * [0.015, 0.015, 0.006, 0.006, 0.4, 0.4]
    measured = truth + jitter
    measured[:, 2] = np.angle(np.exp(1j * measured[:, 2]))
    is_measured = np.arange(200) % stride == 0
    measured[~is_measured] += 0.5  # guesses, which must not count
    covariances = np.tile(np.diag(jitter.var(axis=0) / 100), (200, 1, 1))
    errors = smooth_poses(measured, changes, covariances, is_measured) - truth
    errors[:, 2] = np.angle(np.exp(1j * errors[:, 2]))
    assert (errors.std(axis=0) < 0.35 * jitter.std(axis=0)).all()
