"""The machinery of patch methods: find each patch's nearest gallery patches, and blend them.

A patch is centred on a tiny pixel. Its candidates are the same place in every picture, under every
shift; candidate `s * n_pictures + k` is picture k under shift s.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from enface.core.arrays import Floats, Image, Ints, Mask, kernel
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import enlarge, luma

# A patch's rows are summed in multiples of this, since a loop's remainder runs without SIMD.
_VECTOR_VALUES = 32
_PATCHES_AT_ONCE = 32  # whose neighbours fit in the CPU's cache


@dataclass(frozen=True)
class Neighbours:
    """For each of p patches, its k nearest candidates.

    Attributes
    ----------
    centres : ndarray, shape (p, 2)
        Each patch's row and column.
    chosen, distances : ndarray, shape (p, k)
    patches : ndarray, shape (p, k, n_pixels)
        The candidates' brightness, less its mean, times the root of the taper.
    targets : ndarray, shape (p, n_pixels)
        The same for the input.
    """

    centres: Ints
    chosen: Ints
    distances: Floats
    patches: Floats
    targets: Floats


class Candidates:
    """Sharp pictures, (n, height, width, channels), and their tiny versions under each shift.

    `shifts` are sharp pixels along either axis. `taper` has the weights of a patch's rows, and of
    its columns; its length is odd.
    """

    def __init__(
        self, pictures: Image, camera: Camera, shifts: Sequence[int], taper: Floats
    ) -> None:
        self.camera, self.count, self._taper = camera, len(pictures), taper.astype(np.float32)
        self.shifts = np.array(list(itertools.product(shifts, repeat=2)))
        scale, reach = camera.scale, max(map(abs, shifts))
        height, width = pictures.shape[1:3]
        self._margin = reach + len(taper) // 2 * scale
        edges = ((0, 0), (self._margin,) * 2, (self._margin,) * 2, (0, 0))
        self._sharp = np.pad(pictures, edges, "symmetric")
        self._tiny = np.empty(
            (height // scale, width // scale, len(self.shifts), self.count), np.float32
        )
        for number, picture in enumerate(self._sharp):
            blurred = camera.blur(luma(picture))
            rows = self._margin + self.shifts[:, 0] + np.arange(0, height, scale)[:, None, None]
            columns = self._margin + self.shifts[:, 1] + np.arange(0, width, scale)[:, None]
            self._tiny[..., number] = blurred[rows, columns]
        self._tiny = self._tiny.reshape(*self._tiny.shape[:2], -1)

    def distances(self, tiny: Floats) -> Floats:
        """(height, width, n_candidates): the variance of each patch's difference from the input."""
        difference = self._tiny - luma(tiny)[..., None]
        return (self._local_mean(difference**2) - self._local_mean(difference) ** 2).clip(0)

    def nearest(self, tiny: Floats, distances: Floats, count: int, where: Mask) -> Neighbours:
        """The `count` candidates of least distance, for the patches centred on `where`."""
        centres, distances = np.argwhere(where), distances[where]
        count = min(count, distances.shape[1])
        chosen = np.argpartition(distances, count - 1, axis=1)[:, :count].copy()
        patches = _gather(self._tiny, centres, chosen, self._taper)
        targets = _gather(luma(tiny)[..., None], centres, 0 * chosen[:, :1], self._taper)[:, 0]
        return Neighbours(
            centres, chosen, np.take_along_axis(distances, chosen, 1), patches, targets
        )

    def blend(self, tiny: Floats, found: Neighbours, weights: Floats) -> Floats:
        """The sharp picture of (p, k) `weights`. Each patch takes the input's mean colour, and
        patches overlap under a Hann window. A pixel under no patch is interpolated."""
        scale, size = self.camera.scale, len(self._taper)
        corners = self._margin + (found.centres - size // 2) * scale
        starts = corners[:, None] + self.shifts[found.chosen // self.count]
        hann = np.sin(np.pi * (np.arange(size * scale) + 0.5) / (size * scale)) ** 2
        total = np.zeros(self._sharp.shape[1:], np.float32)
        cover = np.zeros((*total.shape[:2], 1), np.float32)
        place = (found.chosen % self.count, starts[..., 0], starts[..., 1], 0)
        offsets = np.ravel_multi_index(place, self._sharp.shape)
        _overlap(
            np.pad(self._sharp.ravel(), (0, _VECTOR_VALUES)), offsets,
            weights.astype(np.float32), corners, self._taper.repeat(scale), hann.astype(np.float32),
            self._local_mean(tiny.astype(np.float32))[tuple(found.centres.T)], self._margin,
            total, cover,
        )  # fmt: skip
        inner = slice(self._margin, -self._margin)
        return (total[inner, inner] + 1e-6 * enlarge(tiny, scale)) / (cover[inner, inner] + 1e-6)

    def _local_mean(self, planes: Floats) -> Floats:
        """The tapered mean around each pixel of (height, width, n) planes."""
        down, across = (self._band(size) for size in planes.shape[:2])
        return across @ (down @ planes.reshape(len(planes), -1)).reshape(planes.shape)

    def _band(self, size: int) -> Floats:
        band = np.zeros((size, size), np.float32)
        for offset, weight in enumerate(self._taper, -(len(self._taper) // 2)):
            band += weight * np.eye(size, k=offset, dtype=np.float32)
        return band / band.sum(axis=1, keepdims=True)


def regress(found: Neighbours, variances: Floats, ridge: Floats, *, contrast: float = 0) -> Floats:
    """The (p, k) weights that best rebuild each patch from its neighbours.

    They minimise `‖y - Σ wᵢ yᵢ‖² + ridge Σ wᵢ² / varianceᵢ` and sum to one, or to within about
    `contrast` of it. The system is solved over a patch's few pixels, not its many neighbours.
    """
    total = variances.sum(axis=1, keepdims=True)
    shares = (variances / total).astype(np.float32)
    ridge, weights = ridge / total[:, 0], np.empty_like(shares)
    for start in range(0, len(shares), _PATCHES_AT_ONCE):
        some = slice(start, start + _PATCHES_AT_ONCE)
        mean = shares[some, None] @ found.patches[some]
        spread = found.patches[some] - mean
        covariance = (spread * shares[some, :, None]).mT @ spread + contrast**2 * mean.mT * mean
        covariance = covariance + ridge[some, None, None] * np.eye(mean.shape[2])
        dual = np.linalg.solve(covariance, (found.targets[some, None] - mean).mT).astype(np.float32)
        weights[some] = shares[some] * (1 + spread @ dual + contrast**2 * mean @ dual)[..., 0]
    return weights


@kernel
def _gather(tiny: Floats, centres: Ints, chosen: Ints, taper: Floats) -> Floats:
    size, count = len(taper), chosen.shape[1]
    patches = np.zeros((len(centres), count, size * size), np.float32)
    roots = np.empty(size * size, np.float32)
    for p in range(len(centres)):
        roots[:] = 0
        for i in range(size):
            for j in range(size):
                row, column = centres[p, 0] + i - size // 2, centres[p, 1] + j - size // 2
                if 0 <= row < tiny.shape[0] and 0 <= column < tiny.shape[1]:
                    roots[i * size + j] = np.sqrt(taper[i] * taper[j])
                    for k in range(count):
                        patches[p, k, i * size + j] = tiny[row, column, chosen[p, k]]
        shares = roots**2 / np.sum(roots**2)
        for k in range(count):
            mean = np.float32(0)
            for q in range(size * size):
                mean += shares[q] * patches[p, k, q]
            for q in range(size * size):
                patches[p, k, q] = (patches[p, k, q] - mean) * roots[q]
    return patches


@kernel
def _overlap(
    sharp: Image, offsets: Ints, weights: Floats, corners: Ints, taper: Floats,
    hann: Floats, means: Floats, margin: int, total: Floats, cover: Floats,
) -> None:  # fmt: skip
    """Add each patch's weighted sum to `total`, and its window to `cover`.

    `sharp` has all pictures' values in one row, and `offsets` says where each neighbour starts.
    """
    side, channels = len(hann), total.shape[2]
    length = -(-side * channels // _VECTOR_VALUES) * _VECTOR_VALUES
    patch, level = np.empty((side, length), np.float32), np.empty(channels)
    for p in range(len(corners)):
        patch[:] = 0
        for k in range(weights.shape[1]):
            weight = weights[p, k]
            for i in range(side):
                # An unsigned index spares Numba's check for one that counts from the end.
                start = np.uint64(offsets[p, k] + i * total.shape[1] * channels)
                for j in range(length):
                    patch[i, j] += weight * np.float32(sharp[start + np.uint64(j)])
        top, left = corners[p, 0], corners[p, 1]
        rows = range(max(0, margin - top), min(side, len(total) - margin - top))
        columns = range(max(0, margin - left), min(side, total.shape[1] - margin - left))
        level[:], area = 0.0, 0.0
        for i in rows:
            for j in columns:
                area += taper[i] * taper[j]
                for c in range(channels):
                    level[c] += taper[i] * taper[j] * patch[i, j * channels + c]
        for i in rows:
            for j in columns:
                cover[top + i, left + j, 0] += hann[i] * hann[j]
                for c in range(channels):
                    value = patch[i, j * channels + c] - level[c] / area + means[p, c]
                    total[top + i, left + j, c] += hann[i] * hann[j] * value
