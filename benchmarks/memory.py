"""Peak memory of `enface frontalize`, with its default outputs, on 30 s and on 5 minutes of video.

python benchmarks/memory.py $ENFACE_DATA
"""

import os
import subprocess
import sys
from pathlib import Path

from speed import WORK, make_video


def peak_megabytes(*arguments):
    process = subprocess.Popen(
        [sys.executable, "-m", "enface", *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("enface failed")
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


WORK.mkdir(exist_ok=True)
minute = make_video(Path(sys.argv[1]), "1280x720")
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
