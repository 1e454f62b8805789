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

from enface.core.arrays import Floats, kernel
from enface.face.shape.kernels import (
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

    `carry` is how much of a change to this expression holds for the one before. `memory` is
    α for the time since that one.
    """

    expression: Floats
    vertices: Floats
    carry: Floats
    memory: float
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
        self._d, self._g_ahead = np.zeros_like(self._settled), np.zeros_like(self._basis)
        self._s: Floats = np.zeros(len(basis))
        self._p: Floats = np.eye(len(basis))

    def change_mean(self, mean: Floats) -> None:
        """Carry on with another M."""
        self._mean = np.ascontiguousarray(mean.T, np.float64)

    def step(self, observed: Floats, noise: Floats, seconds: float | None) -> Step:
        """Take in (n, 3) landmarks with (3, 3, n) noise, `seconds` after the last ones.

        With None, it starts afresh from the model's prior.
        """
        information: Floats
        if seconds is None:
            memory, carry = 0.0, np.zeros_like(self._p)
            self._s, information = np.zeros_like(self._s), np.eye(len(self._s))
        else:
            steps = seconds / STEP_SECONDS
            memory, information = self._alpha**steps, invert(self._p + steps * self._gamma_s)
            carry = self._p @ information
        observed = np.ascontiguousarray(observed.T, np.float64)
        _move_on(self._mean, self._basis, self._settled, self._s, memory, self._v, self._d)
        _predict_response(self._basis, memory, carry, self._g, self._g_ahead)

        precision = _precision(self._d, noise)
        matrix, vector = normal_equations(self._g_ahead, precision, observed - self._v)
        self._p = invert(information + matrix)
        change = self._p @ vector
        self._s = self._s + change
        add_combination(self._v, self._g_ahead, change)
        kept = _update_vertices(self._v, self._d, observed, noise, precision)
        multiply_blocks(kept, self._g_ahead, self._g)
        return Step(self._s, self._v.T.copy(), carry, memory, observed, noise)

    def smooth(self, steps: Sequence[Step]) -> tuple[Floats, Floats]:
        """The backward pass over consecutive steps: (t, k) expressions and (t, n, 3) vertices.

        It smooths s first. Given s, the vertices are independent, and each is smoothed alone.
        """
        expressions = np.array([step.expression for step in steps])
        for t in reversed(range(len(steps) - 1)):
            expressions[t] += steps[t + 1].carry @ (expressions[t + 1] - expressions[t])

        vertices = _smooth_vertices(
            self._mean,
            self._basis,
            self._settled,
            expressions,
            np.array([step.memory for step in steps]),
            np.array([step.observed for step in steps]),
            np.array([step.noise for step in steps]),
        )
        return expressions, vertices.transpose(0, 2, 1)


@kernel
def _smooth_vertices(
    mean: Floats,
    basis: Floats,
    settled: Floats,
    expressions: Floats,
    memories: Floats,
    observed: Floats,
    noise: Floats,
) -> Floats:
    """A Rauch-Tung-Striebel smoother for each vertex, with the expressions known."""
    v, d = np.empty(observed.shape), np.empty(noise.shape)
    ahead_v, ahead_d = np.zeros(observed.shape), np.zeros(noise.shape)
    for t in range(len(observed)):
        if t:
            _copy(v[t - 1], ahead_v[t])
            _copy(d[t - 1], ahead_d[t])
        _move_on(
            mean, basis, settled, expressions[t], memories[t] if t else 0.0, ahead_v[t], ahead_d[t]
        )
        _copy(ahead_v[t], v[t])
        _copy(ahead_d[t], d[t])
        _update_vertices(v[t], d[t], observed[t], noise[t], _precision(d[t], noise[t]))
    weighed, pull = np.empty((1, 3, mean.shape[1])), np.empty((1, 3, mean.shape[1]))
    for t in range(len(observed) - 1, 0, -1):
        for a in range(3):
            for j in range(mean.shape[1]):
                pull[0, a, j] = v[t, a, j] - ahead_v[t, a, j]
        multiply_blocks(invert_blocks(ahead_d[t]), pull, weighed)
        multiply_blocks(d[t - 1], weighed, pull)
        add_combination(v[t - 1], pull, memories[t : t + 1])
    return v


@kernel
def _move_on(
    mean: Floats, basis: Floats, settled: Floats, s: Floats, memory: float, v: Floats, d: Floats
) -> None:
    """Predict v and D in place. `settled` is where D tends without observations: Γ_V / (1 - α²).

    Scaling Γ_V by the time step, as Γ_S is, would flatten the lips at high frame rates.
    """
    shape = mean.copy()
    add_combination(shape, basis, s)
    for a in range(3):
        for j in range(v.shape[1]):
            v[a, j] = memory * v[a, j] + (1 - memory) * shape[a, j]
        for b in range(3):
            for j in range(v.shape[1]):
                d[a, b, j] = memory**2 * d[a, b, j] + (1 - memory**2) * settled[a, b, j]


@kernel
def _predict_response(basis: Floats, memory: float, carry: Floats, g: Floats, out: Floats) -> None:
    """out = α G carry + (1 - α) U."""
    column = np.empty(len(g))
    for k in range(len(g)):
        for a in range(3):
            for j in range(g.shape[2]):
                out[k, a, j] = (1 - memory) * basis[k, a, j]
        for other in range(len(g)):
            column[other] = memory * carry[other, k]
        add_combination(out[k], g, column)


@kernel
def _precision(d: Floats, noise: Floats) -> Floats:
    """(D + Σ)⁻¹."""
    total = d.copy()
    flat, added = total.ravel(), noise.ravel()
    for k in range(len(flat)):
        flat[k] += added[k]
    return invert_blocks(total)


@kernel
def _update_vertices(
    v: Floats, d: Floats, observed: Floats, noise: Floats, precision: Floats
) -> Floats:
    """Each vertex's own Kalman update, in place. Returns I - K, which is Σ (D + Σ)⁻¹."""
    kept, before = np.empty(d.shape), v.copy()
    multiply_blocks(precision, noise, kept)  # all are symmetric, so rows serve as columns
    multiply_blocks(kept, d.copy(), d)
    _copy(observed, v)
    for a in range(3):
        for b in range(3):
            for j in range(v.shape[1]):
                v[a, j] += kept[a, b, j] * (before[b, j] - observed[b, j])
    return kept


@kernel
def _copy(source: Floats, target: Floats) -> None:
    flat_source, flat_target = source.ravel(), target.ravel()
    for k in range(len(flat_source)):
        flat_target[k] = flat_source[k]
