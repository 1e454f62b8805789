"""Which clips a table's rows name, and what they say of them."""

from pathlib import Path

import pytest

import enface
from enface.datasets.example import Example
from enface.datasets.labels import Labels
from enface.datasets.raw import read_videos
from enface.datasets.splits import training_and_validation


def labels(tmp_path, text, sources=("s1/a.mp4", "s2/a.mp4", "s2/B.mp4")):
    (tmp_path / "said.csv").write_text(text)
    return Labels(tmp_path / "said.csv", sources, tmp_path)


def test_tables_name_clips_loosely_and_may_give_a_word_a_row(tmp_path):
    read = labels(tmp_path, "File,start_s,word\nb,0.9,blue\nb,0.2,set\nD:\\all\\s1\\a.MP4,0,bin\n")
    assert [read.transcripts.get(s, "") for s in ("s2/B.mp4", "s1/a.mp4", "s2/a.mp4")] == [
        "set blue",
        "bin",
        "",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("clip,text\na,one\n", "could be s1/a.mp4 or s2/a.mp4"),
        ("clip,text\nb,one\nb,two\n", "line 3: s2/B.mp4 was already given"),
        ("clip,text\nz,one\n", "names none of the clips"),
        ("clip,said\nb,one\n", "needs a column named transcript"),
    ],
)
def test_ambiguous_transcripts_are_refused(text, cause, tmp_path):
    with pytest.raises(enface.InputError, match=cause):
        labels(tmp_path, text)


def test_accents_match_however_they_are_composed(tmp_path):
    (tmp_path / "said.csv").write_text("clip,transcript\nRen\u00e9,cafe\u0301\n", "utf-8")
    source = "Rene\u0301.mp4"
    assert Labels(tmp_path / "said.csv", [source], tmp_path).transcripts[source] == "caf\u00e9"


@pytest.fixture
def said(tmp_path):
    """The transcripts that a table's rows give to the videos in anna's folder."""
    for name in ("anna/001.mp4", "anna/002.mp4", "ben/002.mp4"):
        (tmp_path / "videos" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "videos" / name).touch()

    def read(rows, header="clip,text"):
        (tmp_path / "t.csv").write_text(f"{header}\n{rows}\n")
        return [e.transcript for e in read_videos(tmp_path / "videos/anna", tmp_path / "t.csv")]

    return read


@pytest.mark.parametrize("above", ["", "videos/", "./videos/", "{}/videos/", "D:\\old\\"])
def test_a_whole_corpus_table_serves_a_subfolder(above, said, tmp_path):
    above = above.format(tmp_path)
    assert said(f"{above}anna/001,hers\n{above}ben/002,his") == ["hers", ""]
    assert said(f"{above}anna/002,hers\n{above}ben/002,his") == ["", "hers"]


@pytest.mark.parametrize("row", ["ben/002", "/old/ben/002", "carl/002", "other/anna/002"])
def test_a_clip_never_gets_another_clips_row(row, said):
    with pytest.raises(enface.InputError, match="names none"):
        said(f"{row},his")
    assert said(f"001,hers\n{row},his") == ["hers", ""]


def test_a_row_at_the_top_of_the_whole_corpus_is_not_the_subfolders(said):
    assert said("anna/001,hers\n002,loose") == ["hers", ""]


def test_other_usual_column_names_are_read_and_unread_ones_are_named(said, caplog):
    assert said("001,hello", "File name,Transcription") == ["hello", ""]
    assert said("001,2,b\n001,1,a", "clip,Start (s),word") == ["a b", ""]
    assert said("001,hello,test", "clip,wording,split") == ["", ""]
    assert "none of its columns (wording)" in caplog.text
    with pytest.raises(enface.InputError, match="are all empty"):
        said("001,\nben/002,his")


def test_clips_without_a_split_are_trained_on_beside_those_of_train():
    splits = ["train"] * 2 + [""] * 20 + ["test", "damaged"]
    examples = [Example(Path(), str(k), split=split) for k, split in enumerate(splits)]
    training, validation = training_and_validation(examples, "clips")
    assert (len(training), len(validation)) == (19, 3)
    assert {*training, *validation} == set(examples[:22])
