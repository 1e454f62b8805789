"""A video's pieces, decoded apart, give the frames of a loop over all of it."""

import numpy as np
import pytest

from enface.media.pieces import cut_into_pieces
from enface.media.video import Video

SOURCE = ["-f", "lavfi", "-i", "testsrc2=size=64x48:rate=30000/1001:duration=12", "-g", 50]
UNEVEN = ["-vf", "select='mod(n,17)'", "-fps_mode", "vfr"]


def assert_like_a_loop(video):
    pieces = cut_into_pieces(video)
    assert len(pieces) >= 2
    apart = [frame for piece in reversed(pieces) for frame in reversed(list(piece))][::-1]
    for own, expected in zip(apart, video, strict=True):
        assert (own.index, own.time) == (expected.index, expected.time)
        assert np.array_equal(own.pixels, expected.pixels)


@pytest.mark.parametrize(
    ("name", "options", "fps"),
    [
        ("a.mp4", [], None),
        ("a.mp4", ["-g", 10], 28),
        ("a.mp4", UNEVEN, 60),
        ("a.mp4", ["-x264-params", "open-gop=1"], None),
        ("a.mp4", ["-c:v", "libx265", "-x265-params", "log-level=error"], None),
        ("a.mkv", ["-output_ts_offset", 7], None),
        ("a.webm", ["-deadline", "realtime"], None),
        ("a.avi", [], None),
    ],
)
def test_pieces_have_the_frames_of_a_loop(name, options, fps, ffmpeg, tmp_path):
    ffmpeg(*SOURCE, *options, tmp_path / name)
    assert_like_a_loop(Video(tmp_path / name, fps=fps))


def test_frames_that_were_trimmed_off_stay_off(ffmpeg, tmp_path):
    ffmpeg(*SOURCE, tmp_path / "a.mp4")
    ffmpeg("-ss", 0.5, "-i", tmp_path / "a.mp4", "-c", "copy", tmp_path / "b.mp4")
    assert_like_a_loop(Video(tmp_path / "b.mp4"))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.ts", []),
        ("a.avi", ["-c:v", "libx264"]),
        ("a.mp4", ["-t", 8]),
        ("a.mp4", ["-g", 999]),
        ("a.mp4", ["-flags", "+ildct"]),
    ],
)
def test_what_cannot_be_cut_exactly_is_read_in_one_go(name, options, ffmpeg, tmp_path):
    ffmpeg(*SOURCE, *options, tmp_path / name)
    assert cut_into_pieces(Video(tmp_path / name)) == []
