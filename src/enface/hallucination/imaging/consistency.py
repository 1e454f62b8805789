"""The paper's x step: the picture nearest to a prior that shrinks to the input.

With `A = S H`, the minimum of `‖y - A x‖² + μ (x - p)ᵀ C⁻¹ (x - p)` is
`x = p + C Aᵀ (A C Aᵀ + μI)⁻¹ (y - A p)`. The paper's C is the identity, which corrects in flat
blocks; a `smooth` C has the spectrum of natural pictures.
"""

import itertools
import math
from functools import lru_cache

import numpy as np
import scipy.fft
import scipy.sparse.linalg

from enface.core.arrays import Floats, Image
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import Window, to_bytes

Mu = float | Floats
"""One μ, or one for brightness and one for each of two colour differences, which vary far less."""
_OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])

ROUNDING_NOISE = 12**-0.5
"""The standard deviation that rounding to whole grey levels adds."""

_SPECTRUM_EXPONENT = 3.0  # the power of natural pictures falls as this power of the frequency
_KNEE_CYCLES_PER_PIXEL = 0.1  # of the input; below this frequency the power is flat
_TILE_PIXELS = 128  # of the input; a large picture is enlarged in tiles of this side
_REACH_PIXELS = 10  # of the input; how far a correction spreads


class CyclicStep:
    """The x step in closed form, for a cyclic blur and tiny pictures of `shape`.

    Decimation folds the sharp spectrum onto the tiny one, so `A C Aᵀ` is diagonal there; `power`
    is that diagonal. Unlike the paper's form, nothing is divided by μ alone.
    """

    def __init__(self, camera: Camera, shape: tuple[int, int], *, smooth: bool) -> None:
        (height, width), scale = shape, camera.scale
        self._scale, self._sharp = scale, (height * scale, width * scale)
        transfer = camera.transfer(self._sharp)
        spread = np.conj(transfer)
        if smooth:
            rows, columns = (np.fft.fftfreq(size) * scale for size in self._sharp)
            spread *= (rows[:, None] ** 2 + columns**2 + _KNEE_CYCLES_PER_PIXEL**2) ** (
                -_SPECTRUM_EXPONENT / 2
            )
        aliases = (spread * transfer).real.reshape(scale, height, scale, width, 1)
        self.power = aliases.mean(axis=(0, 2))
        self._spread = spread[:, : self._sharp[1] // 2 + 1].astype(np.complex64)

    def filter(self, tiny: Floats, gains: Floats) -> Floats:
        """Multiply the spectra of (..., height, width, channels) tiny pictures by `gains`."""
        spectrum = scipy.fft.fft2(tiny, axes=(-3, -2)) * gains
        return scipy.fft.ifft2(spectrum, axes=(-3, -2)).real

    def correction(self, residual: Floats, mu: Mu) -> Floats:
        """`C Aᵀ (A C Aᵀ + μI)⁻¹ residual`."""
        dual = scipy.fft.fft2(residual, axes=(0, 1)) / (self.power + mu)
        columns = np.arange(self._spread.shape[1]) % dual.shape[1]
        # Planes in single precision: this transform is most of the work on a large picture.
        planes = np.moveaxis(dual[:, columns], 2, 0).astype(np.complex64)
        unfolded = np.tile(planes, (1, self._scale, 1)) * self._spread
        return np.dstack(list(scipy.fft.irfft2(unfolded, self._sharp)))


@lru_cache(maxsize=6)
def _cyclic_step(camera: Camera, shape: tuple[int, int], smooth: bool) -> CyclicStep:
    """Each frame of a video needs the same few again."""
    return CyclicStep(camera, shape, smooth=smooth)


class XStep:
    """The x step for real pictures, whose edges do not wrap around.

    A picture beside its mirror images is cyclic. That is exact for a symmetric blur; for any
    other it is the preconditioner of a few GMRES steps, which settle the border. `wraps` skips all
    that, for a tile whose border is thrown away.
    """

    def __init__(
        self, camera: Camera, shape: tuple[int, ...], *, smooth: bool = True, wraps: bool = False
    ) -> None:
        self.camera, (self._height, self._width) = camera, shape[:2]
        self._wraps, copies = wraps, 1 if wraps else 2
        self._cyclic = _cyclic_step(camera, (copies * self._height, copies * self._width), smooth)
        footprint = camera.footprint
        self._is_exact = wraps or all(
            np.allclose(footprint, np.flip(footprint, axis)) for axis in (0, 1)
        )

    @property
    def usual_power(self) -> float:
        """The mean of the diagonal of `A C Aᵀ`, which is the scale of μ."""
        return float(self._cyclic.power.mean())

    def __call__(self, tiny: Floats, prior: Floats, mu: Mu) -> Floats:
        """The sharp picture nearest to `prior` that agrees with `tiny`, as far as μ demands."""
        return prior + self.correction(tiny - self.camera.shrink(prior), mu)

    def correction(self, residual: Floats, mu: Mu) -> Floats:
        """What to add to a prior that misses the tiny picture by `residual`."""
        if residual.shape[2] == 1:
            return self._correction(residual, mu)
        return self._correction(residual @ _OPPONENTS.T, mu) @ _OPPONENTS.astype(np.float32)

    def _correction(self, residual: Floats, mu: Mu) -> Floats:
        if self._is_exact:
            return self._mirrored_correction(residual, mu)

        def explained(flat: Floats) -> Floats:
            trial = flat.reshape(residual.shape)
            left_to_noise = self._filter(trial, mu / (self._cyclic.power + mu))
            return self.camera.shrink(self._mirrored_correction(trial, mu)) + left_to_noise

        operator = scipy.sparse.linalg.LinearOperator((residual.size,) * 2, explained, dtype=float)
        solution, _ = scipy.sparse.linalg.gmres(operator, residual.ravel(), rtol=3e-3, maxiter=1)
        return self._mirrored_correction(solution.reshape(residual.shape), mu)

    def choose_mu(self, residual: Floats, noise: float) -> Floats:
        """The most likely μ: the noise's variance over the variance of the prior's error."""
        residual = residual if residual.shape[2] == 1 else residual @ _OPPONENTS.T
        spectrum = scipy.fft.fft2(self._mirror(residual), axes=(0, 1), norm="ortho")
        seen = np.abs(spectrum) ** 2
        power, variance = self._cyclic.power, max(noise, ROUNDING_NOISE) ** 2
        errors = np.geomspace(0.1 * variance, 1e4, 20) / power.mean()
        misfits = [
            np.sum(np.log(v := error * power + variance) + seen / v, axis=(0, 1))
            for error in errors
        ]
        return variance / errors[np.argmin(misfits, axis=0)]

    def whiten(self, tiny: Floats, mu: float) -> Floats:
        """`(A C Aᵀ + μI)^(-1/2)` times each of (..., height, width, channels) pictures."""
        return self._filter(tiny, (self._cyclic.power + mu) ** -0.5)

    def _mirrored_correction(self, residual: Floats, mu: Mu) -> Floats:
        change, scale = self._cyclic.correction(self._mirror(residual), mu), self.camera.scale
        return change[: self._height * scale, : self._width * scale]

    def _filter(self, tiny: Floats, gains: Floats) -> Floats:
        return self._cyclic.filter(self._mirror(tiny), gains)[..., : self._height, : self._width, :]

    def _mirror(self, tiny: Floats) -> Floats:
        if self._wraps:
            return tiny
        tall = np.concatenate([tiny, np.flip(tiny, -3)], axis=-3)
        return np.concatenate([tall, np.flip(tall, -2)], axis=-2)


def clip_to_bytes(sharp: Floats, camera: Camera) -> Image:
    """Round to bytes. What clipping takes from a pixel, the rest of its block makes up."""
    target = camera.shrink(sharp)
    for _ in range(12):
        sharp = sharp.clip(0, 255)
        lost = target - camera.shrink(sharp)
        if np.mean(lost**2) < ROUNDING_NOISE**2 / 4:
            break
        sharp += 1.5 * lost.repeat(camera.scale, axis=0).repeat(camera.scale, axis=1)
    return to_bytes(sharp)


def interpolate(tiny: Floats, camera: Camera, noise: float) -> Image:
    """Enlarge a picture of any size with no gallery: the x step from a flat prior."""

    def enlarged(part: Floats, step: XStep) -> Image:
        level = part.mean(axis=(0, 1))
        mu = step.choose_mu(part - level, noise)
        return clip_to_bytes(level + step.correction(part - level, mu), camera)

    (height, width, channels), scale = tiny.shape, camera.scale
    if height * width <= _TILE_PIXELS**2 / 2:
        return enlarged(tiny, XStep(camera, tiny.shape))
    # Tiles overlap by as far as their false edges are felt.
    reach = _REACH_PIXELS + 2 * math.ceil(camera.overhang / scale)
    stride, step = _TILE_PIXELS - 2 * reach, XStep(camera, (_TILE_PIXELS, _TILE_PIXELS), wraps=True)
    padded = np.pad(tiny, ((reach, _TILE_PIXELS), (reach, _TILE_PIXELS), (0, 0)), "symmetric")
    sharp = np.empty((height * scale, width * scale, channels), np.uint8)
    for top, left in itertools.product(range(0, height, stride), range(0, width, stride)):
        kept = Window(top, left, stride, stride).grown(0, tiny.shape)
        tile = enlarged(padded[top : top + _TILE_PIXELS, left : left + _TILE_PIXELS], step)
        sharp[kept.slices(scale)] = tile[Window(reach, reach, *kept.shape()).slices(scale)]
    return sharp
