"""Time whole processes beside the usual recipe: on 60 s of video, and on a corpus of short clips.

    python benchmarks/speed.py $ENFACE_DATA

It needs the ffmpeg program and Python 3.11 or 3.12, for which mediapipe 0.10.21 has wheels.
"""

import argparse
import resource
import shutil
import statistics
import subprocess
import sys
import time
import timeit
import venv
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from enface.core.threads import usable_cores
from enface.face.landmarks.finder import networks
from enface.face.landmarks.mesh import INPUT_SIZE

HERE = Path(__file__).parent
WORK = HERE / ".work"
SIZES = {"360x288": "fps=25", "1280x720": "fps=25,scale=900:720,pad=1280:720:190:0"}
CLIPS, FRAMES = 200, 1500
OURS = [sys.executable, "-m", "enface"]


def make_video(data: Path, size: str) -> Path:
    """Twenty GRID sentences, end to end."""
    video = WORK / f"{size}.mp4"
    if not video.exists():
        clips = sorted((data / "grid" / "s1").resolve().glob("*.mp4"))[:20]
        inputs = [word for clip in clips for word in ("-i", clip)]
        graph = f"concat=n={len(clips)}:v=1:a=1[v][a];[v]{SIZES[size]}[out]"
        encode = ["-map", "[out]", "-map", "[a]", "-t", "60", "-preset", "veryfast", "-crf", "20"]
        command = ["ffmpeg", "-v", "error", *inputs, "-filter_complex", graph, *encode, video]
        subprocess.run(command, check=True)
    return video


def make_clips(data: Path) -> list[Path]:
    """Words as LRW has them: 29 frames of 256x256, with sound."""
    folder = WORK / "clips"
    folder.mkdir(exist_ok=True)
    for source in sorted((data / "grid" / "s1").glob("*.mp4"))[:CLIPS]:
        if not (folder / source.name).exists():
            cut = ["-ss", "0.8", "-t", "1.16", "-vf", "crop=256:256:40:32", "-crf", "20"]
            subprocess.run(
                ["ffmpeg", "-v", "error", "-i", source, *cut, folder / source.name], check=True
            )
    return sorted(folder.iterdir())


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


def jobs(data: Path) -> Iterator[tuple[str, dict[str, list[list]]]]:
    recipe, out = [recipe_python(), HERE / "usual_recipe.py"], WORK / "out"
    wanted = ["-o", out, "--outputs", "mouth,pose"]
    for size in SIZES:
        video = make_video(data, size)
        ours = [*OURS, "frontalize", video, *wanted]
        yield size, {"usual recipe": [[*recipe, video, out / "a.mp4"]], "enface": [ours]}
    pairs, cores = [(clip, out / clip.name) for clip in make_clips(data)], usable_cores()
    shares = [[*recipe, *chain.from_iterable(pairs[k::cores])] for k in range(cores)]
    ours = [*OURS, "prepare", WORK / "clips", *wanted]
    yield f"{CLIPS} clips", {"usual recipe": shares, "enface": [ours]}


def network_seconds() -> float:
    """What the landmark network alone takes for the frames of one video."""
    view = np.zeros((INPUT_SIZE, INPUT_SIZE, 3), np.uint8)
    return FRAMES * statistics.median(
        timeit.repeat(lambda: networks.mesh.run(view), number=1, repeat=500)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    print("| job | program | seconds | CPU seconds | speed against the recipe |")
    print("| --- " * 5 + "|")
    for job, programs in jobs(arguments.data):
        # Taking turns spreads any other load evenly, and the median drops a cold first run.
        runs = [list(map(timed, programs.values())) for _ in range(arguments.runs)]
        medians = np.median(runs, axis=0)
        for name, (wall, cpu) in zip(programs, medians, strict=True):
            print(
                f"| {job} | {name} | {wall:.2f} | {cpu:.2f} | {medians[0, 0] / wall:.2f}x |",
                flush=True,
            )
    print(f"\nThe landmark network alone takes {network_seconds():.2f} s for {FRAMES} frames.")


if __name__ == "__main__":
    main()
