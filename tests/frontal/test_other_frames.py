"""What one frame's view gains from the others: the far side of the face."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import scenes

import enface
from enface.clip import Clip
from enface.face.landmarks.indices import LIPS
from enface.face.render.donors import Donors
from enface.face.render.renderer import Renderer
from enface.face.render.surface import Surface
from enface.face.render.views import View
from enface.frontal.demo.api import portrait
from enface.frontal.demo.puppet import Puppet

YAWS = np.linspace(-10, 35, 16)
CHEEK = 411  # the one that a turn to the right hides


def turning(puppet, yaws=YAWS):
    return [puppet.render(np.array([yaw, 0.0, 0.0])) for yaw in yaws]


@pytest.fixture(scope="module")
def turn():
    with Clip(turning(scenes.puppet())) as clip:
        yield clip, clip.follow()


def test_a_keyframe_shows_what_its_frame_does(turn):
    clip, motion = turn
    assert len(motion.keyframes) >= 6
    render = Renderer(motion.model, motion.identity, motion.usual_shape, clip.settings, ["mouth"])
    number = motion.keyframes[2]
    keyframe, state = motion.keyframe(number), list(motion.states())[number]
    whole = render(list(clip.frames())[number].picture, state).pixels["mouth"]
    small = render(keyframe.pixels, replace(state, to_picture=keyframe.to_picture)).pixels["mouth"]
    assert cv2.absdiff(whole, small).mean() < 2


def test_a_head_that_does_not_turn_has_no_donor():
    with Clip(turning(scenes.puppet(), [25] * 5)) as clip:
        motion = clip.follow()
        assert Donors(motion, Surface(motion.model, motion.identity)).of(3) is None


def test_a_mole_on_the_hidden_cheek_comes_from_the_frames_that_saw_it():
    photo = portrait().copy()
    where = enface.frontalize_frames([photo]).track.image_landmarks[0, CHEEK, :2]
    cv2.circle(photo, where.round().astype(int).tolist(), len(photo) // 130, (60, 30, 20), -1)
    frames = turning(Puppet(photo))

    def mole_depth(frames):
        result = enface.frontalize_frames(frames, views="face")
        shape = result.track.landmarks.mean(axis=0)
        x, y, _ = View.on(shape, "face").project(shape[CHEEK]).round().astype(int)
        assert result.filled["face"][-1, y, x] > 0.9
        patch = result.face[-1, y - 7 : y + 8, x - 7 : x + 8].mean(axis=2)
        return np.median(patch) - patch.min()

    assert mole_depth(frames) > 2 * mole_depth(frames[-1:])


def test_the_lips_never_come_from_another_frame(turn, monkeypatch):
    clip, motion = turn

    def last_face():
        *_, (_, views) = clip.views(motion, "face")
        return views.pixels["face"]

    with_donor = last_face()
    monkeypatch.setattr(Donors, "of", lambda *_: None)
    changed = cv2.absdiff(with_donor, last_face()).max(axis=2) > 5  # the light is evened out after
    *_, state = motion.states()
    x, y, _ = View.on(motion.usual_shape, "face").project(state.landmarks[LIPS]).round().T
    assert changed.any()
    assert not changed[y.astype(int), x.astype(int)].any()
