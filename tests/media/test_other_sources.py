"""Joined recordings, changes of shape, HEIF photos, animations and folders of frames."""

import struct
import subprocess
import sys

import av
import numpy as np
import PIL.Image
import pillow_heif
import pytest
import scenes

import enface
from enface.media.audio import Sound
from enface.media.image import read_image
from enface.media.sequence import open_video
from enface.media.video import Video

FLASH = "color=black:64x48:25:d=1.4,geq=lum=255*eq(N\\,20):cb=128:cr=128"
BEEP = "aevalsrc=sin(6000*t)*between(t\\,0.8\\,0.9):s=48000:d=1.4"


@pytest.mark.parametrize(("suffix", "jump"), [("ts", 0), ("ts", 120), ("vob", 0)])
def test_joined_pieces_stay_in_sync(suffix, jump, ffmpeg, tmp_path):
    joined = tmp_path / f"joined.{suffix}"
    sources = ["-f", "lavfi", "-i", FLASH, "-f", "lavfi", "-i", BEEP, "-bf", 2]
    for k in range(4):
        ffmpeg(*sources, "-output_ts_offset", k * jump, tmp_path / f"{k}.{suffix}")
    joined.write_bytes(b"".join((tmp_path / f"{k}.{suffix}").read_bytes() for k in range(4)))
    video = Video(joined)
    flashes = [frame.time for frame in video if frame.pixels.mean() > 128]
    assert flashes == pytest.approx(0.8 + 1.4 * np.arange(4), abs=0.002)
    loud = np.flatnonzero(np.abs(Sound(joined).read_mono(16000, start=video.start)) > 0.4) / 16000
    assert loud[np.diff(loud, prepend=-1) > 0.5] == pytest.approx(flashes, abs=0.015)
    assert video.damage is None


@pytest.mark.parametrize("second", ["scale=256:144,setsar=1", "scale=192:144,setsar=4/3"])
def test_a_square_stays_square_when_the_picture_widens(second, ffmpeg, tmp_path):
    for name, size, scaling in [("a", "192x144", "setsar=1"), ("b", "256x144", second)]:
        square = f"color=black:{size}:25:d=1,drawbox=60:40:60:60:white:fill,{scaling}"
        ffmpeg("-f", "lavfi", "-i", square, "-c:v", "libx264", tmp_path / f"{name}.ts")
    joined = tmp_path / "joined.ts"
    joined.write_bytes((tmp_path / "a.ts").read_bytes() + (tmp_path / "b.ts").read_bytes())
    for frame in list(Video(joined))[10::30]:
        white = frame.pixels[..., 0] > 128
        assert white.any(axis=0).sum() == pytest.approx(white.any(axis=1).sum(), abs=1.5)


@pytest.mark.parametrize("suffix", ["heic", "HIF"])
def test_a_heif_photo_is_read_whole(suffix, tmp_path):
    photo = scenes.other_portrait()
    pillow_heif.from_pillow(PIL.Image.fromarray(photo)).save(
        tmp_path / f"a.{suffix}", tile_size=128
    )
    assert np.abs(read_image(tmp_path / f"a.{suffix}") - photo.astype(int)).mean() < 4


@pytest.mark.parametrize("suffix", ["webp", "png", "avif"])
def test_an_animation_is_a_video(suffix, tmp_path):
    first, *rest = map(PIL.Image.fromarray, scenes.talking_frames()[:6])
    first.save(path := tmp_path / f"a.{suffix}", save_all=True, append_images=rest, duration=50)
    (written,) = enface.frontalize(path, tmp_path / "out", outputs="mouth")
    assert written.poses.found.all()
    assert scenes.read_frames(written.files["mouth"])[1] == pytest.approx(0.05 * np.arange(6))


def test_frames_go_by_their_numbers_and_a_missing_one_is_a_gap(tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for number in (8, 9, 10, 12):
        PIL.Image.fromarray(scenes.talking_frames()[number]).save(folder / f"take2_{number}.png")
    (written,) = enface.frontalize(folder, tmp_path / "out", outputs="mouth", fps=50)
    assert written.poses.time == pytest.approx([0, 0.02, 0.04, 0.08])
    assert np.array_equal(list(open_video(folder))[2].pixels, scenes.talking_frames()[10])
    (folder / "take3_1.png").touch()
    with pytest.raises(enface.InputError, match="several series"):
        enface.track(folder)


def test_a_heif_photo_is_known_by_its_content(tmp_path):
    pillow_heif.from_pillow(PIL.Image.fromarray(scenes.other_portrait())).save(tmp_path / "a.heic")
    named = (tmp_path / "a.heic").rename(tmp_path / "a.jpg")
    code = f"import enface; assert enface.track({str(named)!r}).found.all()"
    subprocess.run([sys.executable, "-c", code], check=True)  # where no opener is registered yet


def test_a_folder_of_frames_is_measured_and_restored(talk, tmp_path):
    for folder, step in [("frames", 1), ("tiny", 4)]:
        (tmp_path / folder).mkdir()
        for number, frame in enumerate(scenes.talking_frames()[:4]):
            PIL.Image.fromarray(frame).reduce(step).save(tmp_path / folder / f"{number}.png")
    table = enface.measure(tmp_path / "frames", fps=50).table
    assert table["time"] == pytest.approx([0, 0.02, 0.04, 0.06])
    assert np.isfinite(table["opening"]).all()
    gallery = enface.build_gallery(talk)
    (done,) = enface.hallucinate_each(
        tmp_path / "tiny", gallery, tmp_path / "o.mp4", scale=2, fps=50
    )
    frames, times = scenes.read_frames(done.target)
    assert (frames.shape, times.tolist()) == ((4, 144, 180, 3), pytest.approx(table["time"]))


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv444p", "yuv420p10le"])
@pytest.mark.parametrize(("size", "matrix"), [("1280x720", "bt709"), ("720x576", "bt601")])
def test_untagged_video_has_the_colours_that_players_show(size, matrix, pixels, ffmpeg, tmp_path):
    colour = f"color=0xC83C28:{size}:d=0.1,format=rgb24,scale=out_color_matrix={matrix}"
    colour += f",format={pixels}"
    ffmpeg("-f", "lavfi", "-i", colour, "-qp", 0, tmp_path / "a.mp4")
    with av.open(str(tmp_path / "a.mp4")) as file:
        assert next(file.decode(video=0)).colorspace == 2
    seen = next(iter(Video(tmp_path / "a.mp4"))).pixels[9, 9]
    assert seen.tolist() == pytest.approx([200, 60, 40], abs=4)


def test_an_animation_is_known_by_its_content(tmp_path):
    first, *others = (PIL.Image.new("RGB", (32, 32), (80 * k, 0, 0)) for k in range(3))
    first.save(path := tmp_path / "a.avifs", "AVIF", save_all=True, append_images=others)
    assert len(list(open_video(path))) == 3


def test_an_avif_photo_is_cropped_as_it_says(tmp_path):
    pixels = np.zeros((48, 64, 3), np.uint8)
    pixels[8:24, 32:56] = 255
    # A colour profile of this size takes as many bytes as a crop, which Pillow cannot write.
    PIL.Image.fromarray(pixels).save(
        path := tmp_path / "a.avif", quality=100, icc_profile=b"x" * 28
    )
    crop = b"clap" + struct.pack(">IIIIiIiI", 24, 1, 16, 1, 12, 1, -8, 1)
    content = path.read_bytes().replace(b"colrprof" + b"x" * 28, crop)
    path.write_bytes(content.replace(b"\x02\x83\x04", b"\x02\x83\x84"))  # a crop is essential
    photo = read_image(path)
    assert (photo.shape, photo.min() > 240) == ((16, 24, 3), True)


@pytest.mark.parametrize(
    ("option", "cause"),
    [("-ar 2000", "2000 Hz"), ("-ar 384000", "384000 Hz"), ("-af pan=16c|c0=c0", "16 channels")],
)
def test_sound_past_the_limits_is_refused(option, cause, ffmpeg, talk, tmp_path):
    ffmpeg("-i", talk, "-c:v", "copy", *option.split(), "-c:a", "pcm_s16le", tmp_path / "a.mkv")
    with pytest.raises(enface.InputError, match=cause):
        enface.sync(tmp_path / "a.mkv")
