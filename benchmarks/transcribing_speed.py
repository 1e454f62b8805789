"""Time `prepare --segment --transcribe` beside the usual crop followed by faster-whisper.

    python benchmarks/transcribing_speed.py VIDEO [--whisper small]

It needs faster-whisper. Both run the same 8-bit Whisper model on all cores, with word times.
"""

import argparse
import shutil
import sys
from pathlib import Path

import numpy as np
from speed import HERE, OURS, WORK, recipe_python, timed

from enface.core.threads import usable_cores
from enface.text.recognition.choice import WhisperChoice
from enface.text.recognition.models import converted_whisper

PEER = """
import sys, faster_whisper
model = faster_whisper.WhisperModel(sys.argv[1], "cpu", compute_type="int8", cpu_threads={cores})
print(*(segment.text for segment in model.transcribe(sys.argv[2], word_timestamps=True)[0]))
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video", type=Path)
    parser.add_argument("--whisper", default="small")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    shutil.rmtree(raw := WORK / "recording", ignore_errors=True)
    raw.mkdir(parents=True)
    video = shutil.copy(arguments.video, raw)
    model = converted_whisper(WhisperChoice.of(arguments.whisper, None).name)
    options = ["--segment", "--transcribe", "--whisper", arguments.whisper]
    programs = {
        "the usual crop": [recipe_python(), HERE / "usual_recipe.py", video, WORK / "out/a.mp4"],
        "faster-whisper": [sys.executable, "-c", PEER.format(cores=usable_cores()), model, video],
        "enface": [*OURS, "prepare", raw, "-o", WORK / "out", *options],
    }
    runs = [[timed([command]) for command in programs.values()] for _ in range(arguments.runs)]
    crop, whisper, ours = medians = np.median(runs, axis=0)
    print("| program | seconds | CPU seconds |\n| --- | --- | --- |")
    for name, (wall, cpu) in zip(programs, medians, strict=True):
        print(f"| {name} | {wall:.1f} | {cpu:.1f} |")
    print(f"\nenface runs at {(crop[0] + whisper[0]) / ours[0]:.2f} times the speed of the two.")


if __name__ == "__main__":
    main()
