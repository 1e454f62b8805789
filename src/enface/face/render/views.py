"""The windows on the frontal face, and their scale."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from enface.core.arrays import Floats
from enface.face.landmarks import indices


@dataclass(frozen=True)
class ViewKind:
    """A square view: its side and eye distance in pixels, and its centre from eyes (0) to mouth."""

    size: int
    eye_distance: float
    height: float


ViewName = Literal["mouth", "face"]
VIEWS: dict[str, ViewKind] = {
    "mouth": ViewKind(96, 54.3, 1.0),  # the scale that auto_avsr, AV-HuBERT and LRW models expect
    "face": ViewKind(256, 76.0, 0.35),
}
FPS = 25
VIEW_SIZE = VIEWS["mouth"].size  # pixels
"""The frame rate and the side of the mouth views that the speech models take."""


@dataclass(frozen=True)
class View:
    """A view placed on one person: `zoom` is pixels a millimetre, `centre` is x and y in mm."""

    size: int
    zoom: float
    centre: Floats

    @classmethod
    def on(cls, shape: Floats, name: str) -> "View":
        """Place a view on a pose-free (468, 3) shape, usually the person's mean."""
        kind = VIEWS[name]
        eyes = (shape[indices.LEFT_EYE] + shape[indices.RIGHT_EYE]).mean(axis=0) / 2
        centre = eyes + kind.height * (shape[indices.MOUTH].mean(axis=0) - eyes)
        zoom = kind.eye_distance / float(indices.eye_distance(shape[:, :2]))
        return cls(kind.size, zoom, centre[:2])

    def project(self, points: Floats) -> Floats:
        """Head points (..., 3) in the view's pixels."""
        middle = (self.size - 1) / 2
        x, y = self.centre.tolist()
        return self.zoom * points + np.array([middle - self.zoom * x, middle - self.zoom * y, 0])

    def resized(self, size: int) -> "View":
        """The same window with another number of pixels."""
        return View(size, self.zoom * size / self.size, self.centre)
