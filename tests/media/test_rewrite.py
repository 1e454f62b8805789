"""A video that is written back keeps all that it held, stays in sync, and gives no place away."""

import io
from pathlib import Path

import av
import numpy as np
import PIL.Image
import pytest
import scenes
from scipy.io import wavfile

import enface
from enface.media.audio import Sound
from enface.media.retiming import Piece, Retiming
from enface.media.video import Video

SUBTITLES = "1\n00:00:00,100 --> 00:00:00,200\nbin blue\n"
CHAPTERS = ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=200\ntitle=Opening\n"
PLACE = "+48.85+002.29/"
HALVING = Path(__file__).parents[1] / "samples" / "enhance-mask-v1.safetensors"


@pytest.fixture(scope="module")
def gallery(talk):
    return enface.build_gallery(talk)


@pytest.fixture(scope="module")
def tiny(ffmpeg, talk, tmp_path_factory):
    path = tmp_path_factory.mktemp("tiny") / "tiny.mp4"
    ffmpeg("-i", talk, "-vf", "scale=90:72:flags=area", "-t", 0.24, "-crf", 12, path)
    return path


@pytest.fixture(params=["sync", "enhance", "hallucinate"])
def write_back(request, gallery):
    return {
        "sync": lambda source, target: enface.sync(source, target, offset=0),
        "enhance": lambda source, target: enface.enhance(source, target, model=HALVING),
        "hallucinate": lambda *paths: enface.hallucinate_each(paths[0], gallery, paths[1], scale=2),
    }[request.param]


def on_pictures_clock(path, track=None):
    return Sound(path, track).read_mono(scenes.RATE, start=Video(path).start)


@pytest.mark.parametrize(("source", "result"), [("mkv", "mkv"), ("mp4", "mp4"), ("mkv", "mov")])
def test_no_result_carries_a_location(source, result, write_back, ffmpeg, tiny, tmp_path):
    exif = PIL.Image.Exif()
    exif.get_ifd(0x8825).update({1: "N", 2: (48.0, 51.0, 0.0), 28: "Champ de Mars"})
    PIL.Image.fromarray(scenes.other_portrait()).save(tmp_path / "cover.jpg", exif=exif)
    (tmp_path / "s.srt").write_text(
        SUBTITLES.replace("bin blue", "[latitude: 48.85] [longitude: 2.29]")
    )
    cover = ["-attach", tmp_path / "cover.jpg", "-metadata:s:t", "mimetype=image/jpeg"]
    inputs = ["-i", tiny, "-i", tmp_path / "s.srt"]
    if source == "mp4":
        inputs += ["-i", tmp_path / "cover.jpg"]
        cover = ["-map", 2, "-disposition:v:1", "attached_pic", "-c:s", "mov_text"]
    tags = [w for kind in ("g", "s:v:0", "s:a") for w in (f"-metadata:{kind}", f"location={PLACE}")]
    tags += ["-metadata", "title=Interview", "-metadata", f"comment=filmed at {PLACE}"]
    located, target = tmp_path / f"a.{source}", tmp_path / f"b.{result}"
    ffmpeg(*inputs, "-map", 0, "-map", 1, "-c", "copy", *cover, *tags, located)
    assert b"Champ de Mars" in located.read_bytes()
    write_back(located, target)
    content = target.read_bytes()
    assert [text for text in (b"48.85", b"Champ de Mars", b"loci") if text in content] == []
    with av.open(str(target)) as file:
        assert file.metadata["title"] == "Interview"
        if source == result:
            picture = bytes(next(file.demux(file.streams.video[1])))
            assert PIL.Image.open(io.BytesIO(picture)).size == (360, 288)


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])
def test_a_restored_video_keeps_its_tracks_subtitles_chapters_and_timecode(
    suffix, gallery, ffmpeg, tiny, tmp_path
):
    (tmp_path / "s.srt").write_text(SUBTITLES)
    (tmp_path / "c.txt").write_text(CHAPTERS)
    inputs = ["-i", tiny, "-i", tmp_path / "s.srt", "-i", tmp_path / "c.txt", "-map_chapters", 2]
    maps = ["-map", "0:v", "-map", "0:a", "-map", "0:a", "-map", 1, "-c:v", "copy", "-ac:a:0", 6]
    tags = ["-timecode", "10:00:00:00", "-metadata:s:a:1", "language=ger", "-c:s", "mov_text"]
    ffmpeg(*inputs, *maps, *tags, source := tmp_path / "a.mov")
    (done,) = enface.hallucinate_each(source, gallery, tmp_path / f"b.{suffix}", scale=2)
    assert "bin blue" in ffmpeg("-i", done.target, "-f", "srt", "-").decode()
    with av.open(str(done.target)) as file:
        assert [stream.layout.nb_channels for stream in file.streams.audio] == [6, 1]
        assert file.streams.audio[1].language in ("deu", "ger")
        assert [chapter["metadata"]["title"] for chapter in file.chapters()] == ["Opening"]
        tags = {name.lower(): value for name, value in file.streams.video[0].metadata.items()}
        assert tags["timecode"] == "10:00:00:00"
    assert (
        abs(scenes.lag_seconds(*(on_pictures_clock(p, 2) for p in (done.target, source)))) < 0.002
    )


def test_flat_hdr_colours_stay_flat_and_the_loss_of_range_is_named(
    gallery, ffmpeg, tiny, tmp_path, caplog
):
    flat = "format=yuv420p10le,geq=lum=if(lt(X\\,20)\\,502\\,p(X\\,Y)):cb=450:cr=578"
    tags = ["-color_primaries", "bt2020", "-colorspace", "bt2020nc", "-color_trc", "arib-std-b67"]
    ffmpeg("-i", tiny, "-vf", flat, *tags, "-qp", 0, hdr := tmp_path / "hlg.mp4")
    (done,) = enface.hallucinate_each(hdr, gallery, tmp_path / "b.mkv", scale=2, box="32,12,24,32")
    assert np.ptp(scenes.read_frames(done.target)[0][:, :, :24], axis=(1, 2)).max() <= 1
    assert "will lack its high dynamic range" in caplog.text


@pytest.mark.parametrize(
    "coding", [("libx264", "-bf", 3), ("libx264", "-bf", 0), ("mpeg4", "-bf", 2)]
)
@pytest.mark.parametrize("source", ["mp4", "mkv"])
def test_an_avi_file_stays_in_sync_though_frames_are_reordered(
    coding, source, ffmpeg, talk, tmp_path
):
    maps = [
        "-map",
        "0:v",
        "-map",
        "0:a",
        "-map",
        "0:a",
        "-c:a",
        "aac" if source == "mp4" else "flac",
    ]
    ffmpeg("-i", talk, *maps, "-c:v", *coding, path := tmp_path / f"a.{source}")
    enface.sync(path, avi := tmp_path / "b.avi", offset=0.1)
    assert ffmpeg("-xerror", "-i", avi, "-an", "-vsync", 0, "-f", "md5", "-") == ffmpeg(
        "-i", path, "-an", "-vsync", 0, "-f", "md5", "-"
    )
    assert [frame.time for frame in Video(avi)][:49] == pytest.approx(np.arange(49) / 25, abs=0.002)
    for track in (1, 2):
        lag = scenes.lag_seconds(on_pictures_clock(avi, track), scenes.sweeps(2.0))
        assert lag == pytest.approx(-0.1, abs=0.003)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_float_recorder_that_peaks_over_one_is_not_clipped(suffix, ffmpeg, talk, tmp_path):
    wavfile.write(tmp_path / "loud.wav", scenes.RATE, 7 * scenes.sweeps(2.0))
    enface.sync(talk, joined := tmp_path / f"j.{suffix}", audio=tmp_path / "loud.wav", offset=0)
    sound, wanted = on_pictures_clock(joined)[:30000], scenes.sweeps(2.0)[:30000]
    if suffix == "mp4":  # players clip what AAC decodes to
        sound = sound.clip(-1, 1)
    assert np.corrcoef(sound, wanted)[0, 1] > 0.998


def test_retiming_resamples_cuts_and_pads_to_the_sample(tmp_path):
    time = np.arange(12 * 8000) / 8000
    wavfile.write(tmp_path / "clock.wav", 8000, (time / 12).astype(np.float32))
    pieces = (Piece(end=3, lag=0.5), Piece(3, 6, lag=1.5), Piece(start=6.5, lag=1.0))
    retiming = Retiming(pieces, drift=0.04)
    heard = 12 * np.hstack(list(retiming.blocks(Sound(tmp_path / "clock.wav"), 9.0)))[0]
    assert len(heard) == 9 * 8000
    moments = np.array([0.1, 2.9, 3.1, 5.9, 6.6, 8.9])
    expected = 1.04 * (moments + np.repeat([0.5, 1.5, 1.0], 2))
    assert heard[(8000 * moments).round().astype(int)] == pytest.approx(expected, abs=3e-4)
    assert retiming.picture_time(expected) == pytest.approx(moments)
    assert not heard[48000:52000].any()
