"""Heads that turn away, pictures the wrong way up, masks, crowds, and cuts."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import scenes

import enface
from enface.evaluation.heads import HeadMaker
from enface.face.landmarks import indices
from enface.face.landmarks.finder import find_faces
from enface.face.landmarks.mesh import MeshNetwork
from enface.face.tracking import tracker
from enface.face.tracking.shots import ShotFinder
from enface.media.frame import Frame
from enface.media.image import read_image

JAW_AND_NOSE = [234, 132, 172, 150, 148, 152, 377, 379, 397, 361, 454, 346, 197, 117]


@pytest.fixture(scope="module")
def upright():
    return enface.frontalize_frames(scenes.talking_frames()[:8])


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_any_way_up_gives_the_upright_mouth(quarters, upright):
    turned = [np.rot90(frame, quarters).copy() for frame in scenes.talking_frames()[:8]]
    found = enface.frontalize_frames(turned, views="mouth")
    assert scenes.likeness(found.mouth[5], upright.mouth[5]) > 0.9


def test_a_head_that_is_also_read_upside_down_is_one_person(monkeypatch):
    frames, settle = scenes.talking_frames()[:1] * 15, MeshNetwork.settle
    (real,) = find_faces(frames[0])
    crop = real.next_crop
    brow = replace(crop, y=crop.y - crop.side / 4, angle=crop.angle + np.pi)
    misread = replace(real, crop=brow, next_crop=brow, log_odds=real.log_odds - 5)

    def also_the_brow(network, picture, crop):
        return misread if crop.offset(brow) < 0.01 else settle(network, picture, crop)

    monkeypatch.setattr(MeshNetwork, "settle", also_the_brow)
    for found in ([real, misread], [misread, real]):
        monkeypatch.setattr(
            tracker, "confirm", lambda _, crops, *known, found=found: found if crops else []
        )
        with enface.Clip(frames) as clip:
            assert [
                abs(np.nanmax(clip.fit(own).poses.angles[:, 2])) < 20 for own in clip.people
            ] == [True]
            assert clip.follow().poses.found.all()


def test_a_mouth_alone_is_refused(upright):
    centres = upright.track.image_landmarks[:, indices.MOUTH, :2].mean(axis=1).tolist()
    pairs = zip(scenes.talking_frames(), centres, strict=False)
    mouths = [cv2.resize(cv2.getRectSubPix(f, (76, 76), c), (192, 192)) for f, c in pairs]
    with pytest.raises(enface.NoFaceError, match="not a mouth alone"):
        enface.frontalize_frames(mouths)


@pytest.mark.parametrize("colour", [(150, 190, 220), (25, 25, 28), (200, 160, 140)])
def test_lips_behind_a_mask_that_is_worn_throughout_are_not_trusted(colour, upright):
    outlines = upright.track.image_landmarks[:, JAW_AND_NOSE, :2].astype(np.int32, order="C")
    pairs = zip(scenes.talking_frames(), outlines, strict=False)
    track = enface.frontalize_frames([cv2.fillPoly(f.copy(), [o], colour) for f, o in pairs]).track
    assert track.found.all()
    assert track.confidence.max() == 0 < upright.track.confidence.min()


def test_all_around_the_face_is_blank(upright):
    border = np.ones((256, 256), bool)
    border[:, 30:-30] = False
    assert (upright.face[:, border] == 128).all()
    assert upright.face[:, 100:156, 100:156].std() > 10


@pytest.mark.parametrize("person", ["01", "04", "05"])
def test_a_head_that_turns_to_profile_and_back_is_one_person(person, data):
    pans = [*range(0, 90, 15), *range(90, -1, -15)]
    folder = data / f"faces/pointing04/p{person}"
    photos = [read_image(next(folder.glob(f"person{person}1??+0{pan:+}.jpg"))) for pan in pans]
    with enface.Clip([photo for photo in photos for _ in range(4)]) as clip:
        assert len(clip.people) == 1


def test_a_head_that_moves_away_in_profile_is_followed(data):
    photos = [frame.pixels for frame in enface.Video(data / "grid/others/s4_bgbu2a.mp4")][:1]
    points = enface.frontalize_frames(photos).track.image_landmarks
    head = HeadMaker(data / "ict/ict_face.npz")(photos, points)
    frames = [
        cv2.warpAffine(
            head.render(0, np.array([yaw, 0, 0])),
            np.float32([[1, 0, 6 * k], [0, 1, 0]]),
            (720, 288),
            borderMode=cv2.BORDER_REPLICATE,
        )
        for k, yaw in enumerate(np.interp(range(60), [0, 20, 38, 55], [15, 100, 100, 55]))
    ]
    with enface.Clip(frames) as clip:
        (person,) = clip.people
        assert len(person.spans(0.04)) == 2
        assert person.head_spans(0.04) == [(0, pytest.approx(2.4))]


@pytest.mark.parametrize("name", ["s4_bgbu2a", "s27_bbbp8n"])
def test_dark_footage_gives_the_same_opening(name, data):
    frames = [frame.pixels for frame in enface.Video(data / f"grid/others/{name}.mp4")][10:50]
    lit, dark = (
        enface.frontalize_frames([(gain * f).astype(np.uint8) for f in frames], views="mouth")
        for gain in (1, 0.15)
    )
    assert dark.track.lip_opening.mean() == pytest.approx(lit.track.lip_opening.mean(), rel=0.1)
    assert dark.mouth.mean() < 0.2 * lit.mouth.mean()


def test_measures_of_grey_or_dark_footage_are_doubted():
    def confidence(change):
        frames = [change(frame).astype(np.uint8) for frame in scenes.talking_frames()[:3]]
        with enface.Clip(frames) as clip:
            return enface.measure(clip).table["confidence"].mean()

    assert confidence(lambda frame: frame) > 0.9
    assert 0.5 < confidence(lambda frame: frame.mean(axis=2)) < 0.7
    assert 0.1 < confidence(lambda frame: 0.12 * frame) < 0.7


def test_a_crowd_is_followed_as_far_as_the_limit(caplog):
    head = scenes.talking_frames()[0][20:200, 90:270]
    with enface.Clip([np.tile(head, (3, 6, 1))] * 2) as clip:
        clip.follow(1)
        assert len(clip.people) == 16
    assert "more than 16 faces" in caplog.text


def test_cuts_and_dissolves_are_found_and_motion_is_none():
    first, second = scenes.talking_frames(), scenes.talking_frames(other=True)
    fading = [cv2.addWeighted(second[9], 1 - s, first[9], s, 0) for s in np.linspace(0, 1, 20)]
    frames, finder = first + second[:10] + fading + first[9:30], ShotFinder()
    for index, picture in enumerate(frames):
        finder.add(Frame(index, index, picture))
    cut, dissolve = finder.shots(np.arange(len(frames), dtype=float)).cuts
    assert cut == 50
    assert 60 <= dissolve < 80
