import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import cv2
import numpy as np
import pytest
import scenes
import skimage.data

from enface.face.landmarks import weights
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.finder import TooManyFacesError, find_faces, networks


def test_points_agree_with_mediapipe():
    """Its FaceMesh gave these points. It counts from a pixel's corner, and we from its centre."""
    expected = {
        4: (223.64, 125.77, -24.59),
        13: (223.48, 143.24, -5.73),
        33: (195.21, 100.92, 4.53),
    }
    photo = skimage.data.astronaut()
    (detected,) = networks.near(photo, Crop(255.5 - 1.5, 255.5 - 1.5, 512))
    points = networks.mesh.look(photo, detected).points
    np.testing.assert_allclose(
        points[list(expected)] + [0.5, 0.5, 0], list(expected.values()), atol=1.0
    )


@pytest.mark.parametrize("zoom", [0.4, 4])
def test_points_scale_with_the_picture(zoom):
    photo = scenes.talking_frames()[0]
    resized = cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    (face,), (other,) = find_faces(photo), find_faces(resized)
    difference = (other.points[:, :2] + 0.5) / zoom - 0.5 - face.points[:, :2]
    assert np.abs(difference.mean(axis=0)).max() < 0.6


def test_the_networks_run_while_a_profiler_keeps_what_it_saw():
    """Dask's workers sample their threads' frames, and debuggers keep return values too."""
    photo, kept = scenes.talking_frames()[0], []
    (expected,) = find_faces(photo)
    before = sys.getprofile()
    sys.setprofile(lambda frame, event, value: kept.append((frame, value)))
    try:
        (face,) = find_faces(photo)
    finally:
        sys.setprofile(before)
    np.testing.assert_array_equal(face.points, expected.points)


def test_a_crowd_is_refused():
    with pytest.raises(TooManyFacesError):
        find_faces(np.tile(scenes.talking_frames()[0][30:210, 90:270], (5, 5, 1)))


@pytest.fixture
def offline(tmp_path):
    """Settings under which pip finds nothing, and the files are asked of a server on loopback."""
    (tmp_path / "served").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {
            "ENFACE_MODELS": str(tmp_path / "weights"),
            "ENFACE_MODELS_URL": f"http://127.0.0.1:{server.server_port}",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(tmp_path),
            "no_proxy": "127.0.0.1",
        }
        server.shutdown()


def test_offline_without_weights_the_message_has_both_causes(cli, talk, offline, tmp_path):
    result = cli("frontalize", talk, "-o", tmp_path / "out", env=offline)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    for part in ("No matching distribution", "not found", "enface models --fetch"):
        assert part in result.stderr
    assert not (tmp_path / "out").exists()


def test_without_the_wheel_the_same_files_come_from_an_address(cli, offline, tmp_path):
    for name in weights.SHA256:
        (tmp_path / "served" / name).write_bytes(weights.load_weights(name) + b"!")
    assert "is not Google's file" in cli("models", "--fetch", env=offline).stderr
    assert not list((tmp_path / "weights").glob("*.tflite"))
    for name in weights.SHA256:
        (tmp_path / "served" / name).write_bytes(weights.load_weights(name))
    assert cli("models", "--fetch", env=offline).returncode == 0
    assert (tmp_path / "weights" / weights.MESH).read_bytes() == weights.load_weights(weights.MESH)


FETCH = """
import hashlib, sys, time, zipfile
from enface.face.landmarks import weights

def download(scratch):
    with open(sys.argv[1], "a") as log:
        log.write("download\\n")
    time.sleep(0.3)
    with zipfile.ZipFile(scratch / "a.whl", "w") as wheel:
        wheel.writestr("modules/a.tflite", b"right")
    return scratch / "a.whl"

weights.SHA256, weights._download = {"a.tflite": hashlib.sha256(b"right").hexdigest()}, download
assert weights.load_weights("a.tflite") == b"right"
"""


def test_damaged_weights_are_fetched_again_once_by_many_workers(tmp_path, monkeypatch):
    monkeypatch.setenv("ENFACE_MODELS", str(tmp_path))
    (tmp_path / "a.tflite").write_bytes(b"wrong")
    workers = [subprocess.Popen([sys.executable, "-c", FETCH, tmp_path / "log"]) for _ in range(3)]
    assert [worker.wait() for worker in workers] == [0, 0, 0]
    assert (tmp_path / "log").read_text() == "download\n"


def test_a_wheel_with_another_hash_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(
        subprocess, "run", lambda *_, **__: (tmp_path / "a.whl").write_bytes(b"other")
    )
    with pytest.raises(weights.SetupError, match="not Google's"):
        weights._download(tmp_path)
