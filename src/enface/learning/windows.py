"""Joining what a network says about overlapping windows of a clip."""

from collections.abc import Callable, Iterable

import numpy as np

from enface.core.arrays import Floats


def blend_windows(windows: Iterable[tuple[int, Floats]], taper: Callable[[int], Floats]) -> Floats:
    """The weighted mean of (length, channels) windows, each with the number of its first frame.

    They come in order and leave no gap. `taper` gives the weights for a length: a window knows
    least about its ends. Only the frames that a later window can reach are held unfinished.
    """
    finished: list[Floats] = []
    first, sums = 0, np.zeros((0, 0))
    for start, values in windows:
        weights = taper(len(values))[:, None]
        weighted = np.hstack([weights * values, weights], dtype=float)
        if len(sums):
            done, overlap = np.split(sums, [start - first])
            finished.append((done[:, :-1] / done[:, -1:]).astype(np.float32))
            weighted[: len(overlap)] += overlap
        first, sums = start, weighted
    return np.concatenate([*finished, sums[:, :-1] / sums[:, -1:]], dtype=np.float32)
