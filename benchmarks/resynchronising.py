"""Whether `sync -o` mends what editors do to sound, with no option given.

    python benchmarks/resynchronising.py VIDEO...

Each recording's sound is spoilt in several ways. The mended sound is compared, second by second,
with the sound that was never spoilt, less the recording's own measured offset. It needs ffmpeg.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.signal import correlate

import enface
from enface.datasets.sounds import read_clip_sound
from enface.timeline.sync.predictor import load_predictor
from enface.timeline.sync.spectrum import FRAME_RATE

RATE, LARGEST_ERROR = 16000, 0.04
LOUDNESS_RATE = 200


def spoilings(pause):
    """FFmpeg's filters by name. The jumps are at `pause` seconds."""

    def jump(rest):
        return f"asplit[a][b];[a]atrim=end={pause}[c];[b]{rest}[d];[c][d]concat=2:0:1"

    later = f"atrim=start={pause},asetpts=PTS-STARTPTS,adelay=400:all=1"
    return {
        "0.3 s late": "adelay=300:all=1",
        "2 s late": "adelay=2000:all=1",
        "2 s early": "atrim=start=2,asetpts=PTS-STARTPTS",
        "1% slow": "atempo=0.99",
        "4% slow": "atempo=0.96",
        "4% fast": f"aresample=48000,asetrate={48000 * 25 // 24},aresample=48000",
        "0.4 s put in": jump(later),
        "0.2 s cut out": jump(f"atrim=start={pause + 0.2},asetpts=PTS-STARTPTS"),
    }


def middle_pause(sound):
    """The start of the 0.2 s with the least speech in the middle third."""
    speech = load_predictor().predict([sound]).audible_speech()
    third = len(speech) // 3
    amount = np.convolve(speech[third : 2 * third], np.ones(FRAME_RATE // 5), "valid")
    return (third + int(amount.argmin())) / FRAME_RATE


def loudness(sound):
    step = RATE // LOUDNESS_RATE
    return np.sqrt(np.abs(sound[: len(sound) // step * step]).reshape(-1, step).mean(axis=1))


def lags(sound, reference):
    """How late `sound` is in each 2 s that both have. By loudness, since atempo changes waves."""
    sound, reference, reach = loudness(sound), loudness(reference), LOUDNESS_RATE * 3 // 4
    found = []
    for start in range(3 * LOUDNESS_RATE, len(reference) - 3 * LOUDNESS_RATE, LOUDNESS_RATE):
        piece = reference[start : start + 2 * LOUDNESS_RATE]
        around = sound[start - reach : start + len(piece) + reach]
        found.append(correlate(around, piece - piece.mean(), "valid").argmax() - reach)
    return np.array(found) / LOUDNESS_RATE


def main(videos):
    print("| recording | sound | mended | its offset, ms | true error, median and worst, ms |")
    print("| --- | --- | --- | --- | --- |")
    passed = []
    with tempfile.TemporaryDirectory() as folder:
        spoilt, mended = Path(folder, "spoilt.mkv"), Path(folder, "mended.mkv")
        for video in videos:
            own, reference = enface.sync(video).offset or 0, read_clip_sound(video)
            for name, graph in spoilings(middle_pause(reference)).items():
                coding = ["-filter_complex", graph, "-c:v", "copy", "-c:a", "flac", spoilt]
                subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", video, *coding], check=True)
                try:
                    enface.sync(spoilt, mended, overwrite=True)
                except enface.InputError:
                    print(f"| {video.stem} | {name} | refused | | |", flush=True)
                    passed.append(False)
                    continue
                again = enface.sync(mended)
                errors = 1000 * np.abs(lags(read_clip_sound(mended), reference) + own)
                offset = np.nan if again.offset is None else again.offset
                passed.append(again.course == "steady" and abs(offset) <= LARGEST_ERROR)
                print(
                    f"| {video.stem} | {name} | {again.course} {again.verdict} | "
                    f"{1000 * offset:.0f} | {np.median(errors):.0f}, {errors.max():.0f} |",
                    flush=True,
                )
    print(f"\n{sum(passed)} of {len(passed)} came back as a steady match within 40 ms")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
