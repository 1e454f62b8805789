"""What `enhance` keeps of a file, what it reports, and asking it for less."""

import json
import logging
from pathlib import Path

import av
import numpy as np
import pytest
import scenes
from scipy.io import wavfile

import enface
from enface.core.errors import InputError, UsageError
from enface.datasets import cogmhear
from enface.evaluation.enhancement.metrics import si_sdr
from enface.media.audio import Sound

# It is untrained, and halves everything.
HALVING = Path(__file__).parents[1] / "samples" / "enhance-mask-v1.safetensors"
SWEEP = scenes.sweeps(2.5)


def recording(path, samples):
    wavfile.write(path, 16000, samples)
    return path


@pytest.mark.parametrize("volume", [20, 1e-4])
def test_a_float_recording_is_neither_clipped_nor_rounded(volume, tmp_path):
    source = recording(tmp_path / "in.wav", volume * SWEEP)
    _, result = wavfile.read(enface.enhance(source, tmp_path / "out.wav", model=HALVING))
    assert result.dtype == np.float32
    assert si_sdr(result, SWEEP) > 40
    assert result.max() == pytest.approx(0.2 * volume, rel=0.05)
    flac = Sound(enface.enhance(source, tmp_path / "out.flac", model=HALVING))
    assert flac.depth == "24"
    assert si_sdr(flac.read_mono(16000), SWEEP) > 40


def test_the_result_and_what_was_removed_add_up_and_are_reported(cli, tmp_path):
    source, kept, rest = (
        recording(tmp_path / "in.wav", SWEEP),
        tmp_path / "a.wav",
        tmp_path / "b.wav",
    )
    less = ["--model", HALVING, "--strength", 0.5]
    result = cli("enhance", source, "-o", kept, "--removed", rest, *less, "--json")
    assert np.allclose(wavfile.read(kept)[1] + wavfile.read(rest)[1], SWEEP, atol=1e-6)
    (report,) = json.loads(result.stdout)
    # Three quarters and one quarter of the amplitude are nine tenths and one tenth of the power.
    assert (report["kept"], report["noise"]) == pytest.approx((0.9, 0.1), abs=0.02)
    assert [second["end"] for second in report["seconds"]] == [1, 2, 2.5]
    assert "as noise and 0% as other voices" in result.stderr


def test_no_strength_changes_nothing():
    assert np.array_equal(enface.enhance_samples(SWEEP, rate=16000, strength=0), SWEEP)


def test_a_result_that_is_next_to_nothing_is_warned_of(tmp_path, caplog):
    hiss = np.random.default_rng(0).normal(0, 0.1, 48000).astype(np.float32)
    with caplog.at_level(logging.WARNING):
        enface.enhance(recording(tmp_path / "in.wav", hiss), tmp_path / "out.wav")
    assert "next to nothing is left" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strength": 1.5}, "from 0 to 1"),
        ({"noise_only": True, "only_seen": True}, "give one of them"),
        ({"face": "all"}, "writes a folder"),
        ({"removed": "rest.mp3"}, "must end in"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message, talk, tmp_path):
    with pytest.raises(UsageError, match=message):
        enface.enhance(talk, tmp_path / "out.wav", **options)


def test_a_video_keeps_what_belongs_to_it_but_not_its_place(talk, ffmpeg, tmp_path):
    (tmp_path / "s.srt").write_text("1\n00:00:00,500 --> 00:00:01,500\nhello\n")
    chapter = "[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=2000\ntitle=Opening\n"
    (tmp_path / "c.txt").write_text(f";FFMETADATA1\n{chapter}")
    inputs = ["-i", talk, "-i", tmp_path / "s.srt", "-i", tmp_path / "c.txt", "-map_chapters", 2]
    hevc = [
        "-c:v",
        "libx265",
        "-x265-params",
        "log-level=none",
        "-preset",
        "ultrafast",
        "-tag:v",
        "hvc1",
    ]
    tags = ["-metadata", "location=+48.8583+002.2945/", "-metadata:s:a", "language=fra"]
    source = tmp_path / "phone.mov"
    ffmpeg(*inputs, *hevc, *tags, "-timecode", "01:02:03:04", "-c:s", "mov_text", source)
    output = enface.enhance(source, tmp_path / "out.mov", model=HALVING).path
    assert b"48.8583" in source.read_bytes()
    assert b"48.8583" not in output.read_bytes()
    assert "hello" in ffmpeg("-i", output, "-f", "srt", "-").decode()
    with av.open(str(output)) as file:
        assert file.streams.video[0].codec_context.codec_tag == "hvc1"
        assert file.streams.video[0].metadata["timecode"] == "01:02:03:04"
        assert file.streams.audio[0].language == "fra"
        assert len(file.chapters()) == 1


def test_footage_that_was_trimmed_off_does_not_return(talk, ffmpeg, tmp_path):
    ffmpeg("-ss", 1, "-i", talk, "-c", "copy", trimmed := tmp_path / "trimmed.mp4")
    output = enface.enhance(trimmed, tmp_path / "out.mp4", model=HALVING).path
    assert len(scenes.read_frames(output)[0]) == len(scenes.read_frames(trimmed)[0]) == 25
    with pytest.raises(InputError, match="trimmed"):
        enface.enhance(trimmed, tmp_path / "out.mkv", model=HALVING)


def test_a_sound_file_lines_up_with_the_first_frame(talk, ffmpeg, tmp_path):
    sound = ["-itsoffset", 0.5, "-i", recording(tmp_path / "in.wav", SWEEP)]
    maps = ["-map", "0:v", "-map", "1:a", "-c", "copy"]
    ffmpeg("-i", talk, *sound, *maps, late := tmp_path / "late.mkv")
    _, result = wavfile.read(enface.enhance(late, tmp_path / "out.wav", model=HALVING))
    assert scenes.lag_seconds(result, SWEEP) == pytest.approx(0.5, abs=0.002)


def test_without_an_output_the_result_holds_what_a_file_would(tmp_path):
    source = recording(tmp_path / "in.wav", SWEEP)
    held = enface.enhance(source, model=HALVING)
    written = enface.enhance(source, tmp_path / "out.wav", model=HALVING)
    np.testing.assert_array_equal(held.samples[0], wavfile.read(written)[1])
    np.testing.assert_allclose(held.samples[0] + held.rest[0], SWEEP, atol=1e-5)
    assert (held.rate, held.path, held.reports[0].kept) == (16000, None, written.reports[0].kept)
    assert repr(held).startswith(f"<Enhanced: {len(SWEEP) / 16000:.1f} s at 16000 Hz;")
    with pytest.raises(enface.UsageError, match="leave out `output`"):
        _ = written.samples


def test_everyone_gets_a_track(tmp_path):
    pair = map(np.hstack, zip(scenes.talking_frames(), scenes.talking_frames(True), strict=True))
    video = scenes.write_clip(tmp_path / "pair.mp4", list(pair), scenes.sweeps(2))
    reports = []
    folder = enface.enhance(video, tmp_path / "voices", face="all", report=reports.append).path
    assert sorted(path.name for path in folder.iterdir()) == [
        "face-1.wav",
        "face-2.wav",
        "rest.wav",
    ]
    assert [report.face for report in reports] == [1, 2]

    for suffix in ("mov", "mkv"):
        path = enface.enhance(video, tmp_path / f"tracks.{suffix}", face="all").path
        with av.open(path) as written:
            tags = [{k.lower(): v for k, v in s.metadata.items()} for s in written.streams.audio]
        assert [own["handler_name"] for own in tags] == ["face 1", "face 2", "rest"]
        whole, *tracks = (
            sound.read_mono(16000, length=30000)
            for sound in (*enface.Video(video).sounds(), *enface.Video(path).sounds())
        )
        assert si_sdr(sum(tracks), whole) > 50


def test_scenes_of_the_fourth_challenge_list_their_interferers(tmp_path):
    scene = {"scene": "S1", "SNR": -3, "interferers": [{"type": "speech"}, {"type": "music"}]}
    (tmp_path / "metadata").mkdir()
    cogmhear.metadata_file(tmp_path, "dev").write_text(json.dumps([scene]))
    assert cogmhear.read_entries(tmp_path, "dev")[0].kind == "music+speech"
