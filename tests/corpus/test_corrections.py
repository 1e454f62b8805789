"""What corrections.csv changes, and what it leaves alone."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st

import enface
from enface.corpus.clips import CorpusClip
from enface.corpus.corrections import Correction, read_corrections
from enface.corpus.reviewing.edits import Edit, save_edits
from enface.text.alignment.word_times import retimed
from enface.text.words import TimedWord, split_words

TIMED = [TimedWord(word, k, k + 0.8) for k, word in enumerate(["bin", "blue", "at", "once"])]


def four_people(own):
    for name in "abcd":
        own.record(f"{name}1", name, "bin blue now", "place red soon")
        own.record(f"{name}2", name, "set green again")
    own.prepare()
    return own


def test_a_person_who_is_moved_and_joined_takes_new_recordings_along(project):
    own = four_people(project(val=0.25, test=0.25))
    first, second = (name[0] for name, splits in own.splits().items() if splits == {"train"})
    joined = [f"{clip},{first}1/face-1," for clip in own.manifest() if clip[0] == second]
    own.correct("clip,speaker,split", f"{first}1/face-1/0,,test", *joined)
    own.prepare()
    own.record("new1", first, "go")
    own.record("new2", second, "go")
    own.prepare()
    rows = [row for clip, row in own.manifest().items() if clip[0] in (first, second, "n")]
    assert [(row["speaker"], row["split"]) for row in rows] == [(f"{first}1/face-1", "test")] * 8


def test_giving_a_clip_away_moves_no_other_and_joins_split_nobody(project, caplog):
    own = four_people(project(layout="av-hubert", val=0.25, test=0.25))
    before = own.column("split")
    tested, trained = (next(c for c in before if before[c] == split) for split in ("test", "train"))
    speaker = own.column("speaker")[trained]
    own.correct("clip,speaker", f"{tested},{speaker}")
    for _ in range(2):
        own.prepare()
        assert own.column("split") == before | {tested: "train"}
    own.correct(
        "clip,speaker", *(f"{clip},{speaker}" for clip in before if before[clip] != "train")
    )
    own.prepare()
    assert set(own.column("split").values()) == {"train"}
    assert "the val split is empty" in caplog.text


def test_the_tokenizer_stays_until_a_new_one_is_asked_for_and_spells_every_split(project):
    own = project(layout="auto-avsr")
    own.record("test/t", "t", "größe ωμέγας")
    own.prepare()
    four_people(own)

    def lists():
        return {
            name: text for name, text in own.contents().items() if name.startswith(("spm", "lab"))
        }

    before = lists()
    assert re.search(b"[A-Z]{2}", before["spm/unigram/unigram5000_units.txt"])  # it was trained
    assert b" 1 " not in before["labels/raw_test_transcript_lengths_seg16s.csv"].replace(
        b"\n", b" "
    )
    own.correct("clip,transcript", "a1/face-1/0,bin blue wow")
    own.prepare()
    lines = [
        {line for text in each.values() for line in text.split(b"\n")} for each in (before, lists())
    ]
    assert [line.split(b",")[1] for line in lines[1] - lines[0]] == [
        b"raw_video_seg16s/a1/face-1/0.mp4"
    ]
    timings = list(csv.reader((own.root / "timings.csv").read_text("utf-8").splitlines()))
    assert timings[3] == ["a1/face-1/0", "0.5", "0.75", "wow", ""]

    own.correct("clip,transcript", "a1/face-1/0,bin blüe ñow")
    own.record("more", "e", *["quite other words here"] * 9)
    own.prepare()
    units = "spm/unigram/unigram5000_units.txt"
    assert lists()[units].startswith(before[units])
    pieces = sentencepiece.SentencePieceProcessor(str(own.root / "spm/unigram/unigram5000.model"))
    assert pieces.decode(pieces.encode("BLÜE ÑOW QUITE")) == "BLÜE ÑOW QUITE"
    own.prepare(new_tokenizer=True)
    assert not lists()[units].startswith(before[units])


@pytest.mark.parametrize(
    ("label", "starts"),
    [
        ("Bin blew at once!", [0, 1, 2, 3]),
        ("bin at once", [0, 2, 3]),
        ("bin blue at on ce", [0, 1, 2, 3, 3.4]),
        ("bin blue up at once", [0, 1, 2, 2.4, 3]),
    ],
)
def test_a_changed_label_keeps_the_times_of_its_words(label, starts):
    assert [word.start for word in retimed(TIMED, split_words(label))] == starts


@given(st.lists(st.sampled_from(["bin", "blue", "at", "once", "a"]), min_size=1, max_size=8))
def test_any_label_gets_all_its_words_in_order_or_none(words):
    timed = retimed(TIMED, words)
    edges = [time for word in timed for time in (word.start, word.end)]
    assert [word.text for word in timed] in (words, [])
    assert edges == sorted(edges)


@pytest.mark.parametrize(
    "said",
    [
        enface.Transcript(),
        enface.Transcript(
            'a "b"\nç', tuple(TIMED), "subtitles", "fr", 0.0, 2, ("a", ""), "b", True
        ),
    ],
)
def test_a_label_is_recorded_whole(said):
    clip = CorpusClip.of("a", enface.Segment(), said)
    assert replace(clip.said, words=clip.timed_words) == said


def test_what_matches_nothing_is_named_and_notes_are_not(project, caplog):
    own = four_people(project())
    own.correct(
        "My notes,clip,Keep?,drop,label,split",
        "checked up to here,,,,,",
        "only a note,nowhere,,,,",
        ",a1/face-1/0,no,x,laughing,tset",
        ",a1/face-1/9,,,,test",
    )
    own.prepare()
    assert own.manifest()["a1/face-1/0"]["transcript"] == "bin blue now"
    for text in (caplog.text, (own.root / "report.html").read_text()):
        assert "speaker and split do: Keep?, drop, label" in text
        assert "name no clip that was written: a1/face-1/9" in text
        assert "makes a new split, tset" in text
        assert "nowhere" not in text


@pytest.mark.parametrize(
    ("separator", "encoding"),
    [(",", "utf-8-sig"), ("\t", "utf-16"), (";", "cp1250"), (";", "cp1252")],
)
def test_a_save_keeps_two_line_notes_and_the_file_s_letters(separator, encoding, tmp_path):
    note = "škoda, či ne" if encoding != "cp1252" else "déjà “vu”"
    rows = [["Clip", "Why", "Keep"], ["a", f'"{note}\nsecond line"', "no"], ["", " alone ", ""]]
    text = "Title\r\n" + "".join(separator.join(row) + "\r\n" for row in rows)
    (path := tmp_path / "corrections.csv").write_bytes(text.encode(encoding))
    save_edits(tmp_path, [Edit("a", "keep", False, True), Edit("=b", "keep", None, False)])
    added = f"./=b{separator * 2}no\r\n"
    assert path.read_bytes() == (text.replace(f"{separator}no", f"{separator}yes") + added).encode(
        encoding
    )
    save_edits(tmp_path, [Edit("a", "transcript", None, '-привет, "you"')])
    assert read_corrections(tmp_path, is_by_word=False).rows == {
        "a": Correction('-привет, "you"', keep=True),
        "=b": Correction(keep=False),
    }


def test_a_word_clip_moves_to_its_split_s_folder_beside_one_of_the_same_stem(
    corpus, inline, tmp_path
):
    raw, root = corpus("GO/train/a.mp4", "GO/val/a.mp4", "UP/train/b.mp4"), tmp_path / "out"
    enface.prepare(raw, root, layout="lrw")
    (root / "corrections.csv").write_text("clip,split\nGO/train/a,val\nUP/train/b,test\n")
    assert enface.prepare(raw, root, layout="lrw").new == 0
    clips = list(enface.Corpus(root))
    assert [clip.name for clip in clips] == ["GO/val/a", "GO/val/a-from-train", "UP/test/b"]
    assert all(clip.confidence.min() > 0.5 for clip in clips)
    (root / "corrections.csv").write_text("clip,keep\nGO/val/a-from-train,no\nUP/test/b,no\n")
    assert enface.prepare(raw, root, layout="lrw").done == 1


def test_names_that_a_table_would_confuse_stay_apart(corpus, inline, tmp_path):
    names = ["take", "take ", "a\\b", "a/b", "\udcff"]
    raw = corpus(*(f"{name}.mp4" for name in names))
    for number, name in enumerate(names):
        (raw / f"{name}.txt").write_text(f"-é{'abcde'[number]}", "utf-8")
    enface.prepare(raw, tmp_path / "out", outputs="mouth")
    said = {clip.name: clip.text for clip in enface.Corpus(tmp_path / "out")}
    assert said == {"take": "-éa", "take_": "-éb", "a_b": "-éc", "a/b": "-éd", "_": "-ée"}


def test_a_manifest_that_a_spreadsheet_holds_stops_the_swap_before_it_starts(project, monkeypatch):
    own = four_people(project(layout="av-hubert"))
    before, unlink = own.contents(), Path.unlink

    def as_on_windows(path, **options):
        if path.name == "manifest.csv":
            raise PermissionError(13, "The file is in use")
        unlink(path, **options)

    own.correct("clip,keep", "a1/face-1/0,no")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", as_on_windows)
        with pytest.raises(enface.InputError, match="close any program that has it open"):
            own.prepare()
    assert own.contents() == before
    assert own.prepare().left_out == 1


def test_a_corpus_says_when_its_lists_lack_a_correction(project, caplog):
    own = four_people(project())
    enface.Corpus(own.root)
    assert "latest corrections" not in caplog.text
    own.correct("clip,keep", "a1/face-1/0,no")
    enface.Corpus(own.root)
    assert "latest corrections" in caplog.text


@pytest.mark.parametrize(
    ("cue", "code"),
    [
        ("00:00:01,500 --> 00:00:04,600", "subtitle-across-edge"),
        ("00:00:02,900 --> 00:00:03,000", "no-words"),
    ],
)
def test_a_clip_without_a_label_is_brought_back_by_one(cue, code, data, ffmpeg, inline, tmp_path):
    (raw := tmp_path / "raw").mkdir()
    inputs = [word for n in ("bbaf2n", "pbao8n") for word in ("-i", data / f"grid/s1/{n}.mp4")]
    ffmpeg(
        *inputs,
        "-filter_complex",
        "concat=2:1:1[v][a];[v]drawbox=t=fill:enable='gte(t,3)'",
        "-map",
        "[a]",
        raw / "a.mp4",
    )
    (raw / "a.srt").write_text(f"1\n{cue}\nf two now and more\n")
    options = {"segment": True, "layout": "av-hubert"}
    result = enface.prepare(raw, root := tmp_path / "out", **options)
    row, _ = csv.DictReader(result.manifest.read_text().splitlines())
    assert (row["code"], list(root.glob("video/**/*.mp4"))) == (code, [])
    (root / "corrections.csv").write_text(f"clip,transcript\n{row['clip']},bin blue at f two now\n")
    assert enface.prepare(raw, root, **options).new == 0
    (clip,) = enface.Corpus(root)
    assert (clip.text, len(clip.mouths)) == ("bin blue at f two now", int(row["frames"]))
