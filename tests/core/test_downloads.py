"""Fetching other people's weights."""

import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from enface.core.errors import SetupError
from enface.face.landmarks.weights import LANDMARK_WEIGHTS
from enface.timeline.encoder import SPEAKER_WEIGHTS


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
    files = {
        name: own.load(name) for own in (LANDMARK_WEIGHTS, SPEAKER_WEIGHTS) for name in own.files
    }
    for name, content in files.items():
        (tmp_path / "served" / name).write_bytes(content + b"!")
    assert "is not Google's file" in cli("models", "--fetch", env=offline).stderr
    assert not list((tmp_path / "weights").glob("*.tflite"))
    for name, content in files.items():
        (tmp_path / "served" / name).write_bytes(content)
    assert cli("models", "--fetch", "--whisper", "none", env=offline).returncode == 0
    assert {name: (tmp_path / "weights" / name).read_bytes() for name in files} == files


FETCH = """
import hashlib, sys, time, zipfile
from enface.core.downloads import Download, WeightFile

def wheel(self, scratch):
    with open(sys.argv[1], "a") as log:
        log.write("download\\n")
    time.sleep(0.3)
    with zipfile.ZipFile(scratch / "a.whl", "w") as wheel:
        wheel.writestr("modules/a.tflite", b"right")
    return scratch / "a.whl"

Download._wheel = wheel
files = {"a.tflite": WeightFile(hashlib.sha256(b"right").hexdigest(), "")}
assert Download("weights", "someone", "a==1", "", files).load("a.tflite") == b"right"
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
    with pytest.raises(SetupError, match="not Google's"):
        LANDMARK_WEIGHTS._wheel(tmp_path)
