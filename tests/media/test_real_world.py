"""Video as people have it gives the clean clip's result, with the sound in sync."""

import shlex
import shutil

import av
import numpy as np
import PIL.Image
import pytest
import scenes

import enface
from enface.media.video import Video, _Clock

GOOD = "-crf 12 -preset ultrafast"
TO_709 = "out_color_matrix=bt709:in_color_matrix=bt601:flags=accurate_rnd+full_chroma_int"
# Each case: a file name, and ffmpeg's arguments after the clean input.
CASES = {
    "non-square pixels": ("a.mp4", f"-vf scale=270:288,setsar=4/3 {GOOD}"),
    "10-bit": ("a.mkv", f"-pix_fmt yuv420p10le {GOOD} -c:a flac"),
    "grey": ("a.avi", "-pix_fmt gray -c:v ffv1 -c:a pcm_s16le"),
    "odd size": ("a.mkv", "-vf format=yuv444p,crop=359:287:0:0,format=yuv420p -c:v ffv1 -c:a flac"),
    "full range": ("a.mov", "-c:v mjpeg -q:v 2 -pix_fmt yuvj420p -c:a pcm_s16le"),
    "BT.709": (
        "a.mp4",
        f"-vf scale={TO_709} -colorspace bt709 {GOOD}",
    ),
    "transport stream": ("a.ts", f"{GOOD} -c:a mp2 -ar 48000 -output_ts_offset 37"),
    "WebM": ("a.webm", "-c:v libvpx -b:v 2M -deadline realtime -c:a libopus"),
    "5.1 sound": ("a.mp4", "-c:v copy -ac 6 -ar 48000 -c:a ac3"),
    "7.1 sound at 96 kHz": ("a.mkv", "-c:v copy -ac 8 -ar 96000 -c:a pcm_s24le"),
    "tags in Latin-1": ("a.mp4", "-c copy -metadata:s:v handler_name=vid\udce9o"),
    "a tag that is no duration": ("a.nut", "-c:v ffv1 -c:a pcm_s16le -metadata:s:v DURATION=n/a"),
    "both streams late": ("a.mkv", "-c:v copy -c:a flac -output_ts_offset 5"),
}


def run(source, folder, **options):
    enface.frontalize(source, folder, outputs="mouth,pose", **options)
    return scenes.read_frames(folder / "mouth.mp4"), scenes.read_poses(folder)


@pytest.fixture(scope="module")
def clean(talk, tmp_path_factory):
    return run(talk, tmp_path_factory.mktemp("clean"))


def assert_as_clean(
    source, folder, clean, *, frames=slice(None), offset=(0, 0), lag=0.0, colour=True
):
    ((mouths, times), poses), ((clean_mouths, _), clean_poses) = run(source, folder), clean
    clean_mouths, clean_poses = clean_mouths[frames], clean_poses[frames]
    assert len(mouths) == len(clean_mouths)
    np.testing.assert_allclose(times, clean_poses["time"] - clean_poses["time"][0], atol=0.002)
    np.testing.assert_allclose(poses["time"], times, atol=0.002)
    for column, shift in [
        ("yaw", 0),
        ("pitch", 0),
        ("roll", 0),
        ("x", offset[0]),
        ("y", offset[1]),
    ]:
        assert np.abs(poses[column] - shift - clean_poses[column]).mean() < 2, column
    assert np.mean(list(map(scenes.likeness, mouths, clean_mouths))) > 0.95
    if colour:
        np.testing.assert_allclose(
            mouths.mean(axis=(0, 1, 2)), clean_mouths.mean(axis=(0, 1, 2)), atol=2.5
        )
    if lag is not None:
        sound = scenes.read_sound(folder / "mouth.mp4")
        assert scenes.lag_seconds(sound, scenes.sweeps(2.0)) == pytest.approx(lag, abs=0.01)
        assert np.abs(sound).max() < 1


@pytest.mark.parametrize("case", CASES)
def test_formats(case, ffmpeg, talk, clean, tmp_path):
    name, arguments = CASES[case]
    ffmpeg("-i", talk, *shlex.split(arguments), tmp_path / name)
    assert_as_clean(tmp_path / name, tmp_path, clean, colour=case != "grey")


@pytest.mark.parametrize(
    ("stored", "tag"), [("transpose=clock", 90), ("hflip,vflip", 180), ("transpose=cclock", 270)]
)
def test_phone_rotation(stored, tag, ffmpeg, talk, clean, tmp_path):
    ffmpeg("-i", talk, "-vf", stored, *GOOD.split(), "-c:a", "copy", tmp_path / "sideways.mp4")
    with av.open(tmp_path / "sideways.mp4") as source, av.open(tmp_path / "a.mov", "w") as phone:
        copies = [phone.add_stream_from_template(stream) for stream in source.streams]
        copies[0].set_display_rotation(tag)
        for packet in source.demux():
            if packet.dts is not None:
                packet.stream = copies[packet.stream.index]
                phone.mux(packet)
    shown = ffmpeg(
        "-i", tmp_path / "a.mov", "-frames:v", 1, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"
    )
    upright = np.frombuffer(shown, np.uint8).reshape(288, 360, 3)
    assert scenes.likeness(upright, scenes.talking_frames()[0]) > 0.99
    assert_as_clean(tmp_path / "a.mov", tmp_path, clean)


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_hdr_gets_its_ordinary_colours_back(transfer, ffmpeg, talk, tmp_path):
    to_hdr = f"zscale=min=470bg:pin=709:tin=709:rin=tv:m=2020_ncl:p=2020:t={transfer}:npl=203"
    tags = (
        f"-color_primaries bt2020 -colorspace bt2020nc -color_trc {transfer} -pix_fmt yuv420p10le"
    )
    ffmpeg("-i", talk, "-vf", to_hdr, *tags.split(), *GOOD.split(), "-t", 0.1, tmp_path / "a.mp4")
    hdr, plain = (next(iter(Video(path))).pixels.astype(int) for path in (tmp_path / "a.mp4", talk))
    assert np.abs(hdr - plain).mean() < 5


def test_regions_agree_with_ffmpeg_at_full_and_half_size(ffmpeg, talk):
    exact = ["-sws_flags", "neighbor+accurate_rnd+full_chroma_int", "-pix_fmt", "rgb24"]
    raw = ffmpeg("-i", talk, "-frames:v", 1, *exact, "-f", "rawvideo", "-")
    expected = np.frombuffer(raw, np.uint8).reshape(288, 360, 3).astype(float)
    picture = next(iter(Video(talk))).picture
    np.testing.assert_allclose(picture[7:100, 31:200], expected[7:100, 31:200], atol=1.1)
    means = expected[8:100, 30:200].reshape(46, 2, 85, 2, 3).mean(axis=(1, 3))
    assert np.abs(picture.halved(slice(8, 100), slice(30, 200)) - means).mean() < 0.5


def test_4k_with_a_small_face(ffmpeg, talk, clean, tmp_path):
    ffmpeg(
        "-i",
        talk,
        "-vf",
        f"pad=3840:2160:2500:1400:gray,scale={TO_709}",
        *GOOD.split(),
        tmp_path / "a.mp4",
    )
    assert_as_clean(tmp_path / "a.mp4", tmp_path, clean, offset=(2500, 1400))


def test_interlaced_broadcast_has_no_combs(ffmpeg, talk, clean, tmp_path):
    """Each frame's second field is from the next frame, twice the motion that broadcast has."""
    fields = (
        "fps=50,trim=start_frame=1,tpad=stop=1:stop_mode=clone,setpts=N/50/TB,interlace=lowpass=0"
    )
    encode = "-c:v mpeg2video -q:v 2 -flags +ilme+ildct -top 1 -c:a mp2 -ar 48000"
    ffmpeg("-i", talk, "-vf", fields, *encode.split(), tmp_path / "a.ts")
    assert_as_clean(tmp_path / "a.ts", tmp_path, clean)


def test_h264_in_avi_has_even_times_though_it_stores_none(ffmpeg, talk, clean, tmp_path):
    ffmpeg("-i", talk, "-c:v", "libx264", "-crf", 12, "-bf", 3, "-an", tmp_path / "a.avi")
    assert_as_clean(tmp_path / "a.avi", tmp_path, clean, lag=None)


def test_variable_rate_keeps_every_frame_at_its_time(ffmpeg, talk, clean, tmp_path):
    kept = np.flatnonzero((np.arange(50) < 20) | (np.arange(50) % 3 == 1))
    select = "select=lt(n\\,20)+eq(mod(n\\,3)\\,1)"
    ffmpeg("-i", talk, "-vf", select, "-fps_mode", "vfr", *GOOD.split(), tmp_path / "a.mp4")
    assert_as_clean(tmp_path / "a.mp4", tmp_path, clean, frames=kept)
    (_, times), _ = run(tmp_path / "a.mp4", tmp_path / "steady", fps=25)
    np.testing.assert_allclose(times, np.arange(50) / 25, atol=1e-6)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("delay", [0.3, -0.3])
def test_streams_that_start_apart(delay, name, ffmpeg, talk, clean, tmp_path):
    inputs = ["-itsoffset", max(-delay, 0), "-i", talk, "-itsoffset", max(delay, 0), "-i", talk]
    ffmpeg(*inputs, "-map", "0:v", "-map", "1:a", "-c", "copy", tmp_path / name)
    assert_as_clean(tmp_path / name, tmp_path, clean, lag=delay)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "copy"), ("a.mkv", "flac")])
def test_a_hole_in_the_sound_stays_a_hole(name, codec, ffmpeg, talk, tmp_path):
    ffmpeg(
        "-i",
        talk,
        "-af",
        "aselect=not(between(t\\,0.3\\,0.6))",
        "-c:v",
        "copy",
        tmp_path / "hole.mp4",
    )
    ffmpeg("-i", tmp_path / "hole.mp4", "-c:v", "copy", "-c:a", codec, tmp_path / name)
    run(tmp_path / name, tmp_path)
    sound = scenes.read_sound(tmp_path / "mouth.mp4")
    assert scenes.lag_seconds(sound, scenes.sweeps(2.0)) == pytest.approx(0, abs=0.01)


def test_no_sound(ffmpeg, talk, clean, tmp_path):
    ffmpeg("-i", talk, "-an", "-c", "copy", tmp_path / "a.mp4")
    assert_as_clean(tmp_path / "a.mp4", tmp_path, clean, lag=None)


def test_cover_art_is_not_the_picture(ffmpeg, talk, clean, tmp_path):
    PIL.Image.fromarray(scenes.other_portrait()).save(tmp_path / "cover.jpg")
    cover = [
        "-i",
        tmp_path / "cover.jpg",
        "-i",
        talk,
        "-c",
        "copy",
        "-disposition:v:0",
        "attached_pic",
    ]
    ffmpeg(*cover, "-map", 0, "-map", 1, tmp_path / "a.mp4")
    assert_as_clean(tmp_path / "a.mp4", tmp_path, clean)
    ffmpeg(*cover, "-map", 0, "-map", "1:a", tmp_path / "song.m4a")
    with pytest.raises(enface.InputError, match="sound only"):
        run(tmp_path / "song.m4a", tmp_path / "song")


@pytest.mark.parametrize(
    "name", ["-Ünï çödé 顔 [1] 100%d 'x'.MP4", "http:a?b#c*.Mp4", "\udcff.mp4", "no suffix"]
)
def test_any_name(name, talk, clean, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(talk, name)
    enface.frontalize(name, f"{name} out", outputs="mouth,pose")
    np.testing.assert_array_equal(scenes.read_poses(tmp_path / f"{name} out"), clean[1])


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "aac"), ("a.mkv", "flac")])
def test_ntsc_does_not_drift_in_ten_minutes(name, codec, ffmpeg, tmp_path):
    from enface.media.writer import VideoWriter

    picture = ["-f", "lavfi", "-i", "color=s=16x16:r=30000/1001:d=600"]
    click = ["-f", "lavfi", "-i", "aevalsrc=0.5*eq(n\\,598*8000):s=8000:d=600"]
    ffmpeg(
        *picture,
        *click,
        "-preset",
        "ultrafast",
        "-c:a",
        codec,
        "-aac_coder",
        "fast",
        tmp_path / name,
    )
    video = Video(tmp_path / name)
    with VideoWriter(tmp_path / "out.mp4", (16, 16), video.rate, sound=video.sounds()[0]) as writer:
        for frame in video:
            writer.write(frame.pixels, frame.time)
    with av.open(tmp_path / "out.mp4") as file:
        times = [
            float(packet.pts * packet.time_base) for packet in file.demux(video=0) if packet.size
        ]
    np.testing.assert_allclose(times, np.arange(17983) * 1001 / 30000, atol=1e-4)
    assert np.abs(scenes.read_sound(tmp_path / "out.mp4")).argmax() / scenes.RATE == pytest.approx(
        598, abs=0.01
    )


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_truncated_file_gives_what_is_readable_and_says_so(name, ffmpeg, talk, tmp_path, caplog):
    ffmpeg("-i", talk, "-g", 5, "-movflags", "faststart", tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 6 // 10])
    (mouths, _), poses = run(tmp_path / name, tmp_path)
    assert 10 < len(mouths) == len(poses) < 40
    assert "truncated" in caplog.text


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([0, 4, 5, 1, 7, 8], [0, 4, 5, 6, 7, 8]),  # a stray frame, as after damage
        ([0, 4, 5, 1, 2, 8], [0, 4, 5, 6, 7, 8]),
        ([0, 4, 5, 0, 1, 2, 3, 0, 1], [0, 4, 5, 6, 7, 8, 9, 10, 11]),  # two restarts
    ],
)
def test_only_a_clock_that_stays_behind_has_restarted(stamps, times):
    clock, found = _Clock(start=100, period=1), [-1]
    for stamp in stamps:
        found.append(clock.time_of(100 + stamp, after=found[-1]))
    assert found[1:] == times


def test_whole_files_give_no_notice(ffmpeg, talk, tmp_path):
    ffmpeg("-ss", 0.5, "-i", talk, "-c", "copy", tmp_path / "trimmed.mp4")
    ffmpeg("-i", talk, "-af", "apad=pad_dur=2", "-c:v", "copy", tmp_path / "long sound.mkv")
    for path in (talk, tmp_path / "trimmed.mp4", tmp_path / "long sound.mkv"):
        video = Video(path)
        assert len(list(video)) > 30
        assert video.damage is None


def test_frames_past_the_limit_are_refused(ffmpeg, tmp_path):
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        "color=s=7680x4320",
        "-frames:v",
        1,
        "-c:v",
        "mjpeg",
        tmp_path / "8k.avi",
    )
    with pytest.raises(enface.InputError, match="7680x4320 are past the limit"):
        run(tmp_path / "8k.avi", tmp_path)


@pytest.mark.parametrize("kind", ["exif", "16-bit", "alpha"])
def test_photos_as_they_are_saved(kind, tmp_path):
    photo = PIL.Image.fromarray(scenes.talking_frames()[5])
    photo.save(tmp_path / "plain.png")
    if kind == "exif":
        exif = PIL.Image.Exif()
        exif[0x0112] = 6
        photo.rotate(90, expand=True).save(path := tmp_path / "a.JPG", exif=exif, quality=95)
    elif kind == "16-bit":
        PIL.Image.fromarray(np.array(photo.convert("L")).astype(np.uint16) * 257).save(
            path := tmp_path / "a.png"
        )
    else:
        photo.convert("RGBA").save(path := tmp_path / "a.tiff")
    plain, other = enface.track(tmp_path / "plain.png"), enface.track(path)
    np.testing.assert_allclose(other.position, plain.position, atol=1.5)
    np.testing.assert_allclose(other.angles, plain.angles, atol=3)
