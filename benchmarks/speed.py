"""Time whole processes on 60 s of video: enface, the usual recipe, and the floor.

    python benchmarks/speed.py $ENFACE_DATA

It needs the ffmpeg program and Python 3.11 or 3.12, for which mediapipe 0.10.21 has wheels.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import time
import venv
from pathlib import Path

HERE = Path(__file__).parent
WORK = HERE / ".work"
SIZES = {"360x288": "fps=25", "1280x720": "fps=25,scale=900:720,pad=1280:720:190:0"}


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


def recipe_python() -> Path:
    python = WORK / "mediapipe" / "bin" / "python"
    if not python.exists():
        venv.create(python.parents[1], with_pip=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", "mediapipe==0.10.21", "av"], check=True
        )
    return python


def timed(command: list) -> tuple[float, float]:
    """Seconds on the clock, and seconds of CPU."""
    start, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    print(
        "| size | program | seconds | CPU seconds | speed against the recipe |\n"
        + "| --- " * 5
        + "|"
    )
    for size in SIZES:
        video = make_video(arguments.data, size)
        ours = ["frontalize", video, "-o", WORK / "out", "--outputs", "mouth,pose", "--overwrite"]
        commands = {
            "usual recipe": [recipe_python(), HERE / "usual_recipe.py", video, WORK / "recipe.mp4"],
            "floor": [sys.executable, HERE / "floor.py", video],
            "enface": [sys.executable, "-m", "enface", *ours],
        }
        # Taking turns spreads any other load evenly, and the median drops a cold first run.
        runs = [{name: timed(c) for name, c in commands.items()} for _ in range(arguments.runs)]
        medians = {
            n: [statistics.median(run[n][k] for run in runs) for k in (0, 1)] for n in commands
        }
        for name, (wall, cpu) in medians.items():
            speed = medians["usual recipe"][0] / wall
            print(f"| {size} | {name} | {wall:.2f} | {cpu:.2f} | {speed:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
