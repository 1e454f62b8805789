"""The dictionary: the gallery's photos, brought to the pose and the lighting of the input."""

import math
from dataclasses import dataclass

import numpy as np

from enface.arrays import Floats, Image, Ints
from enface.errors import InputError
from enface.hallucination.camera import Camera
from enface.hallucination.locate import settle
from enface.hallucination.registration import register
from enface.hallucination.screening import rank_views
from enface.hallucination.stage import Stage

# How many views are registered. A large result gets fewer, which costs about 0.1 dB.
_MOST_VIEWS, _FEWEST_VIEWS, _PIXELS_IN_ALL = 96, 24, 4_000_000
_KEPT_SHARE = 2 / 3
_MOST_VALUES = 250_000_000


@dataclass(frozen=True)
class Dictionary:
    """The paper's D_h.

    Attributes
    ----------
    stage : Stage
    tiny : ndarray, shape (height, width, channels)
        The stage's window of the input.
    pictures : ndarray, shape (n, height * scale, width * scale, channels)
        The best match first.
    photos : ndarray, shape (n,)
        Which of the gallery's photos each picture shows.
    """

    stage: Stage
    tiny: Floats
    pictures: Image
    photos: Ints

    @property
    def people(self) -> Ints:
        """A number for the person in each picture."""
        return np.unique([self.stage.gallery.people[k] for k in self.photos], return_inverse=True)[
            1
        ]


def align_all(tiny: Floats, stage: Stage, camera: Camera, *, mirrored: bool = False) -> Dictionary:
    """The paper's alignment: every photo at the input's pose, less those that came out badly."""
    count, channels = (1 + mirrored) * len(stage.gallery), tiny.shape[2]
    if count * np.prod(stage.window.shape(camera.scale)) * channels > _MOST_VALUES:
        raise InputError(
            f"{count} photos at this size are too many for the paper's method, which holds them "
            "all at once; use the default method, or a smaller scale"
        )
    stage, views = _rank(tiny, stage, camera, np.arange(count))
    pictures = np.stack(list(stage.pictures(views, camera.scale, channels)))
    return Dictionary(stage, tiny[stage.window.slices()], pictures, views % len(stage.gallery))


def align_best(tiny: Floats, stage: Stage, camera: Camera) -> Dictionary:
    """The photos and mirror images that match best, each registered to the input on its own."""
    stage, views = _rank(tiny, stage, camera, np.arange(2 * len(stage.gallery)))
    affordable = _PIXELS_IN_ALL // math.prod(stage.window.shape(camera.scale))
    count = min(max(affordable, _FEWEST_VIEWS), _MOST_VIEWS)
    views, part = views[:count], tiny[stage.window.slices()]
    pictures = np.stack(list(stage.pictures(views, camera.scale, tiny.shape[2])))
    weights = stage.support(1) * (0.5 + 0.5 * stage.face(1))
    fitted, chosen = register(
        part,
        pictures,
        camera,
        weights=weights,
        face_height=stage.face_height,
        keep=round(_KEPT_SHARE * count),
    )
    return Dictionary(stage, part, fitted, views[chosen] % len(stage.gallery))


def _rank(tiny: Floats, stage: Stage, camera: Camera, views: Ints) -> tuple[Stage, Ints]:
    ranked = rank_views(tiny[stage.window.slices()], stage, camera, views)
    return settle(tiny, stage, camera, ranked), ranked
