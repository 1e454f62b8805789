"""The paper's subspace prior: the face as a sparse combination of the gallery's, `D_h α`.

α is found from brightness alone, inside the mask, and then serves every colour.
"""

import warnings

import numpy as np

from enface.core.arrays import Floats
from enface.hallucination.alignment.dictionary import Dictionary
from enface.hallucination.imaging.consistency import XStep
from enface.hallucination.pictures import luma

ITERATIONS = 30
_HELD_OUT = 5
# The λ that are tried, as shares of the smallest that gives α = 0.
_LAMBDAS = np.geomspace(1e-5, 0.1, 9)


def lasso(gram: Floats, correlations: Floats, lambdas: Floats) -> Floats:
    """For each λ, the α that minimises `‖y - D α‖² + λ‖α‖₁`, given `DᵀD` and `Dᵀy`.

    Faces are so alike that coordinate descent crawls; LARS is exact and gives every λ at once.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import lars_path_gram

    with warnings.catch_warnings():
        # LARS says so when it drops an atom that repeats another, as two copies of a photo do.
        warnings.simplefilter("ignore", ConvergenceWarning)
        halves, _, path = lars_path_gram(
            correlations,
            gram,
            n_samples=1,
            alpha_min=lambdas.min() / 2,
            method="lasso",
            max_iter=2000,
        )
    place = np.interp(lambdas / 2, halves[::-1], np.arange(len(halves))[::-1])
    return np.maximum(1 - np.abs(place[:, None] - np.arange(len(halves))), 0) @ path.T


class Subspace:
    """The dictionaries D_h and D_l of one face, under one x step and one μ."""

    def __init__(self, dictionary: Dictionary, step: XStep, mu: float) -> None:
        self._dictionary, self._step, self._mu = dictionary, step, mu
        self._sharp = np.stack([luma(picture) for picture in dictionary.pictures])[..., None]
        self._small = step.camera.shrink_all(self._sharp)
        self._tiny = luma(dictionary.tiny)[..., None]
        self._mask = dictionary.placement.face(1)[..., None]
        self._sharp_mask = dictionary.placement.face(step.camera.scale)[..., None]
        self._whitened = self._whiten(self._small)
        self._gram = self._whitened @ self._whitened.T

    def solve(self, lam: float) -> Floats:
        """The α that Algorithm 1 tends to: one lasso, whitened by `(A C Aᵀ + μI)^(-1/2)`."""
        return lasso(
            self._gram, self._whitened @ self._whiten(self._tiny[None])[0], np.array([lam])
        )[0]

    def alternate(self, lam: float, iterations: int = ITERATIONS) -> Floats:
        """Algorithm 1: α from the tiny picture, and then x steps and α steps in turn."""
        lambdas = np.array([lam])
        small = (self._small * self._mask).reshape(len(self._small), -1).astype(float)
        alpha = lasso(small @ small.T, small @ (self._tiny * self._mask).ravel(), lambdas)[0]
        atoms = (self._sharp * self._sharp_mask).reshape(len(self._sharp), -1).astype(float)
        gram = atoms @ atoms.T
        for _ in range(iterations):
            sharp = self._x(self._tiny, alpha) * self._sharp_mask
            alpha = lasso(gram, atoms @ sharp.ravel(), lambdas)[0]
        return alpha

    def choose_lambda(self, noise: float) -> float:
        """The λ that best restores the best-matching photos, each from all the others."""
        photos, rng = self._dictionary.photos, np.random.default_rng(0)
        lambdas = _LAMBDAS * 2 * max(self._gram[0, 0], 1.0)
        errors = np.zeros(len(lambdas))
        for held in np.sort(np.unique(photos, return_index=True)[1])[:_HELD_OUT]:
            others = photos != photos[held]
            if not others.any():
                break
            tiny = self._small[held] + rng.normal(0, noise, self._tiny.shape)
            correlations = self._whitened[others] @ self._whiten(tiny[None])[0]
            alphas = np.zeros((len(lambdas), len(photos)))
            alphas[:, others] = lasso(self._gram[np.ix_(others, others)], correlations, lambdas)
            for k, alpha in enumerate(alphas):
                miss = (self._x(tiny, alpha) - self._sharp[held]) * self._sharp_mask
                errors[k] += np.log(np.mean(miss**2) + 1e-6)
        return float(lambdas[errors.argmin()])

    def picture(self, alpha: Floats) -> Floats:
        """`D_h α`, in the input's channels."""
        used = np.flatnonzero(alpha)
        return np.tensordot(alpha[used], self._dictionary.pictures[used], 1)

    def _x(self, tiny: Floats, alpha: Floats) -> Floats:
        used = np.flatnonzero(alpha)
        return self._step(tiny, np.tensordot(alpha[used], self._sharp[used], 1), self._mu)

    def _whiten(self, pictures: Floats) -> Floats:
        whitened = self._step.whiten(pictures.astype(float), self._mu) * self._mask
        return whitened.reshape(len(pictures), -1)
