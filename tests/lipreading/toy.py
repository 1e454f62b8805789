"""A toy language of drawn mouths, which a tiny network learns in seconds."""

from fractions import Fraction

import cv2
import numpy as np

from enface.media.writer import VideoWriter

SHAPES = {"up": (6, 14), "go": (26, 3), "on": (14, 8), "no": (28, 15)}  # half width and height
SLOTS = [["go", "up"], ["no", "on"]]
WORD_FRAMES = 6


def mouths(words, pause=4):
    """Grey views of some words between two pauses."""
    said = [SHAPES[word] for word in words for _ in range(WORD_FRAMES)]
    shapes = [(14, 1)] * pause + said + [(14, 1)] * pause
    views = np.full((len(shapes), 96, 96), 170, np.uint8)
    for view, axes in zip(views, shapes, strict=True):
        cv2.ellipse(view, (48, 48), axes, 0, 0, 360, 50, -1)
    return views


def write_video(path, views):
    path.parent.mkdir(parents=True, exist_ok=True)
    with VideoWriter(path, views.shape[1:], Fraction(25)) as writer:
        for view in views:
            writer.write(cv2.cvtColor(view, cv2.COLOR_GRAY2RGB))


def write_sentences(folder, count=20):
    """A corpus in enface's own layout, with timings.csv."""
    manifest, timings = ["clip,status,split,transcript"], ["clip,start_s,end_s,word"]
    for k in range(count):
        words, pause = [SLOTS[0][k % 2], SLOTS[1][k // 2 % 2]], 3 + k % 3
        write_video(folder / f"a/{k}/mouth.mp4", mouths(words, pause))
        manifest.append(f"a/{k},done,{'val' if k < 4 else 'train'},{' '.join(words)}")
        for place, word in enumerate(words):
            start = (pause + place * WORD_FRAMES) / 25
            timings.append(f"a/{k},{start},{start + WORD_FRAMES / 25},{word}")
    (folder / "manifest.csv").write_text("\n".join([*manifest, "lost,failed,train,go on"]))
    (folder / "timings.csv").write_text("\n".join(timings))
    return folder


def write_words(folder, words=tuple(SHAPES)):
    """A corpus in LRW's layout."""
    for word in words:
        for k, split in enumerate(["train"] * 4 + ["val"]):
            path = folder / word.upper() / split / f"{word.upper()}_{k:05}.npz"
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez_compressed(path, data=mouths([word], 2 + k % 2))
    return folder
