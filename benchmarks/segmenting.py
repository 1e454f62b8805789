"""`prepare --segment` on a 720p show that is cut together from real clips.

    python benchmarks/segmenting.py CLIPS

CLIPS has a subfolder for each person. Of every eight shots, one is dubbed with another's voice, one
is 0.3 s late, and one is silent. Speech is where the lip predictor hears it. It needs ffmpeg.
"""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import enface
from enface.datasets.listing import media_paths
from enface.datasets.sounds import read_clip_sound
from enface.media.video import Video
from enface.timeline.sync.predictor import load_predictor

KINDS = ["own", "own", "dubbed", "own", "late", "own", "own", "silent"]
SOUND = {"late": "adelay=300:all=1,", "silent": "volume=0,"}
PICTURE = (
    "scale=1280:720:force_original_aspect_ratio=decrease:force_divisible_by=2,pad=1280:720:-1:-1"
)
LEAST_FRAMES = 62


def cut_show(clips, folder):
    """The show's path, and the kind of each of its frames."""
    frames = {clip: sum(1 for _ in Video(clip, fps=25)) for clip in clips}
    clips = [
        clip for clip in np.random.default_rng(1).permutation(clips) if frames[clip] >= LEAST_FRAMES
    ]
    kinds = []
    for number, clip in enumerate(clips):
        kind, count = KINDS[number % len(KINDS)], frames[clip] - 1
        others = (other for other in clips if other.parent != clip.parent)
        voice = min(others, key=lambda o: abs(frames[o] - count - 8)) if kind == "dubbed" else clip
        picture = f"fps=25,{PICTURE},setsar=1,format=yuv420p,trim=end_frame={count}"
        sound = f"{SOUND.get(kind, '')}aresample=16000:first_pts=0,apad,atrim=end={count / 25}"
        inputs = ["-i", clip, "-i", voice, "-map", "0:v", "-map", "1:a"]
        coding = ["-ac", "1", "-c:a", "pcm_s16le", "-preset", "ultrafast", "-crf", "20"]
        ffmpeg(*inputs, "-vf", picture, "-af", sound, *coding, folder / f"{number}.mov")
        kinds += [kind] * count
    (folder / "shots").write_text("".join(f"file {k}.mov\n" for k in range(len(clips))))
    (folder / "raw").mkdir()
    ffmpeg("-f", "concat", "-i", folder / "shots", "-c:v", "copy", show := folder / "raw/show.mp4")
    return show, np.array(kinds)


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", *arguments], check=True)


def main(clips):
    with tempfile.TemporaryDirectory() as folder:
        show, kinds = cut_show(media_paths(clips), Path(folder))
        started = time.perf_counter()
        result = enface.prepare(
            show.parent, Path(folder, "corpus"), layout="auto-avsr", segment=True
        )
        seconds = time.perf_counter() - started
        speech = load_predictor().predict([read_clip_sound(show)]).speech[::2][: len(kinds)] > 0.5
        kept, shown = np.zeros(len(kinds), bool), np.zeros(len(kinds), bool)
        with result.manifest.open() as table:
            for row in (row for row in csv.DictReader(table) if row["status"] == "done"):
                start, end, late = (round(25 * float(row[n])) for n in ("start", "end", "offset"))
                kept[max(start + late, 0) : end + late] = shown[start + 1 : end - 1] = True
    usable = speech & np.isin(kinds, ["own", "late"])
    print(
        f"{len(kinds) / 25:.0f} s at {len(kinds) / 25 / seconds:.1f} times real time; "
        f"{result.done} clips"
    )
    print(f"usable speech kept: {kept[usable].mean():.0%} of {usable.sum() / 25:.0f} s")
    dubbed = kinds == "dubbed"
    print(f"dubbed picture kept: {shown[dubbed].sum() / 25:.1f} of {dubbed.sum() / 25:.0f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
