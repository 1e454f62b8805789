"""Small linear algebra for the fit and the filter.

Points are stored as (3, n), bases as (k, 3, n) and per-point matrices as (3, 3, n), so that the
long axis is contiguous and every inner loop runs in SIMD. At these sizes that beats BLAS calls.
"""

import numpy as np

from enface.core.arrays import Floats, kernel


@kernel
def dot(a: Floats, b: Floats) -> float:
    """The inner product of two (3, n) arrays."""
    total = 0.0
    for axis in range(3):
        for j in range(a.shape[1]):
            total += a[axis, j] * b[axis, j]
    return total


@kernel
def add_combination(points: Floats, basis: Floats, coefficients: Floats) -> None:
    """points += sum over k of coefficients[k] * basis[k]."""
    for k in range(len(basis)):
        coefficient = coefficients[k]
        for axis in range(3):
            for j in range(points.shape[1]):
                points[axis, j] += coefficient * basis[k, axis, j]


@kernel
def multiply_blocks(blocks: Floats, vectors: Floats, out: Floats) -> None:
    """out[k, :, j] = blocks[:, :, j] @ vectors[k, :, j]."""
    for k in range(len(vectors)):
        for row in range(3):
            for j in range(vectors.shape[2]):
                out[k, row, j] = (
                    blocks[row, 0, j] * vectors[k, 0, j]
                    + blocks[row, 1, j] * vectors[k, 1, j]
                    + blocks[row, 2, j] * vectors[k, 2, j]
                )


@kernel
def invert_blocks(blocks: Floats) -> Floats:
    """Invert each of (3, 3, n) symmetric matrices."""
    out = np.empty(blocks.shape)
    for j in range(blocks.shape[2]):
        a, b, c = blocks[0, 0, j], blocks[0, 1, j], blocks[0, 2, j]
        d, e, f = blocks[1, 1, j], blocks[1, 2, j], blocks[2, 2, j]
        xx, xy, xz = d * f - e * e, c * e - b * f, b * e - c * d
        scale = 1 / (a * xx + b * xy + c * xz)
        out[0, 0, j] = xx * scale
        out[1, 1, j] = (a * f - c * c) * scale
        out[2, 2, j] = (a * d - b * b) * scale
        out[0, 1, j] = out[1, 0, j] = xy * scale
        out[0, 2, j] = out[2, 0, j] = xz * scale
        out[1, 2, j] = out[2, 1, j] = (b * c - a * e) * scale
    return out


@kernel
def invert(matrix: Floats) -> Floats:
    """Invert a symmetric positive definite matrix, which needs no pivoting."""
    out = matrix.copy()
    size = len(out)
    for pivot in range(size):
        scale = 1 / out[pivot, pivot]
        out[pivot, pivot] = 1
        for column in range(size):
            out[pivot, column] *= scale
        for row in range(size):
            if row != pivot:
                factor, out[row, pivot] = out[row, pivot], 0
                for column in range(size):
                    out[row, column] -= factor * out[pivot, column]
    return out


@kernel
def normal_equations(basis: Floats, precision: Floats, residual: Floats) -> tuple[Floats, Floats]:
    """BᵀWB and BᵀWr, for a block-diagonal precision W."""
    weighted = np.empty(basis.shape)
    multiply_blocks(precision, basis, weighted)
    size = len(basis)
    matrix, vector = np.empty((size, size)), np.empty(size)
    for k in range(size):
        vector[k] = dot(weighted[k], residual)
        for other in range(k + 1):
            matrix[k, other] = matrix[other, k] = dot(weighted[k], basis[other])
    return matrix, vector
