import csv
import json

import av
import numpy as np
import pytest
from scipy.io import wavfile

import enface
from enface.core.errors import InputError, UsageError

SUBTITLES = "1\n00:00:00,500 --> 00:00:01,500\nbin blue\n"
CHAPTERS = ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=2000\ntitle=Opening\n"


def packets(path):
    with av.open(str(path)) as file:
        return [bytes(packet) for packet in file.demux(video=0)]


def test_a_late_sound_is_measured_and_moved_and_all_else_is_kept(cli, ffmpeg, talks, tmp_path):
    (tmp_path / "s.srt").write_text(SUBTITLES)
    (tmp_path / "c.txt").write_text(CHAPTERS)
    late, fixed = tmp_path / "late.mp4", tmp_path / "fixed.mp4"
    inputs = ["-i", talks[0], "-i", tmp_path / "s.srt", "-i", tmp_path / "c.txt"]
    maps = ["-map", "0:v", "-map", "0:a", "-map", "0:a", "-map", "1", "-map_chapters", 2]
    ffmpeg(*inputs, *maps, "-c:v", "copy", "-af", "adelay=400:all=1", "-c:s", "mov_text", late)
    result = cli("sync", late, "-o", fixed, "--json")
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout)
    assert (found["path"], found["verdict"]) == (str(late), "match")
    assert found["offset"] == pytest.approx(0.4, abs=0.04)
    assert enface.sync(fixed).offset == pytest.approx(0, abs=0.01)
    assert packets(fixed) == packets(late)
    assert "bin blue" in ffmpeg("-i", fixed, "-f", "srt", "-").decode()
    with av.open(str(fixed)) as file:
        assert len(file.streams.audio) == 2
        assert [chapter["metadata"]["title"] for chapter in file.chapters()] == ["Opening"]


def test_a_recorder_that_started_early_is_aligned(ffmpeg, talks, tmp_path):
    ffmpeg("-i", talks[0], "-af", "adelay=7500:all=1", recorder := tmp_path / "recorder.wav")
    found = enface.sync(talks[0], tmp_path / "both.mkv", audio=recorder, max_offset=30)
    assert found.offset == pytest.approx(7.5, abs=0.04)
    assert enface.sync(tmp_path / "both.mkv").offset == pytest.approx(0, abs=0.01)


def test_nothing_is_written_without_a_match(talk, tmp_path):
    wavfile.write(silence := tmp_path / "silence.wav", 16000, np.zeros(32000, np.int16))
    assert enface.sync(talk, audio=silence).verdict == "unknown"
    with pytest.raises(InputError, match="nothing was written"):
        enface.sync(talk, tmp_path / "fixed.mp4", audio=silence)
    with pytest.raises(UsageError, match="max_offset"):
        enface.sync(talk, max_offset=float("nan"))
    assert list(tmp_path.iterdir()) == [silence]


def test_the_face_that_is_heard_is_the_speaker(cli, ffmpeg, talks, tmp_path):
    pair = tmp_path / "pair.mkv"
    beside = ["-filter_complex", "hstack", "-map", "1:a", "-preset", "ultrafast"]
    ffmpeg("-i", talks[0], "-i", talks[1], *beside, pair)
    result = cli("speakers", pair, "-o", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    with (tmp_path / "out/speakers.csv").open() as table:
        turns = list(csv.DictReader(table))
    assert {turn["face"] for turn in turns} == {"2"}
    assert 3 < sum(float(turn["end"]) - float(turn["start"]) for turn in turns) < 7
    assert len((tmp_path / "out/speakers.rttm").read_text().splitlines()) == len(turns)
    assert (tmp_path / "out/timeline.png").stat().st_size
    assert np.nanmin(enface.track(pair, face="speaking").position[:, 0]) > 360


def test_the_evaluation_scores_a_folder_of_clips(talks, tmp_path):
    for name, path in zip("ab", talks, strict=True):
        (tmp_path / f"{name}.mkv").symlink_to(path)
    rows = enface.evaluate_sync(tmp_path, methods="dynamic")
    (row,) = (row for row in rows if row["group"] == "all")
    assert (row["clips"], row["real_match"], row["offsets"]) == (2, 100, 20)
    assert row["offset_found"] >= 90


def test_replaced_results_leave_none_of_the_earlier_ones(talk, tmp_path):
    (tmp_path / "speakers.srt").write_text("the user's own")
    enface.speakers(talk, tmp_path)
    enface.speakers(talk, tmp_path, overwrite=True)
    assert (tmp_path / "speakers.srt").exists()
    (tmp_path / "speakers.csv").write_text("start,end,face,text\n")  # as after `transcribe`
    enface.speakers(talk, tmp_path, overwrite=True)
    assert not (tmp_path / "speakers.srt").exists()
