"""Whether dark, grey and flat footage gives the lips that the same footage gives when well lit.

    python benchmarks/exposure.py CLIPS

Each real clip is changed and then compressed, which takes detail out of a dark picture for good.
`infrared` imitates such a camera by the red channel, in which lips are as bright as skin.
"""

import logging
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from people import close_up
from stillness import write_video

import enface
from enface.datasets.listing import media_paths

FRAMES = 50
CRF = 18
CHANGES = {
    "only compressed": lambda picture: picture,
    "15% brightness": lambda picture: 0.15 * picture + 0.5,
    "35% contrast": lambda picture: 0.35 * picture + 110,
    "grey": lambda picture: cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[..., None].repeat(3, 2),
    "infrared": lambda picture: 30 + 200 * (picture[..., [0, 0, 0]] / 255) ** 0.8,
}


def measured(source):
    """Each frame's opening and confidence."""
    with enface.Clip(source) as clip:
        if not clip.people:
            return np.full(len(clip.times), np.nan), np.zeros(len(clip.times))
        table = enface.measure(clip).table
    return table["opening"], table["confidence"]


def main(clips):
    logging.disable(logging.WARNING)
    found = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for path in {path.parent: path for path in media_paths(clips)}.values():
            frames = [frame for frame, _ in close_up(path)[:FRAMES]]
            true, trusted = measured(frames)
            for name, change in CHANGES.items() if (trusted > 0.5).mean() > 0.5 else ():
                changed = [change(frame).astype(np.uint8) for frame in frames]
                opening, confidence = measured(write_video(Path(folder, "a.mp4"), changed, CRF))
                both = (trusted > 0.5) & np.isfinite(opening)
                ratio = opening[both].mean() / true[both].mean() if both.any() else np.nan
                found[name].append((ratio, confidence[trusted > 0.5].mean()))
    print("| footage | mean opening kept: median, least | within 10% | median confidence |")
    print("| --- " * 4 + "|")
    for name, rows in found.items():
        ratios, confidences = np.transpose(rows)
        is_near = abs(ratios - 1) <= 0.1
        print(
            f"| {name} | {np.nanmedian(ratios):.0%}, {np.nanmin(ratios):.0%} "
            f"| {is_near.sum()} of {len(rows)} | {np.median(confidences):.2f} |"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
