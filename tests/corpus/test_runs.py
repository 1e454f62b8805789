import csv
import errno
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import Future

import numpy as np
import psutil
import pytest
import scenes

import enface
from enface.core.staging import reserved_folder
from enface.corpus import api, clip_writer
from enface.corpus.job import Job
from enface.corpus.runner import pools

NAMES = [f"{folder}/{number}.mp4" for folder in "ab" for number in range(5)]


def manifest(folder):
    with (folder / "manifest.csv").open(errors="surrogateescape", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and ".enface" not in p.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files}


def start(videos, output, *options):
    command = [
        sys.executable,
        "-m",
        "enface",
        "prepare",
        videos,
        "-o",
        output,
        "--outputs=mouth,pose",
    ]
    return subprocess.Popen(
        [*command, *options], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    )


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_bad_clips_are_listed_and_names_stay_apart_and_inert(corpus, cli, tmp_path):
    videos = corpus(
        "a.mp4", "a.MOV", "A.mp4", "=1+1.mp4", "report.html.mp4", "\udcff,\n.mp4", "._a.mp4"
    )
    (videos / "broken.avi").write_text("not a video")
    result = cli("prepare", videos, "-o", tmp_path / "out", "--outputs=pose")
    assert result.returncode == 1
    assert "broken.avi: is damaged" in result.stderr
    rows = manifest(tmp_path / "out")
    assert [row["source"] for row in rows if row["status"] == "failed"] == ["broken.avi"]
    done = [row["clip"] for row in rows if row["status"] == "done"]
    assert len({name.casefold() for name in done}) == 6
    assert all((tmp_path / "out" / name / "pose.csv").is_file() for name in done)
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_after_sigkill_the_same_command_finishes_the_same_corpus(corpus, inline, tmp_path):
    videos, output = corpus(*NAMES), tmp_path / "out"
    enface.prepare(videos, tmp_path / "whole", outputs="mouth,pose")
    process = start(videos, output, "--workers=2")
    wait_for(lambda: len(list(output.glob("[ab]/*/pose.csv"))) >= 3)
    workers = psutil.Process(process.pid).children()
    process.kill()
    process.wait()
    wait_for(
        lambda: not any(w.is_running() and w.status() != psutil.STATUS_ZOMBIE for w in workers)
    )
    process.stderr.close()
    finished = {f"{path.parent.relative_to(output)}.mp4" for path in output.glob("[ab]/*/pose.csv")}
    assert len(finished) < len(NAMES)

    inline.sources.clear()
    enface.prepare(videos, output, outputs="mouth,pose")
    assert set(inline.sources) == set(NAMES) - finished
    assert contents(output) == contents(tmp_path / "whole")


def test_ctrl_c_stops_cleanly(corpus, tmp_path):
    process = start(corpus(*NAMES), tmp_path / "out", "--workers=1")
    wait_for(lambda: list(tmp_path.glob("out/[ab]/*/pose.csv")))
    process.send_signal(signal.SIGINT)
    assert all(
        line.startswith("enface: clips") for line in process.communicate()[1].splitlines() if line
    )
    assert process.returncode == 130


def test_only_what_changed_is_redone(corpus, inline, tmp_path):
    videos, output = corpus("a.mp4", "b.mp4", "c.mp4"), tmp_path / "out"

    def redone(**options):
        inline.sources.clear()
        enface.prepare(videos, output, **{"outputs": "pose,track", **options})
        return inline.sources

    assert len(redone()) == 3
    assert redone() == []
    os.utime(videos / "a.mp4", (1, 1))
    (output / "c/track.npz").write_bytes(b"cut")
    corpus("b.avi")
    assert redone() == ["a.mp4", "b.avi", "c.mp4"]
    assert [row["clip"] for row in manifest(output)] == ["a", "b-avi", "b", "c"]

    with pytest.raises(enface.InputError, match="`outputs` was pose,track"):
        redone(outputs="pose")
    assert len(redone(outputs="pose", overwrite=True)) == 4
    assert not list(output.rglob("track.npz"))
    assert redone(outputs="pose", overwrite=True) == []


def test_files_that_no_run_wrote_are_not_replaced(corpus, inline, tmp_path):
    (tmp_path / "out/a").mkdir(parents=True)
    (tmp_path / "out/a/pose.csv").write_text("mine")
    result = enface.prepare(corpus("a.mp4"), tmp_path / "out", outputs="pose")
    assert "already exists" in result.failures["a.mp4"]
    assert (tmp_path / "out/a/pose.csv").read_text() == "mine"
    with pytest.raises(enface.InputError, match="holds the videos themselves"):
        enface.prepare(corpus(), corpus())


def test_an_output_folder_inside_the_corpus_is_not_taken_for_clips(corpus, inline):
    videos = corpus("a.mp4")
    assert [enface.prepare(videos, videos / "out", outputs="mouth").done for _ in range(2)] == [
        1,
        1,
    ]


def test_two_runs_do_not_share_a_folder(corpus, inline, tmp_path):
    with reserved_folder(tmp_path / "out"), pytest.raises(enface.InputError, match="another run"):
        enface.prepare(corpus("a.mp4"), tmp_path / "out")


def test_a_full_disk_stops_the_run_and_loses_nothing_finished(
    corpus, inline, tmp_path, monkeypatch
):
    videos, write = corpus("a.mp4", "b.mp4", "c.mp4"), clip_writer.write_outputs

    def fill_up(clip, motion, folder, *more, **options):
        write(clip, motion, folder, *more, **options)
        if folder.name == "b":
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(clip_writer, "write_outputs", fill_up)
        with pytest.raises(enface.InputError, match="disk is full"):
            enface.prepare(videos, tmp_path / "out", outputs="pose")
    assert list(map(str, contents(tmp_path / "out"))) == ["a/pose.csv"]
    assert enface.prepare(videos, tmp_path / "out", outputs="pose").new == 2


def test_a_clip_that_crashes_its_worker_is_listed_and_the_rest_go_on(corpus, tmp_path, monkeypatch):
    class Deadly(Job):
        def __call__(self, example, root):
            if example.name == "b":
                os.kill(os.getpid(), signal.SIGKILL)
            return Job.__call__(self, example, root)

    monkeypatch.setattr(api, "Job", Deadly)
    result = enface.prepare(
        corpus("a.mp4", "b.mp4", "c.mp4"), tmp_path / "out", outputs="pose", workers=2
    )
    assert (result.done, list(result.failures)) == (2, ["b.mp4"])
    assert "crashed" in result.failures["b.mp4"]


class SharedFate:
    """As Dask does, it blames a worker's death on every clip in flight with the culprit."""

    def __init__(self, workers):
        self.flying, self.blamed = {}, set()

    def capacity(self):
        return 2

    def submit(self, work, example):
        self.flying[future := Future()] = example.name
        future.set_result(work(example))
        if "b" in self.flying.values():
            self.blamed |= set(self.flying)
        return future

    def collect(self, future):
        del self.flying[future]
        return None if future in self.blamed else future.result()

    def close(self):
        pass


def test_a_clip_is_not_blamed_for_its_neighbours_crash(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(pools, "LocalPool", SharedFate)
    result = enface.prepare(corpus("a.mp4", "b.mp4"), tmp_path / "out", outputs="pose")
    assert (result.done, list(result.failures)) == (1, ["b.mp4"])


def test_dask_survives_a_killed_worker(corpus, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]

    def dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *local]
        return subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path)

    cluster = [dask("scheduler", "--port", str(port))]
    cluster += [dask("worker", address, "--nthreads=1", "--no-nanny") for _ in range(2)]
    try:
        from distributed import Client

        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        run = start(corpus(*NAMES), tmp_path / "out", "--scheduler", address)
        wait_for(lambda: len(list(tmp_path.glob("out/[ab]/*/pose.csv"))) >= 2)
        assert run.poll() is None
        cluster[1].kill()
        errors = run.communicate(timeout=240)[1]
    finally:
        for process in cluster:
            process.kill()
            process.wait()
    assert run.returncode == 0, errors
    assert len({(tmp_path / "out" / name[:-4] / "mouth.mp4").read_bytes() for name in NAMES}) == 1


def test_python_and_the_shell_write_one_manifest_with_codes_and_no_folders(corpus, cli, tmp_path):
    videos = corpus("a.mp4", "sub/b.mp4")
    (videos / "a.srt").write_text("no times here")
    (videos / "broken.avi").write_text("not a video")
    pair = map(np.hstack, zip(scenes.talking_frames(), scenes.talking_frames(True), strict=True))
    scenes.write_clip(videos / "mute.mp4", list(pair)[:5])
    result = enface.prepare(videos, tmp_path / "python", segment=True, outputs="pose", workers=1)
    cli("prepare", videos, "-o", tmp_path / "shell", "--segment", "--outputs=pose", "--workers=1")
    assert manifest(tmp_path / "python") == manifest(tmp_path / "shell")
    codes = [row["code"] for row in manifest(tmp_path / "shell")]
    assert codes == ["bad-input", "bad-input", "bad-input", "too-short"]
    assert result.failures["a.mp4"] == "a.srt: holds no subtitles with times"
    assert str(tmp_path) not in result.manifest.read_text() + result.report.read_text()
