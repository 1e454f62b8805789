"""The one pass over the whole gallery: which views look most like the input."""

import itertools

import cv2
import numpy as np

from enface.core.arrays import Floats, Ints
from enface.hallucination.alignment.placement import Placement, preview_scale
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import luma, structure

_BATCH = 256
# In tiny pixels. Crops are framed only roughly, and a pose is never exact.
_SHIFTS = (-1.0, -0.5, 0.0, 0.5, 1.0)
# With fewer views than this, a badly turned one is better than none.
_FEWEST_VIEWS = 8


def rank_views(tiny: Floats, placement: Placement, camera: Camera, views: Ints) -> Ints:
    """Those of `views` that came out well, the best match to the window's picture first."""
    coarse = camera.at_scale(preview_scale(placement.face_height))
    weights = (0.3 * placement.support(1) + 0.7 * placement.face(1)).ravel()
    targets = structure(_shifted(luma(tiny))).reshape(len(_SHIFTS) ** 2, -1)
    targets *= weights / np.sqrt(targets**2 @ weights + 1e-6)[:, None]
    scores, accepted = np.empty(len(views)), np.empty(len(views), bool)
    for start in range(0, len(views), _BATCH):
        batch = slice(start, start + _BATCH)
        previews = placement.previews(views[batch], coarse.scale)
        accepted[batch] = placement.accepts(views[batch], previews, coarse.scale)
        seen = structure(coarse.shrink_all(previews)).reshape(len(previews), -1)
        scores[batch] = (seen @ targets.T).max(axis=1) / np.sqrt(seen**2 @ weights + 1e-6)
    order = np.lexsort((-scores, ~accepted))
    return views[order[: max(accepted.sum(), _FEWEST_VIEWS)]]


def _shifted(grey: Floats) -> Floats:
    moves = [np.array([[1, 0, x], [0, 1, y]]) for x, y in itertools.product(_SHIFTS, repeat=2)]
    size, border = grey.shape[::-1], cv2.BORDER_REPLICATE
    return np.stack([cv2.warpAffine(grey, m, size, None, cv2.INTER_CUBIC, border) for m in moves])
