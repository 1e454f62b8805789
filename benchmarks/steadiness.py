"""How still the mouth view stands, and how little it harms frontal speech, beside the 2D crop.

    python benchmarks/steadiness.py $ENFACE_DATA

Shake: one frame of a GRID speaker is moved about the picture, with sensor noise, so the true view
never changes. The sway is smooth; the jolts are those of a hand-held camera. Each view's shift from
the mean view is measured in its own pixels.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

import enface
from enface.evaluation.frontal.pairs import METHODS, score_pair
from enface.media.video import Video

SPEAKERS = ["s25", "s26", "s27", "s32", "s34"]
FRAMES, NOISE = 100, 4.0


def moving_still(photo, rng, jolts):
    for phase in 2 * np.pi * np.arange(FRAMES) / 25:
        jolt = jolts * rng.normal(size=3)
        move = cv2.getRotationMatrix2D((180, 170), 3 * np.sin(0.3 * phase) + jolt[0] / 3, 1)
        move[:, 2] += np.array([10 * np.sin(0.5 * phase), 5 * np.sin(0.7 * phase)]) + jolt[1:]
        frame = cv2.warpAffine(
            photo, move, (360, 288), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        yield np.clip(frame + rng.normal(0, NOISE, frame.shape), 0, 255).astype(np.uint8)


def tilting_still(photo):
    for k in range(FRAMES):
        move = cv2.getRotationMatrix2D((180, 170), 8 * np.sin(k / 9), 1 + 0.08 * np.sin(k / 13))
        yield cv2.warpAffine(
            photo, move, (360, 288), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )


def shake(views):
    """RMS distance from the mean view, and RMS distance from one frame to the next."""
    grey = np.array([cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in views], np.float32)
    mean, start = grey.mean(axis=0), np.eye(2, 3, dtype=np.float32)
    shifts = np.array(
        [cv2.findTransformECC(mean, g, start.copy(), cv2.MOTION_TRANSLATION)[1][:, 2] for g in grey]
    )
    moves = shifts - shifts.mean(axis=0), np.diff(shifts, axis=0)
    return [np.sqrt((move**2).sum(axis=1).mean()) for move in moves]


def mouths(frames, method):
    if method == "stream":
        stream = enface.FrameStream(views="mouth")
        return [stream.push(frame).mouth for frame in frames]
    return enface.frontalize_frames(frames, views="mouth", method=method).mouth


def main(data):
    clips = [min(data.glob(f"grid/others/{speaker}_*")) for speaker in SPEAKERS]
    print("| motion | method | shake (px) | frame to frame (px) |\n" + "| --- " * 4 + "|")
    motions = {
        "sway": lambda photo, rng: moving_still(photo, rng, 0),
        "sway and jolts": lambda photo, rng: moving_still(photo, rng, 2),
        "roll and zoom": lambda photo, _: tilting_still(photo),
    }
    for motion, moving in motions.items():
        rng = np.random.default_rng(0)
        videos = [list(moving(next(iter(Video(c))).pixels, rng)) for c in clips]
        for method in ["similarity", "robust", "dynamic", "stream"]:
            spread, step = np.mean([shake(mouths(frames, method)) for frames in videos], axis=0)
            print(f"| {motion} | {method} | {spread:.3f} | {step:.3f} |", flush=True)

    speech = clips + sorted(data.glob("grid/s1/*.mp4"))[50::200]
    scores = np.concatenate([score_pair(clip, clip)[0] for clip in speech])
    for method, column in list(zip(METHODS, scores.T, strict=True))[2:]:
        low, mean = np.percentile(column, 5), column.mean()
        print(f"{method} against the plain crop: ZNCC {mean:.3f}, 5th percentile {low:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
