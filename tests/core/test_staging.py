"""Runs that collide, are killed, or find no room."""

import errno
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
import scenes

import enface
from enface.core.files import check_targets
from enface.core.spool import Spool
from enface.core.staging import reserved_file, reserved_folder, staged_file
from enface.media.image import write_image


def names(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*"))


def test_a_second_run_on_one_result_is_refused_and_one_beside_it_is_not(talk, tmp_path):
    with reserved_folder(tmp_path), pytest.raises(enface.InputError, match="another run"):
        enface.frontalize(talk, tmp_path, overwrite=True)
    with reserved_file(tmp_path / "a.wav", overwrite=False), staged_file(tmp_path / "a.wav") as own:
        own.write_text("first")
        with pytest.raises(enface.InputError, match="another run"):
            enface.enhance(talk, tmp_path / "a.wav")
        enface.frontalize(talk, tmp_path, outputs="pose")
    assert names(tmp_path) == ["a.wav", "pose.csv"]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGHUP])
def test_what_a_killed_run_leaves_is_cleared_by_the_next(stop, talk, tmp_path):
    video, out = (
        scenes.write_clip(tmp_path / "long.mp4", scenes.talking_frames() * 3),
        tmp_path / "o",
    )
    (out / ".partial-notes").mkdir(parents=True)
    process = subprocess.Popen([sys.executable, "-m", "enface", "frontalize", video, "-o", out])
    while process.poll() is None and not list(out.glob(".partial-*/pose.csv")):
        time.sleep(0.005)
    process.send_signal(stop)
    assert process.wait() != 0
    enface.frontalize(talk, out, outputs="pose")
    assert names(out) == [".partial-notes", "pose.csv"]


def test_a_folder_holds_one_videos_results_and_the_users_own_files(talk, tmp_path):
    two, out = tmp_path / "two.png", tmp_path / "out"
    write_image(two, np.hstack([scenes.other_portrait(), scenes.talking_frames()[9]]))
    enface.frontalize(two, out, face="all", outputs="mouth,face,pose,track,preview,lips,openface")
    own = ["face-1/notes.txt", "lips.png", "pose.csv"]
    for name in own:
        (out / name).write_text("mine")
    with pytest.raises(enface.InputError, match="holds earlier results"):
        enface.frontalize(talk, out, outputs="mouth")
    enface.frontalize(talk, out, face="all", outputs="mouth,preview", overwrite=True)
    assert names(out) == sorted([*own, "face-1", "face-1/mouth.mp4", "face-1/preview.mp4"])
    enface.frontalize(talk, out, outputs="track", overwrite=True)
    assert names(out) == sorted([*own, "face-1", "track.npz"])


def test_a_full_temporary_folder_is_named(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "write", full)
    with pytest.raises(enface.SetupError, match=f"{tempfile.gettempdir()}: .*TMPDIR"):
        Spool(np.dtype(float)).append(np.zeros(1))


def test_kernels_and_weights_find_a_place_without_a_home(tmp_path):
    # Even root cannot make a folder where a file is.
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()
    (tmp_path / "own.py").write_text(
        "from enface.core.arrays import kernel\n"
        "from enface.core.downloads import weights_folder\n"
        "print(kernel(lambda x: x + 1)(1), weights_folder())"
    )
    places = {name: str(tmp_path / "home") for name in ("HOME", "XDG_CACHE_HOME")}
    environment = os.environ | places | {"TMPDIR": str(tmp_path), "ENFACE_MODELS": ""}
    printed = subprocess.check_output([sys.executable, tmp_path / "own.py"], env=environment)
    assert printed.decode().split() == ["2", str(tmp_path / f"enface-{os.getuid()}")]


def test_checking_many_targets_looks_at_each_file_a_few_times(tmp_path, monkeypatch):
    paths = [tmp_path / str(k) for k in range(400)]
    for path in paths:
        path.touch()
    looks, stat = [], Path.stat
    monkeypatch.setattr(Path, "stat", lambda path, **how: looks.append(path) or stat(path, **how))
    check_targets(paths[:200], overwrite=True, sources=paths[200:])
    assert len(looks) < 5 * len(paths)
