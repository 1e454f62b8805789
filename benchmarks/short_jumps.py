"""Whether `sync` tells a few seconds that are merely late from a few that jump.

    python benchmarks/short_jumps.py $ENFACE_DATA VIDEO...

Each recording gives up to ten excerpts of 5 s. Their sound is made late, or made to jump by 0.2 to
0.6 s somewhere near the middle, with and without noise 10 dB down.
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import enface
from enface.datasets.sounds import read_clip_sound, read_sounds
from enface.evaluation.synchrony.trials import Matcher
from enface.timeline.sync.agreement import excerpt
from enface.timeline.sync.predictor import load_predictor
from enface.timeline.sync.spectrum import RATE

SECONDS = 5
JUMPS = (-0.4, -0.25, 0.2, 0.4, 0.4, 0.6)


def excerpts(video):
    with enface.Clip(video) as clip:
        samples, lips, length = read_clip_sound(clip), clip._lips(clip.choose()), clip.seconds
    for start in np.arange(0, length - 0.8 * SECONDS, SECONDS)[:10]:
        seconds = min(SECONDS, length - start)
        own = samples[round(start * RATE) :][: round(seconds * RATE)]
        yield own, replace(lips, time=lips.time - start, seen=lips.seen & (lips.time >= start))


def spoilt(sound, rng):
    for jump in JUMPS:
        yield "late", excerpt(sound, -round(rng.uniform(-0.5, 0.8) * RATE), len(sound))
        at = round(len(sound) * rng.uniform(0.3, 0.7))
        yield "jumps", np.r_[sound[:at], excerpt(sound[at:], -round(jump * RATE), len(sound) - at)]


def main(data, videos):
    matcher, rng = Matcher(load_predictor()), np.random.default_rng(0)
    noises, counts = read_sounds(sorted((data / "noise/test").glob("blanket*"))), Counter()
    for video in videos:
        for sound, lips in excerpts(video):
            for number, (fault, heard) in enumerate(spoilt(sound, rng)):
                noise = np.resize(noises[rng.integers(len(noises))], len(heard))
                heard = heard + noise * (number % 3 > 0) * sound.std() / noise.std() / 10**0.5
                result = matcher.sync(heard.astype(np.float32), lips, len(sound) / RATE)
                is_written = result.verdict == "match" and result.course != "unsure"
                counts[fault, result.course if is_written else "refused"] += 1
    print("| the sound | written with one offset | written with a jump | refused |")
    print("| --- | --- | --- | --- |")
    for fault in ("late", "jumps"):
        cells = (str(counts[fault, outcome]) for outcome in ("steady", "jumps", "refused"))
        print(f"| {fault} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
