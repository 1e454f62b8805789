"""Filters on small float32 maps, for use inside kernels, which cannot call OpenCV."""

import math

import numpy as np

from enface.core.arrays import Floats, Image, brief_kernel, kernel

# The steps of the 3x3 chamfer that is nearest to the Euclidean distance (Borgefors, 1986).
_STRAIGHT = 0.955  # cells
_DIAGONAL = 1.3693  # cells


@brief_kernel
def between(value: float, bounds: tuple[float, float]) -> float:
    """`ramp` for one number."""
    return min(max((value - bounds[0]) / (bounds[1] - bounds[0]), 0.0), 1.0)


@kernel
def blurred(values: Floats, sigma: float) -> Floats:
    """A square map under a Gaussian, with its edges mirrored."""
    size, reach = len(values), min(math.ceil(3 * sigma), len(values) - 1)
    taps, total = np.empty(2 * reach + 1, np.float32), 0.0
    for k in range(len(taps)):
        taps[k] = math.exp(-0.5 * ((k - reach) / sigma) ** 2)
        total += taps[k]
    row, result = np.empty(size + 2 * reach, np.float32), np.zeros((size, size), np.float32)
    for i in range(size):
        middle = row[reach : reach + size]
        for j in range(size):
            middle[j] = 0
        for k in range(len(taps)):
            source = values[size - 1 - abs(size - 1 - abs(i + k - reach))]
            _add_scaled(middle, source, taps[k] / np.float32(total))
        for k in range(1, reach + 1):
            row[reach - k], row[reach + size - 1 + k] = middle[k], middle[size - 1 - k]
        for k in range(len(taps)):
            _add_scaled(result[i], row[k:], taps[k] / np.float32(total))
    return result


@kernel
def _add_scaled(target: Floats, source: Floats, weight: np.float32) -> None:
    for j in range(len(target)):
        target[j] += weight * source[j]


@kernel
def enlarged(values: Floats, size: int) -> Floats:
    """A square map at a larger size, interpolated bilinearly."""
    cells = len(values)
    firsts, shares = np.empty(size, np.uint32), np.empty(size, np.float32)
    for j in range(size):
        place = min(max((j + 0.5) * cells / size - 0.5, 0.0), cells - 1.0)
        firsts[j] = min(int(place), cells - 2)
        shares[j] = place - firsts[j]
    wide, result = np.empty((cells, size), np.float32), np.zeros((size, size), np.float32)
    for i in range(cells):
        for j in range(size):
            left = values[i, firsts[j]]
            wide[i, j] = left + shares[j] * (values[i, firsts[j] + 1] - left)
    for i in range(size):
        _add_scaled(result[i], wide[firsts[i]], np.float32(1) - shares[i])
        _add_scaled(result[i], wide[firsts[i] + 1], shares[i])
    return result


@kernel
def cell_means(pixels: Image, cells: int) -> Floats:
    """The (cells, cells, 3) mean colours of a square picture."""
    size, means = len(pixels), np.zeros((cells, cells, 3), np.float32)
    sums = np.empty(3 * size, np.float32)
    for i in range(cells):
        top, bottom = int(i * size / cells + 0.5), int((i + 1) * size / cells + 0.5)
        for k in range(len(sums)):
            sums[k] = 0
        for y in range(top, bottom):
            row = pixels[y].ravel()
            for k in range(len(sums)):
                sums[k] += np.float32(row[k])
        for j in range(cells):
            left, right = int(j * size / cells + 0.5), int((j + 1) * size / cells + 0.5)
            share = np.float32(1 / ((bottom - top) * (right - left)))
            for x in range(left, right):
                for c in range(3):
                    means[i, j, c] += share * sums[3 * x + c]
    return means


@kernel
def distance_inside(depth: Floats) -> Floats:
    """For each cell of a square map, the distance in cells to the nearest one that is infinite."""
    size = len(depth)
    distance = np.full((size + 2, size + 2), np.float32(size), np.float32)
    for i in range(size):
        for j in range(size):
            if depth[i, j] == np.inf:
                distance[i + 1, j + 1] = 0
    for way in (1, -1):
        for i in range(1, size + 1) if way > 0 else range(size, 0, -1):
            before, row = distance[i - way], distance[i]
            for j in range(1, size + 1):
                diagonal = min(before[j - 1], before[j + 1]) + np.float32(_DIAGONAL)
                row[j] = min(row[j], diagonal, before[j] + np.float32(_STRAIGHT))
            for j in range(1, size + 1) if way > 0 else range(size, 0, -1):
                if row[j]:
                    row[j] = min(row[j], row[j - way] + np.float32(_STRAIGHT))
    return distance[1:-1, 1:-1]


@kernel
def value_at(values: Floats, x: float, y: float) -> float:
    """A square map between its cells. Its edge is repeated beyond it."""
    last = len(values) - 1
    x, y = min(max(x, 0.0), last), min(max(y, 0.0), last)
    i, j = min(int(y), last - 1), min(int(x), last - 1)
    upper = values[i, j] + (x - j) * (values[i, j + 1] - values[i, j])
    lower = values[i + 1, j] + (x - j) * (values[i + 1, j + 1] - values[i + 1, j])
    return upper + (y - i) * (lower - upper)
