"""A video that is tracked in pieces gives what it gives in one go, on any number of cores."""

import pkgutil
import tempfile

import av
import cv2
import numpy as np
import pytest
import scenes
from scenes import PIECE

import enface
from enface.cli import head_start
from enface.datasets.outputs import DEFAULT_OUTPUTS
from enface.evaluation.heads import HeadMaker
from enface.face.tracking.piece_scan import PieceScanner
from enface.media import pieces


def test_pieces_give_the_track_and_the_views_of_one_go(encode, tmp_path, monkeypatch):
    video = encode(scenes.talking_frames())
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    with enface.Clip(video, threads=1) as clip:
        (written,) = enface.frontalize(clip, tmp_path / "out")
        assert len(clip._scan.pieces) == 2
        assert clip.follow().tracklet_starts.tolist() == [0]
        in_pieces = enface.frontalize_frames(clip)
    assert not list(scratch.iterdir())
    monkeypatch.setattr(pieces, "_LEAST_FRAMES", 1000)
    whole = enface.frontalize_frames(video)
    np.testing.assert_allclose(in_pieces.track.angles, whole.track.angles, atol=1)
    np.testing.assert_allclose(in_pieces.track.position, whole.track.position, atol=0.3)
    # The network's own noise differs once its crops do.
    assert np.abs(in_pieces.track.lip_opening - whole.track.lip_opening).mean() < 0.3
    for name in ("mouth", "face"):
        frames = list(enface.Video(written.files[name]))
        np.testing.assert_allclose([frame.time for frame in frames], whole.track.time)
        errors = [
            f.pixels.astype(int) - own
            for f, own in zip(frames, getattr(in_pieces, name), strict=True)
        ]
        assert np.abs(errors).mean(axis=(1, 2, 3)).max() < 3
        assert (
            abs(scenes.lag_seconds(scenes.read_sound(written.files[name]), scenes.sweeps(2.0)))
            < 0.002
        )


def test_the_files_are_the_same_on_one_core_and_on_two(encode, helped, tmp_path):
    video = encode(scenes.talking_frames() + scenes.talking_frames()[::-1])

    def files(threads):
        with enface.Clip(video, threads=threads) as clip:
            (written,) = enface.frontalize(
                clip, tmp_path / str(threads), outputs=[*DEFAULT_OUTPUTS, "crop"], crop_size=64
            )
        return {name: path.read_bytes() for name, path in written.files.items()}

    assert files(2) == files(1)


def test_a_face_that_a_piece_misses_is_carried_over(encode, helped, monkeypatch):
    # Beside a large face, a search finds so small a one only if it is in the first frame's tiles.
    talk, frames = scenes.talking_frames(), []
    for number, other in enumerate(scenes.talking_frames(other=True)[:40]):
        frame = np.full((720, 1280, 3), 110, np.uint8)
        frame[:288, :360], zoom = talk[number], max(0.9**number, 0.2)
        to_frame = np.array([[zoom, 0, 900 - 176 * zoom], [0, zoom, 400 - 120 * zoom]])
        blurred = cv2.GaussianBlur(other, (0, 0), 0.4 / zoom)
        cv2.warpAffine(blurred, to_frame, (1280, 720), frame, borderMode=cv2.BORDER_TRANSPARENT)
        frames.append(frame)
    video, scan, tracks, with_a_seam = encode(frames), PieceScanner.__call__, [], []

    def noted(scanner, piece, seam=None, *, folder):
        with_a_seam.append(seam is not None)
        return scan(scanner, piece, seam, folder=folder)

    monkeypatch.setattr(PieceScanner, "__call__", noted)
    for threads in (1, 2):
        with_a_seam.clear()
        with enface.Clip(video, threads=threads) as clip:
            tracks.append(enface.track(clip, face="right"))
    assert any(with_a_seam)
    assert tracks[0].found.all()
    np.testing.assert_array_equal(tracks[0].landmarks, tracks[1].landmarks)


def test_a_cut_at_a_seam_parts_two_people(encode):
    frames = scenes.talking_frames()[:PIECE] + scenes.talking_frames(other=True)[:PIECE]
    with enface.Clip(encode(frames), threads=1) as clip:
        np.testing.assert_allclose(
            [person.span for person in clip.people], [(0, 0.76), (0.8, 1.56)]
        )


@pytest.mark.parametrize("length", [12, 38])
def test_a_freeze_across_seams_is_one_freeze(length, encode):
    talk = scenes.talking_frames()
    video = encode(talk[:14] + [talk[13]] * length + talk[14:40])
    with enface.Clip(video, threads=1) as clip:
        (person,) = clip.people
        np.testing.assert_allclose(person.freezes, [(14 / 25, (13 + length) / 25)])
        expected = [(0, 14 / 25), ((14 + length) / 25, (40 + length) / 25)]
        np.testing.assert_allclose(person.spans(0.04), expected)


def test_a_damaged_piece_makes_the_video_be_read_in_one_go(encode):
    video = encode(scenes.talking_frames())
    content = bytearray(video.read_bytes())
    with av.open(video) as file:
        packet = list(file.demux(video=0))[PIECE + 5]
    content[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    video.write_bytes(content)
    assert pieces.cut_into_pieces(enface.Video(video))
    with enface.Clip(video, threads=1) as clip:
        assert "damaged" in clip.notices()[0]
        assert len(clip.times) == len(list(enface.Video(video)))


def test_a_head_in_profile_is_followed_across_a_seam(data, encode):
    photos = [next(iter(enface.Video(data / "grid/others/s4_bgbu2a.mp4"))).pixels]
    points = enface.frontalize_frames(photos).track.image_landmarks
    head = HeadMaker(data / "ict/ict_face.npz")(photos, points)
    yaws = np.interp(range(45), [0, 14, 28, 42], [15, 100, 100, 45])
    with enface.Clip(
        encode([head.render(0, np.array([yaw, 0, 0])) for yaw in yaws]), threads=1
    ) as clip:
        (person,) = clip.people
        assert not clip.fit(person).poses.found[PIECE - 1 : PIECE + 1].any()
        assert person.head_spans(0.04) == [(0, pytest.approx(1.8))]


def test_the_command_starts_helpers_for_a_long_video_only(talk, ffmpeg, tmp_path, monkeypatch):
    counts = []

    def start(count, warm_up):
        pkgutil.resolve_name(warm_up)()
        counts.append(max(count, 0))

    monkeypatch.setattr(head_start, "start_helpers", start)
    monkeypatch.setattr(head_start, "usable_cores", lambda: 8)
    ffmpeg("-stream_loop", 19, "-i", talk, "-c", "copy", long := tmp_path / "long.mp4")
    for source in (talk, long, tmp_path, tmp_path / "missing.mp4"):
        head_start.start_helpers_for(source)
    assert counts == [0, 2]
