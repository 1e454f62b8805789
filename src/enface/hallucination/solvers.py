"""The three solvers. Each turns a face on its stage into a prior for the final x step."""

from dataclasses import dataclass

import numpy as np

from enface.arrays import Floats, Ints
from enface.hallucination.alignment import Dictionary, align_all, align_best
from enface.hallucination.camera import Camera
from enface.hallucination.consistency import XStep
from enface.hallucination.noise import estimate_noise
from enface.hallucination.patches import Match, restrain
from enface.hallucination.pictures import luma
from enface.hallucination.stage import Stage
from enface.hallucination.subspace import Subspace

SOLVERS = ("patches", "subspace", "paper")


@dataclass(frozen=True)
class Settings:
    """What the user chose. Whatever is None is taken from the data."""

    solver: str
    noise: float | None
    lam: float | None
    mu: float | None

    @property
    def is_smooth(self) -> bool:
        """Whether the x step has the spectrum of natural pictures, not the paper's white one."""
        return self.solver != "paper"


@dataclass(frozen=True)
class Prior:
    """A sharp picture of a stage's window, and how far it holds at each pixel, from 0 to 1.

    `shares` is how much it owes to each of the gallery's `photos`, which may repeat.
    """

    stage: Stage
    picture: Floats
    weight: Floats
    photos: Ints
    shares: Floats
    noise: float
    doubt: float


def make_prior(
    tiny: Floats, stage: Stage, camera: Camera, settings: Settings, least_noise: float
) -> Prior:
    """Draw on the gallery for one face of the input, which is known to have `least_noise`."""
    if settings.solver == "paper":
        return _paper_prior(tiny, stage, camera, settings, least_noise)
    dictionary = align_best(tiny, stage, camera)
    stage, match = dictionary.stage, Match(dictionary, camera)
    noise = settings.noise
    if noise is None:
        noise = max(estimate_noise(match, camera), least_noise)
    step = XStep(camera, dictionary.tiny.shape)
    if settings.solver == "patches":
        picture, shares, weight = match.blend(noise), match.shares, stage.support(camera.scale)
    else:
        picture, shares = _sparse_picture(dictionary, step, settings, noise)
        weight = stage.face(camera.scale)
    if doubt := 1 - (1 - match.doubt(shares, noise)) * (1 - stage.doubt):
        mu = step.choose_mu(dictionary.tiny - dictionary.tiny.mean(axis=(0, 1)), 0)
        picture = restrain(picture, step, mu, doubt)
    return Prior(stage, picture, weight, dictionary.photos, shares, noise, doubt)


def _paper_prior(
    tiny: Floats, stage: Stage, camera: Camera, settings: Settings, least_noise: float
) -> Prior:
    dictionary, noise = align_all(tiny, stage, camera), settings.noise
    if noise is None:
        match = Match(align_best(tiny, stage, camera), camera)
        noise = max(estimate_noise(match, camera), least_noise)
    step = XStep(camera, dictionary.tiny.shape, smooth=False)
    picture, shares = _sparse_picture(dictionary, step, settings, noise)
    weight = dictionary.stage.face(camera.scale)
    return Prior(dictionary.stage, picture, weight, dictionary.photos, shares, noise, 0.0)


def _sparse_picture(
    dictionary: Dictionary, step: XStep, settings: Settings, noise: float
) -> tuple[Floats, Floats]:
    """`D_h α`, and each picture's share of `‖α‖₁`."""
    residual = luma(dictionary.tiny - step.camera.shrink(dictionary.pictures[0]))[..., None]
    mu = settings.mu or float(step.choose_mu(residual, noise)[0])
    subspace = Subspace(dictionary, step, mu)
    lam = settings.lam or subspace.choose_lambda(noise)
    alpha = subspace.alternate(lam) if settings.solver == "paper" else subspace.solve(lam)
    return subspace.picture(alpha), np.abs(alpha) / max(np.abs(alpha).sum(), 1e-12)
