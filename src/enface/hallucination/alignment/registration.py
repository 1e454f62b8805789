"""Warping and relighting each view of the gallery to match the input.

A view gets a smooth flow, a smooth gain and an offset. All have Gaussian priors, so the same
Gauss-Newton solver works for a face of 30 pixels and for one of 5, which determines little more
than a shift.
"""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, Ints, kernel
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import enlarge, luma

_STEPS = 5  # of Gauss-Newton
_STEPS_BEFORE_CHOOSING = 2  # after these, only the best-matching views are refined further
_OFFSET_GREY_LEVELS = 10.0  # the prior standard deviation of a view's brightness offset


@dataclass(frozen=True)
class _Field:
    """The prior of a smooth field: standard deviations of its constant, linear and bumpy parts,
    the bumps' width in face heights, and how many modes are kept."""

    constant: float
    linear: float
    bumps: float
    width: float
    modes: int

    def basis(self, weights: Floats, face_height: float) -> Floats:
        """(pixels, modes): the leading modes where `weights` looks, one standard deviation each."""
        height, width = weights.shape
        y, x = ((np.arange(size) - (size - 1) / 2) / face_height for size in (height, width))
        parts = [
            self.constant * np.ones((height * width, 1)),
            self.linear * np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2),
            self.bumps * np.kron(self._bumps(y), self._bumps(x)),
        ]
        full = np.hstack(parts)
        _, directions = np.linalg.eigh((full.T * weights.ravel()) @ full)
        return (full @ directions[:, -self.modes :]).astype(np.float32)

    def _bumps(self, position: Floats) -> Floats:
        covariance = np.exp(-0.5 * ((position[:, None] - position) / self.width) ** 2)
        variances, modes = np.linalg.eigh(covariance)
        return modes[:, -8:] * np.sqrt(variances[-8:].clip(0))


_FLOW = _Field(0.05, 0.06, 0.015, 0.25, 24)  # in face heights
_GAIN = _Field(0.1, 0.2, 0.1, 0.4, 10)


def register(
    tiny: Floats, pictures: Image, camera: Camera, *, weights: Floats, face_height: float, keep: int
) -> tuple[Image, Ints]:
    """Fit (n, height, width, channels) sharp pictures to the tiny one where `weights` says.

    Returns the `keep` that match best, bent and relit, the best first; and their indices.
    """
    flow = face_height * _FLOW.basis(weights, face_height)
    gain = _GAIN.basis(weights, face_height)
    used = np.flatnonzero(weights > 0.05)
    fit = _Fit(luma(tiny).ravel()[used], weights.ravel()[used], flow[used], gain[used])
    rows, columns = np.divmod(used, tiny.shape[1])

    # The blurred pictures are smooth enough to interpolate at four times the input's resolution.
    stride = camera.scale // 4 if camera.scale % 4 == 0 else 1
    blurred = np.stack([camera.blur(luma(picture))[::stride, ::stride] for picture in pictures])
    chosen = np.arange(len(pictures))
    numbers = np.zeros((len(pictures), 2 * flow.shape[1] + gain.shape[1] + 1), np.float32)
    for step in range(_STEPS + 1):
        across, down, _, _ = fit.fields(numbers, fit.flow, fit.gain)
        seen = _sample(blurred, chosen, columns + across, rows + down, camera.scale // stride)
        if step in (_STEPS_BEFORE_CHOOSING, _STEPS):
            best = np.argsort(fit.cost(numbers, seen[0]))[:keep]
            chosen, numbers, seen = chosen[best], numbers[best], seen[:, best]
        if step < _STEPS:
            numbers = fit.improve(numbers, seen)

    fields = np.stack(fit.fields(numbers, flow, gain)[:3], axis=-1).reshape(-1, *weights.shape, 3)
    fitted = np.stack([
        _apply(pictures[view], field, _OFFSET_GREY_LEVELS * offset, tiny, weights, camera)
        for view, field, offset in zip(chosen, fields, numbers[:, -1], strict=True)
    ])  # fmt: skip
    return fitted, chosen


@dataclass(frozen=True)
class _Fit:
    """The problem on the pixels in use. `numbers` has a row of standard normal unknowns a view."""

    target: Floats
    weights: Floats
    flow: Floats
    gain: Floats

    @staticmethod
    def fields(numbers: Floats, flow: Floats, gain: Floats) -> tuple[Floats, ...]:
        """The flow across and down in tiny pixels, the gain, and the offset."""
        across, down, light, offset = np.split(numbers, [flow.shape[1], 2 * flow.shape[1], -1], 1)
        return across @ flow.T, down @ flow.T, 1 + light @ gain.T, _OFFSET_GREY_LEVELS * offset

    def residual(self, numbers: Floats, values: Floats) -> Floats:
        _, _, gain, offset = self.fields(numbers, self.flow, self.gain)
        return self.target - gain * values - offset

    def variance(self, residual: Floats) -> Floats:
        """From the mean absolute error, which a changed collar or background moves little."""
        return 1.5 * (np.abs(residual) @ self.weights / self.weights.sum())[:, None] ** 2 + 1

    def cost(self, numbers: Floats, values: Floats) -> Floats:
        variance = self.variance(self.residual(numbers, values))[:, 0]
        return self.weights.sum() * np.log(variance) + np.sum(numbers**2, axis=1)

    def improve(self, numbers: Floats, seen: Floats) -> Floats:
        """One Gauss-Newton step, under a Cauchy loss."""
        residual = self.residual(numbers, seen[0])
        root = np.sqrt(self.weights / (self.variance(residual) + residual**2 / 2))
        gain = self.fields(numbers, self.flow, self.gain)[2]
        slopes = (
            root * gain * seen[1],
            root * gain * seen[2],
            root * seen[0],
            root * _OFFSET_GREY_LEVELS,
        )
        bases = (self.flow.T.copy(),) * 2 + (self.gain.T.copy(), np.ones_like(self.target)[None])
        identity, improved = np.eye(numbers.shape[1], dtype=np.float32), numbers.copy()
        for view, own in enumerate(improved):
            jacobian = np.vstack(
                [slope[view] * basis for slope, basis in zip(slopes, bases, strict=True)]
            )
            pull = jacobian @ (root[view] * residual[view]) - own
            own += np.linalg.solve(jacobian @ jacobian.T + identity, pull)
        return improved


def _apply(
    picture: Image, field: Floats, offset: float, tiny: Floats, weights: Floats, camera: Camera
) -> Image:
    """Bend and relight a sharp picture, and give it the input's white balance."""
    scale, (height, width, _) = camera.scale, picture.shape
    across, down, gain = (enlarge(plane, scale) for plane in np.moveaxis(field, -1, 0))
    x = scale * across + np.arange(width, dtype=np.float32)
    y = scale * down + np.arange(height, dtype=np.float32)[:, None]
    bent = cv2.remap(picture, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    if tiny.shape[2] == 3:
        own, wanted = (
            np.tensordot(weights, p, 2) + 1
            for p in (bent[scale // 2 :: scale, scale // 2 :: scale], tiny)
        )
        balance = (wanted / luma(wanted)) / (own / luma(own))
        gain = cv2.merge([gain * share for share in balance.tolist()])
    lit = cv2.multiply(bent, gain, dtype=cv2.CV_32F)
    return cast(Image, cv2.add(lit, (float(offset),) * 4, dtype=cv2.CV_8U).reshape(picture.shape))


@kernel
def _sample(pictures: Floats, chosen: Ints, x: Floats, y: Floats, scale: int) -> Floats:
    """(3, views, pixels): bilinear values at tiny coordinates, and their slopes in x and in y."""
    height, width = pictures.shape[1:]
    seen = np.zeros((3, *x.shape), np.float32)
    for view in range(len(chosen)):
        picture = pictures[chosen[view]]
        for pixel in range(x.shape[1]):
            column, row = x[view, pixel] * scale, y[view, pixel] * scale
            left, top = int(np.floor(column)), int(np.floor(row))
            for i in range(top, top + 2):
                for j in range(left, left + 2):
                    share = (1 - abs(row - i)) * (1 - abs(column - j))
                    above, here, below = _near(i, height)
                    before, at, after = _near(j, width)
                    across = picture[here, after] - picture[here, before]
                    down = picture[below, at] - picture[above, at]
                    seen[0, view, pixel] += share * picture[here, at]
                    seen[1, view, pixel] += share * across * scale / 2
                    seen[2, view, pixel] += share * down * scale / 2
    return seen


@kernel
def _near(index: int, size: int) -> tuple[int, int, int]:
    last = size - 1
    return min(max(index - 1, 0), last), min(max(index, 0), last), min(max(index + 1, 0), last)
