"""Whether `enface measure` finds lips shut in /b p/ and open in vowels, and what else it holds to.

    python benchmarks/phonetics.py $ENFACE_DATA [CLIPS]

The sounds' times are model-made, by forced alignment with wav2vec 2.0; so are the words of the real
CLIPS. The bandwidth is measured on a synthetic, talking portrait.
"""

import csv
import logging
import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, sosfilt
from sklearn.metrics import roc_auc_score
from transformers import Wav2Vec2CTCTokenizer, Wav2Vec2ForCTC

import enface
from enface.datasets.listing import media_paths
from enface.datasets.sounds import read_clip_sound
from enface.frontal.demo.api import portrait
from enface.frontal.demo.puppet import Puppet
from enface.lipreading.open.alignment import token_frames
from enface.text.hub import WAV2VEC

RATE = 16000
KINDS = {
    "/b p/": re.compile("(B|P(?![HS])).*"),
    "/u/": re.compile("BLUE|TWO|SOON|Q|U|DO|TOO|WHO"),
    # Words whose loudest part is surely a vowel, and an unrounded one.
    "other vowels": re.compile("(?!TO)[^MNWBPLRU]{3,}(?<!OO)|LAY|AT|AGAIN|NINE|RED|THREE|GREEN"),
}
MODEL, LETTERS = (
    Wav2Vec2ForCTC.from_pretrained(WAV2VEC),
    Wav2Vec2CTCTokenizer.from_pretrained(WAV2VEC),
)


def tokens(path, transcript):
    """Each one's kind, start and end. The aligner marks a letter after its sound begins."""
    sound = read_clip_sound(path)
    with torch.no_grad():
        scores = (
            MODEL(torch.from_numpy(sound / sound.std())[None]).logits[0].log_softmax(-1).numpy()
        )
    words = (transcript or LETTERS.decode(scores.argmax(axis=1))).upper().split()
    spelled = LETTERS.convert_tokens_to_ids(list("|".join(words) + "|"))
    marks = [0.02 * frames[0] for frames in token_frames(scores, spelled)]
    band = butter(2, [300, 2500], "band", fs=RATE, output="sos")
    power = uniform_filter1d(sosfilt(band, sound) ** 2, RATE // 25)
    for word in words:
        start, end, marks = marks[0], marks[len(word)], marks[len(word) + 1 :]
        first = round(max(start - 0.02, 0) * RATE)
        own = power[first : round(max(end - 0.02, start + 0.06) * RATE)]
        loudest = (first + np.median(np.flatnonzero(own > 0.3 * own.max()))) / RATE
        for kind in (kind for kind, pattern in KINDS.items() if pattern.fullmatch(word)):
            yield (
                (kind, start - 0.16, start + 0.02) if kind == "/b p/" else (kind, loudest, loudest)
            )


def clips(data, real):
    """Each one's group, path and transcript."""
    with (data / "grid/others.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            speaker = row["file"].partition("_")[0]
            group = speaker if speaker in ("s4", "s26") else "9 other GRID speakers"
            yield group, data / "grid/others" / row["file"], row["transcript"]
    yield from (("real clips", path, "") for path in (media_paths(real) if real else ()))


def mirror_differences(path, table):
    with enface.Clip([frame.pixels[:, ::-1].copy() for frame in enface.Video(path)]) as clip:
        mirrored = enface.measure(clip).table
    return np.column_stack([table[name] - mirrored[name] for name in ("opening", "width")])


def report(data, real):
    right, rounding, mirrored = defaultdict(list), defaultdict(list), []
    for group, path, transcript in clips(data, real):
        with enface.Clip(path) as clip:
            table, offset = enface.measure(clip).table, enface.sync(clip).offset
        time, offset = table["time"], 0 if transcript else offset or 0
        if transcript:
            mirrored.append(mirror_differences(path, table))
        for kind, start, end in tokens(path, transcript):
            times = np.r_[
                start, time[(start < time + offset) & (time + offset < end)] + offset, end
            ]
            least = {
                name: np.interp(times - offset, time, table[name]).min()
                for name in ("opening", "rounding")
            }
            if np.isfinite(least["opening"]):
                right[group, kind].append((least["opening"] < 1) == (kind == "/b p/"))
                rounding[kind].append(least["rounding"])
    print("| speakers |", " | ".join(KINDS), "|\n" + "| --- " * 4 + "|")
    for group in dict.fromkeys(group for group, _ in right):
        cells = (f"{sum(right[group, kind])} of {len(right[group, kind])}" for kind in KINDS)
        print(f"| {group} |", " | ".join(cells), "|")
    rounded, spread = rounding["/u/"], rounding["other vowels"]
    area = roc_auc_score([1] * len(rounded) + [0] * len(spread), rounded + spread)
    print(
        f"rounding: {np.median(rounded):.2f} in /u/, {np.median(spread):.2f} else; AUC {area:.2f}"
    )
    errors = np.sqrt(np.nanmean(np.concatenate(mirrored) ** 2, axis=0))
    print("a clip and its mirror image: opening {:.2f} mm RMS, width {:.2f}".format(*errors))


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


def main(data, real=None):
    logging.disable(logging.WARNING)
    report(data, real)
    for fps, hertz in [(25, 10), (60, 24), (120, 24), (240, 24), (240, 50)]:
        print(
            f"{fps} frames a second: steadying keeps {gain(fps, hertz):.0%} of a {hertz} Hz "
            "movement"
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
