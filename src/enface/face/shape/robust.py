"""Algorithm 1: pose and shape under the generalized Student-t distribution.

Equation numbers are those of Kang, Sadeghi, Horaud and Alameda-Pineda, "Expression-preserving
face frontalization improves visually assisted speech processing", IJCV 2023.
"""

import math
from dataclasses import dataclass

import numpy as np

from enface.core.arrays import Floats, kernel
from enface.face.geometry.rigid import Pose, fit_similarity
from enface.face.shape.kernels import add_combination, invert, normal_equations

# Past this the distribution is as good as normal, and μ would only drift upwards.
_LARGEST_MU = 20.0


@dataclass(frozen=True)
class Fit:
    """The result for one frame.

    Attributes
    ----------
    to_head : Pose
        (ρ, R, T) of equation 4: carries the observed points to the head's frame.
    coefficients : ndarray, shape (k,)
        s, the shape in the given basis.
    covariance : ndarray, shape (3, 3)
        σ. Point j has the covariance σ / weights[j].
    mu : float
        The shape parameter of the weights' gamma prior; small means heavy tails.
    weights : ndarray, shape (n,)
        ω, the trust in each point.
    """

    to_head: Pose
    coefficients: Floats
    covariance: Floats
    mu: float
    weights: Floats


class RobustFitter:
    """Fits `mean + coefficients @ basis` and a pose to observed points.

    Parameters
    ----------
    mean : ndarray, shape (n, 3)
    basis : ndarray, shape (k, n, 3), optional
        Modes scaled to one standard deviation. Without it, the fit is rigid.
    steadiness : ndarray, shape (n,), optional
        Each point's precision relative to the others, known beforehand.
    kappa : float
        The weight of the shape prior.
    floor : float
        Added to σ's eigenvalues, in the square of `mean`'s unit, so that it stays invertible.
    """

    def __init__(
        self,
        mean: Floats,
        basis: Floats | None = None,
        *,
        steadiness: Floats | None = None,
        kappa: float = 1.0,
        floor: float = 1e-8,
    ) -> None:
        basis = np.empty((0, *mean.shape)) if basis is None else basis
        self._mean = np.ascontiguousarray(mean.T, np.float64)
        self._basis = np.ascontiguousarray(basis.transpose(0, 2, 1), np.float64)
        self._steadiness = np.ones(len(mean)) if steadiness is None else steadiness.astype(float)
        self._kappa, self._floor = float(kappa), float(floor)

    def __call__(
        self,
        points: Floats,
        start: Fit | None = None,
        *,
        iterations: int = 100,
        tolerance: float = 1e-5,
    ) -> Fit:
        """Fit (n, 3) points, from the frame before's result if there is one.

        It stops when an iteration moves the points by less than `tolerance` of their spread.
        """
        observed = np.ascontiguousarray(points.T, np.float64)
        if start is None:
            pose = fit_similarity(observed.T, self._mean.T, weights=self._steadiness)
            spread = np.eye(3) * (np.var(pose.apply(observed.T) - self._mean.T) + self._floor)
            start = Fit(pose, np.zeros(len(self._basis)), spread, 1.0, np.ones(len(points)))
        rotation, translation = start.to_head.rotation.copy(), np.empty(3)
        coefficients, covariance = start.coefficients.copy(), start.covariance.copy()
        weights = start.weights.copy()
        scale, mu = _ecm(
            observed, self._mean, self._basis, self._steadiness, self._kappa, self._floor,
            start.to_head.scale, start.mu, rotation, translation, coefficients, covariance, weights,
            iterations, tolerance,
        )  # fmt: skip
        return Fit(Pose(scale, rotation, translation), coefficients, covariance, mu, weights)


@kernel
def _ecm(
    observed: Floats, mean: Floats, basis: Floats, steadiness: Floats, kappa: float, floor: float,
    scale: float, mu: float, rotation: Floats, translation: Floats, coefficients: Floats,
    covariance: Floats, weights: Floats, iterations: int, tolerance: float,
) -> tuple[float, float]:  # fmt: skip
    """Alternate the M-steps and the E-step, updating the arrays from `rotation` on in place."""
    count = observed.shape[1]
    shape = mean.copy()
    add_combination(shape, basis, coefficients)
    trust, errors = np.empty(count), np.empty((3, count))
    for iteration in range(iterations):
        for j in range(count):
            trust[j] = weights[j] * steadiness[j]
        precision = invert(covariance)
        scale, moved = _rigid_step(observed, shape, trust, precision, scale, rotation, translation)
        _errors(observed, shape, scale, rotation, translation, errors)
        if len(basis):
            _shape_step(basis, errors, trust, precision, kappa, coefficients, shape)
            _errors(observed, shape, scale, rotation, translation, errors)
        scatter = _moments(errors, errors, trust)  # (16)
        for a in range(3):
            for b in range(3):
                covariance[a, b] = scatter[a, b] / count + (floor if a == b else 0.0)
        mu = _weight_step(errors, steadiness, invert(covariance), mu, weights)
        if iteration and moved < tolerance:
            break
    return scale, mu


@kernel
def _rigid_step(
    observed: Floats, shape: Floats, trust: Floats, precision: Floats,
    scale: float, rotation: Floats, translation: Floats,
) -> tuple[float, float]:  # fmt: skip
    """(13) to (15). Returns the scale, and the size of the change in rotation and scale."""
    x, x_centre = _centred(observed, trust)  # (18)
    v, v_centre = _centred(shape, trust)  # (19)
    # With z = R x, the cost depends on the points only through these sums of ω z zᵀ and ω z vᵀ.
    xx, xv = _moments(x, x, trust), _moments(x, v, trust)
    zz, zv = _product(rotation, _product(rotation, xx).T.copy()), _product(rotation, xv)

    # In place of (13): the likelihood's maximum, with the Jacobian of transforming observed points.
    q_zz = q_zv = 0.0
    for a in range(3):
        for b in range(3):
            q_zz += precision[a, b] * zz[a, b]
            q_zv += precision[a, b] * zv[a, b]
    new_scale = (q_zv + math.sqrt(q_zv**2 + 12 * len(trust) * q_zz)) / (2 * q_zz)

    # (14): one Gauss-Newton step on SO(3). Turning about axis a adds z[i] e_k - z[k] e_i to z.
    hessian, gradient = np.empty((3, 3)), np.zeros(3)
    for a in range(3):
        i, k = (a + 1) % 3, (a + 2) % 3
        for b in range(3):
            m, n = (b + 1) % 3, (b + 2) % 3
            hessian[a, b] = (
                precision[k, n] * zz[i, m] - precision[k, m] * zz[i, n]
                - precision[i, n] * zz[k, m] + precision[i, m] * zz[k, n]
            )  # fmt: skip
            gradient[a] += precision[k, b] * (zv[i, b] / new_scale - zz[i, b])
            gradient[a] -= precision[i, b] * (zv[k, b] / new_scale - zz[k, b])
    inverse, turn = invert(hessian), np.zeros(3)
    for a in range(3):
        for b in range(3):
            turn[a] += inverse[a, b] * gradient[b]
    turned = _product(_rotation_by(turn[0], turn[1], turn[2]), rotation)

    for a in range(3):  # (15)
        translation[a] = v_centre[a]
        for b in range(3):
            rotation[a, b] = turned[a, b]
            translation[a] -= new_scale * turned[a, b] * x_centre[b]
    return new_scale, abs(turn[0]) + abs(turn[1]) + abs(turn[2]) + abs(new_scale / scale - 1)


@kernel
def _shape_step(
    basis: Floats, errors: Floats, trust: Floats, precision: Floats, kappa: float,
    coefficients: Floats, shape: Floats,
) -> None:  # fmt: skip
    """(17), as a change to the coefficients and the shape. The basis's scale makes Λ = I."""
    blocks = np.empty((3, 3, len(trust)))
    for a in range(3):
        for b in range(3):
            for j in range(len(trust)):
                blocks[a, b, j] = precision[a, b] * trust[j]
    matrix, vector = normal_equations(basis, blocks, errors)
    for k in range(len(basis)):
        matrix[k, k] += kappa
        vector[k] -= kappa * coefficients[k]
    inverse, change = invert(matrix), np.zeros(len(basis))
    for k in range(len(basis)):
        for other in range(len(basis)):
            change[k] += inverse[k, other] * vector[other]
        coefficients[k] += change[k]
    add_combination(shape, basis, change)


@kernel
def _weight_step(
    errors: Floats, steadiness: Floats, precision: Floats, mu: float, weights: Floats
) -> float:
    """The E-step, (9) and (10), and the new μ of (12)."""
    a, log_b = mu + 1.5, 0.0
    for j in range(len(weights)):
        distance = 0.0
        for row in range(3):
            for column in range(3):
                distance += errors[row, j] * precision[row, column] * errors[column, j]
        b = 1 + steadiness[j] * distance / 2
        weights[j] = a / b
        log_b += math.log(b)
    target = _digamma(a) - log_b / len(weights)
    low, high = 0.01, _LARGEST_MU
    for _ in range(30):
        mu = (low + high) / 2
        low, high = (mu, high) if _digamma(mu) < target else (low, mu)
    return mu


@kernel
def _digamma(x: float) -> float:
    shift = 0.0
    while x < 6:
        shift, x = shift - 1 / x, x + 1
    return shift + math.log(x) - 1 / (2 * x) - 1 / (12 * x * x) + 1 / (120 * x * x * x * x)


@kernel
def _errors(
    observed: Floats,
    shape: Floats,
    scale: float,
    rotation: Floats,
    translation: Floats,
    out: Floats,
) -> None:
    """(6)."""
    for a in range(3):
        x, y, z = scale * rotation[a, 0], scale * rotation[a, 1], scale * rotation[a, 2]
        for j in range(observed.shape[1]):
            turned = x * observed[0, j] + y * observed[1, j] + z * observed[2, j]
            out[a, j] = turned + translation[a] - shape[a, j]


@kernel
def _centred(points: Floats, trust: Floats) -> tuple[Floats, Floats]:
    centred, centre = np.empty(points.shape), np.empty(3)
    for a in range(3):
        total = weight = 0.0
        for j in range(len(trust)):
            total += trust[j] * points[a, j]
            weight += trust[j]
        centre[a] = total / weight
        for j in range(len(trust)):
            centred[a, j] = points[a, j] - total / weight
    return centred, centre


@kernel
def _moments(first: Floats, second: Floats, trust: Floats) -> Floats:
    out = np.empty((3, 3))
    for a in range(3):
        for b in range(3):
            total = 0.0
            for j in range(len(trust)):
                total += trust[j] * first[a, j] * second[b, j]
            out[a, b] = total
    return out


@kernel
def _product(first: Floats, second: Floats) -> Floats:
    out = np.zeros((3, 3))
    for a in range(3):
        for b in range(3):
            for c in range(3):
                out[a, b] += first[a, c] * second[c, b]
    return out


@kernel
def _rotation_by(x: float, y: float, z: float) -> Floats:
    """The Cayley map: an exact rotation that agrees with the exponential to second order."""
    out, k = np.empty((3, 3)), 2 / (4 + x * x + y * y + z * z)
    out[0, 0], out[0, 1], out[0, 2] = (
        1 - k * (y * y + z * z),
        k * (x * y - 2 * z),
        k * (x * z + 2 * y),
    )
    out[1, 0], out[1, 1], out[1, 2] = (
        k * (x * y + 2 * z),
        1 - k * (x * x + z * z),
        k * (y * z - 2 * x),
    )
    out[2, 0], out[2, 1], out[2, 2] = (
        k * (x * z - 2 * y),
        k * (y * z + 2 * x),
        1 - k * (x * x + y * y),
    )
    return out
