import cv2
import numpy as np
import pytest
import scenes
from scipy.spatial.transform import Rotation

import enface
from enface.clip import Clip
from enface.evaluation.frontal.zncc import mouth_zncc
from enface.face.landmarks import indices
from enface.face.landmarks.finder import find_faces
from enface.frontal.outputs.openface import write_openface
from enface.media.frame import Frame


@pytest.fixture(scope="module")
def result():
    return enface.frontalize_frames(scenes.talking_frames())


def shifts(views):
    grey = np.array([cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in views], np.float32)
    starts = [np.eye(2, 3, dtype=np.float32) for _ in grey]
    mean, kind = grey.mean(axis=0), cv2.MOTION_TRANSLATION
    return np.array(
        [cv2.findTransformECC(mean, g, s, kind)[1][:, 2] for g, s in zip(grey, starts, strict=True)]
    )


def test_pose_and_lips_follow_the_truth(result):
    errors = result.track.angles - scenes.ANGLES
    assert (errors.std(axis=0) < 0.3 * scenes.ANGLES.std(axis=0)).all()
    assert np.abs(errors.mean(axis=0)).max() < 5
    assert np.corrcoef(result.track.lip_opening, scenes.OPENING)[0, 1] > 0.9


def test_the_view_is_closer_to_a_frontal_camera_than_the_2d_crop(result):
    unturned = [scenes.puppet().render(np.zeros(3), opening=opening) for opening in scenes.OPENING]
    truth, flat = (
        enface.frontalize_frames(frames, method="similarity", views="mouth").mouth
        for frames in (unturned, scenes.talking_frames())
    )
    ours, theirs = (np.mean(list(map(mouth_zncc, views, truth))) for views in (result.mouth, flat))
    assert ours > 0.93
    assert 1 - ours < 0.7 * (1 - theirs)


def test_views_have_the_documented_scale_and_centre(result):
    (face,) = find_faces(result.face[0])
    assert indices.eye_distance(face.points) == pytest.approx(76, abs=2)
    zoom = 54.3 / 76
    to_mouth = np.column_stack(
        [zoom * np.eye(2), 47.5 - zoom * face.points[indices.MOUTH, :2].mean(axis=0)]
    )
    mouth, inside = cv2.warpAffine(result.face[0], to_mouth, (96, 96)), np.s_[:70, 16:80]
    assert scenes.likeness(mouth[inside], result.mouth[0][inside]) > 0.9


def test_the_view_does_not_follow_the_jaw():
    frames = [
        scenes.puppet().render(np.zeros(3), opening=opening) for opening in scenes.OPENING[:20]
    ]
    noses = enface.frontalize_frames(frames, views="mouth").mouth[:, :26, 20:76]
    assert np.abs(shifts(noses)).max() < 0.6  # the chin moves by 4


def test_a_swaying_still_face_shakes_half_as_much_as_in_the_2d_crop():
    rng, frames = np.random.default_rng(0), []
    for phase in scenes.PHASE:
        move = np.array([[1, 0, 9 * np.sin(phase)], [0, 1, 5 * np.cos(2 * phase)]])
        moved = cv2.warpAffine(scenes.talking_frames()[0], move, (360, 288), flags=cv2.INTER_CUBIC)
        frames.append(np.clip(moved + rng.normal(0, 4, moved.shape), 0, 255).astype(np.uint8))
    shake = {
        method: shifts(enface.frontalize_frames(frames, method=method, views="mouth").mouth).std()
        for method in ("similarity", "robust", "dynamic")
    }
    assert shake["dynamic"] < 0.5 * min(shake["similarity"], shake["robust"])


def test_only_the_far_side_of_a_turned_face_is_filled(result):
    filled = result.filled["mouth"]
    assert not filled[0].any()
    assert filled[12, :, 60:].any()
    assert not filled[12, :, :48].any()
    assert filled[37, :, :36].any()


def test_confidence_falls_for_a_tiny_face_and_a_mouth_out_of_the_picture():
    photo = scenes.talking_frames()[0]
    tiny = cv2.resize(photo, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    whole, small, cut = (
        enface.frontalize_frames([p]).track.confidence[0] for p in (photo, tiny, photo[:143])
    )
    assert whole > 0.95
    assert small < 0.3
    assert cut < 0.6


def test_decoding_again_on_threads_gives_the_same_views(talk, monkeypatch):
    def mouths(threads):
        with Clip(talk, threads=threads) as clip:
            return [views.pixels["mouth"] for _, views in clip.views(clip.follow(), ["mouth"])]

    kept = mouths(1)
    monkeypatch.setattr("enface.face.tracking.footage._KEPT_PIXELS", 0)
    np.testing.assert_array_equal(mouths(4), kept)


def test_threads_and_block_edges_do_not_change_the_result(monkeypatch):
    frames = [Frame(k, k / 25, pixels) for k, pixels in enumerate(scenes.talking_frames())]

    def track(threads):
        with Clip(frames, threads=threads) as clip:
            return enface.Track.join(clip.fit(clip.choose()).blocks())

    alone = track(1)
    np.testing.assert_array_equal(track(3).landmarks, alone.landmarks)
    monkeypatch.setattr("enface.face.tracking.motion._SHAPE_BLOCK_FRAMES", 11)
    in_blocks = track(1)
    np.testing.assert_allclose(in_blocks.angles, alone.angles, atol=0.3)
    np.testing.assert_allclose(in_blocks.lip_opening, alone.lip_opening, atol=0.1)


def test_the_stream_agrees_with_the_file_and_keeps_to_its_person(result):
    stream = enface.FrameStream()
    assert not stream.push(np.zeros((288, 360), np.uint8)).found
    live = [stream.push(frame) for frame in scenes.talking_frames()]
    assert np.abs([frame.angles for frame in live] - result.track.angles).mean() < 1.5
    assert np.corrcoef([frame.lip_opening for frame in live], result.track.lip_opening)[0, 1] > 0.95
    assert np.mean([mouth_zncc(f.mouth, m) for f, m in zip(live, result.mouth, strict=True)]) > 0.95
    assert not any(stream.push(frame).found for frame in scenes.talking_frames(other=True)[:8])
    assert stream.push(scenes.talking_frames()[0]).found
    with pytest.raises(enface.InputError, match="not after"):
        stream.push(scenes.talking_frames()[0], time=0.1)


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ([], "one or more frames"),
        ([np.zeros((8, 8, 3))], "expected uint8"),
        (np.zeros((8, 8, 3), np.uint8), r"pass \[picture\]"),
        ([np.zeros((8, 8), np.uint8), np.zeros((9, 8), np.uint8)], "one size"),
        ([np.zeros((1, 1), np.uint8)], "no face"),
    ],
)
def test_bad_arrays_are_named(frames, cause):
    with pytest.raises(enface.InputError, match=cause):
        enface.frontalize_frames(frames)


def test_openface_columns_have_its_signs_and_camera(tmp_path):
    angles = np.array([[20.0, 0, 0], [0, 20, 0], [0, 0, 20], [0, 0, 0], [np.nan] * 3])
    position = np.array([[320.0, 240]] * 3 + [[570, 240], [np.nan] * 2])
    poses = enface.Poses(
        np.arange(5) / 25, np.arange(5) < 4, np.ones(5), angles, position, np.ones(5)
    )
    write_openface(poses, (480, 640), tmp_path / "a.csv")
    table = np.loadtxt(tmp_path / "a.csv", delimiter=",", skiprows=1)
    assert table[:, 0].tolist() == [1, 2, 3, 4, 5]
    np.testing.assert_allclose(
        np.degrees(table[:3, 8:]), [[0, -20, 0], [-20, 0, 0], [0, 0, 20]], atol=0.1
    )
    assert table[3, 5:8].tolist() == [250, 0, 500]
    nose = Rotation.from_euler("XYZ", table[3, 8:]).apply([0, 0, -1])
    np.testing.assert_allclose(nose, -table[3, 5:8] / np.linalg.norm(table[3, 5:8]), atol=1e-3)
    assert not table[4, 4:].any()


def test_the_mouth_stays_level_and_in_place_on_a_real_tilting_head(data):
    with Clip(data / "head-motion/intel-female-and-male.mp4") as clip:
        motion = clip.fit(clip.choose("right"))
        faces = [
            find_faces(views.pixels["face"])[0]
            for _, views in list(clip.views(motion, ["face"]))[::5]
        ]
    assert np.ptp(motion.poses.angles[:, 2]) > 25
    corners = np.array([face.points[[61, 291], :2] for face in faces])
    assert np.abs(corners[:, 0, 1] - corners[:, 1, 1]).max() < 4
    assert corners.mean(axis=1).std(axis=0).max() < 2


def test_real_profiles_are_not_trusted(data):
    photos = [
        sorted(data.glob(f"faces/pointing04/*/person??1??+0{pan}.jpg")) for pan in ("+0", "+75")
    ]
    frontal, turned = ([enface.track(photo) for photo in group] for group in photos)
    assert min(track.confidence[0] for track in frontal) > 0.9
    assert np.median([track.confidence[0] for track in turned]) < 0.1
    assert np.median([track.angles[0, 0] for track in turned]) < -50
    with pytest.raises(enface.NoFaceError, match="profile"):
        enface.track(data / "head-motion/lombard-profile.mp4")
