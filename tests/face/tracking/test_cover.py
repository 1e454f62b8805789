"""A covered mouth lowers the confidence, and its owner stays one person."""

import cv2
import numpy as np
import pytest
import scenes

import enface
from enface.face.landmarks.indices import MOUTH
from enface.media.video import Video


def talking(span, length=100):
    faces = [scenes.puppet().render(np.zeros(3), opening=o) for o in scenes.OPENING[:10]]
    mouth = enface.frontalize_frames(faces[:1]).track.image_landmarks[0, MOUTH, :2].mean(axis=0)
    return scenes.covered(faces * (length // 10), mouth, span)


def near(span, frames):
    return np.isin(np.arange(100), range(span.start - frames, span.stop + frames))


@pytest.mark.parametrize("span", [range(30, 60), range(30, 100), range(60)], ids=str)
def test_the_covered_frames_alone_are_distrusted_even_if_they_are_most(span):
    track = enface.frontalize_frames(talking(span), views="mouth").track
    assert track.found.all()
    assert track.confidence[near(span, -5)].max() < 0.1
    assert track.confidence[~near(span, 5)].min() > 0.9


def test_a_stream_notices_a_cover():
    stream, span = enface.FrameStream(views="mouth"), range(40, 70)
    frames = [stream.push(frame) for frame in talking(span)]
    confidence = np.array([frame.confidence for frame in frames])
    assert all(frame.found for frame in frames)
    assert confidence[near(span, -5)].max() < 0.1
    assert confidence[~near(span, 5)].min() > 0.9


@pytest.mark.parametrize("colour", [(30, 30, 32), (170, 170, 175), (200, 40, 40)])
def test_a_microphone_that_is_there_from_the_first_frame_gets_no_measures(colour):
    frames = scenes.talking_frames()[:6]
    track = enface.frontalize_frames(frames, views="mouth").track
    centres = track.image_landmarks[:, MOUTH, :2].mean(axis=1)

    def confidence(lower_mm):
        places = (centres + track.scale[:, None] * [0, lower_mm]).round().astype(int).tolist()
        radius = round(25 * track.scale[0])
        pairs = zip(frames, places, strict=True)
        with enface.Clip([cv2.circle(f.copy(), p, radius, colour, -1) for f, p in pairs]) as clip:
            return enface.measure(clip).table["confidence"]

    assert confidence(0).max() < 0.1
    assert confidence(50).min() > 0.7  # at the chin


def test_a_stream_outgrows_a_covered_start():
    stream = enface.FrameStream(views="mouth")
    frames = [stream.push(frame) for frame in talking(range(30))[5:]]
    assert min(frame.confidence for frame in frames[-10:]) > 0.9


@pytest.mark.parametrize("name", ["s26_pwabza", "s4_sgav2s", "s5_lbax4n"])
def test_real_speech_and_a_moustache_are_no_cover(name, data):
    path, stream = data / f"grid/others/{name}.mp4", enface.FrameStream(views="mouth")
    assert enface.track(path).confidence.min() > 0.9
    assert min(stream.push(frame.pixels).confidence for frame in Video(path)) > 0.9
