import numpy as np
import pytest
from scipy.linalg import block_diag

from enface.face.shape.dynamic import ALPHA, STEP_SECONDS, DynamicFilter

POINTS, MODES, FRAMES = 12, 3, 25


def covariances(rng, count, size):
    roots = rng.normal(size=(count, size, size))
    return roots @ roots.mT / size + 0.2 * np.eye(size)


def dense_kalman(mean, basis, gamma_s, gamma_v, observations, noises, steps):
    """The textbook filter and smoother on the state [s; V - M]."""
    u, settled = basis.reshape(MODES, -1).T, block_diag(*gamma_v) / (1 - ALPHA**2)
    see = np.hstack([np.zeros_like(u), np.eye(len(u))])
    state, spread = np.zeros(MODES + len(u)), np.zeros((MODES + len(u),) * 2)
    history = []
    for t, (observed, noise) in enumerate(zip(observations, noises, strict=True)):
        alpha, drift = (ALPHA ** steps[t], steps[t] * gamma_s) if t else (0, np.eye(MODES))
        move = np.block(
            [[np.eye(MODES), np.zeros_like(u.T)], [(1 - alpha) * u, alpha * np.eye(len(u))]]
        )
        b = move[:, :MODES]
        ahead = move @ state
        doubt = move @ spread @ move.T + b @ drift @ b.T
        doubt[MODES:, MODES:] += (1 - alpha**2) * settled
        gain = doubt @ see.T @ np.linalg.inv(see @ doubt @ see.T + block_diag(*noise))
        carry = spread @ move.T @ np.linalg.inv(doubt)
        state, spread = (
            ahead + gain @ ((observed - mean).ravel() - see @ ahead),
            doubt - gain @ see @ doubt,
        )
        history.append((state, ahead, carry))
    filtered = np.array([state for state, _, _ in history])
    smoothed = filtered.copy()
    for t in reversed(range(FRAMES - 1)):
        smoothed[t] += history[t + 1][2] @ (smoothed[t + 1] - history[t + 1][1])
    return [states[:, MODES:].reshape(FRAMES, -1, 3) + mean for states in (filtered, smoothed)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("uneven", "tolerance"), [(False, 0.002), (True, 0.03)])
def test_the_fast_filter_and_smoother_agree_with_dense_ones(seed, uneven, tolerance):
    rng = np.random.default_rng(seed)
    mean, basis = rng.normal(size=(POINTS, 3)), rng.normal(size=(MODES, POINTS, 3))
    gamma_s, gamma_v = 0.2 * covariances(rng, 1, MODES)[0], 0.3 * covariances(rng, POINTS, 3)
    noises = covariances(rng, FRAMES * POINTS, 3).reshape(FRAMES, POINTS, 3, 3)
    expressions = np.cumsum(0.5 * rng.normal(size=(FRAMES, MODES)), axis=0)
    observed = mean + np.tensordot(expressions, basis, 1) + rng.normal(size=(FRAMES, POINTS, 3))
    steps = rng.choice([0.5, 1, 4], FRAMES) if uneven else np.ones(FRAMES)

    fast = DynamicFilter(mean, basis, gamma_s, gamma_v)
    results = [
        fast.step(
            observed[t], noises[t].transpose(1, 2, 0).copy(), steps[t] * STEP_SECONDS if t else None
        )
        for t in range(FRAMES)
    ]
    filtered, smoothed = dense_kalman(mean, basis, gamma_s, gamma_v, observed, noises, steps)

    def rms(difference):
        return np.sqrt(np.mean(difference**2))

    assert rms([result.vertices for result in results] - filtered) < tolerance
    assert rms(fast.smooth(results)[1] - smoothed) < 0.25 * rms(filtered - smoothed)
