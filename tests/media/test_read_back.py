"""A rewritten video is held against what `ffmpeg -c copy` makes of it, as ffprobe sees both."""

import json
import subprocess
from pathlib import Path

import matplotlib
import numpy as np
import PIL.Image
import pytest

from enface.core.errors import InputError
from enface.media.frame import Frame
from enface.media.rewriting import NewSound, picture, rehearse, rewrite
from enface.media.rewriting.facts import read_facts
from enface.media.video import Video

PATTERN = "-f lavfi -i testsrc2=s=256x144:r=25:d=0.4 -f lavfi -i sine=r=48000:d=0.4"
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=0"
BT709 = "-color_primaries bt709 -color_trc bt709 -colorspace bt709"
TIMECODE = "-timecode 10:00:00:00"
# Each source, how it is made, and the formats that must take it.
SOURCES = {
    "h264.mp4": (f"-pix_fmt yuv420p {BT709} {TIMECODE}", "mp4 m4v mov mkv avi"),
    "hevc.mkv": (X265, "mp4 m4v mov mkv"),
    "hevc.ts": (X265, "mp4 mkv"),
    "hlg.mov": (f"{X265} -pix_fmt yuv420p10le -color_trc arib-std-b67 -tag:v hvc1", "mp4 mov mkv"),
    "vp9.webm": ("-deadline realtime", "mp4 mkv webm"),
    "ffv1.mkv": ("-c:v ffv1 -color_range pc", "mkv"),
    "ut.avi": ("-c:v utvideo", "avi"),
    "xvid.avi": ("-c:v mpeg4 -tag:v XVID", "avi mp4 mkv"),
    "proxy.mov": (f"-c:v prores_ks -profile:v 0 {TIMECODE}", "mov mkv"),
    "lt.mov": (f"-c:v prores_ks -profile:v 1 {TIMECODE}", "mov"),
    "4444.mov": (f"-c:v prores_ks -profile:v 4 -pix_fmt yuva444p10le {TIMECODE}", "mov mkv"),
    "dnxhr.mov": (f"-c:v dnxhd -profile:v dnxhr_sq -pix_fmt yuv422p {TIMECODE}", "mov"),
    "mjpeg.mov": (f"-c:v mjpeg {TIMECODE}", "mov avi"),
    "dv.dv": ("-s 720x576 -pix_fmt yuv420p -ac 2 -aspect 16:9", "mov avi"),
}
COMPARED = (
    *("codec_name", "profile", "pix_fmt", "width", "height", "sample_aspect_ratio"),
    *("color_range", "color_space", "color_transfer", "color_primaries"),
)
FONT = Path(matplotlib.get_data_path(), "fonts/ttf/cmtt10.ttf")


def probe(path):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_chapters", path]
    return json.loads(subprocess.check_output(command))


def written(source, name):
    video, target = Video(source), source.with_name(name)
    rehearse(video, target, video.sounds())
    rewrite(video, target, sounds=[NewSound(sound, sound.blocks()) for sound in video.sounds()])
    return target


@pytest.fixture
def make(ffmpeg, tmp_path):
    def run(name, options="", *more):
        ffmpeg(*PATTERN.split(), *options.split(), *more, tmp_path / name)
        return tmp_path / name

    return run


@pytest.fixture
def frames_of(ffmpeg):
    return lambda path: ffmpeg("-xerror", "-i", path, "-an", "-vsync", 0, "-f", "md5", "-")


@pytest.mark.parametrize("name", SOURCES)
def test_the_picture_is_what_a_plain_copy_gives(name, make, ffmpeg, frames_of, tmp_path):
    options, suffixes = SOURCES[name]
    source = make(name, options)
    original, pixels = probe(source)["streams"][0], frames_of(source)
    for suffix in suffixes.split():
        muxer = ["-f", "mp4"] if suffix == "m4v" else []
        ffmpeg("-i", source, "-an", "-c", "copy", *muxer, plain := tmp_path / f"plain.{suffix}")
        ours = written(source, f"ours.{suffix}")
        found, wanted = (probe(path)["streams"][0] for path in (ours, plain))
        for stream in (found, wanted):
            stream.setdefault("sample_aspect_ratio", "1:1")
        assert {k: found.get(k) for k in COMPARED} == {k: wanted.get(k) for k in COMPARED}, suffix
        assert frames_of(ours) == pixels
        if source.suffix == ours.suffix != ".mkv":  # which names its codecs in another way
            assert found["codec_tag_string"] == original["codec_tag_string"]
        if suffix in ("mp4", "m4v", "mov") and found["codec_name"] == "hevc":
            assert found["codec_tag_string"] == "hvc1"
        if suffix in ("mp4", "mov") and TIMECODE in options:
            assert found["tags"]["timecode"] == "10:00:00:00"
        assert found["r_frame_rate"] == "25/1"


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "avi"])
def test_an_aspect_that_the_container_holds_is_kept(suffix, make, ffmpeg, tmp_path):
    ffmpeg("-i", make("a.mp4"), "-c", "copy", "-aspect", "1:1", square := tmp_path / "square.mp4")
    assert probe(written(square, f"b.{suffix}"))["streams"][0]["display_aspect_ratio"] == "1:1"


def test_what_would_change_the_picture_is_refused_with_the_formats_that_work(
    make, ffmpeg, tmp_path
):
    turned, square = tmp_path / "turned.mp4", tmp_path / "square.mov"
    ffmpeg("-i", make("a.mp4"), "-c", "copy", "-metadata:s:v", "rotate=90", turned)
    ffmpeg("-i", make("a.mov", "-c:v prores_ks"), "-c", "copy", "-aspect", "1:1", square)
    with pytest.raises(InputError, match=r"rotation; write .mp4 or .mov or .mkv$"):
        written(turned, "b.avi")
    with pytest.raises(InputError, match=r"aspect ratio; write .mov$"):
        written(square, "b.mkv")
    assert not list(tmp_path.glob("b.*"))


def test_a_fault_in_the_writer_is_caught_by_reading_back(make, monkeypatch, tmp_path):
    video = Video(make("a.avi", "-c:v utvideo -pix_fmt yuv420p"))
    monkeypatch.setattr(picture, "_codec_tag", lambda *_: "\0" * 4)
    with pytest.raises(InputError, match="nothing was written"):
        rewrite(video, tmp_path / "b.avi")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.avi"]


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "avi"])
def test_side_channels_stay_at_the_side(suffix, make):
    source = make("a.mkv", "-af pan=5.1(side)|FL=c0|SL=c0 -c:a ac3")
    assert probe(written(source, f"b.{suffix}"))["streams"][1]["channel_layout"] == "5.1(side)"


def test_cover_art_and_chapters_stay_or_their_loss_is_named(make, ffmpeg, tmp_path, caplog):
    PIL.Image.new("RGB", (32, 32), "red").save(cover := tmp_path / "cover.jpg")
    chapters = tmp_path / "chapters.txt"
    chapters.write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=3\ntitle=One\n")
    inputs = ["-i", make("a.mp4"), "-i", cover, "-i", chapters, "-map", 0, "-map", 1, "-c", "copy"]
    ffmpeg(*inputs, "-disposition:v:1", "attached_pic", source := tmp_path / "full.mp4")
    for suffix in ("mp4", "mkv"):
        found = probe(written(source, f"b.{suffix}"))
        pictures = [stream for stream in found["streams"] if stream["codec_type"] == "video"]
        assert [stream["disposition"]["attached_pic"] for stream in pictures] == [0, 1]
        assert [chapter["tags"]["title"] for chapter in found["chapters"]] == ["One"]
    assert caplog.text == ""
    written(source, "b.mov")
    written(source, "b.avi")
    assert [message.partition("will lack its ")[2] for message in caplog.messages] == [
        "cover art",
        "cover art; chapters",
    ]


@pytest.mark.parametrize("suffix", ["mp4", "m4v", "mov", "mkv", "webm", "avi"])
def test_a_new_picture_keeps_its_primaries_and_transfer(suffix, make, tmp_path, caplog):
    video = Video(make("a.mp4", "-color_primaries smpte432 -color_trc iec61966-2-1"))
    doubled = (Frame(f.index, f.time, np.repeat(f.pixels, 2, axis=0)) for f in video)
    rewrite(video, target := tmp_path / f"b.{suffix}", frames=doubled)
    found = probe(target)["streams"][0]
    assert (found["color_primaries"], found["color_transfer"]) == ("smpte432", "iec61966-2-1")
    assert (found["height"], found["r_frame_rate"], caplog.text) == (288, "25/1", "")


def with_captions(ffmpeg, source, captions):
    cues = (
        f"{k}\n00:00:00,{k}00 --> 00:00:00,{k}90\n{text}\n\n" for k, text in enumerate(captions)
    )
    (subtitles := source.with_suffix(".srt")).write_text("".join(cues))
    ffmpeg("-i", source, "-i", subtitles, "-c", "copy", result := source.with_name("captioned.mkv"))
    return result


@pytest.mark.parametrize(
    "log",
    [
        "$GPRMC,123519,A,4807.038,N,01131.000,E",
        "GPS(W: 97.62, N: 30.46)",
        '<font size="28">[iso : 100] [shutter : 1/500] [latitude: 48.85] [longitude: 2.29]</font>',
        "48°51'30\"N 2°17'40\"E 32 km/h",
    ],
)
def test_a_log_in_the_subtitles_is_left_out(log, make, ffmpeg, caplog):
    result = written(with_captions(ffmpeg, make("a.mp4"), [log, log]), "b.mkv")
    assert [stream["codec_type"] for stream in probe(result)["streams"]] == ["video", "audio"]
    assert "a location in it: subtitle track" in caplog.text


def test_speech_in_the_subtitles_stays_with_its_numbers(make, ffmpeg):
    talk = "And that is how we came to build the thing that you are all holding now. " * 6
    kept = [talk.strip(), "GPS 2.0", "$3.50 or $4.75"]
    source = with_captions(ffmpeg, make("a.mp4"), [*kept, "48.8577, 2.2950"])
    text = ffmpeg("-i", written(source, "b.mp4"), "-f", "srt", "-").decode()
    assert ([caption in text for caption in kept], "48.8" in text) == ([True] * 3, False)


def test_a_short_dialogue_about_years_and_prices_is_no_log(make, ffmpeg):
    kept = ["How old?", "19, maybe 20.", "Yes, 1984 or 1985.", "It cost 12.50, 13.75 with tax."]
    place = "We met on the bridge, which is at 48,85837 and 2,29448 if you want to look it up."
    source = with_captions(ffmpeg, make("a.mp4"), [*kept, place])
    text = ffmpeg("-i", written(source, "b.mkv"), "-f", "srt", "-").decode()
    assert ([caption in text for caption in kept], "48,8" in text) == ([True] * 4, False)


def test_a_chapter_that_loses_its_title_does_not_get_another_s(make, ffmpeg, tmp_path):
    chapter = "[CHAPTER]\nTIMEBASE=1/10\nSTART={}\nEND={}\ntitle={}\n".format
    text = ";FFMETADATA1\n" + chapter(0, 4, "Home 48.85837, 2.29448") + chapter(4, 9, "Café")
    (chapters := tmp_path / "chapters.txt").write_text(text, "utf-8")
    ffmpeg("-i", make("a.mp4"), "-i", chapters, "-c", "copy", source := tmp_path / "c.mp4")
    titles = read_facts(written(source, "b.mp4")).details["chapters"]
    assert titles == ["Chapter 1", "Café"]


def test_the_reel_name_stays_with_the_timecode(make):
    source = make("a.mov", "", "-timecode", "01:00:00:00", "-metadata:s:v", "reel_name=A001")
    assert probe(written(source, "b.mov"))["streams"][-1]["tags"]["reel_name"] == "A001"


def test_of_attachments_and_tags_only_the_known_ones_stay(make, tmp_path, caplog):
    (route := tmp_path / "route.kml").write_text("<coordinates>2.2950,48.8577</coordinates>")
    attached = ["-attach", route, "-attach", FONT, "-metadata:s:t", "mimetype=font/ttf"]
    tags = ["-metadata", "title=Take 3, 01.05.2024", "-metadata", "where=u09tunquc"]
    content = written(make("a.mkv", "", *attached, *tags), "b.mkv").read_bytes()
    assert (FONT.read_bytes() in content, b"Take 3, 01.05.2024" in content) == (True, True)
    assert (b"48.8577" in content, b"u09tunquc" in content) == (False, False)
    assert "attachment route.kml; tag WHERE" in caplog.text


def sei_of_user_data(header, payload):
    escaped = (bytes(range(16, 32)) + payload).replace(b"\0\0\1", b"\0\0\3\1")
    return b"\0\0\0\1" + header + bytes([5, 16 + len(payload)]) + escaped + b"\x80"


@pytest.mark.parametrize("container", ["mp4", "ts"])
@pytest.mark.parametrize(
    ("codec", "options", "header", "first_slice"),
    [
        ("h264", "-c:v libx264", b"\x06", b"\0\0\1\x65"),
        ("hevc", X265, b"\x4e\x01", b"\0\0\1\x28\x01"),
    ],
)
def test_user_data_among_the_frames_is_blanked(
    container, codec, options, header, first_slice, make, ffmpeg, frames_of, tmp_path, caplog
):
    raw = make(f"a.{codec}", f"{options} -bf 0 -an")
    message = sei_of_user_data(header, b"\0\0\1GPS 48.8577 2.2950")
    raw.write_bytes(raw.read_bytes().replace(first_slice, message + first_slice, 1))
    source = tmp_path / f"a.{container}"
    ffmpeg("-r", 25, "-i", raw, "-c", "copy", "-bsf:v", "setts=ts=N/25/TB", source)
    assert b"48.8577" in source.read_bytes()
    result = written(source, "b.mp4")
    assert b"48.8577" not in result.read_bytes()
    assert frames_of(result) == frames_of(source)
    assert "among the coded frames" in caplog.text
