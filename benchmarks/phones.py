"""How well `enface measure --align` times words, refuses wrong transcripts and allows for offsets.

    python benchmarks/phones.py $ENFACE_DATA [CLIPS]

The words' true times are GRID's own, for the test clips of speaker 1. Those of the real CLIPS that
have a .txt file beside them are used too.
"""

import logging
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

import enface
from enface.core.tables import read_table
from enface.datasets.labels import sidecar_transcript
from enface.datasets.listing import media_paths
from enface.datasets.sounds import SAMPLE_RATE, read_clip_sound
from enface.media.audio import Sound
from enface.media.retiming import Retiming
from enface.phonetics.aligner import Aligner
from enface.phonetics.frames import measure_frames
from enface.phonetics.intervals import interval_columns
from enface.phonetics.offsets import on_sound_clock, sound_offset
from enface.phonetics.tokens import tokens_in
from enface.phonetics.transcripts import Transcript
from enface.text.textgrids import Interval
from enface.text.words import split_words

TRIAL_CLIPS = 20
NOISE_LEVEL = 10 ** (-10 / 20)
DELAYS_SECONDS = (0.0, 0.072, -0.12)


class Notices(logging.Handler):
    count = 0

    def emit(self, record):
        self.count += 1


def grid_words(data, split):
    """Speaker 1's videos, with their words."""
    splits = {
        row["clip"]: row["split"] for row in read_table(data / "grid/split.tsv", ["clip", "split"])
    }
    words = defaultdict(list)
    for row in read_table(data / "grid/s1.tsv", ["clip", "start_s", "end_s", "word"]):
        if splits[row["clip"]] == split:
            word = Interval(row["word"], row.number("start_s"), row.number("end_s"))
            words[data / f"grid/s1/{row['clip']}.mp4"].append(word)
    return words


def aligned(aligner, words, sound):
    """None if the transcript is refused."""
    try:
        return aligner.align(Transcript(Path(), [[(word,)] for word in words]), sound)
    except enface.InputError:
        return None


def boundaries(aligner, grid):
    errors, whole, seconds, began = defaultdict(list), 0, 0, time.process_time()
    for path, true in grid.items():
        found = aligned(aligner, [word.label for word in true], sound := read_clip_sound(path))
        seconds += len(sound) / SAMPLE_RATE
        if found and len(found.words) == len(true):
            starts = [a.start - b.start for a, b in zip(found.words, true, strict=True)]
            errors["between two words"] += starts[1:]
            errors["a sentence's start"].append(starts[0])
            errors["its end"].append(found.words[-1].end - true[-1].end)
            whole += 1
    cost = (time.process_time() - began) / seconds
    print(f"{whole} of {len(grid)} clips aligned whole, in {cost:.2f} CPU s a second of sound")
    print("| boundary | number | median error, ms | within 20 ms | within 50 ms |")
    for name, own in errors.items():
        ms = np.abs(np.round(1000 * np.array(own)))
        shares = f"{(ms <= 20).mean():.0%} | {(ms <= 50).mean():.0%}"
        print(f"| {name} | {len(ms)} | {np.median(ms):.0f} | {shares} |", flush=True)


def wrong_transcripts(aligner, sentences, noises):
    logging.getLogger("enface").addHandler(notices := Notices())
    found, texts = defaultdict(Counter), list(sentences.values())
    for number, (path, words) in enumerate(sentences.items()):
        sound, other = read_clip_sound(path), texts[number - len(texts) // 2]
        noise = Sound(noises[7 * number % len(noises)]).read_mono(SAMPLE_RATE, length=len(sound))
        half = len(words) // 2
        trials = {
            "right": (words, sound),
            "right, in noise 10 dB down": (
                words,
                sound + NOISE_LEVEL * sound.std() * noise / noise.std(),
            ),
            "another clip's": (other, sound),
            "its first half": (words[:half], sound),
            "one word changed": ([*words[:half], other[1], *words[half + 1 :]], sound),
        }
        for name, trial in trials.items():
            notices.count = 0
            result = aligned(aligner, *trial)
            found[name]["refused" if not result else "notice" if notices.count else "taken"] += 1
    print("| transcript | taken | with a notice | refused |")
    for name, own in found.items():
        print(f"| {name} | {own['taken']} | {own['notice']} | {own['refused']} |", flush=True)


def offsets(aligner, sentences):
    """The sound is moved, and the bilabials that are aligned to it should still show shut lips."""
    is_shut = defaultdict(list)
    for path, words in sentences.items():
        with enface.Clip(path) as clip:
            clip._expect_views(["face"])
            frames = measure_frames(clip, clip.follow())[0]
            if not (found := aligned(aligner, words, read_clip_sound(clip))):
                continue
            lips = [phone for phone in found.phones if phone.label in ("B", "P", "M")]
            for delay in DELAYS_SECONDS if lips else ():
                sound = clip._sound.from_time(clip._sound.zero - delay)
                with clip._excerpt(range(len(clip.times)), sound) as moved:
                    retiming = sound_offset(moved, None)
                later = [Interval(p.label, p.start + delay, p.end + delay) for p in lips]
                for way, clock in enumerate((Retiming(), retiming)):
                    table = interval_columns(
                        on_sound_clock(frames, clock), tokens_in(later, []), []
                    )
                    is_shut[delay, way] += list(table["opening_min"] < 1)
    print("| sound late by, ms | /b p m/ under 1 mm: with --offset 0 | by default |")
    for delay in DELAYS_SECONDS:
        cells = (f"{sum(is_shut[delay, way])} of {len(is_shut[delay, way])}" for way in (0, 1))
        print(f"| {1000 * delay:.0f} |", " | ".join(cells), "|", flush=True)


def main(data, real=None):
    logging.getLogger("enface").addHandler(logging.NullHandler())
    aligner, grid = Aligner(), grid_words(data, "test")
    boundaries(aligner, grid)
    some = list(grid.items())[:: len(grid) // TRIAL_CLIPS]
    groups = {"GRID": {path: [word.label for word in words] for path, words in some}}
    if real:
        texts = {path: split_words(sidecar_transcript(path)) for path in media_paths(real)}
        groups["real"] = {path: w for path, w in texts.items() if w and all(map(aligner.knows, w))}
    for name, sentences in groups.items():
        print(f"\n{name}: {len(sentences)} clips")
        wrong_transcripts(aligner, sentences, media_paths(data / "noise/test", "sounds"))
        offsets(aligner, sentences)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
