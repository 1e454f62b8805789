"""Time every command as a whole process, and its Python function in a warm process.

    python benchmarks/commands.py SHORT LONG [--only NAME...]

SHORT is a few seconds of a talking face, and LONG a minute or two. It needs Linux and the ffmpeg
program. The peak memory is that of the command's largest process.
"""

import argparse
import logging
import multiprocessing
import os
import shutil
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import av
from speed import OURS, WORK

import enface

OUT = WORK / "out"
SCALE = 4


class Job(NamedTuple):
    function: str
    source: Path
    output: Path | None = None
    options: dict = {}  # noqa: RUF012

    def arguments(self) -> list:
        flags = [f"--{k}" if v is True else f"--{k}={v}" for k, v in self.options.items()]
        return [self.source, *flags, *(["-o", self.output] if self.output else [])]


def jobs(video: Path) -> dict[str, Job]:
    folder = WORK / "commands" / video.stem
    tiny, gallery, raw = folder / "tiny.mp4", folder / "gallery.npz", folder / "raw"
    if not gallery.exists():
        raw.mkdir(parents=True, exist_ok=True)
        shutil.copy(video, raw)
        shrink = f"scale=trunc(iw/{2 * SCALE})*2:-2:flags=area"
        subprocess.run(
            ["ffmpeg", "-v", "error", "-y", "-i", video, "-vf", shrink, tiny], check=True
        )
        run_command(["gallery", video, "-o", gallery])
    restoring = {"gallery": gallery, "scale": SCALE}
    return {
        "frontalize": Job("frontalize", video, OUT / "views"),
        "measure": Job("measure", video, OUT / "lips.csv"),
        "sync": Job("sync", video),
        "speakers": Job("speakers", video, OUT / "who"),
        "enhance": Job("enhance", video, OUT / "clean.mp4"),
        "lipread": Job("lipread", video),
        "gallery": Job("build_gallery", video, OUT / "gallery.npz"),
        "hallucinate": Job("hallucinate_each", tiny, OUT / "large.mp4", restoring),
        "prepare": Job("prepare", raw, OUT / "corpus", {"segment": True}),
    }


def empty_output() -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir(parents=True)


def run_command(arguments: list) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and peak megabytes."""
    empty_output()
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([*OURS, *arguments], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def call_function(job: Job) -> float:
    logging.disable(logging.WARNING)
    empty_output()
    start = time.perf_counter()
    getattr(enface, job.function)(job.source, output=job.output, **job.options)
    return time.perf_counter() - start


def duration(video: Path) -> float:
    with av.open(video) as container:
        return container.duration / av.time_base


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs=2, metavar="VIDEO")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the commands to time")
    arguments = parser.parse_args()
    short, long = map(jobs, arguments.videos)
    print("| command | video (s) | wall (s) | CPU (s) | wall / video | peak MB | function (s) |")
    print("| --- " * 7 + "|")
    print("| --help | | {:.2f} | {:.2f} | | {:.0f} | |".format(*run_command(["--help"])))
    for name in arguments.only or short:
        # A child's peak memory starts at its parent's, so the functions run in another process.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as warm:
            warm.submit(call_function, short[name]).result()
            for job, video in zip((short[name], long[name]), arguments.videos, strict=True):
                wall, cpu, peak = run_command([name, *job.arguments()])
                seconds, called = duration(video), warm.submit(call_function, job).result()
                print(
                    f"| {name} | {seconds:.0f} | {wall:.2f} | {cpu:.2f} | {wall / seconds:.3f} "
                    f"| {peak:.0f} | {called:.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
