import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import scenes

import enface
from enface.media.encoding import write_sound
from enface.media.image import read_image, write_image


def test_a_video_gives_the_four_files_and_no_noise(cli, talk, tmp_path):
    result = cli("frontalize", talk, "-o", tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert sorted(p.name for p in tmp_path.iterdir()) == [
        "face.mp4",
        "mouth.mp4",
        "pose.csv",
        "track.npz",
    ]
    for name, side in [("mouth.mp4", 96), ("face.mp4", 256)]:
        assert scenes.read_frames(tmp_path / name)[0].shape == (50, side, side, 3)
        assert scenes.lag_seconds(scenes.read_sound(tmp_path / name), scenes.sweeps(2.0)) == 0
    poses, track = scenes.read_poses(tmp_path), enface.Track.load(tmp_path / "track.npz")
    assert ",".join(poses.dtype.names) == "frame,time,found,confidence,yaw,pitch,roll,x,y,scale"
    np.testing.assert_allclose(poses["yaw"], track.angles[:, 0], atol=0.006)
    with np.load(tmp_path / "track.npz") as stored:
        assert stored["landmarks68"].shape == (50, 68, 3)
        np.testing.assert_array_equal(stored["lip_opening"], track.lip_opening)


def test_a_photo_of_two_gives_a_folder_each(cli, tmp_path):
    write_image(
        tmp_path / "two.jpg", np.hstack([scenes.other_portrait(), scenes.talking_frames()[9]])
    )
    outputs = "mouth,face,pose,track,preview,lips,openface"
    result = cli(
        "frontalize", tmp_path / "two.jpg", "-o", tmp_path, "--face", "all", "--outputs", outputs
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert read_image(tmp_path / "face-1/mouth.png").shape == (96, 96, 3)
    assert (
        scenes.read_poses(tmp_path / "face-1")["x"]
        < 360
        < scenes.read_poses(tmp_path / "face-2")["x"]
    )
    assert len(list((tmp_path / "face-2").iterdir())) == 7


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.mp4", "no such file"),
        ("empty.mp4", "is empty"),
        ("notes.mp4", "not a video"),
        ("notes.txt", "not a video"),
        ("notes.png", "not a photo"),
        ("voice.wav", "sound only"),
        ("wall.mp4", "no face found"),
        ("folder", "is a folder"),
    ],
)
def test_an_unusable_file_gets_one_line_and_leaves_nothing(name, cause, cli, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "folder").mkdir()
    for suffix in ("mp4", "txt", "png"):
        (tmp_path / f"notes.{suffix}").write_text("Some words.\n" * 500)
    write_sound(tmp_path / "voice.wav", [scenes.sweeps(0.2)[None]], rate=16000, layout="mono")
    scenes.write_clip(tmp_path / "wall.mp4", [np.full((64, 64, 3), 99, np.uint8)] * 9)
    result = cli("frontalize", name, "-o", "out", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f"enface: {name}: ")
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "option", ["--method=best", "--face=0", "--outputs=nose", "--fps=0", "--fps=nan", "--nope"]
)
def test_wrong_usage_exits_2(option, cli, talk, tmp_path):
    result = cli("frontalize", talk, "-o", tmp_path, option)
    assert result.returncode == 2
    assert "Traceback" not in result.stderr


def test_results_and_inputs_are_not_replaced(talk, tmp_path):
    (tmp_path / "pose.csv").write_text("mine")
    with pytest.raises(enface.InputError, match="`overwrite"):
        enface.frontalize(talk, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    enface.frontalize(talk, tmp_path, outputs="pose,face", overwrite=True)
    assert len(scenes.read_poses(tmp_path)) == 50
    with pytest.raises(enface.InputError, match="replace the input"):
        enface.frontalize(tmp_path / "face.mp4", tmp_path, overwrite=True)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_cleanly(stop, tmp_path):
    scenes.write_clip(tmp_path / "long.mp4", scenes.talking_frames() * 3)
    command = [
        sys.executable,
        "-m",
        "enface",
        "frontalize",
        "long.mp4",
        "-o",
        "out",
        "--outputs=preview",
    ]
    process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    while process.poll() is None and not list(tmp_path.glob("out/.partial-*/preview.mp4")):
        time.sleep(0.01)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + stop
    assert not (tmp_path / "out").exists()


def test_the_demo_says_that_it_is_synthetic(cli, tmp_path):
    result = cli("demo", cwd=tmp_path)
    assert result.returncode == 0
    assert "synthetic" in result.stderr
    assert len(scenes.read_frames(tmp_path / "demo/preview.mp4")[0]) == 100
    assert np.ptp(scenes.read_poses(tmp_path / "demo")["yaw"]) > 35


def imports_after(code):
    listing = subprocess.check_output(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"]
    )
    return set(listing.decode().split())


def test_help_loads_nothing_heavy_and_tasks_load_slow_libraries_on_need(talk, tmp_path):
    assert not imports_after("import enface.cli.main") & {"numpy", "av", "cv2", "numba", "torch"}
    slow = {"torch", "scipy.signal", "scipy.stats", "scipy.optimize", "sklearn", "matplotlib"}
    assert not slow & imports_after(
        "from enface import frontalize, hallucinate, measure, prepare, speakers, sync\n"
        f"frontalize({str(talk)!r}, {str(tmp_path)!r})"
    )
