"""Time and peak memory of `enface enhance`, on a minute of video and on an hour of sound.

python benchmarks/enhancement_speed.py $ENFACE_DATA
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def looped(source, target, seconds, *options):
    command = ["ffmpeg", "-v", "error", "-stream_loop", "-1", "-i", source, "-t", str(seconds)]
    subprocess.run([*command, *options, target], check=True)
    return target


def measure(name, source, seconds):
    output = source.with_stem("clean")
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "enface", "enhance", source, "-o", output, "--overwrite"],
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    cells = [name, f"{wall / seconds:.3f}", f"{cpu / seconds:.3f}", f"{usage.ru_maxrss / 1024:.0f}"]
    print(f"| {' | '.join(cells)} |", flush=True)


clip = Path(sys.argv[1]) / "grid/others/s26_swiz3n.mp4"
print("| input | wall time / duration | CPU time / duration | peak MB |\n" + "| --- " * 4 + "|")
with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    large = looped(
        clip,
        folder / "large.mp4",
        3,
        "-vf",
        "scale=900:720,pad=1280:720",
        "-ac",
        "2",
        "-ar",
        "48000",
    )
    video = looped(large, folder / "video.mp4", 60, "-c", "copy")
    measure("1 min, 1280x720 at 25 fps, 48 kHz stereo", video, 60)
    for minutes in (2, 60):
        sound = looped(clip, folder / f"{minutes}.wav", 60 * minutes, "-vn")
        measure(f"{minutes} min of sound alone, 16 kHz", sound, 60 * minutes)
