"""From grey mouth views to what the network sees."""

from dataclasses import dataclass

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, Mask
from enface.face.render.views import VIEW_SIZE

MAX_WINDOW = 600  # the most frames that a network sees at once
# The published models normalize their input by these statistics of the LRW data set.
_LRW_MEAN_GREY_LEVEL = 0.421 * 255
_LRW_SPREAD_GREY_LEVELS = 0.165 * 255
# A frame without a face is black, apart from compression artefacts up to this level.
_BLACK_GREY_LEVEL = 8


def shows_face(views: Image | Floats) -> Mask:
    """Which of (t, height, width) views are not the black of a frame without a face."""
    return views.max(axis=(1, 2)) > _BLACK_GREY_LEVEL


@dataclass(frozen=True)
class Framing:
    """The middle `height` x `width` pixels of the view, after enlarging it by `zoom`.

    With `motion_only`, the window's mean picture is taken away and its contrast divided out,
    which leaves little of the light, the skin or a beard.
    """

    height: int
    width: int
    zoom: float
    motion_only: bool

    def offsets(self) -> Floats:
        """Each pixel's (x, y) from the view's centre, in the view's pixels: (height, width, 2)."""
        x, y = (np.arange(side) - (side - 1) / 2 for side in (self.width, self.height))
        return np.dstack(np.meshgrid(x, y)) / self.zoom

    def cut(self, views: Image, offsets: Floats | None = None) -> Image:
        """Crop (t, 96, 96) views, at `offsets` if not at the usual ones."""
        places = (self.offsets() if offsets is None else offsets) + (VIEW_SIZE - 1) / 2
        x, y = places.transpose(2, 0, 1).astype(np.float32, order="C")
        linear, border = cv2.INTER_LINEAR, cv2.BORDER_REPLICATE
        return np.array([cv2.remap(view, x, y, linear, borderMode=border) for view in views])

    def normalize(self, crops: Image | Floats) -> Floats:
        """One window of crops as float32 around zero. Frames without a face become zero."""
        seen = shows_face(crops)
        result = np.zeros(crops.shape, np.float32)
        pixels = crops[seen].astype(np.float32)
        if not self.motion_only:
            result[seen] = (pixels - _LRW_MEAN_GREY_LEVEL) / _LRW_SPREAD_GREY_LEVELS
        elif seen.any():
            result[seen] = (pixels - pixels.mean(axis=0)) * (2 / (pixels.std() + 1))
        return result
