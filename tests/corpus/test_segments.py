"""From a recording of several shots to clips with labels."""

import csv
import shutil

import numpy as np
import pytest
import scenes
import sentencepiece
from scipy.io import wavfile

import enface
from enface.datasets.example import Example
from enface.datasets.splits import with_training_split
from enface.datasets.timings import Timings
from enface.media.audio import Sound

SUBTITLES = """1
00:00:00,600 --> 00:00:02,600
<i>Bin blue,</i> at F two now. [laughs]

2
00:00:06,700 --> 00:00:08,900
Late words
"""


def manifest(corpus):
    with (corpus / "manifest.csv").open() as table:
        return list(csv.DictReader(table))


@pytest.fixture(scope="module")
def show(data, ffmpeg, tmp_path_factory):
    """Three seconds each: a sentence, a mute face under another's voice, and a late sentence."""
    folder = tmp_path_factory.mktemp("show")
    first, late = data / "grid/s1/bbaf2n.mp4", data / "grid/others/s4_bgbu2a.mp4"
    listener, voice = data / "grid/others/s27_bbbp8n.mp4", data / "grid/others/s5_lbax4n.mp4"
    sounds = [
        f"[{k}:a]adelay={ms}:all=1,apad,atrim=0:3[a{k}];" for k, ms in [(0, 0), (3, 0), (2, 200)]
    ]
    mute = "[1:v]reverse[mute];"
    graph = "".join(sounds) + mute + "[0:v][a0][mute][a3][2:v][a2]concat=n=3:v=1:a=1"
    inputs = [word for clip in (first, listener, late, voice) for word in ("-i", clip)]
    ffmpeg(*inputs, "-filter_complex", graph, "-r", 25, "-c:a", "flac", folder / "show.mkv")
    return folder


def test_each_seen_utterance_is_a_clip_and_thresholds_move_without_work(show, inline, tmp_path):
    result = enface.prepare(show, tmp_path, segment=True, outputs="mouth,track")
    own, off_screen, late = manifest(tmp_path)
    assert (result.done, result.left_out, result.failed) == (2, 1, 0)
    assert [row["status"] for row in (own, off_screen, late)] == ["done", "left-out", "done"]
    assert 0.5 < float(own["start"]) < 0.95 < 2.1 < float(own["end"]) < 2.6
    assert own["speaker"] != late["speaker"]
    assert float(late["offset"]) == pytest.approx(0.2, abs=0.05)
    # The clip's own sound is in step with its lips.
    written = Sound(tmp_path / late["clip"] / "mouth.mp4").read_mono(16000)
    start = float(late["start"]) + float(late["offset"])
    source = Sound(show / "show.mkv").read_mono(16000, start=start, length=len(written))
    assert abs(scenes.lag_seconds(written, source)) < 0.005
    assert len(enface.Track.load(tmp_path / own["clip"] / "track.npz")) == int(own["frames"])
    assert "<video" in result.report.read_text()

    for least, count in [(0, 3), (None, 2)]:
        again = enface.prepare(show, tmp_path, segment=True, outputs="mouth,track", min_sync=least)
        assert (again.new, again.done, len(list(tmp_path.glob("show/*/*/mouth.mp4")))) == (
            0,
            count,
            count,
        )


def test_subtitles_label_the_clips_of_a_recipe(show, inline, tmp_path):
    raw = shutil.copytree(show, tmp_path / "raw")
    (raw / "show.en.srt").write_text(SUBTITLES, "utf-16")
    enface.prepare(raw, root := tmp_path / "out", segment=True, layout="av-hubert")
    said = {(root / f"433h_data/{split}.wrd").read_text() for split in ("train", "valid")}
    assert said == {"bin blue at f two now\n", "late words\n"}
    pieces = sentencepiece.SentencePieceProcessor(str(root / "spm1000/spm_unigram1000.model"))
    listed = {
        line.split()[0]
        for line in (root / "433h_data/dict.wrd.txt").read_text("utf-8").splitlines()
    }
    assert set(pieces.encode("late blue", out_type=str)) <= listed
    _, row = (root / "433h_data/train.tsv").read_text().splitlines()
    _, _, wav, frames, samples = row.split("\t")
    assert len(wavfile.read(wav)[1]) == int(samples) == 640 * int(frames)


def test_whisper_gives_timed_words(show, inline, tmp_path):
    options = {"transcribe": True, "whisper": "tiny", "language": "English", "outputs": "mouth"}
    enface.prepare(show, tmp_path, segment=True, **options)
    row = manifest(tmp_path)[0]
    assert (row["labelled_by"], row["transcript"].split()[-1]) == (
        "model: openai/whisper-tiny",
        "now",
    )
    timings = Timings(tmp_path / "timings.csv", [row["clip"]], None)
    last = timings.of(row["clip"], tuple(row["transcript"].split()))[-1]
    assert float(row["start"]) + last.start == pytest.approx(1.89, abs=0.15)


def test_word_times_give_a_clip_a_word(show, inline, tmp_path):
    raw = shutil.copytree(show, tmp_path / "raw")
    (raw / "show.csv").write_text("Start;End;Word\n1,18;1,36;Blue\n1,64;1,89;two\n")
    enface.prepare(raw, root := tmp_path / "out", segment=True, layout="lrw")
    assert (root / "labels.txt").read_text().split() == ["BLUE", "TWO"]
    assert np.load(next(root.glob("TWO/train/*.npz")))["data"].shape == (29, 96, 96)


def test_whole_clips_get_an_offset_and_the_report_leads_with_the_dubbed(
    data, ffmpeg, inline, tmp_path
):
    (raw := tmp_path / "raw").mkdir()
    # Free speech: GRID's sentences share one rhythm, so one dubbed with another is often unclear.
    first, second = data / "grid/s1/bbaf2n.mp4", data / "speech/test/1688-142285-0000.opus"
    ffmpeg("-i", first, "-af", "adelay=300:all=1", "-c:v", "copy", raw / "late.mkv")
    ffmpeg("-i", first, "-i", second, "-map", "0:v", "-map", "1:a", "-t", 3, raw / "z.mkv")
    result = enface.prepare(raw, tmp_path / "out", outputs="pose")
    late, dubbed = manifest(tmp_path / "out")
    assert float(late["offset"]) == pytest.approx(0.3, abs=0.04)
    assert float(late["sync"]) > 0.9 > 0.5 > float(dubbed["sync"])
    page = result.report.read_text()
    assert page.index("<b>z.mkv") < page.index("<b>late.mkv")


def test_long_clips_are_cut_at_word_times_and_tags_are_dropped(short, ffmpeg, inline, tmp_path):
    (raw := tmp_path / "lrs3/pretrain/a").mkdir(parents=True)
    ffmpeg("-stream_loop", 29, "-i", short, "-s", "240x192", "-preset", "ultrafast", raw / "1.mp4")
    words = "".join(
        f"{w} {3 * k} {3 * k + 2.5} 9.1\n" for k, w in enumerate(["A", "{LG}", "C", "D", "E", "F"])
    )
    (raw / "1.txt").write_text(
        f"Text:  A {{LG}} C D E F\nConf:  3\n\nWORD START END ASDSCORE\n{words}"
    )
    enface.prepare(tmp_path / "lrs3", root := tmp_path / "out", layout="auto-avsr")
    assert [path.read_text() for path in sorted(root.rglob("0?.txt"))] == ["A C D E\n", "F\n"]
    rows = (root / "labels/lrs3_train_transcript_lengths_seg16s.csv").read_text().splitlines()
    assert sorted(int(row.split(",")[2]) for row in rows) == [63, 363]
    assert all("1" not in row.split(",")[3].split() for row in rows)  # the id of <unk>


def test_everyone_gets_a_folder(inline, tmp_path):
    (raw := tmp_path / "raw").mkdir()
    pair = map(np.hstack, zip(scenes.talking_frames(), scenes.talking_frames(True), strict=True))
    scenes.write_clip(raw / "pair.mp4", list(pair)[:10])
    enface.prepare(raw, tmp_path / "out", face="all", outputs="pose")
    assert [row["clip"] for row in manifest(tmp_path / "out")] == ["pair/face-1", "pair/face-2"]
    assert (tmp_path / "out/pair/face-2/pose.csv").exists()


def test_voxceleb_s_dev_is_trained_on(tmp_path):
    vox = [
        Example(tmp_path, "dev/a.mp4", split="val"),
        Example(tmp_path, "test/b.mp4", split="test"),
    ]
    assert [example.split for example in with_training_split(vox)] == ["train", "test"]


@pytest.mark.parametrize("lit", ["eq(n,30)+eq(n,40)+eq(n,48)", "between(n,35,37)"])
def test_a_flash_does_not_break_a_sentence(lit, data, ffmpeg, tmp_path):
    plain = data / "grid/s1/bbaf2n.mp4"
    ffmpeg(
        "-i", plain, "-vf", f"eq=brightness=0.3:enable='{lit}'", "-c:a", "copy", tmp_path / "a.mp4"
    )
    (wanted,), (found,) = enface.segment(plain), enface.segment(tmp_path / "a.mp4")
    assert (found.start, found.end) == pytest.approx((wanted.start, wanted.end), abs=0.05)
    assert (found.cause, found.sync > 0.75) == (None, True)


def test_segmenting_and_transcribing_work_without_a_corpus(show):
    with enface.Clip(show / "show.mkv") as clip:
        first, _, late = enface.segment(clip)
        (said,) = enface.transcribe(clip, [first], whisper="tiny", language="en")
    assert (late.offset, late.face != first.face) == (pytest.approx(0.2, abs=0.05), True)
    assert (said.words[-1].text, first.start + said.words[-1].start) == (
        "now",
        pytest.approx(1.89, abs=0.15),
    )


def test_corrections_last_and_cost_no_tracking(show, inline, tmp_path, caplog):
    raw = shutil.copytree(show, tmp_path / "raw")
    (raw / "show.srt").write_text(SUBTITLES)
    options = {"segment": True, "layout": "auto-avsr"}
    enface.prepare(raw, root := tmp_path / "out", **options)
    own, _, late = (row["clip"] for row in manifest(root))
    rows = [f"{own};bin blue soon;YES;anna;test", f"{late};;no", "x;;no"]
    table = "\n".join(["Clip;Transcript;Keep;Speaker;Split", *rows])
    (root / "corrections.csv").write_text(table)
    for _ in range(2):
        again = enface.prepare(raw, root, min_confidence=1, overwrite=True, **options)
        assert (again.new, again.done) == (0, 1)
    first, _, last = manifest(root)
    wanted = ["bin blue soon", "anna", "test", "corrections"]
    assert [first[name] for name in ("transcript", "speaker", "split", "labelled_by")] == wanted
    assert [path.read_text().strip() for path in root.glob("raw/**/*.txt")] == ["BIN BLUE SOON"]
    assert (last["code"], len(list(root.glob("raw/**/*.mp4")))) == ("dropped", 1)
    assert "name no clip that was written: x" in caplog.text
    assert (root / "corrections.csv").read_text() == table

    (root / "corrections.csv").write_text(f"clip,keep\n{late},maybe\n")
    with pytest.raises(enface.InputError, match="line 2: keep must be yes, no or empty"):
        enface.prepare(raw, root, **options)
    (root / "corrections.csv").unlink()
    assert enface.prepare(raw, root, **options).done == 2


def test_a_label_that_nobody_could_say_in_the_time_is_held(show, inline, tmp_path):
    raw = shutil.copytree(show, tmp_path / "raw")
    (raw / "show.srt").write_text(SUBTITLES.replace("Late words", "late words here " * 9))
    enface.prepare(raw, root := tmp_path / "out", segment=True, outputs="mouth")
    first, _, late = manifest(root)
    assert (first["status"], late["code"]) == ("done", "too-many-words")
    assert not (root / late["clip"] / "mouth.mp4").exists()


def test_whisper_spells_numbers_as_they_were_said(data):
    (said,) = enface.transcribe(data / "grid/others/s4_bwif7n.mp4", whisper="tiny", language="en")
    assert ("seven" in said.text, any(map(str.isdigit, said.text))) == (True, False)
