"""Whether `enface measure` finds shut lips in /b p m/, and how it does on vowels and the jaw.

    python benchmarks/phonetics.py $ENFACE_DATA [CLIPS]

The phones' times are those of `--align`, and the words of the real CLIPS are Whisper's, unless a
.txt file lies beside them. Wide openings and the jaw are scored on real faces whose mouths are
opened by a known amount, and painted inside. The bandwidth is measured on a synthetic portrait.
"""

import itertools
import logging
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from phones import grid_words
from scipy.stats import spearmanr

import enface
from enface.core.tables import read_table
from enface.datasets.labels import sidecar_transcript
from enface.datasets.listing import media_paths
from enface.datasets.sounds import read_clip_sound
from enface.face.landmarks import indices
from enface.frontal.demo.api import portrait
from enface.frontal.demo.puppet import Puppet
from enface.text.recognition.choice import WhisperChoice
from enface.text.recognition.transcriber import Transcriber

BILABIAL = ("B", "P", "M")
ROUNDED = ("UW", "OW", "AO")
SPREAD = ("IY", "IH", "EY", "EH")
UNROUNDED = (*SPREAD, "AE", "AA", "AY")
# A shorter vowel is reduced, and lasts under two frames.
FULL_VOWEL_SECONDS = 0.075
LIKE_OPENING_MM = 2.0
S1_CLIPS = 40
MIRRORED = ("opening", "width", "jaw")


def speakers(data, real):
    """Each one's group, and their videos with transcripts."""
    tested = list(grid_words(data, "test").items())[:S1_CLIPS]
    yield "GRID s1", {path: " ".join(word.label for word in words) for path, words in tested}
    videos = defaultdict(dict)
    for row in read_table(data / "grid/others.tsv", ["file", "transcript"]):
        path = data / "grid/others" / row["file"]
        videos["11 other GRID speakers", path.name.partition("_")[0]][path] = row["transcript"]
    texts = {path: sidecar_transcript(path) for path in (media_paths(real) if real else ())}
    if untold := [path for path, text in texts.items() if not text]:
        sounds = ([read_clip_sound(path)] for path in untold)
        heard = Transcriber(WhisperChoice.of("small", "en")).hear(sounds)
        texts |= {path: own.alignment.text for path, own in zip(untold, heard, strict=True)}
    for path, text in texts.items():
        videos["real clips", path.parent][path] = text
    yield from ((group, own) for (group, _), own in videos.items())


def phones_of(videos):
    """One speaker's table, without the tokens that are doubted. None if no video can be aligned."""
    with tempfile.TemporaryDirectory() as folder:
        for path, transcript in videos.items():
            Path(shutil.copy(path, folder)).with_suffix(".txt").write_text(transcript, "utf-8")
        try:
            table = enface.measure(folder, align=True).table
        except enface.InputError:
            return None
    is_trusted = (table["confidence"] >= 0.5) & np.isfinite(table["opening_min"])
    return {name: column[is_trusted] for name, column in table.items()}


def phones(everyone):
    """Are the lips shut or open where they should be, and is a rounded vowel the more rounded?"""
    right, clips, correlations = defaultdict(lambda: defaultdict(list)), defaultdict(set), []
    for group, videos in everyone:
        if (table := phones_of(videos)) is None:
            continue
        label, opening, rounding = (table[k] for k in ("label", "opening_50", "rounding_50"))
        is_full, own = table["duration"] > FULL_VOWEL_SECONDS, right[group]
        clips[group] |= set(table["file"])
        own["/b p m/ under 1 mm"] += list(table["opening_min"][np.isin(label, BILABIAL)] < 1)
        own["/u/ over 1 mm"] += list(opening[is_full & (label == "UW")] > 1)
        own["unrounded vowels over 1 mm"] += list(opening[is_full & np.isin(label, UNROUNDED)] > 1)
        spread = np.flatnonzero(is_full & np.isin(label, SPREAD))
        for name, vowels in (("/u/", ROUNDED[:1]), ("/o ɔ/", ROUNDED[1:])):
            own[f"{name} rounder than a spread vowel"] += [
                rounding[one] > rounding[other]
                for one in np.flatnonzero(is_full & np.isin(label, vowels))
                for other in spread[abs(opening[spread] - opening[one]) < LIKE_OPENING_MM]
            ]
        correlations.append(spearmanr(rounding, opening)[0])
    names = list(right["GRID s1"])
    print("| speakers | clips |", " | ".join(names), "|\n" + "| --- " * (len(names) + 2) + "|")
    for group, own in right.items():
        cells = (f"{sum(own[name])} of {len(own[name])}" for name in names)
        print(f"| {group} | {len(clips[group])} |", " | ".join(cells), "|")
    median = np.nanmedian(correlations)
    print(f"rank correlation of rounding with opening, median speaker: {median:.2f}", flush=True)


def mirror_images(everyone):
    differences = []
    for path in (next(iter(videos)) for group, videos in everyone if "GRID" in group):
        with enface.Clip([frame.pixels[:, ::-1].copy() for frame in enface.Video(path)]) as clip:
            table, mirrored = enface.measure(path).table, enface.measure(clip).table
        differences.append(np.column_stack([table[name] - mirrored[name] for name in MIRRORED]))
    errors = np.sqrt(np.nanmean(np.concatenate(differences) ** 2, axis=0))
    print("a clip and its mirror image, mm RMS:", *map("{} {:.2f}".format, MIRRORED, errors))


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


def known_openings(everyone):
    openings = np.array([0, 0, 0, 5, 8, 11, 14, 17, 14, 11, 8, 5, 0, 0])
    jaws, errors, slopes = openings * np.linspace(0.8, 0.4, len(openings)), [], []
    for _, videos in everyone:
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
    everyone = list(speakers(data, real))
    phones(everyone)
    known_openings(everyone)
    mirror_images(everyone)
    for fps, hertz in [(25, 10), (60, 24), (120, 24), (240, 24), (240, 50)]:
        print(
            f"{fps} frames a second: steadying keeps {gain(fps, hertz):.0%} of a {hertz} Hz "
            "movement"
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
