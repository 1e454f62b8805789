"""Close cameras and wide lenses, on a synthetic head whose camera is known."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import scenes
from PIL.ExifTags import IFD, Base

import enface
from enface.evaluation.frontal.zncc import mouth_zncc
from enface.evaluation.heads import HeadMaker
from enface.media.lens import tagged_fov

TURNED = np.array([30, 0, 0])
KEY = "com.apple.quicktime.camera.focal_length.35mm_equivalent"
ORTHOGRAPHIC = enface.ViewSettings(projection="orthographic")


@pytest.fixture(scope="module")
def head(data):
    frames = [frame.pixels for frame in enface.Video(data / "grid/others/s27_bbbp8n.mp4")][24:32]
    points = enface.frontalize_frames(frames, views="mouth").track.image_landmarks
    return HeadMaker(data / "ict/ict_face.npz")(frames, points)


def mouths(clip):
    return [views.pixels["mouth"] for _, views in clip.views(clip.follow(), "mouth")]


def test_a_close_camera_is_found_and_its_slant_is_undone(head):
    truth = enface.frontalize_frames(head.clip(np.zeros(3), distance=350), method="similarity")
    with enface.Clip(head.clip(TURNED, distance=350)) as clip:
        assert 280 < enface.track(clip).distance[0] < 500
        assert np.isinf(enface.track(clip._using(ORTHOGRAPHIC)).distance).all()
        pinhole, flat = (
            np.mean(list(map(mouth_zncc, mouths(own), truth.mouth)))
            for own in (clip, clip._using(ORTHOGRAPHIC))
        )
    assert pinhole > flat + 0.005


def test_each_shot_gets_its_own_distance_in_files_and_streams(head):
    near, far = head.clip(TURNED, distance=350), head.clip(-TURNED, distance=3000)
    frames = near + far
    stream = enface.FrameStream(views="mouth")
    live = [stream.push(frame).distance for frame in frames]
    for distance in (live, enface.frontalize_frames(frames, views="mouth").track.distance):
        assert distance[7] < 550 < 1000 < distance[-1]


def test_a_known_lens_undoes_the_stretch_far_off_its_axis(head):
    small, shape = replace(head, scale=0.9), (300, 1280)
    on, off = (
        [small.render(k, np.zeros(3), shape, distance=700, off_axis=degrees) for k in range(8)]
        for degrees in (0, 40)
    )
    fov = small.field_of_view(1280, 700, 40)
    with enface.Clip(on) as centred, enface.Clip(off) as aside:
        true, stretched = (enface.measure(clip).table for clip in (centred, aside))
        mended = enface.measure(aside, fov=fov).table
    assert stretched["opening"].mean() < 0.85 * true["opening"].mean()
    assert mended["opening"].mean() == pytest.approx(true["opening"].mean(), rel=0.08)
    assert mended["confidence"].min() > 0.8
    live = enface.FrameStream(views="mouth", fov=fov).push(off[0])
    assert abs(live.angles[0] - true["yaw"][0]) < 3
    assert live.distance == pytest.approx(700, rel=0.15)


def test_a_record_without_a_projection_is_orthographic():
    stored = {"smoothing": True, "warp": "3d", "centring": 0, "face_model": "shipped"}
    assert enface.ViewSettings.from_json(stored, None) == ORTHOGRAPHIC
    today = enface.ViewSettings()
    assert enface.ViewSettings.from_json(today.to_json(), None) == today != ORTHOGRAPHIC


def test_a_track_keeps_its_distance_and_one_stored_without_it_is_orthographic(tmp_path):
    track = enface.frontalize_frames(scenes.talking_frames()[:2], fov=40).track
    track.save(tmp_path / "track.npz")
    np.testing.assert_array_equal(
        enface.Track.load(tmp_path / "track.npz").distance, track.distance
    )
    old = enface.Track.load(Path(__file__).parents[1] / "samples/track-v1.npz")
    np.testing.assert_array_equal(old.distance, [np.inf, np.nan])


@pytest.mark.parametrize("fov", [0, -60, 180, np.nan])
def test_an_impossible_field_of_view_is_refused(fov):
    with pytest.raises(enface.UsageError, match="`fov` must be between 1 and 150"):
        enface.frontalize_frames(scenes.talking_frames()[:1], fov=fov)


def photo(path, focal, taken=(3600, 2880)):
    exif = PIL.Image.Exif()
    tags = (Base.FocalLengthIn35mmFilm, Base.ExifImageWidth, Base.ExifImageHeight)
    exif.get_ifd(IFD.Exif).update(zip(tags, (focal, *taken), strict=True))
    PIL.Image.fromarray(scenes.talking_frames()[0]).save(path, exif=exif)
    return path


def test_a_photo_s_lens_is_used_unless_it_was_cropped(tmp_path):
    track = enface.track(photo(tmp_path / "a.jpg", 200))
    assert track.distance * track.scale == pytest.approx(200 / 43.27 * np.hypot(360, 288), rel=0.01)
    estimated = enface.track(photo(tmp_path / "b.jpg", 0)).distance
    assert enface.track(photo(tmp_path / "c.jpg", 200, taken=(4000, 2000))).distance == estimated
    assert enface.track(photo(tmp_path / "d.jpg", 8)).distance == estimated  # 12 cm away


def test_a_video_s_lens_is_used_and_fov_overrules_it(talk, ffmpeg, tmp_path):
    tags = ["-metadata", f"{KEY}=100", "-movflags", "use_metadata_tags"]
    ffmpeg("-i", talk, "-frames:v", 3, *tags, video := tmp_path / "a.mov")
    for fov, focal in [
        (None, 100 / 43.27 * np.hypot(360, 288)),
        (40, 180 / np.tan(np.radians(20))),
    ]:
        track = enface.track(video, fov=fov)
        assert track.distance * track.scale == pytest.approx(focal, rel=0.01)


def atom(name, *parts):
    body = b"".join(parts)
    return struct.pack(">I", 8 + len(body)) + name + body


def test_a_track_s_own_tag_is_read_and_damage_to_it_is_no_error(tmp_path):
    keys = atom(b"keys", bytes(8), atom(b"mdta", b"other"), atom(b"mdta", KEY.encode()))
    value = atom(b"\0\0\0\2", atom(b"data", struct.pack(">IIH", 21, 0, 26)))
    track = atom(b"trak", atom(b"meta", atom(b"hdlr"), keys, atom(b"ilst", value)))
    whole, path = atom(b"ftyp") + atom(b"moov", atom(b"trak"), track), tmp_path / "a.mov"
    path.write_bytes(whole)
    assert tagged_fov(path, (3000, 4000), is_photo=False) == pytest.approx(67.3, abs=0.1)
    assert tagged_fov(path, (4000, 3000), is_photo=False) == pytest.approx(53.1, abs=0.1)
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + b"\xff" + whole[place + 1 :])
        fov = tagged_fov(path, (3000, 4000), is_photo=False)
        assert fov is None or 1 <= fov <= 150
