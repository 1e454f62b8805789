"""Video in and out, transparency, and a gallery that spans its input."""

import numpy as np
import PIL.Image
import pytest
import scenes

import enface
from enface.evaluation.hallucination.contestants import psnr
from enface.face.landmarks import indices
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import enlarge, to_bytes
from enface.hallucination.video.compression import compression_error, matching_quantizer
from enface.media.audio import Sound
from enface.media.video import Video

HEAD = np.s_[:, 40:180, 110:240]


@pytest.fixture(scope="module")
def close_ups(talk):
    return enface.build_gallery(talk)


def test_a_video_gives_varied_photos_of_one_person(close_ups):
    assert 10 < len(close_ups) <= 24
    assert len(set(close_ups.people)) == 1
    frames = [round(25 * float(name.partition("@")[2][:-1])) for name in close_ups.photos]
    assert np.ptp(scenes.ANGLES[frames, 0]) > 30


def test_a_video_is_restored_with_its_own_lips_sound_and_timing(close_ups, cli, ffmpeg, tmp_path):
    opening = np.array([-3, -3, 5, 5, 5, -3, -3, -3.0])  # not as the gallery has them at this pose
    truth = np.array(
        [
            scenes.puppet().render(a, opening=o)
            for a, o in zip(scenes.ANGLES[:8], opening, strict=True)
        ]
    )
    source = scenes.write_clip(tmp_path / "large.mp4", truth, scenes.sweeps(0.32))
    ffmpeg(
        "-i",
        source,
        "-vf",
        "scale=90:72:flags=area",
        "-c:v",
        "ffv1",
        "-pix_fmt",
        "bgr0",
        tiny := tmp_path / "tiny.mkv",
    )
    close_ups.save(gallery := tmp_path / "gallery.npz")
    result = cli(
        "hallucinate",
        tiny,
        "--gallery",
        gallery,
        "--scale",
        4,
        "-o",
        output := tmp_path / "out.mkv",
    )
    assert result.returncode == 0, result.stderr
    restored, times = scenes.read_frames(output)
    assert times - times[0] == pytest.approx(np.arange(8) / 25)
    plain = np.array([to_bytes(enlarge(frame.pixels, 4)) for frame in Video(tiny)])
    assert psnr(restored[HEAD], truth[HEAD]) > psnr(plain[HEAD], truth[HEAD]) + 2
    lips = enface.frontalize_frames(restored, views="mouth").track.landmarks[
        :, indices.OUTER_LIPS, 1
    ]
    assert np.corrcoef(np.ptp(lips, axis=1), opening)[0, 1] > 0.8
    heard = (
        Sound(path).read_mono(16000, start=Video(path).start, length=4000)
        for path in (output, tiny)
    )
    assert abs(scenes.lag_seconds(*heard)) < 0.002
    with pytest.raises(enface.UsageError, match="a video's name must end in"):
        enface.hallucinate_each(tiny, gallery, tmp_path / "out.png", scale=4)


@pytest.mark.parametrize(
    "codec", [("libx264", "-crf", 18), ("libx264", "-crf", 30), ("mpeg4", "-q:v", 6)]
)
def test_the_harm_of_compression_is_told_from_the_file_alone(codec, ffmpeg, talk, tmp_path):
    exact, lossy = tmp_path / "exact.mkv", tmp_path / "lossy.mp4"
    ffmpeg("-i", talk, "-vf", "scale=90:72:flags=area", "-c:v", "ffv1", "-pix_fmt", "bgr0", exact)
    ffmpeg("-i", exact, "-pix_fmt", "yuv420p", "-c:v", *codec, lossy)
    assert matching_quantizer(Video(exact)) is None
    before, after = (scenes.read_frames(path)[0] for path in (exact, lossy))
    guess = np.sqrt(compression_error(after[20], matching_quantizer(Video(lossy))).mean())
    assert 0.55 < guess / np.std(after - before.astype(float)) < 1.4


def test_a_compressed_video_is_not_taken_for_exact(close_ups, ffmpeg, talk, tmp_path):
    tiny = tmp_path / "tiny.mp4"
    ffmpeg("-i", talk, "-vf", "scale=90:72:flags=area", "-frames:v", 3, "-crf", 26, tiny)
    truth = scenes.read_frames(talk)[0][:3]

    def score(**options):
        output = tmp_path / "out.mkv"
        enface.hallucinate_each(tiny, close_ups, output, scale=4, overwrite=True, **options)
        return psnr(scenes.read_frames(output)[0][HEAD], truth[HEAD])

    assert score() > score(noise_level=0) + 0.3


def test_a_video_without_a_face_leaves_no_file(close_ups, tmp_path):
    wall = scenes.write_clip(tmp_path / "wall.mp4", [np.full((64, 80, 3), 90, np.uint8)] * 3)
    (file,) = enface.hallucinate_each(wall, close_ups, tmp_path / "out.mp4", scale=2)
    assert "no tiny face" in str(file.error)
    assert list(tmp_path.iterdir()) == [wall]


def test_what_was_erased_stays_erased_and_is_not_searched(close_ups, tmp_path):
    tiny = to_bytes(Camera.of_block_means(4).shrink(scenes.talking_frames()[0]))
    alpha = np.repeat([255, 0], 90).astype(np.uint8) * np.ones((72, 1), np.uint8)
    PIL.Image.fromarray(np.dstack([np.hstack([tiny, tiny]), alpha])).save(tmp_path / "a.png")
    (file,) = enface.hallucinate_each(tmp_path / "a.png", close_ups, tmp_path / "b.png", scale=2)
    result = np.array(PIL.Image.open(file.target))
    assert len(file.faces) == 1
    assert (result[:, :180, 3] == 255).all()
    assert not result[:, 180:].any()


def test_a_gallery_that_spans_the_input_is_used_as_the_paper_would():
    """The same face under lights that add up, which fall on it by its fine detail."""
    rng = np.random.default_rng(0)
    face = scenes.talking_frames()[0][60:156, 136:216].mean(axis=2)
    shadings = np.array([face, *np.gradient(face)]) * np.array([1, 4, 4])[:, None, None]
    lights = np.column_stack([rng.uniform(0.5, 0.7, 7), rng.normal(0, 0.4, (7, 2))])
    *photos, truth = to_bytes(np.tensordot(lights, shadings, 1) + 30)[..., None]
    gallery = enface.Gallery.of_crops("abcdef", "xxxxxx", np.array(photos))
    tiny = to_bytes(Camera.of_block_means(8).shrink(truth))[..., 0]
    ours, paper = (
        psnr(enface.hallucinate(tiny, gallery, scale=8, solver=solver).image, truth[..., 0])
        for solver in ("patches", "paper")
    )
    assert ours > min(paper, 35) - 1
