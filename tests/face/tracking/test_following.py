"""Faces that come, go, cross and change: one person is followed, and never another."""

import cv2
import numpy as np
import pytest
import scenes

import enface
from enface.clip import Clip
from enface.media.frame import Frame
from enface.media.video import Video

WALL = np.full((288, 360, 3), 110, np.uint8)


def people(frames):
    with Clip([Frame(k, k / 25, frame) for k, frame in enumerate(frames)]) as clip:
        return [clip.fit(person).poses for person in clip.people]


def blend(first, second, share):
    return cv2.addWeighted(first, 1 - share, second, share, 0)


def side_by_side(placed, width=900):
    """Paste the heads of (frame, x) pairs on a wall, the last in front."""
    scene = np.full((288, width, 3), 110, np.uint8)
    for frame, x in placed:
        scene[:220, x - 70 : x + 70] = frame[:220, 106:246]
    return scene


def test_a_face_that_enters_late_leaves_and_returns_is_one_person_to_the_frame():
    talk = scenes.talking_frames()
    (poses,) = people([WALL] * 13 + talk[:15] + [WALL] * 40 + talk[30:42] + [WALL] * 5)
    expected = np.repeat([False, True, False, True, False], [13, 15, 40, 12, 5])
    np.testing.assert_array_equal(poses.found, expected)
    assert np.isnan(poses.angles[~expected]).all()
    assert (poses.confidence[~expected] == 0).all()


def test_a_second_face_is_followed_from_its_first_frame():
    pairs = zip(scenes.talking_frames(), scenes.talking_frames(other=True), strict=True)
    frames = [side_by_side([(a, 600)] + [(b, 200)] * (k >= 7)) for k, (a, b) in enumerate(pairs)]
    left, right = people(frames)
    assert right.found.all()
    np.testing.assert_array_equal(left.found, np.arange(50) >= 7)


def test_a_fade_is_one_person():
    frames = [
        blend(f, 0 * f, min(1, abs(k - 25) / 20)) for k, f in enumerate(scenes.talking_frames())
    ]
    (poses,) = people(frames)
    assert poses.found[12:38].all()
    assert not poses.found[:5].any()


def test_at_a_cut_the_other_person_is_not_followed_and_gets_their_own_shape():
    first, second = scenes.talking_frames(), scenes.talking_frames(other=True)
    frames = first[:22] + second[22:38] + first[38:]
    is_second = (np.arange(50) >= 22) & (np.arange(50) < 38)
    one, two = (enface.frontalize_frames(frames, face=number, views="mouth") for number in (1, 2))
    np.testing.assert_array_equal(one.track.found, ~is_second)
    np.testing.assert_array_equal(two.track.found, is_second)
    assert not one.mouth[is_second].any()
    alone = enface.frontalize_frames(second[22:38], views="mouth").track.identity
    assert np.linalg.norm(two.track.identity - alone) < 0.2 * np.linalg.norm(
        one.track.identity - alone
    )


def test_a_dissolve_does_not_lead_to_the_other_person():
    first, second = (scenes.talking_frames(other)[0] for other in (False, True))
    one, *_, two = people([blend(first, second, np.clip((k - 25) / 20, 0, 1)) for k in range(80)])
    assert one.found[:28].all()
    assert not one.found[50:].any()
    assert two.found[55:].all()


@pytest.mark.parametrize("front", [0, 1])
def test_two_people_who_cross_keep_their_tracks(front):
    paths = np.linspace(150, 550, 50).astype(int), np.linspace(550, 150, 50).astype(int)
    heads = list(
        zip((scenes.talking_frames(), scenes.talking_frames(other=True)), paths, strict=True)
    )
    order = heads[:: 1 if front else -1]
    found = people([side_by_side([(f[k], x[k]) for f, x in order], 700) for k in range(50)])
    assert len(found) == 2
    for poses, path in zip(found, paths, strict=True):
        assert poses.found[:15].all()
        assert poses.found[-12:].all()
        assert np.nanmax(np.abs(poses.position[:, 0] - path)) < 45


def test_choosing_a_face():
    small = cv2.resize(scenes.other_portrait(), None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA)
    frames = [
        np.hstack(
            [
                cv2.copyMakeBorder(small, 0, 86, 0, 0, cv2.BORDER_REPLICATE),
                scenes.talking_frames()[0],
            ]
        )
    ]
    x = {
        face: enface.frontalize_frames(frames, face=face).track.position[0, 0]
        for face in ("largest", "LEFT", "right", 1, "2")
    }
    assert x["LEFT"] == x[1] < 252 < x["right"] == x["2"] == x["largest"]
    with pytest.raises(
        enface.NoFaceError, match=r"face 3 was requested, but only 2 faces were found"
    ):
        enface.frontalize_frames(frames, face=3)


@pytest.mark.parametrize("fps", [None, 25])
@pytest.mark.parametrize(("name", "count"), [("female", 1), ("male", 1), ("female-and-male", 2)])
def test_small_real_faces_that_turn_fast_stay_one_person(name, count, fps, data):
    with Clip(data / f"head-motion/intel-{name}.mp4", fps=fps) as clip:
        assert [clip.fit(person).poses.found.all() for person in clip.people] == [True] * count


def test_real_speakers_before_one_background_are_told_apart_and_known_again(data):
    names = ["s26_bgbsza", "s4_bgbu2a", "s27_bbbp8n", "s26_lbbo3n", "s5_lbax4n", "s4_sgav2s"]
    shots = [[f.pixels for f in Video(data / f"grid/others/{name}.mp4")][20:32] for name in names]
    found = [poses.found.reshape(6, 12).mean(axis=1) for poses in people(np.concatenate(shots))]
    np.testing.assert_array_equal(found, np.eye(4)[[0, 1, 2, 0, 3, 1]].T)
