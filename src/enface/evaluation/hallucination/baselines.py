"""The classic methods. Each yields a result for every setting that it may be tuned to.

They all take a tiny picture, (n, height, width, channels) sharp examples and the camera.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from enface.core.arrays import Floats, Image
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import enlarge
from enface.hallucination.priors.neighbours import Candidates, regress

Grid = Mapping[str, Sequence[Any]]
Results = Iterator[tuple[dict[str, Any], Floats]]
Baseline = Callable[[Floats, Image, Camera, Grid], Results]

_TLCR_NEIGHBOURS = 360


def eigentransformation(tiny: Floats, examples: Image, camera: Camera, grid: Grid) -> Results:
    """Wang and Tang (2005): the mixture that rebuilds the input from the leading eigenfaces of
    the tiny examples, applied to the sharp ones."""
    small = camera.shrink_all(examples).reshape(len(examples), -1).astype(float)
    mixtures, spreads, eigenfaces = np.linalg.svd(small - small.mean(axis=0), full_matrices=False)
    rank = np.count_nonzero(spreads > 1e-3)
    scores = eigenfaces[:rank] @ (tiny.ravel() - small.mean(axis=0)) / spreads[:rank]
    sharp = examples.astype(np.float32)
    for components in grid["components"]:
        mixture = mixtures[:, :rank][:, :components] @ scores[:components] + 1 / len(examples)
        picture = np.tensordot(mixture.astype(np.float32), sharp, 1)
        yield from _finished({"components": components}, picture, tiny, camera, grid)


def position_patch(tiny: Floats, examples: Image, camera: Camera, grid: Grid) -> Results:
    """Ma, Zhang and Qi (2010): each patch by least squares from all patches at its position."""
    for size in grid["patch"]:
        candidates = Candidates(examples, camera, [0], np.ones(size))
        everywhere = np.ones(tiny.shape[:2], bool)
        found = candidates.nearest(tiny, candidates.distances(tiny), len(examples), everywhere)
        for ridge in grid["ridge"]:
            equal = np.full(found.chosen.shape, 1 / len(examples))
            picture = candidates.blend(
                tiny, found, regress(found, equal, np.full(len(equal), ridge))
            )
            yield from _finished({"patch": size, "ridge": ridge}, picture, tiny, camera, grid)


def tlcr(tiny: Floats, examples: Image, camera: Camera, grid: Grid) -> Results:
    """Jiang et al. (2018): each patch from the 360 nearest patches around its position, with
    weights that are penalised by distance. `reach` is how far around, in tiny pixels."""
    for size, reach in itertools.product(grid["patch"], grid["reach"]):
        step = max(1, round(reach * camera.scale / 2))
        candidates = Candidates(
            examples, camera, range(-2 * step, 2 * step + 1, step), np.ones(size)
        )
        everywhere = np.ones(tiny.shape[:2], bool)
        found = candidates.nearest(tiny, candidates.distances(tiny), _TLCR_NEIGHBOURS, everywhere)
        for tau in grid["tau"]:
            variances = 1 / (size**2 * found.distances + 1)
            picture = candidates.blend(
                tiny, found, regress(found, variances, np.full(len(variances), tau))
            )
            yield from _finished(
                {"patch": size, "reach": reach, "tau": tau}, picture, tiny, camera, grid
            )


def _finished(
    setting: dict[str, Any], picture: Floats, tiny: Floats, camera: Camera, grid: Grid
) -> Results:
    """With `residual`, only detail comes from the examples, and the rest is interpolated."""
    for residual in grid["residual"]:
        rest = enlarge(tiny - camera.shrink(picture), camera.scale) if residual else 0
        yield {**setting, "residual": residual}, picture + rest


_RESIDUAL = {"residual": (True, False)}
BASELINES: dict[str, tuple[Baseline, Grid]] = {
    "eigen": (eigentransformation, {"components": (5, 10, 20, 35, 50, 80, 120, 200), **_RESIDUAL}),
    "position": (position_patch, {"patch": (3, 5, 7), "ridge": (4, 32, 256), **_RESIDUAL}),
    "tlcr": (tlcr, {"patch": (3, 5), "reach": (0.5, 1), "tau": (0.03, 0.1, 0.4, 1.5), **_RESIDUAL}),
}
