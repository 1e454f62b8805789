import h5py
import numpy as np
import pytest
import scenes
from scipy.io import savemat

import enface
from enface.face.landmarks.indices import lip_opening
from enface.face.shape.convert import landmark_vertices
from enface.face.shape.dense import DenseModel, read_dense
from enface.face.shape.model import shipped_model
from enface.media.image import write_image

Y_UP = np.array([1, -1, -1])


@pytest.fixture
def small():
    """A made-up dense model with y up, as its files have it."""
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(5, 3)), rng.normal(size=(4, 5, 3)), rng.normal(size=(2, 5, 3))
    return DenseModel(*parts, np.array([[0, 1, 2], [0, 2, 3], [2, 3, 4], [1, 2, 4]]))


def columns(modes):
    return modes.reshape(len(modes), -1).T


def assert_reads_as(path, model, unit=1, spread=1):
    read = read_dense(path)
    np.testing.assert_allclose(read.mean, unit * model.mean * Y_UP, atol=1e-4)
    np.testing.assert_allclose(read.identity, unit * model.identity * Y_UP, atol=1e-4)
    np.testing.assert_allclose(read.expression, unit * spread * model.expression * Y_UP, atol=1e-4)
    np.testing.assert_array_equal(read.triangles, model.triangles)


def test_basel_files_as_their_users_pack_them(small, tmp_path):
    mean, identity, expression = (
        small.mean.reshape(-1, 1),
        columns(small.identity),
        columns(small.expression),
    )
    face3d = {
        **{"shapeMU": mean - 1, "shapePC": identity / 4, "shapeEV": np.full((4, 1), 4.0)},
        **{"expMU": np.ones_like(mean), "expPC": expression / 2, "expEV": np.full((2, 1), 2.0)},
    }
    savemat(tmp_path / "face3d.mat", {"model": {**face3d, "tri": small.triangles.T + 1.0}})
    deep3d = {
        "meanshape": mean.T,
        "idBase": identity,
        "exBase": expression,
        "tri": small.triangles + 1,
    }
    savemat(tmp_path / "deep3d.MAT", deep3d, appendmat=False)
    with h5py.File(tmp_path / "2017.h5", "w") as file:
        for part, centre, modes in [
            ("shape", mean, identity),
            ("expression", 0 * mean, expression),
        ]:
            file[f"{part}/model/mean"], file[f"{part}/model/pcaBasis"] = centre.ravel(), modes / 3
            file[f"{part}/model/pcaVariance"] = np.full(modes.shape[1], 9.0)
        file["shape/representer/cells"] = small.triangles.T
    for name in ("face3d.mat", "deep3d.MAT", "2017.h5"):
        assert_reads_as(tmp_path / name, small)


def test_ict_folder(small, tmp_path):
    meshes = {
        "generic_neutral_mesh": 0,
        "jawOpen": small.expression[0],
        "mouthClose": small.expression[1],
    }
    meshes |= {f"identity{k:03}": mode for k, mode in enumerate(small.identity)}
    for name, offset in meshes.items():
        vertices = "".join("v {} {} {}\n".format(*vertex) for vertex in small.mean + offset)
        (tmp_path / f"{name}.obj").write_text(
            f"{vertices}vt 0 0\nf 1/1 2/1 3/1 4/1\nf 3 4 5\nf 2 3 5\n"
        )
    assert_reads_as(tmp_path, small, unit=10, spread=0.3)


@pytest.mark.parametrize("name", ["a.mat", "a.h5", "a.npz", "a.ply"])
def test_other_files_are_refused(name, tmp_path):
    (tmp_path / name).write_text("not a model " * 30)
    with pytest.raises(enface.InputError, match=name):
        read_dense(tmp_path / name)


def test_ict_converts_and_frontalizes_as_well_as_our_model(data, cli, tmp_path):
    assert (
        cli("convert-face-model", data / "ict/ict_face.npz", "-o", tmp_path / "ict.npz").returncode
        == 0
    )
    frames = scenes.talking_frames()[:20]
    ours, dense = (
        enface.frontalize_frames(frames, face_model=m) for m in (None, tmp_path / "ict.npz")
    )
    assert (
        0.9
        < np.mean([scenes.likeness(a, b) for a, b in zip(ours.mouth, dense.mouth, strict=True)])
        < 1
    )
    assert np.corrcoef(ours.track.lip_opening, dense.track.lip_opening)[0, 1] > 0.98


def test_landmarks_are_found_on_a_model_that_does_not_name_them(data):
    ict = read_dense(data / "ict/ict_face.npz")
    found = landmark_vertices(
        DenseModel(ict.mean, ict.identity, ict.expression, ict.triangles), name="ict"
    )
    assert np.median(np.linalg.norm(ict.mean[found] - ict.mean[ict.landmarks], axis=1)) < 2.5
    widest = [lip_opening((ict.mean + ict.expression)[:, v]).max() for v in (found, ict.landmarks)]
    assert widest[0] == pytest.approx(widest[1], rel=0.15)


def test_a_trained_model_learns_the_jaw_and_works(cli, tmp_path):
    for person in ("a", "b", "c"):
        (tmp_path / "people" / person).mkdir(parents=True)
    still = [scenes.puppet().render(np.zeros(3), opening=opening) for opening in scenes.OPENING]
    scenes.write_clip(tmp_path / "people/a/talk.mp4", still)
    write_image(tmp_path / "people/b/1.png", scenes.other_portrait())
    write_image(tmp_path / "people/c/1.JPG", scenes.other_portrait()[::-1][::-1, ::-1].copy())
    result = cli("train", "face-model", tmp_path / "people", "-o", tmp_path / "own.npz")
    assert (result.returncode, result.stderr) == (0, "")
    model = enface.FaceModel.load(tmp_path / "own.npz")
    assert np.abs(model.opening_direction).argmax() == 0
    assert np.abs(model.mean - shipped_model().mean).mean() < 4
    track = enface.frontalize_frames(still, face_model=model, views="mouth").track
    assert np.corrcoef(track.lip_opening, scenes.OPENING)[0, 1] > 0.9
