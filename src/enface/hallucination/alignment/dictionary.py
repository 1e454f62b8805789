"""The dictionary: the gallery's photos, brought to the pose and the lighting of the input."""

import math
from dataclasses import dataclass

import numpy as np

from enface.core.arrays import Floats, Image, Ints
from enface.core.errors import InputError
from enface.hallucination.alignment.locate import settle
from enface.hallucination.alignment.placement import Placement
from enface.hallucination.alignment.registration import register
from enface.hallucination.alignment.screening import rank_views
from enface.hallucination.imaging.camera import Camera

_MOST_VIEWS = 96  # that are registered to the input
_FEWEST_VIEWS = 24
# A large result gets fewer views, so that they have this many pixels together. That costs about 0.1
# dB.
_PIXELS_IN_ALL = 4_000_000
_KEPT_SHARE = 2 / 3  # of the registered views, those that match best
_MOST_VALUES = 250_000_000


@dataclass(frozen=True)
class Dictionary:
    """The paper's D_h.

    Attributes
    ----------
    placement : Placement
    tiny : ndarray, shape (height, width, channels)
        The placement's window of the input.
    pictures : ndarray, shape (n, height * scale, width * scale, channels)
        The best match first.
    photos : ndarray, shape (n,)
        Which of the gallery's photos each picture shows.
    """

    placement: Placement
    tiny: Floats
    pictures: Image
    photos: Ints

    @property
    def people(self) -> Ints:
        """A number for the person in each picture."""
        return np.unique(
            [self.placement.gallery.people[k] for k in self.photos], return_inverse=True
        )[1]


def align_all(
    tiny: Floats, placement: Placement, camera: Camera, *, mirrored: bool = False
) -> Dictionary:
    """The paper's alignment: every photo at the input's pose, less those that came out badly."""
    count, channels = (1 + mirrored) * len(placement.gallery), tiny.shape[2]
    if count * np.prod(placement.window.shape(camera.scale)) * channels > _MOST_VALUES:
        raise InputError(
            f"{count} photos at this size are too many for the paper's method, which holds them "
            "all at once; use the default method, or a smaller scale"
        )
    placement, views = _rank(tiny, placement, camera, np.arange(count))
    pictures = np.stack(list(placement.pictures(views, camera.scale, channels)))
    return Dictionary(
        placement, tiny[placement.window.slices()], pictures, views % len(placement.gallery)
    )


def align_best(tiny: Floats, placement: Placement, camera: Camera) -> Dictionary:
    """The photos and mirror images that match best, each registered to the input on its own."""
    placement, views = _rank(tiny, placement, camera, np.arange(2 * len(placement.gallery)))
    affordable = _PIXELS_IN_ALL // math.prod(placement.window.shape(camera.scale))
    return align_views(
        tiny, placement, camera, views[: min(max(affordable, _FEWEST_VIEWS), _MOST_VIEWS)]
    )


def align_views(tiny: Floats, placement: Placement, camera: Camera, views: Ints) -> Dictionary:
    """The better of some views, once each is registered to the input."""
    part = tiny[placement.window.slices()]
    pictures = np.stack(list(placement.pictures(views, camera.scale, tiny.shape[2])))
    weights = placement.support(1) * (0.5 + 0.5 * placement.face(1))
    fitted, chosen = register(
        part,
        pictures,
        camera,
        weights=weights,
        face_height=placement.face_height,
        keep=round(_KEPT_SHARE * len(views)),
    )
    return Dictionary(placement, part, fitted, views[chosen] % len(placement.gallery))


def _rank(
    tiny: Floats, placement: Placement, camera: Camera, views: Ints
) -> tuple[Placement, Ints]:
    ranked = rank_views(tiny[placement.window.slices()], placement, camera, views)
    return settle(tiny, placement, camera, ranked), ranked
