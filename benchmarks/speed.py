"""Time whole processes beside the usual recipe: on a recording, and on a corpus of short clips.

    python benchmarks/speed.py VIDEO CLIPS

VIDEO is a minute or more of one talker, and CLIPS a folder of short .mp4 files with sound.
It needs Linux, the ffmpeg program, and Python 3.11 or 3.12, for which mediapipe 0.10.21 has wheels.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import time
import venv
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from enface.core.threads import usable_cores

HERE = Path(__file__).parent
WORK = HERE / ".work"
OURS = [sys.executable, "-m", "enface"]
ONE_CORE = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]


def make_video(source: Path, height: int, minutes: int = 1) -> Path:
    """A recording's first minute at 25 frames a second, with x264's usual keyframes; repeated."""
    video = WORK / f"{source.stem}-{height}p-{minutes}min.mp4"
    if minutes == 1:
        options = ["-i", source, "-t", 60, "-vf", f"fps=25,scale=-2:{height}", "-crf", 20]
        options += ["-preset", "veryfast"]
    else:
        options = ["-stream_loop", minutes - 1, "-i", make_video(source, height), "-c:v", "copy"]
        options += ["-af", "asetpts=N/SR/TB"]  # unbroken, as a camera's sound is
    if not video.exists():
        WORK.mkdir(exist_ok=True)
        subprocess.run(["ffmpeg", "-v", "error", *map(str, options), video], check=True)
    return video


def recipe_python() -> Path:
    python = WORK / "mediapipe" / "bin" / "python"
    if not python.exists():
        venv.create(python.parents[1], with_pip=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", "mediapipe==0.10.21", "av"], check=True
        )
    return python


def timed(commands: list[list]) -> tuple[float, float]:
    """Seconds on the clock, and seconds of CPU, for some commands that run at once."""
    shutil.rmtree(WORK / "out", ignore_errors=True)
    (WORK / "out").mkdir()
    start, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    for process in [subprocess.Popen(command, **quiet) for command in commands]:
        if process.wait():
            raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def jobs(source: Path, clips: Path, minutes: int) -> Iterator[tuple[str, dict[str, list[list]]]]:
    recipe, out = [recipe_python(), HERE / "usual_recipe.py"], WORK / "out"
    few = ["-o", out, "--outputs", "mouth,pose"]
    for height in (288, 720):
        video = make_video(source, height, minutes)
        ours = [*OURS, "frontalize", video]
        yield (
            f"{minutes} min at {height}p",
            {
                "usual recipe": [[*recipe, video, out / "a.mp4"]],
                "enface, `mouth,pose`": [[*ours, *few]],
                "the same on one core": [[*ONE_CORE, *ours, *few]],
                "enface, default outputs": [[*ours, "-o", out]],
            },
        )
    (raw := WORK / f"raw-{minutes}min").mkdir(exist_ok=True)
    shutil.copy(video, raw / "talk.mp4")
    ours = [*OURS, "prepare", raw, "--segment", *few]
    yield "one recording's utterances", {"on one core": [[*ONE_CORE, *ours]], "on all": [ours]}
    pairs = [(clip, out / f"{k}.mp4") for k, clip in enumerate(sorted(clips.rglob("*.mp4")))]
    cores = usable_cores()
    shares = [[*recipe, "--sound", *chain.from_iterable(pairs[k::cores])] for k in range(cores)]
    ours = [*OURS, "prepare", clips, *few]
    yield f"{len(pairs)} clips", {"usual recipe": shares, "enface, `mouth,pose`": [ours]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--minutes", type=int, default=1)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", default="", help="time the jobs whose names have this text")
    arguments = parser.parse_args()
    print("| job | program | seconds | CPU seconds | speed against the first |")
    print("| --- " * 5 + "|")
    for job, programs in jobs(arguments.video, arguments.clips, arguments.minutes):
        if arguments.only not in job:
            continue
        # Taking turns spreads any other load evenly, and the median drops a cold first run.
        runs = [list(map(timed, programs.values())) for _ in range(arguments.runs)]
        medians = np.median(runs, axis=0)
        for name, (wall, cpu) in zip(programs, medians, strict=True):
            print(
                f"| {job} | {name} | {wall:.2f} | {cpu:.2f} | {medians[0, 0] / wall:.2f}x |",
                flush=True,
            )


if __name__ == "__main__":
    main()
