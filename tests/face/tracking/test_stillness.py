"""Pictures that freeze, and portraits that never move."""

import cv2
import numpy as np
import pytest
import scenes

import enface


def frozen(frames, start, length):
    return frames[:start] + [frames[start - 1]] * length + frames[start:]


def test_a_freeze_has_no_confidence_and_is_not_in_view(tmp_path):
    path = scenes.write_clip(tmp_path / "a.mp4", frozen(scenes.talking_frames()[:40], 25, 38))
    with enface.Clip(path) as clip:
        (person,) = clip.people
        np.testing.assert_allclose(person.spans(0.04), [(0, 1), (2.52, 3.12)])
        assert np.flatnonzero(~clip._lips(person, quickly=True).seen).tolist() == [*range(25, 63)]
        assert "freezes at 1.0-2.5 s" in clip.notices()[0]
        with clip._excerpt(range(60, 70), None) as part:
            assert (part.fit(person).poses.confidence > 0).tolist() == [False] * 3 + [True] * 7


def test_a_stream_notices_a_freeze_once_it_has_lasted():
    stream = enface.FrameStream(views="mouth")
    frames = frozen(scenes.talking_frames()[:20], 15, 15)
    trusted = [stream.push(frame).confidence > 0.5 for frame in frames]
    assert trusted[:22] + trusted[30:] == [True] * 27
    assert not any(trusted[25:30])


@pytest.mark.parametrize("fps", [12, 4])
def test_frames_that_repeat_at_a_low_frame_rate_are_no_freeze(fps):
    shown = (np.arange(25) * fps // 25 * 25 / fps).astype(int)
    track = enface.frontalize_frames([scenes.talking_frames()[k] for k in shown], views="mouth")
    assert track.track.confidence.min() > 0.9


@pytest.mark.parametrize("sway", [0, 8])
def test_a_larger_portrait_loses_to_the_talker_even_if_the_camera_moves(sway):
    portrait = cv2.resize(scenes.other_portrait(), None, fx=1.4, fy=1.4)[:288, 60:440]
    frames = [
        np.roll(np.hstack([portrait, frame]), round(sway * np.sin(k / 4)), axis=1)
        for k, frame in enumerate(scenes.talking_frames()[:25])
    ]
    with enface.Clip(frames) as clip:
        still, talker = clip.people
        assert still.area > talker.area
        assert clip.choose() is talker
        assert clip.fit(still).poses.confidence.min() > 0.5


@pytest.mark.parametrize(("length", "freezes"), [(30, 1), (60, 0)])
def test_beside_a_moving_face_a_short_stop_is_a_freeze_and_a_long_one_a_listener(length, freezes):
    pairs = zip(
        frozen(scenes.talking_frames()[:30], 30, length),
        2 * scenes.talking_frames(other=True),
        strict=False,
    )
    with enface.Clip([np.hstack(pair) for pair in pairs]) as clip:
        assert [len(person.freezes) for person in clip.people] == [freezes, 0]


def test_segments_are_cut_at_a_freeze(talks, ffmpeg, tmp_path):
    freeze = "[0:v]split[a][b];[a][b]freezeframes=first=95:last=132:replace=95"
    ffmpeg("-i", talks[0], "-filter_complex", freeze, "-c:a", "copy", path := tmp_path / "a.mkv")
    kept = [piece for piece in enface.segment(path) if not piece.cause]
    assert len(kept) >= 2
    assert all(piece.end <= 3.9 or piece.start >= 5.25 for piece in kept)
