"""Whether something covers the lips, behind which the landmark network would invent them.

A small network reads it from the features that the lip head is given. docs/models/cover.md says
how it was trained.
"""

from functools import cache
from pathlib import Path

import numpy as np

from enface.core.arrays import Floats
from enface.core.tensor_files import load_safetensors

WEIGHTS = Path(__file__).parents[2] / "weights" / "cover.safetensors"
KIND = "cover model"
LAYERS = 4
"""Two 2x2 convolutions of stride 2, then two dense layers."""


def cover_log_odds(features: Floats) -> float:
    """The log odds of a cover, from the (16, 16, 32) features of the lips."""
    *convolutions, hidden, output = _layers()
    for weight, bias in convolutions:
        side = len(features) // 2
        blocks = features.reshape(side, 2, side, -1).swapaxes(1, 2).reshape(side * side, -1)
        features = np.maximum(blocks @ weight + bias, 0).reshape(side, side, -1)
    units = np.maximum(features.ravel() @ hidden[0] + hidden[1], 0)
    return float((units @ output[0] + output[1])[0])


@cache
def _layers() -> list[tuple[Floats, Floats]]:
    arrays, _ = load_safetensors(WEIGHTS, kind=KIND)
    return [(arrays[f"weight.{k}"], arrays[f"bias.{k}"]) for k in range(LAYERS)]
