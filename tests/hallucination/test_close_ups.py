"""A wide shot, restored from the same video's close-ups."""

import av
import cv2
import numpy as np
import pytest
import scenes

import enface
from enface.evaluation.hallucination.contestants import psnr
from enface.face.geometry.rigid import Pose
from enface.hallucination.gallery.heads import FACE_CENTRE
from enface.hallucination.video.framing import crop_corners
from enface.hallucination.video.optical_flow import flow_aligned, pixel_grid, sampled
from enface.hallucination.video.shot_tracks import ShotTrack

CLOSE, WIDE = 25, 30
FACE = np.s_[:, 120:250, 120:240]


def frames_of(path):
    return np.array([frame.pixels for frame in enface.Video(path)])


@pytest.fixture(scope="module")
def show(data, tmp_path_factory):
    """Close-ups of two people, and then the second beside a third, at a third of the size."""
    first, second, third = (
        scenes.read_frames(data / f"grid/{name}.mp4")[0][20:]
        for name in ("others/s4_bwif7n", "s1/bbaf2n", "others/s2_swwp2s")
    )
    wide = np.full((WIDE, 288, 360, 3), 60, np.uint8)
    for left, frames in ((20, second), (220, third)):
        for canvas, frame in zip(wide, frames[CLOSE:], strict=False):
            canvas[100:196, left : left + 120] = cv2.resize(
                frame, (120, 96), interpolation=cv2.INTER_AREA
            )
    path = tmp_path_factory.mktemp("show") / "show.mp4"
    return scenes.write_clip(path, [*first[:CLOSE], *second[:CLOSE], *wide]), second[CLOSE:][:WIDE]


def test_each_small_face_gets_its_own_close_ups_and_a_stranger_no_one_s(show, cli, tmp_path):
    path, truth = show
    result = cli("hallucinate", path, "--scale", 3, "-o", output := tmp_path / "out.mkv")
    lines = [line.split("\t")[1:] for line in result.stdout.splitlines()]
    assert [lines[0], lines[1][2:]] == [["2", "2.00", "3.20", "face 2"], ["3.20", "nobody"]]
    assert (len(lines), result.stderr.count("fits nobody clearly")) == (2, 1)
    restored = frames_of(output)
    plain = np.array([cv2.resize(f, None, None, 3, 3, cv2.INTER_LANCZOS4) for f in frames_of(path)])
    assert np.array_equal(restored[:-WIDE], plain[:-WIDE])
    assert np.array_equal(restored[:, :, 600:], plain[:, :, 600:])
    ours, theirs = (psnr(x[-WIDE:, 300:588, 60:420][FACE], truth[FACE]) for x in (restored, plain))
    assert ours > theirs + 1
    with av.open(output) as written:
        assert "reconstructed" in written.metadata["COMMENT"]


def test_a_punch_in_frames_that_person_and_leaves_other_shots(show, tmp_path):
    options = {"scale": 3, "face": 2, "punch_in": True}
    (file,) = enface.hallucinate_each(show[0], None, tmp_path / "out.mkv", **options)
    before, after = (frames_of(path) for path in (show[0], file.target))
    assert np.array_equal(after[:-WIDE], before[:-WIDE])
    track = enface.frontalize_frames(after[-WIDE:], views="mouth").track
    assert np.abs(track.position[:, 0] / 360 - 0.5).max() < 0.1
    assert (track.position[:, 1] > 150 * track.scale).all()  # the crown is in the picture
    assert [(face.face, face.sources[0].person) for face in file.faces] == [(2, "face 2")]


def test_a_gallery_takes_everyone_in_a_video_or_the_chosen_face(show):
    with enface.Clip(show[0]) as clip:
        everyone, one = enface.build_gallery(clip), enface.build_gallery(clip, face=1)
    assert {"show.mp4 face 1", "show.mp4 face 2"} <= set(everyone.people)
    assert len(set(one.people)) == 1
    assert max(float(name.partition("@")[2][:-1]) for name in one.photos) < 1


def test_what_cannot_work_is_refused(talk, tmp_path):
    with pytest.raises(enface.UsageError, match="say whom"):
        enface.hallucinate_each(talk, None, tmp_path / "a.mp4", scale=2, punch_in=True)
    with pytest.raises(enface.UsageError, match="needs a `gallery`"):
        enface.hallucinate_each("a.png", None, tmp_path / "b.png", scale=2)
    (file,) = enface.hallucinate_each(talk, None, tmp_path / "a.mp4", scale=2)
    assert "has no close-up" in str(file.error)
    assert not list(tmp_path.iterdir())


def test_the_crop_ignores_a_sway_and_follows_a_walk():
    def corners(xs):
        poses = {k: Pose(0.3, np.eye(3), [x, 400, 0] - 0.3 * FACE_CENTRE) for k, x in enumerate(xs)}
        found = crop_corners([ShotTrack(1, range(200), poses)], (1080, 1920), 4, 25)
        return np.array(list(found.values()))[:, 0]

    assert np.ptp(corners(900 + 20 * np.sin(np.arange(200) / 5))) < 1e-6
    walk = np.linspace(500, 1400, 200)
    assert np.abs(walk - corners(walk) - 240).max() < 100


def test_optical_flow_finds_a_shift_to_a_tenth_of_a_pixel_in_other_light():
    rng = np.random.default_rng(0)
    soft = 120 + 300 * cv2.GaussianBlur(rng.normal(size=(60, 60)).astype(np.float32), (0, 0), 2)
    grid, shift = pixel_grid(soft.shape), np.float32([0.7, -0.4])
    found = flow_aligned(0.7 * sampled(soft, grid + shift), soft, grid, (9, 5, 3))
    assert np.abs(found - grid - shift)[15:-15, 15:-15].mean() < 0.1
