"""The output `crop`, and the framing that it shares with a punch-in."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

import enface
from enface.face.geometry.framing import steady_corners

SHAPE, SIZE = (720, 1280, 3), np.array([300.0, 300.0])


def heads_at(centres):
    return np.hstack([centres - 110, centres + 110])


@given(st.integers(0, 999), st.floats(0, 3000))
def test_the_window_holds_the_head_and_stays_in_the_picture(seed, liveliness):
    rng = np.random.default_rng(seed)
    centres = gaussian_filter1d(rng.normal(0, liveliness, (150, 2)), 8, axis=0) + np.array(
        [640, 360]
    )
    heads = heads_at(np.clip(centres, 110, [1170, 610]))
    heads[rng.random(150) < 0.1] = np.nan
    corners = steady_corners(heads, SIZE, SHAPE, 25)
    assert (corners >= 0).all()
    assert (corners + SIZE <= [1280, 720]).all()
    assert not (heads[:, :2] < corners - 1e-6).any()
    assert not (heads[:, 2:] > corners + SIZE + 1e-6).any()


def test_it_is_still_under_a_sway_and_follows_a_walk_without_its_jitter():
    time = np.arange(250) / 25
    sway = np.column_stack([640 + 35 * np.sin(5 * time), 360 + 10 * np.cos(time)])
    assert np.ptp(steady_corners(heads_at(sway), SIZE, SHAPE, 25), axis=0).tolist() == [0, 0]
    walk = np.column_stack(
        [np.interp(time, [3, 7], [300, 900]) + 5 * np.sin(20 * time), sway[:, 1]]
    )
    lefts = steady_corners(heads_at(walk), SIZE, SHAPE, 25)[:, 0]
    assert np.ptp(lefts[:25]) < 1 > np.ptp(lefts[-25:])
    assert np.abs(np.diff(lefts, 2)).max() < 0.2 * np.abs(np.diff(walk[:, 0], 2)).max()


def test_the_crop_is_the_source_within_its_box_with_its_sound(data, ffmpeg, tmp_path):
    # The second shot has no one in it.
    shots = "pad=800:500:300:100:gray,drawbox=t=fill:c=green:enable='gte(n,60)'"
    ffmpeg("-i", data / "grid/s1/bbaf2n.mp4", "-vf", shots, "-c:a", "copy", tmp_path / "a.mp4")
    (written,) = enface.frontalize(
        tmp_path / "a.mp4", tmp_path / "out", outputs="crop", crop_size=128
    )
    boxes = np.genfromtxt(written.files["crop_boxes"], delimiter=",", names=True)
    crops = [frame.pixels for frame in enface.Video(written.files["crop"])]
    assert (np.shape(crops), len(boxes)) == ((75, 128, 128, 3), 75)
    assert len(enface.Video(written.files["crop"]).sounds(None)) == 1
    assert np.isnan(boxes["side"][60:]).all()
    assert np.max(crops[62:]) < 8
    assert len(set(boxes[["left", "top", "side"]][:60].tolist())) == 1

    track, first = enface.track(tmp_path / "a.mp4"), boxes[0]
    points = (track.image_landmarks[0, :, :2] - [first["left"], first["top"]]) * 128 / first["side"]
    again = enface.frontalize_frames(crops[:1], views="mouth").track.image_landmarks[0, :, :2]
    assert np.abs(again - points).mean() < 1
    face = [first[f"face_{edge}"] for edge in ("left", "top", "right", "bottom")]
    assert face == pytest.approx([*points.min(axis=0), *points.max(axis=0)], abs=5)
    assert points[:, 1].min() > 0.4 * np.ptp(points[:, 1])  # room for the crown

    enface.frontalize(tmp_path / "a.mp4", tmp_path / "out", outputs="pose", overwrite=True)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["pose.csv"]


@pytest.mark.parametrize("option", [{"crop_size": 101}, {"crop_margin": float("nan")}])
def test_bad_settings_are_refused(option, talk, tmp_path):
    with pytest.raises(enface.UsageError, match=next(iter(option))):
        enface.frontalize(talk, tmp_path, outputs="crop", **option)
