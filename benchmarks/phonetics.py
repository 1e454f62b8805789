"""What `enface measure` shows on GRID, and how fast a movement it follows.

    python benchmarks/phonetics.py $ENFACE_DATA

Speaker 1's word times are the corpus's. The others' are model-made: they come from wav2vec 2.0,
by forced alignment. The bandwidth is measured on a synthetic, talking portrait.
"""

import csv
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from transformers import Wav2Vec2CTCTokenizer, Wav2Vec2ForCTC

import enface
from enface.datasets.sounds import read_clip_sound
from enface.frontal.demo.api import portrait
from enface.frontal.demo.puppet import Puppet
from enface.lipreading.open.alignment import token_frames

BILABIAL = ["bin", "place", "blue", "by", "please", "b", "p"]
NO_LIPS = ["lay", "set", "green", "in", "at", "eight", "nine", "six", "again"]
ROUNDED, SPREAD = (
    ["two", "blue", "soon", "u", "q"],
    ["green", "three", "please", "e", "c", "d", "t"],
)
# The lips close before a stop is heard.
LEAD_SECONDS = 0.06
# The aligner marks a letter about this long after its sound begins.
SPIKE_DELAY = 0.06


def aligned_times(data):
    """Word times by forced alignment of each sentence to its sound."""
    name = "facebook/wav2vec2-base-960h"
    model, letters = (
        Wav2Vec2ForCTC.from_pretrained(name),
        Wav2Vec2CTCTokenizer.from_pretrained(name),
    )
    with (data / "grid/others.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            sound, words = (
                read_clip_sound(data / "grid/others" / row["file"]),
                row["transcript"].split(),
            )
            with torch.no_grad():
                scores = (
                    model(torch.from_numpy(sound / sound.std())[None]).logits[0].log_softmax(-1)
                )
            spelled = "|".join(words).upper() + "|"
            frames = token_frames(scores.numpy(), letters.convert_tokens_to_ids(list(spelled)))
            first = 0
            for word in words:
                start, end = frames[first][0], frames[first + len(word)][0]
                yield row["file"], start * 0.02 - SPIKE_DELAY, end * 0.02, word
                first += len(word) + 1


def corpus_times(data):
    with (data / "grid/s1.tsv").open() as table:
        rows = list(csv.reader(table, delimiter="\t"))[1:]
    chosen = sorted({row[0] for row in rows})[::20]
    return [
        (f"{clip}.mp4", float(a), float(b), word) for clip, a, b, word in rows if clip in chosen
    ]


def report(name, folder, words):
    def measured(intervals):
        with tempfile.TemporaryDirectory() as scratch:
            with (path := Path(scratch, "times.csv")).open("w", newline="") as file:
                csv.writer(file).writerows([["clip", "start", "end", "label"], *intervals])
            return enface.measure(
                sorted({folder / row[0] for row in intervals}), timings=path
            ).table

    onsets = [(f, max(a - LEAD_SECONDS, 0), (a + b) / 2, w) for f, a, b, w in words]
    middles = [(f, a + 0.3 * (b - a), b, f"{w} vowel") for f, a, b, w in words]
    table = measured(onsets + middles)
    for kind, labels in (("/b p/", BILABIAL), ("no lips", NO_LIPS)):
        closed = table["opening_min"][np.isin(table["label"], labels)] < 1
        print(f"{name}: onsets with {kind} under 1 mm: {closed.sum()} of {len(closed)}")
    width = table["width_mean"].copy()
    for file in set(table["file"]):
        width[table["file"] == file] -= np.nanmean(width[table["file"] == file])
    for kind, labels in (("rounded", ROUNDED), ("spread", SPREAD)):
        own = width[np.isin(table["label"], [f"{word} vowel" for word in labels])]
        print(
            f"{name}: {kind} width from the sentence's mean: {np.nanmean(own):+.1f} ± "
            f"{np.nanstd(own):.1f} mm, n = {len(own)}"
        )


def gain(fps, hertz):
    """The size of a 2 mm oscillation of the lips, against that in frames measured alone."""
    puppet, time = Puppet(portrait()), np.arange(fps // 2) / fps
    swing = 2 * np.sin(2 * np.pi * hertz * time)
    frames = [puppet.render(np.zeros(3), opening=mm) for mm in swing]
    steadied, alone = (
        enface.frontalize_frames(frames, fps=fps, views="mouth", method=method).track.landmarks
        for method in ("dynamic", "robust")
    )
    return np.divide(
        *(np.polyfit(swing, p[:, 17, 1] - p[:, 0, 1], 1)[0] for p in (steadied, alone))
    )


def main(data):
    report("s1", data / "grid/s1", corpus_times(data))
    report("others", data / "grid/others", list(aligned_times(data)))
    for fps, hertz in [(25, 10), (60, 24), (120, 24), (240, 24), (240, 50)]:
        print(
            f"{fps} frames a second: steadying keeps {gain(fps, hertz):.0%} of a {hertz} Hz "
            "movement"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
