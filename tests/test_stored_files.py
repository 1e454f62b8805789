"""What users stored must open in every later release: add samples, and never rewrite one."""

import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
import scenes

import enface
from enface.corpus.store.opening import open_store
from enface.datasets.record import store_path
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
    """A ledger alone. tests/corpus/test_migration.py has whole corpora."""
    store_path(tmp_path).parent.mkdir()
    return shutil.copy(SAMPLES / f"corpus-v{request.param}.sqlite", store_path(tmp_path))


def test_a_stored_corpus_run_opens_whole(state, tmp_path):
    shutil.copy(SAMPLES / "reviewed-v1.sqlite", state.with_name("reviewed.sqlite"))
    with open_store(tmp_path) as store:
        clip, ledger = store.facts_of("a/b").clip, store.ledger
        assert (clip.paths(clip.place), clip.frames, clip.seconds) == (["a/b/pose.csv"], 5, 0.2)
        assert store.files.names("a/b.mp4") == ["a/b/pose.csv"]
        assert "not a video" in store.facts_of("broken").clip.notice
        assert ledger.use_settings(ledger.settings()) == ledger.get("a/b.mp4").settings
        assert store.attachment(b"a/b.mp4").startswith(b"\xff\xd8")
        assert store.database.column("SELECT clip FROM reviewed") == ["a/b"]


def test_a_newer_or_damaged_corpus_run_is_refused(state, tmp_path):
    database = sqlite3.connect(state)
    database.execute("PRAGMA user_version = 99")
    database.close()
    with pytest.raises(enface.InputError, match="upgrade enface"), open_store(tmp_path):
        pass
    with pytest.raises(enface.InputError, match="upgrade enface"):
        enface.Corpus(tmp_path)
    state.write_bytes(b"rubbish" * 1000)
    with pytest.raises(enface.InputError, match="is damaged"), open_store(tmp_path):
        pass
