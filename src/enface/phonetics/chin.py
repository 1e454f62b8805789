"""Following the chin by its pixels. The landmark network moves it only about two thirds as far."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from enface.core.arrays import Floats, Picture, evenly_spread
from enface.face.geometry.camera import project
from enface.face.geometry.sampling import sample_map
from enface.face.landmarks.indices import CHIN
from enface.face.tracking.motion import FaceState

# A strip has a row a millimetre. It shows the chin's tip, and room to search above and below.
_REACH_MM = 8
_DOWN_MM = np.arange(-12 - _REACH_MM, 8 + _REACH_MM + 1)
_ACROSS_MM = np.arange(-22, 22)
_POOLED_COLUMNS = 4
STRIP_SHAPE = (len(_DOWN_MM), len(_ACROSS_MM) // _POOLED_COLUMNS)
_GRID = np.stack(np.broadcast_arrays(_ACROSS_MM, _DOWN_MM[:, None], 0), axis=-1).reshape(-1, 3)
_DARKEST = 8
_TEMPLATE_FRAMES = 200
_TEMPLATE_ROUNDS = 3
_BLOCK_FRAMES = 1000


def chin_strip(picture: Picture, face: FaceState) -> Floats:
    """How the brightness changes downwards around the network's chin, in the head's frame."""
    positions = project(_GRID + face.landmarks[CHIN], face.to_picture)
    pixels = sample_map(picture, positions.reshape(len(_DOWN_MM), -1, 2), step=face.pose.scale)
    levels = pixels.reshape(*STRIP_SHAPE, -1).mean(axis=2, dtype=np.float32)
    smooth = cv2.GaussianBlur(np.log(levels + _DARKEST), (1, 5), 0, sigmaY=0.8)
    return np.asarray(np.gradient(smooth, axis=0))


def chin_shifts(strips: Floats) -> tuple[Floats, Floats]:
    """How many millimetres lower than in their mean each of some strips shows the chin.

    The second result is each one's correlation with that mean, once they are aligned.
    """
    sample = _windows(strips[evenly_spread(len(strips), _TEMPLATE_FRAMES)])
    template = sample[:, _REACH_MM].mean(axis=0)
    for _ in range(_TEMPLATE_ROUNDS):
        template = sample[np.arange(len(sample)), (sample @ template).argmax(axis=1)].mean(axis=0)
    template /= np.linalg.norm(template) + 1e-9
    blocks = np.split(strips, range(_BLOCK_FRAMES, len(strips), _BLOCK_FRAMES))
    scores = np.concatenate([_windows(block) @ template for block in blocks])
    best = scores[:, 1:-1].argmax(axis=1) + 1
    above, peak, below = (scores[np.arange(len(scores)), best + step] for step in (-1, 0, 1))
    between = (below - above) / (2 * np.maximum(2 * peak - above - below, 1e-6))
    return best - _REACH_MM + between.clip(-0.5, 0.5), peak


def _windows(strips: Floats) -> Floats:
    """Each strip at each shift, as a unit vector: (t, n_shifts, n_values)."""
    rows = len(_DOWN_MM) - 2 * _REACH_MM
    windows = sliding_window_view(strips, rows, axis=1).reshape(len(strips), 2 * _REACH_MM + 1, -1)
    return windows / (np.linalg.norm(windows, axis=2, keepdims=True) + 1e-9)
