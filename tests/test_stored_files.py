"""What users stored must open in every later release: add samples, and never rewrite one."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import scenes

import enface
from enface.corpus.clips import CorpusClip
from enface.corpus.migration import migrate
from enface.corpus.reviewing.marks import attach_marks
from enface.corpus.runner.ledger import open_ledger
from enface.datasets.record import ledger_path
from enface.enhancement.mask.network import MaskNetwork
from enface.learning.store import load_model

SAMPLES = Path(__file__).parent / "samples"
LOADERS = {"track-v1.npz": enface.Track.load, "face-model-v1.npz": enface.FaceModel.load}


def test_a_version_1_track_opens_whole(tmp_path):
    track = enface.Track.load(SAMPLES / "track-v1.npz")
    assert track.found.tolist() == [True, False]
    assert 3 < track.lip_opening[0] < 15
    track.save(tmp_path / "again.npz")
    with np.load(SAMPLES / "track-v1.npz") as stored, np.load(tmp_path / "again.npz") as again:
        for name in stored.files:
            np.testing.assert_array_equal(again[name], stored[name])


def test_a_version_1_face_model_still_frontalizes():
    result = enface.frontalize_frames(
        scenes.talking_frames()[:3], face_model=SAMPLES / "face-model-v1.npz"
    )
    assert result.track.expression.shape == (3, 3)
    assert (
        scenes.likeness(
            result.mouth[0], enface.frontalize_frames(scenes.talking_frames()[:3]).mouth[0]
        )
        > 0.9
    )


@pytest.mark.parametrize("name", LOADERS)
def test_damaged_newer_and_foreign_files_are_refused(name, tmp_path):
    arrays, path = dict(np.load(SAMPLES / name)), tmp_path / name
    last = max(arrays, key=lambda key: arrays[key].size)
    for changes, cause in [
        ({"format_version": 99}, "upgrade enface"),
        ({"format": "other"}, "is not an enface"),
        ({last: arrays[last][:1]}, "damaged"),
        ({last: np.array([print], object)}, "damaged"),
    ]:
        np.savez(path, **{**arrays, **changes})
        with pytest.raises(enface.InputError, match=cause):
            LOADERS[name](path)
    path.write_bytes((SAMPLES / name).read_bytes()[:5000])
    with pytest.raises(enface.InputError, match="damaged"):
        LOADERS[name](path)


@pytest.mark.parametrize(("version", "method"), [(1, "dynamic"), (2, "similarity")])
def test_a_stored_speech_model_opens_with_its_views(version, method):
    model = load_model(SAMPLES / f"enhance-mask-v{version}.safetensors", MaskNetwork)
    assert model.views.method == method


@pytest.fixture(params=[1, 2, 3])
def state(request, tmp_path):
    ledger_path(tmp_path).parent.mkdir()
    return shutil.copy(SAMPLES / f"corpus-v{request.param}.sqlite", ledger_path(tmp_path))


def test_a_stored_corpus_run_opens_whole(state, tmp_path):
    with open_ledger(state, tmp_path, migrate) as ledger:
        done, failed = ledger.get("a/b.mp4"), ledger.get("broken.mp4")
        (clip,) = map(CorpusClip.from_json, done.facts)
        assert (clip.name, clip.files, clip.tracking.frames) == ("a/b", ("a/b/pose.csv",), 5)
        assert ledger.files.names("a/b.mp4") == ["a/b/pose.csv"]
        assert "not a video" in failed.failure.detail
        assert ledger.use_settings(ledger.settings()) == done.settings
        assert ledger.thumbnail("a/b.mp4").startswith(b"\xff\xd8")


def test_a_newer_or_damaged_corpus_run_is_refused(state, tmp_path):
    database = sqlite3.connect(state)
    database.execute("PRAGMA user_version = 99")
    database.close()
    with (
        pytest.raises(enface.InputError, match="upgrade enface"),
        open_ledger(state, tmp_path, migrate),
    ):
        pass
    state.write_bytes(b"rubbish" * 1000)
    with (
        pytest.raises(enface.InputError, match="is damaged"),
        open_ledger(state, tmp_path, migrate),
    ):
        pass


def test_version_1_marks_of_a_review_open_whole(tmp_path):
    (tmp_path / ".enface").mkdir()
    shutil.copy(SAMPLES / "reviewed-v1.sqlite", tmp_path / ".enface/reviewed.sqlite")
    with closing(sqlite3.connect("file::memory:", uri=True)) as database:
        attach_marks(database, tmp_path)
        assert database.execute("SELECT clip FROM marks.reviewed").fetchall() == [("a/b",)]
