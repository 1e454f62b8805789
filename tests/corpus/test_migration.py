"""Whole corpora, as each release left them. The samples show our two public-domain portraits."""

import os
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest
from made_up import Project

import enface
from enface.corpus.reviewing import queries
from enface.corpus.reviewing.catalog import open_catalog
from enface.datasets.prepared import open_corpus
from enface.datasets.record import store_path, unchanging_address

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def old(inline, tmp_path):
    """Unpack a sample. Its videos become empty files with the sizes and times that it recorded."""

    def unpack(version, layout, **options):
        with zipfile.ZipFile(SAMPLES / f"corpus-v{version}-{layout}.zip") as archive:
            archive.extractall(tmp_path)
        project = Project(tmp_path, layout=layout, segment=False, **options)
        with closing(sqlite3.connect(store_path(project.root))) as ledger:
            for source, stamp in ledger.execute("SELECT source, stamp FROM clips"):
                size, time = map(int, stamp.split())
                (path := project.raw / source.decode()).write_bytes(bytes(size))
                os.utime(path, ns=(time, time))
        return project

    return unpack


def state_files(project):
    return sorted(path.name for path in (project.root / ".enface").iterdir() if path.is_file())


@pytest.mark.parametrize("layout", ["auto-avsr", "lrw"])
def test_release_0_3_is_reviewed_and_goes_on_with_the_same_lists(layout, old):
    project = old(3, layout, val=0.4)
    rows, contents = project.manifest(), project.contents()
    assert len(enface.Corpus(project.root)) == sum(row["status"] == "done" for row in rows.values())
    assert state_files(project) == [
        "corpus.json",
        "index.sqlite",
        "reviewed.sqlite",
        "state.sqlite",
    ]

    del rows["broken"]  # in the lrw layout it had a split, which it no longer gets

    def assert_the_same():
        now = project.manifest()
        assert now.pop("broken")["code"] == "bad-input"
        assert {name: {c: now[name][c] for c in row} for name, row in rows.items()} == rows
        assert now.keys() == rows.keys()
        changed = {name for name, _ in project.contents().items() ^ contents.items()}
        assert changed <= {"manifest.csv", "report.html"} | {
            name for name in contents if name.startswith("spm/")
        }

    with open_catalog(project.root) as catalog:
        assert queries.progress(catalog, {})["reviewed"] == 1
        assert catalog.source == project.raw
        assert queries.portrait(catalog, {"key": next(iter(rows))}).startswith(b"\xff\xd8")
        catalog.publish()
    assert_the_same()
    assert state_files(project) == ["state.sqlite"]
    assert project.prepare().new == 0
    assert_the_same()
    assert open_corpus(project.root).views.projection == "orthographic"
    for name in (name for name in contents if name.startswith("spm/")):
        assert project.contents()[name].startswith(contents[name])  # a held label's letters follow


def test_its_people_are_known_again_in_new_recordings(old, short):
    project = old(3, "auto-avsr", val=0.4)
    before = project.manifest()["anna/1"]
    shutil.copy(short, project.raw / "new.mp4")
    assert project.prepare().new == 1
    new = project.manifest()["new"]
    assert (new["speaker"], new["split"]) == (before["speaker"], before["split"]) == ("anna", "val")


@pytest.mark.parametrize(
    ("version", "layout", "zoom"), [(1, "av-hubert", 1), (2, "auto-avsr", 1.025)]
)
def test_earlier_releases_go_on_and_their_lists_stay_ours(version, layout, zoom, old):
    project = old(version, layout)
    assert (len(enface.Corpus(project.root)), open_corpus(project.root).views.zoom) == (4, zoom)
    with (
        pytest.raises(enface.InputError, match="repeat its `enface prepare`"),
        open_catalog(project.root),
    ):
        pass
    assert len(enface.Corpus(project.root)) == 4
    result = project.prepare()
    assert (result.new, result.done, result.left_out, result.failed) == (0, 3, 1, 1)
    assert [clip.text.lower() for clip in enface.Corpus(project.root)] == ["go on", "up", "no"]
    assert (open_corpus(project.root).views.zoom, state_files(project)) == (zoom, ["state.sqlite"])


def test_a_killed_run_of_release_0_1_goes_on(old, tmp_path):
    project = old(1, "av-hubert")
    # All that a young run has recorded is still in SQLite's log when it is killed.
    with (
        closing(sqlite3.connect(store_path(project.root))) as whole,
        closing(sqlite3.connect(tmp_path / "state.sqlite")) as running,
    ):
        running.execute("PRAGMA journal_mode = WAL")
        running.executescript("".join(whole.iterdump()) + "PRAGMA user_version = 1")
        whole.close()
        for path in tmp_path.glob("state.sqlite*"):
            shutil.copy(path, store_path(project.root).parent)
    with pytest.raises(enface.InputError, match="unfinished"):
        open_corpus(project.root)
    assert (project.prepare().new, open_corpus(project.root).views.centring) == (0, 1)


def test_a_clip_that_an_earlier_release_left_without_files_is_cut_for_a_correction(old, inline):
    project = old(3, "auto-avsr", val=0.4)
    with open_catalog(project.root) as catalog:
        catalog.store.database.execute(
            """UPDATE clips SET cause = 'subtitle-across-edge', frames = 0, confidence = NULL
            WHERE name = 'anna/2'"""
        )
    assert project.prepare().new == 0
    project.correct("clip,transcript", "anna/2,go")
    project.prepare()
    assert inline.sources == ["anna/2.mp4"]


@pytest.mark.parametrize(
    ("path", "address"),
    [
        (r"\\server\share\a b?.db", "file:////server/share/a%20b%3F.db"),
        (r"C:\a.db", "file:///C%3A/a.db"),
    ],
)
def test_windows_paths_give_sqlite_no_host(path, address):
    assert unchanging_address(PureWindowsPath(path)) == f"{address}?immutable=1"


def test_an_old_sqlite_is_named(old, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    with pytest.raises(enface.SetupError, match=r"SQLite 3\.24 or later"):
        old(3, "lrw").prepare()
