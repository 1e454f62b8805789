"""Peak memory of `enface frontalize`, with its default outputs: that of its largest process.

python benchmarks/memory.py VIDEO
"""

import os
import subprocess
import sys
from pathlib import Path

from speed import OURS, WORK, make_video


def peak_megabytes(*arguments):
    process = subprocess.Popen([*OURS, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)  # this covers the helpers that it waited for
    if status:
        sys.exit("enface failed")
    return usage.ru_maxrss / 2**10


minute = make_video(Path(sys.argv[1]), 720)
cases = {
    "1280x720, 30 s": ["-t", "30", "-c", "copy"],
    "1280x720, 5 min": ["-t", "300", "-c", "copy"],
    "3840x2160, 4 s": ["-t", "4", "-vf", "scale=3840:2160", "-preset", "veryfast"],
}
print("| video | peak memory (MB) |\n| --- | --- |")
for name, options in cases.items():
    video = WORK / "memory.mp4"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-y", "-stream_loop", "5", "-i", minute, *options, video],
        check=True,
    )
    peak = peak_megabytes("frontalize", video, "-o", WORK / "out", "--overwrite")
    print(f"| {name} | {peak:.0f} |", flush=True)
