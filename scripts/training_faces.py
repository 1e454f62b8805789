"""Openly licensed pictures of faces, and ways to spoil them, for the small shipped models."""

import cv2
import numpy as np

from enface.media.image import read_image
from enface.media.video import Video

# The other GRID speakers, 25, 26, 27, 32 and 34, are kept for the benchmarks.
GRID_SPEAKERS = ["s1", "s2", "s3", "s4", "s5", "s16", "s23"]


def grid_frames(data, speaker, count, rng):
    """Random frames of a GRID speaker's clips."""
    pattern = "grid/s1/bb*.mp4" if speaker == "s1" else f"grid/others/{speaker}_*.mp4"
    frames = [frame for clip in sorted(data.glob(pattern))[:16] for frame in Video(clip)]
    return [frames[k].pixels for k in rng.choice(len(frames), count)]


def orl_photos(data):
    """Each ORL person's photos, enlarged and with a margin."""
    for folder in sorted(data.glob("faces/orl/s*")):
        photos = (read_image(path) for path in sorted(folder.iterdir()))
        large = (cv2.resize(p, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC) for p in photos)
        yield [cv2.copyMakeBorder(p, 30, 30, 50, 50, cv2.BORDER_REPLICATE) for p in large]


def filmed(picture, rng):
    """As another camera might give it: with uneven light, fewer pixels, noise and compression."""
    height, width = picture.shape[:2]
    light = cv2.resize(rng.normal(0, 0.25, (3, 3)).astype(np.float32), (width, height))
    gains = np.exp(rng.normal(-0.1, 0.25) + rng.normal(0, 0.07, 3)).astype(np.float32)
    lit = picture * np.exp(light)[..., None] * gains
    shrink = min(rng.uniform(0.25, 1.3), 1)
    small = cv2.resize(lit, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    small += rng.uniform(0, 4) * rng.standard_normal(small.shape, np.float32)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(30, 95))]
    stored = cv2.imencode(".jpg", small.clip(0, 255).astype(np.uint8), quality)[1]
    return cv2.resize(cv2.imdecode(stored, cv2.IMREAD_COLOR), (width, height))
