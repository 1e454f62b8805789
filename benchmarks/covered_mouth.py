"""How well a covered mouth is noticed, and what `enhance --only-seen` keeps behind it.

    python benchmarks/covered_mouth.py $ENFACE_DATA

The covers are painted on real recordings. A clip is played three times, and the cover slides in and
out during the second.
"""

import logging
import sys
from pathlib import Path

import cv2
import numpy as np

import enface
from enface.evaluation.enhancement.metrics import si_sdr
from enface.face.landmarks import indices
from enface.face.lips.features import trusted
from enface.media.audio import Sound
from enface.media.video import Video

COVERS = ["nothing", "card", "pleated mask", "fingers", "microphone"]
RATE, SLIDE_FRAMES = 16000, 10
CHEEKS_AND_FOREHEAD = [50, 280, 151]


def paint(picture, points, cover, lowered):
    """Lengths are in eye distances, from the middle of the mouth."""
    eyes, (x, y) = indices.eye_distance(points), points[indices.MOUTH, :2].mean(axis=0)
    rows, columns = np.indices(picture.shape[:2])
    u, v = (columns - x) / eyes, (rows - y) / eyes - lowered
    if cover == "card":
        inside, colour, shade = (abs(u) < 0.65) & (abs(v) < 0.38), 200, np.ones_like(u)
    elif cover == "pleated mask":
        inside, colour = np.hypot(u / 0.95, v / 0.6) < 1, (150, 190, 220)
        shade = 1 - 0.12 * (5 * v % 1) - 0.2 * u**2
    elif cover == "fingers":
        across = 0.95 * v + 0.3 * u
        skin = points[CHEEKS_AND_FOREHEAD, :2].astype(int)
        inside, colour = (abs(across) < 0.5) & (u > -0.7), picture[skin[:, 1], skin[:, 0]].mean(0)
        shade = 0.5 + 0.55 * abs(np.sin(4 * np.pi * across)) ** 0.4
    elif cover == "microphone":
        radius = np.hypot(u / 0.58, v / 0.5)
        inside, colour, shade = radius < 1, 55, 1 - 0.6 * radius**2
    else:
        return picture
    alpha = cv2.GaussianBlur(inside.astype(float), (0, 0), 0.012 * eyes)[..., None]
    return np.clip(picture + alpha * (shade[..., None] * colour - picture), 0, 255).astype(np.uint8)


def trial(path, cover):
    frames, points = [frame.pixels for frame in Video(path)], enface.track(path).image_landmarks
    count = len(frames)
    from_ends = np.minimum(np.arange(count), np.arange(count)[::-1])
    lowered = 1.6 * np.maximum(1 - from_ends / SLIDE_FRAMES, 0)
    covered = list(map(paint, frames, points, [cover] * count, lowered))
    track = enface.frontalize_frames(frames + covered + frames, views="mouth").track
    before, during, after = np.split(~trusted(track), 3)
    sentence = Sound(path).read_mono(RATE, length=count * RATE // 25)
    cleaned = enface.enhance_samples(np.tile(sentence, 3), rate=RATE, track=track, only_seen=True)
    kept = si_sdr(np.split(cleaned, 3)[1], sentence)
    return track.found.all(), during[lowered == 0].mean(), np.mean([before, after]), kept


def main():
    logging.disable(logging.WARNING)
    paths = sorted(Path(sys.argv[1], "grid/others").glob("*.mp4"))
    clips = {path.name.partition("_")[0]: path for path in paths}.values()
    print(
        "| cover | followed throughout | covered frames distrusted | other frames distrusted "
        "| SI-SDR of the covered sentence: median, worst |\n" + "| --- " * 5 + "|"
    )
    for cover in COVERS:
        followed, noticed, false, kept = np.array([trial(path, cover) for path in clips]).T
        print(
            f"| {cover} | {followed.sum():.0f} of {len(clips)} | {noticed.mean():.1%} "
            f"| {false.mean():.1%} | {np.median(kept):.0f}, {kept.min():.0f} dB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
