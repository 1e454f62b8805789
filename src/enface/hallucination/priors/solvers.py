"""The three solvers. Each turns a face on its placement into a prior for the final x step."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from enface.core.arrays import Floats, Ints
from enface.hallucination.alignment.dictionary import Dictionary, align_all, align_best
from enface.hallucination.alignment.placement import Placement
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.imaging.consistency import XStep
from enface.hallucination.pictures import luma
from enface.hallucination.priors.noise import estimate_noise
from enface.hallucination.priors.patches import NEIGHBOURS, Match, restrain
from enface.hallucination.priors.span import MIXED_PHOTOS, with_span
from enface.hallucination.priors.subspace import Subspace

Solver = Literal["patches", "subspace", "paper"]
SOLVERS: tuple[Solver, ...] = get_args(Solver)


@dataclass(frozen=True)
class Settings:
    """What the user chose. Whatever is None is taken from the data."""

    solver: Solver
    noise: float | None
    lam: float | None
    mu: float | None

    @property
    def is_smooth(self) -> bool:
        """Whether the x step has the spectrum of natural pictures, not the paper's white one."""
        return self.solver != "paper"


@dataclass(frozen=True)
class Prior:
    """A sharp picture of a placement's window, and how far it holds at each pixel, from 0 to 1.

    `shares` is how much it owes to each of the gallery's `photos`, which may repeat.
    """

    placement: Placement
    picture: Floats
    weight: Floats
    photos: Ints
    shares: Floats
    noise: float
    uncertainty: float


def make_prior(
    tiny: Floats, placement: Placement, camera: Camera, settings: Settings, least_noise: float
) -> Prior:
    """Estimate one face from the gallery. The input is known to have at least `least_noise`."""
    if settings.solver == "paper":
        return _paper_prior(tiny, placement, camera, settings, least_noise)
    return registered_prior(align_best(tiny, placement, camera), camera, settings, least_noise)


def registered_prior(
    dictionary: Dictionary,
    camera: Camera,
    settings: Settings,
    least_noise: float,
    *,
    neighbours: int = NEIGHBOURS,
    mixed: int = MIXED_PHOTOS,
) -> Prior:
    """The prior of `patches` or `subspace`. Fewer `neighbours` and `mixed` photos are faster."""
    placement, match = dictionary.placement, Match(dictionary, camera, neighbours)
    noise = settings.noise
    if noise is None:
        noise = max(estimate_noise(match, camera), least_noise)
    step = XStep(camera, dictionary.tiny.shape)
    if settings.solver == "patches":
        picture, shares, weight = match.blend(noise), match.shares, placement.support(camera.scale)
        picture = with_span(picture, match, step, noise, mixed)
    else:
        picture, shares = _sparse_picture(dictionary, step, settings, noise)
        weight = placement.face(camera.scale)
    if uncertainty := 1 - (1 - match.uncertainty(shares, noise)) * (1 - placement.uncertainty):
        mu = step.choose_mu(dictionary.tiny - dictionary.tiny.mean(axis=(0, 1)), 0)
        picture = restrain(picture, step, mu, uncertainty)
    return Prior(placement, picture, weight, dictionary.photos, shares, noise, uncertainty)


def _paper_prior(
    tiny: Floats, placement: Placement, camera: Camera, settings: Settings, least_noise: float
) -> Prior:
    dictionary, noise = align_all(tiny, placement, camera), settings.noise
    if noise is None:
        match = Match(align_best(tiny, placement, camera), camera)
        noise = max(estimate_noise(match, camera), least_noise)
    step = XStep(camera, dictionary.tiny.shape, smooth=False)
    picture, shares = _sparse_picture(dictionary, step, settings, noise)
    weight = dictionary.placement.face(camera.scale)
    return Prior(dictionary.placement, picture, weight, dictionary.photos, shares, noise, 0.0)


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
