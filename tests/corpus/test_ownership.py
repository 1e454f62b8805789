"""`prepare` replaces nothing of the user's, and leaves nothing that it no longer means."""

import os
import shutil

import pytest

import enface
from enface.corpus.job import Job
from enface.datasets.prepared import open_corpus
from enface.face.shape.model import shipped_model


def files(folder):
    paths = (p for p in folder.rglob("*") if p.is_file() and ".enface" not in p.parts)
    return {path.relative_to(folder).as_posix() for path in paths}


def table(path, text):
    path.write_text(f"clip,transcript,split\n{text}\n")
    return path


@pytest.mark.parametrize(
    ("layout", "name"),
    [
        ("av-hubert", "433h_data/train.tsv"),
        ("av-hubert", "file.list"),
        ("auto-avsr", "labels/videos_test_transcript_lengths_seg16s.csv"),
        ("auto-avsr", "videos/videos_text_seg16s/a.txt"),
        ("lrw", "labels.txt"),
        ("folders", "manifest.csv"),
    ],
)
def test_the_users_own_list_is_refused_before_any_work(layout, name, corpus, inline, tmp_path):
    own = tmp_path / "out" / name
    own.parent.mkdir(parents=True, exist_ok=True)
    own.write_text("mine")
    options = {"layout": layout, "transcripts": table(tmp_path / "t.csv", "a,word,")}
    with pytest.raises(enface.InputError, match="already exists"):
        enface.prepare(corpus("a.mp4"), tmp_path / "out", **options)
    assert (inline.sources, own.read_text()) == ([], "mine")
    assert [path for path in (tmp_path / "out").rglob("*") if path.is_file()] == [own]

    enface.prepare(corpus(), tmp_path / "out", **options, overwrite=True)
    own.write_text("mine again")
    with pytest.raises(enface.InputError, match="was changed since"):
        enface.prepare(corpus("b.mp4"), tmp_path / "out", **options)
    assert (inline.sources, own.read_text()) == (["a.mp4"], "mine again")


@pytest.mark.parametrize("layout", ["auto-avsr", "av-hubert", "lrw"])
def test_a_rerun_leaves_what_a_fresh_run_would(layout, corpus, inline, tmp_path):
    videos, said = corpus("w/a.mp4", "w/b.mp4", "w/train/c.mp4"), tmp_path / "t.csv"
    first = table(said, "a,one,extra\nb,two,train\nc,three,")
    enface.prepare(videos, tmp_path / "out", layout=layout, transcripts=first)
    (tmp_path / "out/notes.txt").write_text("mine")
    (videos / "w/train").rename(videos / "w/test")
    table(said, "a,one,val\nb,,train\nc,three,")
    for folder in ("out", "fresh"):
        enface.prepare(videos, tmp_path / folder, layout=layout, transcripts=said)
    assert files(tmp_path / "out") == files(tmp_path / "fresh") | {"notes.txt"}

    (videos / "w/b.mp4").unlink()
    enface.prepare(videos, tmp_path / "out", outputs="pose", overwrite=True)
    expected = {"w/a/pose.csv", "w/test/c/pose.csv", "manifest.csv", "report.html", "notes.txt"}
    assert files(tmp_path / "out") == expected
    assert {p.name for p in (tmp_path / "out").glob("*/")} == {".enface", "w"}


def test_a_deleted_source_keeps_its_files_but_is_not_trained_on(corpus, inline, tmp_path):
    videos = corpus("GO/train/a.mp4", "GO/train/b.mp4")
    enface.prepare(videos, tmp_path / "out", layout="lrw")
    (videos / "GO/train/b.mp4").unlink()
    enface.prepare(videos, tmp_path / "out", layout="lrw")
    assert (tmp_path / "out/GO/train/b.npz").exists()
    assert [clip.name for clip in open_corpus(tmp_path / "out").examples] == ["GO/train/a"]


def test_earlier_results_among_the_videos_are_no_input(corpus, inline):
    videos = corpus("a.mp4", "own/mouth.mp4")
    enface.frontalize(videos / "a.mp4", videos / "views", outputs="mouth")
    enface.prepare(videos, videos / "first", layout="av-hubert")
    inline.sources.clear()
    enface.prepare(videos, videos / "second", outputs="pose")
    assert inline.sources == ["a.mp4", "own/mouth.mp4"]


def test_an_unreadable_subfolder_is_one_failure(corpus, inline, tmp_path, monkeypatch):
    videos, scandir = corpus("a.mp4", "locked/b.mp4"), os.scandir

    def refusing(path):  # as if not root
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    result = enface.prepare(videos, tmp_path / "out", outputs="pose")
    assert (result.done, list(result.failures)) == (1, ["locked/"])
    assert "Permission denied" in result.manifest.read_text()


def test_a_programming_error_keeps_its_traceback(corpus, inline, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(Job, "__call__", lambda *_: {}["absent"])
    result = enface.prepare(corpus("a.mp4", "b.mp4"), tmp_path / "out")
    assert result.failures["a.mp4"] == "KeyError: 'absent'"
    assert caplog.text.count("Traceback") == 1
    assert (tmp_path / "out/.enface/tracebacks.log").read_text().count("in <lambda>") == 2


def test_a_corpus_records_its_views_and_keeps_its_face_model(corpus, inline, tmp_path):
    options = {"layout": "auto-avsr", "method": "robust", "face_model": shipped_model()}
    videos = corpus("a.mp4")
    assert [enface.prepare(videos, tmp_path / "out", **options).new for _ in "12"] == [
        1,
        0,
    ]
    moved = shutil.move(tmp_path / "out", tmp_path / "moved")
    views = open_corpus(moved).views
    assert (views.smoothing, views.warp, views.centring) == (False, "3d", 13)
    assert (views.face_model.mean == shipped_model().mean).all()
    with pytest.raises(enface.UsageError, match="was prepared with"):
        open_corpus(moved, "similarity")
