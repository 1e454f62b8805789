"""Random weights and views that are the same wherever they are made."""

import zlib

import numpy as np
import torch
from scipy.ndimage import gaussian_filter

SMALL_CLASSES = 80


def seeded_weights(shapes):
    """A state dict for these names and shapes, normalizations' statistics included."""
    state = {}
    for name, shape in shapes.items():
        values = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(shape, np.float32)
        if name.endswith("num_batches_tracked"):
            values = np.array(1)
        elif len(shape) > 1:  # the heads are made decisive, so that a sentence is not a near tie
            is_head = name in ("ctc.ctc_lo.weight", "decoder.output_layer.weight")
            values *= (3 if is_head else 1) * float(np.prod(shape[1:])) ** -0.5
        else:
            values = 0.1 * values + name.endswith(("weight", "running_var"))
        state[name] = torch.from_numpy(values)
    return state


def seeded_views(frames=40):
    noise = gaussian_filter(np.random.default_rng(0).standard_normal((frames, 96, 96)), (0.5, 6, 6))
    return (128 + 1200 * noise).clip(10, 255).astype(np.uint8)
