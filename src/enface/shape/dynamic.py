"""Algorithm 2: the doubly latent filter over the expression s and all vertices V.

    s_t = s_(t-1) + N(0, Γ_S)
    V_t = α V_(t-1) + (1 - α)(U s_t + M) + N(0, Γ_V)
    Y_t = V_t + N(0, Σ_t)

A dense Kalman filter on 468 vertices takes most of a second a frame. With Γ_V and Σ_t block
diagonal, it is enough to carry s ~ N(ŝ, P) and V | s ~ N(v + G (s - ŝ), D), with D block diagonal
too. That drops one term of order α².
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from enface.arrays import Floats, kernel
from enface.shape.kernels import (
    add_combination,
    invert,
    invert_blocks,
    multiply_blocks,
    normal_equations,
)

ALPHA = 0.06
STEP_SECONDS = 0.04
"""The time step that α, Γ_S and Γ_V hold for."""


@dataclass(frozen=True)
class Step:
    """The filter's estimate at one frame, and what the backward pass needs of that frame.

    `carry` is how much of a change to this expression holds for the one before. `memory` and
    `drift` are α and Γ_V for the time since that one.
    """

    expression: Floats
    vertices: Floats
    carry: Floats
    memory: float
    drift: Floats
    observed: Floats
    noise: Floats


class DynamicFilter:
    """Filters one person's pose-free landmarks, a frame at a time.

    Parameters
    ----------
    mean : ndarray, shape (n, 3)
        M: the person's own neutral shape.
    basis : ndarray, shape (k, n, 3)
        U: expression modes, scaled to one standard deviation.
    gamma_s : ndarray, shape (k, k)
    gamma_v : ndarray, shape (n, 3, 3)
    """

    def __init__(
        self, mean: Floats, basis: Floats, gamma_s: Floats, gamma_v: Floats, *, alpha: float = ALPHA
    ) -> None:
        self._mean = np.ascontiguousarray(mean.T, np.float64)
        self._basis = np.ascontiguousarray(basis.transpose(0, 2, 1), np.float64)
        self._gamma_s, self._alpha = gamma_s.astype(np.float64), alpha
        self._settled = np.ascontiguousarray(gamma_v.transpose(1, 2, 0), np.float64) / (
            1 - alpha**2
        )
        self._v, self._g = np.zeros_like(self._mean), np.zeros_like(self._basis)
        self._d = np.zeros_like(self._settled)
        self._s, self._p = np.zeros(len(basis)), np.eye(len(basis))

    def change_mean(self, mean: Floats) -> None:
        """Carry on with another M."""
        self._mean = np.ascontiguousarray(mean.T, np.float64)

    def step(self, observed: Floats, noise: Floats, seconds: float | None) -> Step:
        """Take in (n, 3) landmarks with (3, 3, n) noise, `seconds` after the last ones.

        With None, it starts afresh from the model's prior.
        """
        if seconds is None:
            memory, carry = 0.0, np.zeros_like(self._p)
            self._s, information = np.zeros_like(self._s), np.eye(len(self._s))
        else:
            steps = seconds / STEP_SECONDS
            memory, information = self._alpha**steps, invert(self._p + steps * self._gamma_s)
            carry = self._p @ information
        # Scaling Γ_V by the step, as Γ_S is, would flatten the lips at high frame rates.
        drift = (1 - memory**2) * self._settled
        observed = np.ascontiguousarray(observed.T, np.float64)
        self._g = _predict(self._mean, self._basis, self._s, memory, carry, self._v, self._g)
        self._d = memory**2 * self._d + drift

        surprise = observed - self._v
        precision = invert_blocks(self._d + noise)
        matrix, vector = normal_equations(self._g, precision, surprise)
        self._p = invert(information + matrix)
        change = self._p @ vector
        self._s = self._s + change
        add_combination(self._v, self._g, change)
        self._v, self._d, kept = _update_vertices(self._v, self._d, observed, noise, precision)
        multiply_blocks(kept, self._g.copy(), self._g)
        return Step(self._s, self._v.T.copy(), carry, memory, drift, observed, noise)

    def smooth(self, steps: Sequence[Step]) -> tuple[Floats, Floats]:
        """The backward pass over consecutive steps: (t, k) expressions and (t, n, 3) vertices.

        It smooths s first. Given s, the vertices are independent, and each is smoothed alone.
        """
        expressions = np.array([step.expression for step in steps])
        for t in reversed(range(len(steps) - 1)):
            expressions[t] += steps[t + 1].carry @ (expressions[t + 1] - expressions[t])

        filtered, predicted = [], []
        v, d = self._mean, self._settled
        for t, step in enumerate(steps):
            shape = self._mean.copy()
            add_combination(shape, self._basis, expressions[t])
            if t == 0:
                v = shape
            v, d = step.memory * v + (1 - step.memory) * shape, step.memory**2 * d + step.drift
            predicted.append((v, d))
            precision = invert_blocks(d + step.noise)
            v, d, _ = _update_vertices(v, d, step.observed, step.noise, precision)
            filtered.append((v, d))

        vertices = np.array([v for v, _ in filtered])
        weighed, pull = np.empty((2, 1, *self._mean.shape))
        for t in reversed(range(len(steps) - 1)):
            v, d = predicted[t + 1]
            multiply_blocks(invert_blocks(d), (vertices[t + 1] - v)[None], weighed)
            multiply_blocks(filtered[t][1], weighed, pull)
            vertices[t] += steps[t + 1].memory * pull[0]
        return expressions, vertices.transpose(0, 2, 1)


@kernel
def _predict(
    mean: Floats, basis: Floats, s: Floats, memory: float, carry: Floats, v: Floats, g: Floats
) -> Floats:
    """Move v on in place, and return the new G = α G carry + (1 - α) U."""
    shape = mean.copy()
    add_combination(shape, basis, s)
    for a in range(3):
        for j in range(v.shape[1]):
            v[a, j] = memory * v[a, j] + (1 - memory) * shape[a, j]
    new_g, column = np.empty(g.shape), np.empty(len(g))
    for k in range(len(g)):
        for a in range(3):
            for j in range(v.shape[1]):
                new_g[k, a, j] = (1 - memory) * basis[k, a, j]
        for other in range(len(g)):
            column[other] = memory * carry[other, k]
        add_combination(new_g[k], g, column)
    return new_g


@kernel
def _update_vertices(
    v: Floats, d: Floats, observed: Floats, noise: Floats, precision: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each vertex's own Kalman update. Returns v, D and I - K, which is Σ (D + Σ)⁻¹."""
    kept, new_d, new_v = np.empty(d.shape), np.empty(d.shape), observed.copy()
    multiply_blocks(precision, noise, kept)  # all are symmetric, so rows serve as columns
    multiply_blocks(kept, d, new_d)
    for a in range(3):
        for b in range(3):
            for j in range(v.shape[1]):
                new_v[a, j] += kept[a, b, j] * (v[b, j] - observed[b, j])
    return new_v, new_d, kept
