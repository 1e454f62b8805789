"""What each VAE sees of the mouth view: nothing, its pixels, or the lip reader's features."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats, Image, Ints, Mask
from enface.datasets.mouths import read_mouths
from enface.face.lips.features import VisualFeatures, trusted
from enface.face.render.settings import ViewSettings
from enface.face.render.views import FPS, VIEW_SIZE
from enface.face.tracking.motion import Motion
from enface.face.tracking.tracks import Track
from enface.lipreading import load_reader, mouth_features
from enface.lipreading.framing import shows_face

_LIPS = np.s_[:, 24:72, 16:80]
_SHRUNK = (32, 24)
_FRAMES_AT_ONCE = 30 * FPS


class MouthEncoder:
    """Turns mouth views into `features` numbers a frame. `trunk` tells lip readers apart."""

    def __init__(self, variant: str) -> None:
        self.describe: Callable[[Image], Floats] = _pixels
        self.features, self.trunk = 0, ""
        if variant == "res-av-cvae":
            self.describe, self.trunk = mouth_features, _trunk_fingerprint()
        self.name = f"{variant} {self.trunk}"
        if variant != "a-vae":
            self.features = self.describe(np.zeros((1, VIEW_SIZE, VIEW_SIZE), np.uint8)).shape[1]

    def watch(self, clip: Clip, motion: Motion) -> VisualFeatures:
        """One person's features at 25 frames a second."""
        return VisualFeatures.join(self.pieces(clip, motion))

    def stored(
        self, mouths: Path, track: Track | None, views: ViewSettings
    ) -> VisualFeatures | None:
        """`watch` for a prepared clip."""
        if not mouths.exists():
            return None
        pictures = read_mouths(mouths)
        seen = shows_face(pictures)
        if track is not None:
            seen &= trusted(track)[_nearest(np.arange(len(pictures)) / FPS, track.time)]
        return VisualFeatures.join(self.of_views(pictures, seen))

    def pieces(self, clip: Clip, motion: Motion) -> Iterator[VisualFeatures]:
        """`watch`, half a minute at a time."""
        return self.of_views(clip.mouths(motion), trusted(motion.poses)[clip._frames_at(FPS)])

    def of_views(self, views: Iterable[Image], seen: Mask) -> Iterator[VisualFeatures]:
        """The same from grey mouth views at 25 frames a second, and which of them are trusted."""
        remaining = iter(views)
        for first in range(0, len(seen), _FRAMES_AT_ONCE):
            trust = seen[first : first + _FRAMES_AT_ONCE]
            features = self.describe(np.array(list(islice(remaining, len(trust)))))
            yield VisualFeatures((first + np.arange(len(trust))) / FPS, features, trust)


def _nearest(ticks: Floats, times: Floats) -> Ints:
    return np.interp(ticks, times, np.arange(len(times))).round().astype(np.intp)


def _pixels(views: Image) -> Floats:
    """The lips at half size, less the clip's mean picture, which holds most of who it is."""
    shrunk = [cv2.resize(view, _SHRUNK, interpolation=cv2.INTER_AREA) for view in views[_LIPS]]
    pixels = np.array(shrunk, np.float32).reshape(len(views), -1)
    pixels = (pixels - pixels.mean(axis=1, keepdims=True)) / (pixels.std(axis=1, keepdims=True) + 1)
    return pixels - pixels.mean(axis=0)


def _trunk_fingerprint() -> str:
    reader, digest = load_reader(), hashlib.sha256()
    for part in ("stem", "trunk"):
        for weights in reader.get_submodule(part).parameters():
            digest.update(weights.detach().numpy().tobytes())
    return digest.hexdigest()[:16]
