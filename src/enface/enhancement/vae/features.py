"""What each VAE sees of the mouth view: nothing, its pixels, or the lip reader's features."""

import hashlib
from collections.abc import Callable, Iterator
from itertools import islice

import cv2
import numpy as np

from enface.arrays import Floats, Image
from enface.enhancement.sight import Sight, trusted
from enface.frontal.clip import Clip
from enface.frontal.motion import Motion
from enface.lipreading import load_reader, mouth_features
from enface.lipreading.api import grey_mouths
from enface.lipreading.framing import FPS, VIEW_SIZE

_LIPS = np.s_[:, 24:72, 16:80]
_SHRUNK = (32, 24)
_FRAMES_AT_ONCE = 30 * FPS


class Eyes:
    """Turns mouth views into `features` numbers a frame. `trunk` tells lip readers apart."""

    def __init__(self, variant: str) -> None:
        self.describe: Callable[[Image], Floats] = _pixels
        self.features, self.trunk = 0, ""
        if variant == "res-av-cvae":
            self.describe, self.trunk = mouth_features, _trunk_fingerprint()
        if variant != "a-vae":
            self.features = self.describe(np.zeros((1, VIEW_SIZE, VIEW_SIZE), np.uint8)).shape[1]

    def watch(self, clip: Clip, motion: Motion) -> Sight:
        """One person's features at 25 frames a second."""
        return Sight.join(self.pieces(clip, motion))

    def pieces(self, clip: Clip, motion: Motion) -> Iterator[Sight]:
        """`watch`, half a minute at a time."""
        ticks = np.arange(round(clip.times[-1] * FPS) + 1) / FPS
        shown = np.interp(ticks, clip.times, np.arange(len(clip.times))).round().astype(np.intp)
        repeats, seen = np.bincount(shown), trusted(motion.poses)
        views = (
            v for v, n in zip(grey_mouths(clip, motion), repeats, strict=False) for _ in range(n)
        )
        for first in range(0, len(shown), _FRAMES_AT_ONCE):
            frames = shown[first : first + _FRAMES_AT_ONCE]
            features = self.describe(np.array(list(islice(views, len(frames)))))
            yield Sight(ticks[first : first + len(frames)], features, seen[frames])


def _pixels(views: Image) -> Floats:
    """The lips at half size, less the clip's mean picture, which holds most of who it is."""
    shrunk = [cv2.resize(view, _SHRUNK, interpolation=cv2.INTER_AREA) for view in views[_LIPS]]
    pixels = np.array(shrunk, np.float32).reshape(len(views), -1)
    pixels = (pixels - pixels.mean(axis=1, keepdims=True)) / (pixels.std(axis=1, keepdims=True) + 1)
    return pixels - pixels.mean(axis=0)


def _trunk_fingerprint() -> str:
    reader, digest = load_reader(), hashlib.sha256()
    for weights in (*reader.stem.parameters(), *reader.trunk.parameters()):
        digest.update(weights.detach().numpy().tobytes())
    return digest.hexdigest()[:16]
