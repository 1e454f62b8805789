import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from hypothesis import settings

# As the command line does: with small matrices, these libraries' threads only spin.
for variable in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ.setdefault(variable, "1")

# Started in the background, we would pass "ignore Ctrl-C" on to the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Under nohup, we would pass on "ignore a hangup" too. A handler is not inherited.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

NO_DATA = "set ENFACE_DATA to the folder of real recordings"


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings. Tests that need it skip without it."""
    if not os.environ.get("ENFACE_DATA"):
        pytest.skip(NO_DATA)
    return Path(os.environ["ENFACE_DATA"]).resolve()


@pytest.fixture(scope="session")
def cli():
    """Run the command line in a process of its own, as a user does."""

    def run(*arguments, env=None, cwd=None):
        command = [sys.executable, "-m", "enface", *map(str, arguments)]
        environment = {**os.environ, **(env or {})}
        return subprocess.run(command, capture_output=True, text=True, env=environment, cwd=cwd)

    return run


@pytest.fixture(scope="session")
def ffmpeg():
    """Run the ffmpeg program, which makes test files independently of our own media layer."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg program")

    def run(*arguments):
        command = ["ffmpeg", "-v", "error", "-y", "-nostdin", *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout

    return run


@pytest.fixture(scope="session")
def talk(tmp_path_factory):
    """Two seconds of a turning, talking portrait, with sound."""
    import scenes

    path = tmp_path_factory.mktemp("talk") / "talk.mp4"
    scenes.write_clip(path, scenes.talking_frames(), scenes.sweeps(2.0))
    return path


@pytest.fixture(scope="session")
def sentences(tmp_path_factory):
    from lipreading import toy

    return toy.write_sentences(tmp_path_factory.mktemp("sentences"))


@pytest.fixture(scope="session")
def talks(data, ffmpeg, tmp_path_factory):
    """Two talks of three sentences each."""
    paths, clips = [], sorted((data / "grid/s1").glob("*.mp4"))
    for some in (clips[:300:100], clips[450:750:100]):
        paths.append(tmp_path_factory.mktemp("talk") / "talk.mkv")
        inputs = [word for clip in some for word in ("-i", clip)]
        joined = ["-filter_complex", "concat=n=3:v=1:a=1", "-c:a", "flac"]
        ffmpeg(*inputs, *joined, "-preset", "ultrafast", paths[-1])
    return paths


@pytest.fixture
def encode(ffmpeg, tmp_path, monkeypatch):
    """Writes frames as a video that is cut into pieces of `PIECE` frames."""
    import scenes

    from enface.media import pieces

    monkeypatch.setattr(pieces, "_LEAST_FRAMES", scenes.PIECE)

    def write(frames):
        plain = scenes.write_clip(tmp_path / "plain.mp4", frames, scenes.sweeps(len(frames) / 25))
        keyframes = ["-g", scenes.PIECE, "-sc_threshold", 0, "-preset", "veryfast", "-crf", 16]
        ffmpeg("-i", plain, *keyframes, "-c:a", "copy", path := tmp_path / "pieces.mp4")
        return path

    return write


@pytest.fixture
def helped(monkeypatch):
    """Makes this process wait for a helper at every stage, so that both do some of the work."""
    from enface.core.processes import _Queue

    take = _Queue.take

    def after_a_helper(queue, *, wait):
        has_begun = vars(queue).setdefault("has_begun", threading.Event())
        assert wait or has_begun.wait(120)
        taken = take(queue, wait=wait)
        has_begun.set()
        return taken

    monkeypatch.setattr(_Queue, "take", after_a_helper)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skips = [
        skip for skip in reporter.stats.get("skipped", []) if NO_DATA not in str(skip.longrepr)
    ]
    if os.environ.get("ENFACE_NO_SKIPS") and skips:
        reporter.write_line("\nENFACE_NO_SKIPS is set, and tests were skipped", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
