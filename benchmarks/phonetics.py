"""Whether `enface measure` finds lips shut in /b p/ and open in vowels, and what else it holds to.

    python benchmarks/phonetics.py $ENFACE_DATA [CLIPS]

The sounds' times are model-made, by forced alignment with wav2vec 2.0; so are the words of the real
CLIPS. Wide openings and the jaw are scored on real faces whose mouths are opened by a known amount,
and painted inside. The bandwidth is measured on a synthetic, talking portrait.
"""

import csv
import itertools
import logging
import re
import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import torch
from enface.text.hub import WAV2VEC
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, sosfilt
from scipy.stats import spearmanr
from transformers import Wav2Vec2CTCTokenizer, Wav2Vec2ForCTC

import enface
from enface.core.tables import read_table
from enface.datasets.listing import media_paths
from enface.datasets.sounds import read_clip_sound
from enface.face.landmarks import indices
from enface.frontal.demo.api import portrait
from enface.frontal.demo.puppet import Puppet
from enface.lipreading.open.alignment import token_frames

RATE = 16000
KINDS = {
    "/b p/": re.compile("(B|P(?![HS])).*"),
    "/u/": re.compile("BLUE|TWO|SOON|Q|U|DO|TOO|WHO"),
    # Words whose loudest part is surely a vowel, and an unrounded one.
    "other vowels": re.compile("(?!TO)[^MNWBPLRU]{3,}(?<!OO)|LAY|AT|AGAIN|NINE|RED|THREE|GREEN"),
}
VOWELS = {
    "rounded": re.compile("BLUE|TWO|SOON|Q|U|O|FOUR|DO|TOO|WHO|YOU|MORE|ALL|SO|NO|GO|KNOW|TRUE"),
    "spread": re.compile(
        "GREEN|THREE|[CDEGTZJKHSXN]|SIX|SET|EIGHT|LAY|AGAIN|SEE|SHE|HE|THESE|THEY|SAY"
    ),
}
LIKE_OPENING_MM = 2.0
MIRRORED = ("opening", "width", "jaw")
MODEL, LETTERS = (
    Wav2Vec2ForCTC.from_pretrained(WAV2VEC),
    Wav2Vec2CTCTokenizer.from_pretrained(WAV2VEC),
)


def tokens(path, transcript, kinds):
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
        for kind in (kind for kind, pattern in kinds.items() if pattern.fullmatch(word)):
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
    return np.column_stack([table[name] - mirrored[name] for name in MIRRORED])


def report(data, real):
    right, mirrored = defaultdict(list), []
    for group, path, transcript in clips(data, real):
        with enface.Clip(path) as clip:
            table, offset = enface.measure(clip).table, enface.sync(clip).offset
        time, offset = table["time"], 0 if transcript else offset or 0
        if transcript:
            mirrored.append(mirror_differences(path, table))
        for kind, start, end in tokens(path, transcript, KINDS):
            times = np.r_[
                start, time[(start < time + offset) & (time + offset < end)] + offset, end
            ]
            if np.isfinite(least := np.interp(times - offset, time, table["opening"]).min()):
                right[group, kind].append((least < 1) == (kind == "/b p/"))
    print("| speakers |", " | ".join(KINDS), "|\n" + "| --- " * 4 + "|")
    for group in dict.fromkeys(group for group, _ in right):
        cells = (f"{sum(right[group, kind])} of {len(right[group, kind])}" for kind in KINDS)
        print(f"| {group} |", " | ".join(cells), "|")
    errors = np.sqrt(np.nanmean(np.concatenate(mirrored) ** 2, axis=0))
    print(
        "a clip and its mirror image: opening {:.2f} mm RMS, width {:.2f}, jaw {:.2f}".format(
            *errors
        )
    )


def speakers(data, real):
    """Each one's group, and their videos with transcripts."""
    splits = read_table(data / "grid/split.tsv", ["clip", "split"])
    words = defaultdict(list)
    for row in read_table(data / "grid/s1.tsv", ["clip", "word"]):
        words[row["clip"]].append(row["word"])
    tested = [row["clip"] for row in splits if row["split"] == "test"][:40]
    yield "GRID s1", {data / f"grid/s1/{Path(k).stem}.mp4": " ".join(words[k]) for k in tested}
    videos = defaultdict(dict)
    for group, path, transcript in clips(data, real):
        videos[group, path.name.partition("_")[0] if transcript else path.parent][path] = transcript
    yield from ((group, own) for (group, _), own in videos.items())


def rounding(data, real):
    """Among a speaker's tokens of like opening, is the rounded vowel the more rounded?"""
    in_order, correlations = defaultdict(list), []
    for group, videos in speakers(data, real):
        table, found = enface.measure(list(videos)).table, defaultdict(list)
        correlations.append(spearmanr(table["rounding"], table["opening"], nan_policy="omit")[0])
        for path, transcript in videos.items():
            own, offset = table["file"] == str(path), 0 if transcript else enface.sync(path).offset
            for kind, at, _ in tokens(path, transcript, VOWELS):
                confidence, *values = (
                    np.interp(at - (offset or 0), table["time"][own], table[name][own])
                    for name in ("confidence", "opening", "rounding")
                )
                found[kind] += [values] * bool(confidence > 0.5)
        for rounded, spread in itertools.product(found["rounded"], found["spread"]):
            if abs(rounded[0] - spread[0]) < LIKE_OPENING_MM:
                in_order[group].append(rounded[1] > spread[1])
    for group, pairs in in_order.items():
        print(f"rounded and spread vowels in order, {group}: {sum(pairs)} of {len(pairs)} pairs")
    print(
        f"rank correlation of rounding with opening, median speaker: {np.median(correlations):.2f}"
    )


def opened(picture, points, mm, opening, jaw):
    """A frontal face with shut lips, whose lower lip and chin drop by some millimetres."""
    rows, columns = np.indices(picture.shape[:2], np.float32)
    corners = points[[78, 308], 0]
    across = (columns - corners.mean()) / (np.ptp(corners) / 2)
    line = (points[indices.UPPER_EDGE] + points[indices.LOWER_EDGE]) / 2
    seam, chin = np.interp(columns, line[:, 0], line[:, 1]), points[indices.CHIN, 1]
    gap = mm * opening * np.maximum(1 - across**2, 0) ** 0.8
    towards_chin = np.clip((rows - seam - gap - 9 * mm) / (chin - seam - 22 * mm), 0, 1)
    drop = gap + towards_chin * (mm * jaw * np.exp(-((across / 3) ** 4)) - gap)
    sources = np.where(rows > seam, np.maximum(rows - drop, seam), rows).astype(np.float32)
    moved = cv2.remap(picture, columns, sources, cv2.INTER_LINEAR)
    skin = picture[int(points[50, 1]), int(points[50, 0])].astype(float)
    is_tooth = ((rows - seam < 3.5 * mm) | (seam + gap - rows < 0.2 * gap)) & (abs(across) < 0.65)
    inside = np.where(is_tooth[..., None], 0.6 * skin + 0.45 * skin.max(), skin * (0.3, 0.2, 0.2))
    share = np.clip(np.minimum(rows - seam, seam + gap - rows) + 0.5, 0, 1) * np.minimum(gap, 1)
    painted = moved + share[..., None] * (inside - moved)
    return cv2.GaussianBlur(painted, (0, 0), 0.5 * mm).clip(0, 255).astype(np.uint8)


def known_openings(data, real):
    openings = np.array([0, 0, 0, 5, 8, 11, 14, 17, 14, 11, 8, 5, 0, 0])
    jaws, errors, slopes = openings * np.linspace(0.8, 0.4, len(openings)), [], []
    for _, videos in speakers(data, real):
        track = enface.track(path := next(iter(videos)))
        is_plain = (np.hypot(*track.angles[:, :2].T) < 12) & (track.scale > 0.6)
        if (shut := np.flatnonzero(is_plain & (track.lip_opening < 0.3))).size:
            frame = next(itertools.islice(enface.Video(path), shut[0], None)).pixels
            points = track.image_landmarks[shut[0], :, :2]
            mm = indices.eye_distance(points) / 63
            frames = [opened(frame, points, mm, *pair) for pair in zip(openings, jaws, strict=True)]
            with enface.Clip(frames) as clip:
                table = enface.measure(clip).table
            errors.append(
                [(table["opening"] - openings)[openings > 0], (table["jaw"] - jaws)[jaws > 0]]
            )
            slopes.append(np.polyfit(jaws, table["jaw"], 1)[0])
    for name, own in zip(("opening", "jaw"), np.swapaxes(errors, 0, 1), strict=True):
        rms, bias = np.sqrt(np.nanmean(own**2)), np.nanmean(own)
        print(f"{name} on {len(own)} opened mouths: {rms:.2f} mm RMS error, {bias:+.2f} on average")
    print(f"share of the jaw's drop that is measured, median face: {np.median(slopes):.0%}")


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
    rounding(data, real)
    known_openings(data, real)
    for fps, hertz in [(25, 10), (60, 24), (120, 24), (240, 24), (240, 50)]:
        print(
            f"{fps} frames a second: steadying keeps {gain(fps, hertz):.0%} of a {hertz} Hz "
            "movement"
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
