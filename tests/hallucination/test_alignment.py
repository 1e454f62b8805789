"""Meshes, the pose of a tiny face, and the registration of each view."""

import cv2
import numpy as np
import pytest

from enface.face.geometry.rigid import Pose
from enface.face.landmarks import indices
from enface.face.landmarks.finder import find_faces
from enface.face.shape.head import fit_face
from enface.face.shape.model import shipped_model
from enface.hallucination.alignment.hints import parse_hint, pose_from_points
from enface.hallucination.alignment.locate import locate
from enface.hallucination.alignment.placement import PosedPlacement
from enface.hallucination.alignment.pose import gap, pose_at
from enface.hallucination.alignment.registration import register
from enface.hallucination.alignment.screening import rank_views
from enface.hallucination.gallery import heads
from enface.hallucination.imaging.blur import make_camera
from enface.hallucination.pictures import Window, resize

CAMERA = make_camera(4)


@pytest.fixture(scope="module")
def lifted(portraits):
    photo = portraits["collins"]
    face = fit_face(shipped_model(), find_faces(photo)[0].points)
    return photo, face, heads.make_head(photo, face.pose, face.vertices)


def test_at_its_own_pose_a_head_is_its_photo(lifted):
    photo, face, head = lifted
    drawn = heads.render(head.vertices, head.texture, face.pose, photo.shape[:2])
    assert np.abs(drawn.astype(int) - photo)[50:190, 50:190].max() <= 2


def test_a_turned_head_has_its_features_where_the_pose_puts_them(lifted):
    _, face, head = lifted
    pose = pose_at(np.array([25.0, -10, 5]), 110, np.array([120, 120]))
    seen = find_faces(heads.render(head.vertices, head.texture, pose, (240, 240)))[0].points
    features = [*indices.EYE_CORNERS, indices.NOSE_TIP, 61, 291]
    assert np.abs(seen - pose.apply(face.vertices))[features, :2].max() < 4


@pytest.mark.parametrize(
    ("height", "angles"), [(8, (-25, 0, 0)), (12, (30, 8, -20)), (24, (-15, -10, 8))]
)
def test_the_pose_is_found_from_the_tiny_face_alone(lifted, gallery, height, angles):
    head, side = lifted[2], round(1.4 * height)
    truth = pose_at(np.array(angles, float), height, np.array([0.52, 0.45]) * side)
    whole = Window(0, 0, side, side)
    sharp = heads.render(head.vertices, head.texture, whole.inside(truth, 4), whole.shape(4))
    [placement] = locate(CAMERA.shrink(sharp), gallery, CAMERA, parse_hint(None, None))
    assert gap(truth, placement.pose) < 0.05


def test_five_points_give_the_pose():
    truth, mean = (
        Pose.from_angles([28, -10, 12], scale=0.2, translation=[30, 20, 0]),
        shipped_model().mean,
    )
    eyes = [mean[eye].mean(axis=0) for eye in (indices.RIGHT_EYE, indices.LEFT_EYE)]
    points = truth.apply(np.array([*eyes, *mean[[indices.NOSE_TIP, 291, 61]]]))[:, :2]
    assert gap(truth, pose_from_points(parse_hint(None, points).points)) < 0.02


def test_the_histogram_test_rejects_a_head_that_shows_the_wrong_pixels(gallery):
    placement = PosedPlacement.around(
        gallery, pose_at(np.array([15.0, 0, 0]), 20, np.array([20, 20])), (40, 40)
    )
    views = np.arange(2 * len(gallery))
    previews = placement.previews(views, 2)
    previews[1, :, :42] = 0  # half of the face is background
    assert placement.accepts(views, previews, 2).tolist() == [view != 1 for view in views]


def test_screening_puts_the_right_person_first(portraits, gallery):
    for name, portrait in portraits.items():
        tiny = resize(portrait, (30, 30)).astype(np.float32)
        [placement] = locate(tiny, gallery, CAMERA, parse_hint(None, None))
        ranked = rank_views(
            tiny[placement.window.slices()], placement, CAMERA, np.arange(2 * len(gallery))
        )
        assert {gallery.people[view % len(gallery)] for view in ranked[:2]} == {name}


def test_registration_undoes_a_move_and_a_change_of_light(portraits):
    truth, other = (resize(portrait[50:190, 50:190], (80, 80)) for portrait in portraits.values())
    move = cv2.getRotationMatrix2D((40, 40), 4, 1.05)
    move[:, 2] += (2, -1.5)
    moved = cv2.warpAffine(
        truth, move, (80, 80), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    moved = (moved * np.linspace(0.7, 0.9, 80)[:, None] * (1, 0.95, 0.85)).astype(np.uint8)
    fitted, chosen = register(
        CAMERA.shrink(truth), np.stack([other, moved]), CAMERA,
        weights=np.ones((20, 20), np.float32), face_height=14, keep=1,
    )  # fmt: skip
    assert chosen.tolist() == [1]
    before, after = (np.abs(p.astype(int) - truth)[8:-8, 8:-8].mean() for p in (moved, fitted[0]))
    assert after < 0.15 * before
