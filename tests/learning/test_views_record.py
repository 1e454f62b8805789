"""A model remembers how its views were made, and inference makes them so."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scenes

import enface
from enface.datasets.mouths import read_mouths
from enface.enhancement.catalog import load_enhancer
from enface.face.tracking.scan import Scan
from enface.learning.store import save_model
from enface.learning.windows import blend_windows
from enface.lipreading import load_reader
from enface.lipreading.network import LipReader

FACE_MODEL = Path(__file__).parents[1] / "samples/face-model-v1.npz"


@pytest.fixture(scope="module")
def videos(talk, tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for name in ("GO/train/a.mp4", "UP/train/b.mp4", "GO/val/c.mp4"):
        (folder / name).parent.mkdir(parents=True)
        shutil.copy(talk, folder / name)
    return folder


@pytest.fixture(scope="module")
def prepared(videos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    options = {"method": "similarity", "face_model": FACE_MODEL, "outputs": "track"}
    enface.prepare(videos, folder, layout="lrw", workers=1, **options)
    return folder


@pytest.fixture
def scans(monkeypatch):
    """The clips that are tracked."""
    names, start = [], Scan.__init__

    def counted(self, footage, *options):
        names.append(footage.path)
        start(self, footage, *options)

    monkeypatch.setattr(Scan, "__init__", counted)
    return names


def test_a_lip_reader_is_fed_the_crops_that_it_was_trained_on(
    prepared, talk, tmp_path, monkeypatch
):
    enface.train_lipread(prepared, tmp_path / "m", epochs=1, width=1 / 16)
    fed = []
    monkeypatch.setattr(LipReader, "read", lambda _, mouths, *a, **k: fed.extend(mouths) or ())
    enface.lipread(talk, model=tmp_path / "m")
    np.testing.assert_array_equal(fed, read_mouths(prepared / "GO/train/a.npz"))
    assert load_reader(tmp_path / "m").views.face_model.expression.shape[0] == 3


def test_an_enhancer_trains_on_a_prepared_corpus_without_tracking(prepared, tmp_path, scans):
    enface.train_enhance(prepared, tmp_path / "m", model="av-cvae", steps=2)
    assert (scans, load_enhancer(tmp_path / "m").views.warp) == ([], "similarity")


def test_enhance_uses_the_method_of_its_model(talk, tmp_path):
    network = load_enhancer("av-cvae")._vae
    network.views = replace(network.views, smoothing=False, warp="similarity")
    save_model(network, tmp_path / "m.safetensors")

    def cleaned(**options):
        path = enface.enhance(talk, tmp_path / "a.wav", overwrite=True, **options).path
        return scenes.read_sound(path).tobytes()

    flat = cleaned(model=tmp_path / "m.safetensors")
    assert flat == cleaned(model="av-cvae", method="similarity") != cleaned(model="av-cvae")


def test_raw_videos_are_tracked_once_however_often_training_resumes(videos, tmp_path, scans):
    def interrupt(stage, done, total):
        if stage == "training":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        enface.train_enhance(videos, tmp_path / "m", model="av-cvae", steps=2, progress=interrupt)
    enface.train_enhance(videos, tmp_path / "m", model="av-cvae", steps=2)
    assert len(scans) == 3
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_blended_windows_are_the_weighted_mean():
    rng, starts = np.random.default_rng(0), [0, 3, 5, 12, 13]
    windows, taper = rng.normal(size=(5, 7, 2)), rng.uniform(0.1, 1, 7)
    total, weight = np.zeros((20, 2)), np.zeros((20, 1))
    for start, window in zip(starts, windows, strict=True):
        total[start : start + 7] += taper[:, None] * window
        weight[start : start + 7] += taper[:, None]
    blended = blend_windows(zip(starts, windows, strict=True), lambda length: taper)
    np.testing.assert_allclose(blended, total / weight, atol=1e-6)
