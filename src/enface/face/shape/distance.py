"""How far the camera is from a face, judged from the face alone.

A close camera draws the near side of a turned face larger than the far side. A linear model reads
that from one frame's landmarks. To first order, its reading is

    the face's own asymmetry + sin(yaw) / distance,

so a crooked face shows as the intercept against the sine of the yaw, and 1 / distance as the slope.
Both have priors, which decide where the head never turns. docs/models/distance.md has the details.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from enface.core.arrays import Floats
from enface.core.tensor_files import load_safetensors
from enface.face.geometry.rigid import fit_similarity
from enface.face.shape.model import shipped_model
from enface.face.shape.turn import correct_depth

WEIGHTS = Path(__file__).parents[2] / "weights" / "distance.safetensors"
KIND = "distance model"

# Readings and slopes are in dioptres: 1 / metres.
_OWN_ASYMMETRY_SD = 0.25
_READING_SD = 0.25
_SLOPE_SD = 0.65  # what an unusual depth of face adds, however many frames there are
# Frames at one yaw share their error, so each such bin counts as a single reading.
_YAW_BIN_SINE = 0.1
_LARGEST_YAW_SINE = 0.7  # past 45 degrees the network under-reads the turn
# The prior on the distance is uniform in its logarithm, from a phone in the hand to a stage.
_NEAREST_METRES = 0.28
_FARTHEST_METRES = 10.0

_ASYMMETRIES = np.linspace(-5, 5, 41) * _OWN_ASYMMETRY_SD
_SLOPES = np.linspace(-3, 7, 81)
_DIOPTRES = 1 / np.geomspace(_NEAREST_METRES, _FARTHEST_METRES, 40)
_SLOPE_GIVEN_DIOPTRES = np.exp(-0.5 * ((_SLOPES[:, None] - _DIOPTRES) / _SLOPE_SD) ** 2)


def features(points: Floats) -> tuple[Floats, float]:
    """What the linear model reads of the network's (468, 3) landmarks, and the yaw's sine."""
    model, points = shipped_model(), correct_depth(points)
    to_head = fit_similarity(points, model.mean, weights=model.steadiness)
    offsets = to_head.apply(points) - model.mean
    mirrored = offsets[model.counterparts] * [-1, 1, 1]
    sine, tilt = to_head.rotation[:2, 2].tolist()
    half = model.mean[:, 0] >= model.mean[model.counterparts, 0]
    # The symmetric part tells the face's depth, on which the effect of a turn depends.
    parts = (offsets - mirrored)[half] / 2, sine * (offsets + mirrored)[half] / 2
    return np.concatenate([*map(np.ravel, parts), [sine * tilt, sine, sine**3]]), sine


class DistanceEvidence:
    """What the frames of one person in one shot say of the camera's distance."""

    def __init__(self) -> None:
        self._sums: dict[int, Floats] = defaultdict(lambda: np.zeros(3))

    def add(self, points: Floats) -> None:
        """Take in one frame's (468, 3) landmarks."""
        values, sine = features(points)
        self.add_reading(float(values @ _weights()), sine)

    def add_reading(self, dioptres: float, sine: float) -> None:
        """Take in the linear model's output for a frame, and the sine of its yaw."""
        if abs(sine) < _LARGEST_YAW_SINE:
            self._sums[round(sine / _YAW_BIN_SINE)] += (dioptres, sine, 1)

    def likelihood(self) -> Floats:
        """On a grid of the face's own asymmetry and the camera's dioptres, up to a factor."""
        misses = np.zeros((len(_ASYMMETRIES), len(_SLOPES)))
        for readings, sines, count in self._sums.values():
            misses += ((readings - sines * _SLOPES) / count - _ASYMMETRIES[:, None]) ** 2
        by_slope = np.exp((misses.min() - misses) / (2 * _READING_SD**2))
        return by_slope @ _SLOPE_GIVEN_DIOPTRES + np.finfo(float).tiny


def estimate_distances(shots: Sequence[DistanceEvidence]) -> list[float]:
    """Each shot's distance in millimetres. All show one person, and so share an asymmetry.

    It is the inverse of the posterior mean of 1 / distance, since a view's error grows with the
    square of the error in that.
    """
    likelihoods = np.array([shot.likelihood() for shot in shots])
    of_shots = likelihoods.sum(axis=2)
    log_posterior = np.log(of_shots).sum(axis=0) - 0.5 * (_ASYMMETRIES / _OWN_ASYMMETRY_SD) ** 2
    posterior = np.exp(log_posterior - log_posterior.max())
    dioptres = (likelihoods @ _DIOPTRES / of_shots) @ posterior / math.fsum(posterior)
    return [1000 / float(value) for value in dioptres]


@cache
def _weights() -> Floats:
    return load_safetensors(WEIGHTS, kind=KIND)[0]["weights"].astype(float)
