"""Restoring a frame from the faces that its neighbours were given.

Each neighbour agrees with its own tiny picture, which samples the face at other positions. Laid
over this frame, it brings those samples along, and the errors of the gallery average out. Where it
does not explain this frame's input, as on moving lips, it has no say.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from enface.core.arrays import Floats, Image
from enface.hallucination.alignment.placement import PosedPlacement
from enface.hallucination.gallery import heads
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import Pixels, enlarge, luma
from enface.hallucination.priors.solvers import Prior
from enface.hallucination.video.rules import VIDEO

_MISS_BLUR = 0.8  # tiny pixels
_LEAST_SIDE = 32  # optical flow needs so many sharp pixels


@dataclass(frozen=True)
class Draft:
    """One frame's face, restored alone: its prior, and the result in the prior's window."""

    prior: Prior
    picture: Image


def fuse(own: Draft, neighbours: Sequence[Draft], tiny: Floats, camera: Camera) -> Prior:
    """A better prior for the face of `own`, whose frame is `tiny`."""
    placement, scale = own.prior.placement, camera.scale
    part, tolerated = tiny[placement.window.slices()], VIDEO.tolerated_miss + 2 * own.prior.noise**2
    total, weights = own.picture.astype(np.float32), np.ones((1, 1, 1), np.float32)
    for picture in _laid_over(own, neighbours, scale):
        miss = cv2.GaussianBlur(luma(camera.shrink(picture) - part) ** 2, (0, 0), _MISS_BLUR)
        weight = enlarge(1 / (1 + (miss / tolerated) ** 2), scale).clip(0)[..., None]
        total, weights = total + weight * picture, weights + weight
    return replace(own.prior, picture=total / weights)


def _laid_over(own: Draft, neighbours: Sequence[Draft], scale: int) -> Iterator[Image]:
    """Each neighbour with the head turned and moved in 3D to match, and then by optical flow."""
    here, shape = own.prior.placement, own.picture.shape[:2]
    if min(shape) < _LEAST_SIDE:
        return
    grid = np.dstack(list(np.indices(shape, np.float32)[::-1]))
    if isinstance(here, PosedPlacement):
        points, _, on_head = heads.render_reference(here.window.inside(here.pose, scale), shape)
    flow, grey = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST), _grey(own.picture)
    for other in neighbours:
        there = other.prior.placement
        corner = np.array(
            [here.window.left - there.window.left, here.window.top - there.window.top]
        )
        places = (grid + scale * corner).astype(np.float32)
        if isinstance(there, PosedPlacement):  # what is around the head stays where it is
            turned = there.window.inside(there.pose, scale).apply(points)[..., :2]
            places += (on_head[..., None] * (turned - places)).astype(np.float32)
        rest = flow.calc(grey, _sampled(_grey(other.picture), places), None)
        yield _sampled(other.picture, _sampled(places, grid + rest, cv2.INTER_LINEAR))


def _sampled(picture: Pixels, places: Floats, method: int = cv2.INTER_CUBIC) -> Pixels:
    return cv2.remap(picture, places, None, method, borderMode=cv2.BORDER_REPLICATE)


def _grey(picture: Image) -> Image:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
