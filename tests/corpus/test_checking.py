"""Labels are what was spoken, or their clips are held."""

import csv
import logging
import shutil

import pytest

import enface
from enface import Cause, Transcript
from enface.corpus.checking import LabelCheck


def manifest(corpus):
    with (corpus / "manifest.csv").open() as table:
        return {row["clip"]: row for row in csv.DictReader(table)}


def test_given_labels_are_checked_and_can_change_without_new_work(data, inline, tmp_path):
    raw = tmp_path / "raw"
    for split in ("train", "val"):  # so the second is not held as a duplicate
        (raw / split).mkdir(parents=True)
        shutil.copy(data / "grid/s1/bbaf2n.mp4", raw / split / "a.mp4")
    (raw / "train/a.txt").write_text("Bin blue at F 2 now.")
    (raw / "val/a.txt").write_text("Place white with Q soon.")
    options = {"transcribe": True, "whisper": "tiny", "outputs": "pose"}
    enface.prepare(raw, root := tmp_path / "out", **options)
    right, wrong = manifest(root).values()
    assert (right["transcript"], right["status"]) == ("Bin blue at F two now.", "done")
    assert (wrong["code"], wrong["language"]) == ("wrong-label", "en")
    assert float(wrong["text_score"]) < 0.6 < 0.8 < float(right["text_score"])
    (raw / "val/a.txt").write_text("bin blue at f two now")
    again = enface.prepare(raw, root, **options)
    assert (again.new, again.done) == (0, 2)


def test_unchecked_labels_are_said_to_be_so(corpus, inline, tmp_path, caplog):
    raw = corpus("a.mp4", "b.mp4", "c.mp4", "d.mp4")
    for name, text in zip(
        "abcd", ["Speaker 1: the 3%", "the 1,200", "word " * 9, "Text: IN 1984"], strict=True
    ):
        (raw / f"{name}.txt").write_text(text)
    with caplog.at_level(logging.INFO):
        enface.prepare(raw, root := tmp_path / "out", outputs="pose")
    assert [(row["transcript"][:17], row["code"]) for row in manifest(root).values()] == [
        ("the three percent", ""),
        ("the 1,200", "unread-number"),
        ("word word word wo", "too-many-words"),
        ("IN 1984", ""),
    ]
    assert "2 labels were not checked" in caplog.text


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        (Transcript("as palavras", language="pt", score=0.9), Cause.OTHER_LANGUAGE),
        (Transcript("drei Äpfel", language="de", score=0.9), None),
        (Transcript("drei Äpfel", language="de", score=0.7), Cause.WRONG_LABEL),
        (Transcript("drei Äpfel", (), "corrections", "de", score=0.7), None),
        (Transcript("3 Äpfel", language="de", score=0.9), Cause.UNREAD_NUMBER),
    ],
)
def test_other_languages(said, cause):
    assert LabelCheck(language="de")(said, 2.0).cause == cause


def test_late_subtitles_are_placed_and_timed_and_so_is_a_correction(data, ffmpeg, inline, tmp_path):
    (raw := tmp_path / "raw").mkdir()
    inputs = [word for n in ("bbaf2n", "pbao8n") for word in ("-i", data / f"grid/s1/{n}.mp4")]
    ffmpeg(*inputs, "-filter_complex", "concat=2:1:1", raw / "a.mp4")
    words = "Speaker 1: Bin blue at F 2 now. Place blue at O 8 now."
    (raw / "a.en-nP7-2PuUl7o.srt").write_text(f"1\n00:00:02,500 --> 00:00:08,000\n{words}\n")
    options = {"segment": True, "transcribe": True, "whisper": "base", "outputs": "pose"}
    enface.prepare(raw, root := tmp_path / "out", **options)
    first, second = manifest(root).values()
    assert (first["transcript"], first["mended"]) == ("Bin blue at F two now.", "")
    assert (second["transcript"], second["mended"]) == ("Place blue at O eight now.", "")
    assert first["labelled_by"] == second["labelled_by"] == "subtitles"

    (root / "corrections.csv").write_text(f"clip,transcript\n{second['clip']},plays blue 8 now\n")
    assert enface.prepare(raw, root, **options).new == 0
    assert manifest(root)[second["clip"]]["transcript"] == "plays blue eight now"
    with (root / "timings.csv").open() as table:
        timed = list(csv.DictReader(table))
    assert [row["word"] for row in timed[5:]] == ["now", "plays", "blue", "eight", "now"]
    assert float(first["start"]) + float(timed[5]["start_s"]) == pytest.approx(1.89, abs=0.08)
    assert all(0 <= float(row["score"]) <= 1 for row in timed)


def test_a_text_is_mended_unless_it_is_a_corpus_s_own(data, ffmpeg, inline, tmp_path, caplog):
    (raw := tmp_path / "raw").mkdir()
    inputs = ["-i", data / "grid/s1/bbaf2n.mp4", "-i", data / "speech/test/1688-142285-0002.opus"]
    ffmpeg(*inputs, "-map", "0:v", "-map", "1:a", "-c:v", "copy", raw / "a.mp4")
    (raw / "a.txt").write_text(spoilt := "You don't mean you considered me so silly?")
    (table := tmp_path / "labels.csv").write_text(f"clip,text\na,{spoilt}\n")
    options = {"transcribe": True, "whisper": "tiny", "outputs": "pose"}
    with caplog.at_level(logging.INFO):
        enface.prepare(raw, root := tmp_path / "out", **options)
    (row,) = manifest(root).values()
    assert row["transcript"] == "You don't mean that you thought me so silly?"
    assert (row["mended"], row["status"], "1 label was mended" in caplog.text) == (
        "2",
        "done",
        True,
    )
    assert enface.prepare(raw, root, transcripts=table, **options).new == 0
    (row,) = manifest(root).values()
    assert (row["transcript"], row["mended"], row["code"]) == (spoilt, "", "wrong-label")


def test_a_cue_that_begins_in_silence_costs_nothing(data, ffmpeg, inline, tmp_path):
    (raw := tmp_path / "raw").mkdir()
    late = "tpad=start_duration=3:start_mode=clone"
    ffmpeg(
        "-i", data / "grid/s1/bbaf2n.mp4", "-vf", late, "-af", "adelay=3000:all=1", raw / "a.mp4"
    )
    (raw / "a.csv").write_text("start,end,text\n0,4.2,bin\n4.2,5.2,blue at f two now\n")
    enface.prepare(raw, tmp_path / "out", segment=True, outputs="pose")
    (row,) = manifest(tmp_path / "out").values()
    assert (row["transcript"], row["status"]) == ("bin blue at f two now", "done")


def test_a_table_s_timed_words_label_the_segments(data, inline, tmp_path):
    (raw := tmp_path / "raw").mkdir()
    shutil.copy(data / "grid/s1/bbaf2n.mp4", raw)
    (raw / "bbaf2n.srt").write_text("1\n00:00:00,600 --> 00:00:02,600\nother words\n")
    options = {"segment": True, "outputs": "pose", "transcripts": data / "grid/s1.tsv"}
    enface.prepare(raw, tmp_path / "out", **options)
    (row,) = manifest(tmp_path / "out").values()
    assert (row["transcript"], row["labelled_by"]) == ("bin blue at f two now", "transcripts")
    assert "passed over bbaf2n.srt" in row["notice"]


def test_a_brief_loss_of_the_face_leaves_its_utterance_whole(data, ffmpeg, tmp_path):
    # The wide margin keeps the box from counting as a cut.
    hidden = "drawbox=100:110:150:170:gray:fill:enable='between(n,34,38)',pad=1280:540"
    plain = data / "grid/s1/bbaf2n.mp4"
    ffmpeg("-i", plain, "-vf", hidden, tmp_path / "a.mp4")
    assert not enface.track(tmp_path / "a.mp4").found[34:39].any()
    (wanted,), (found,) = enface.segment(plain), enface.segment(tmp_path / "a.mp4")
    assert (found.start, found.end) == pytest.approx((wanted.start, wanted.end), abs=0.05)


def test_both_sides_of_a_longer_loss_are_kept(data, ffmpeg, tmp_path):
    sentences = [
        part for name in ("bbaf2n", "bbaf3s") for part in ("-i", data / f"grid/s1/{name}.mp4")
    ]
    hidden = "drawbox=100:110:150:170:gray:fill:enable='between(n,68,80)',pad=1280:540"
    ffmpeg(
        *sentences,
        "-filter_complex",
        f"concat=2:1:1[v][a];[v]{hidden}",
        "-map",
        "[a]",
        tmp_path / "a.mp4",
    )
    before, after = enface.segment(tmp_path / "a.mp4", unbroken=[(0.5, 5.5)])
    assert (before.cause, after.cause, before.part != after.part) == (None, None, True)
    assert (before.end, after.start) == pytest.approx((68 / 25, 81 / 25), abs=0.05)
