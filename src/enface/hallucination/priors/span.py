"""A second prior: a linear combination of one person's unwarped photos.

Photos of one pose under several lights can reproduce a new light almost exactly. The patch prior
cannot, because registration warps each photo to explain its shading, and the nearest patches do not
span the input. So the combination is blended in, as far as it explains the input better than the
patches do. The constants were set on the tuning probes of ORL, and on Yale B's subjects 20 to 29.
"""

import numpy as np
from scipy.ndimage import gaussian_filter

from enface.core.arrays import Floats
from enface.hallucination.imaging.consistency import XStep
from enface.hallucination.pictures import luma
from enface.hallucination.priors.patches import Match

MIXED_PHOTOS = 24
_FEWEST_PHOTOS = 3
_PIXELS_PER_PHOTO = 4  # the fewest face pixels for each unknown weight, against overfitting
_RIDGE = 4.0  # for each photo, as a multiple of the residual's variance
_MU_SHARE = 0.1  # μ for the whitening, as a share of `XStep.usual_power`
# The mixture's misfit divided by that of the nearest patches.
_MISFIT_RATIOS = (0.05, 0.3, 1.0, 2.0)
# The mixture's weight in the result, at each of those ratios.
_MIXTURE_SHARES = (0.83, 0.68, 0.3, 0.0)


def with_span(picture: Floats, match: Match, step: XStep, noise: float, most: int) -> Floats:
    """The patches' picture, blended with the mixture of the likeliest person's photos."""
    dictionary, camera = match.dictionary, step.camera
    placement, tiny = dictionary.placement, dictionary.tiny
    people, mask = np.array(placement.gallery.people), placement.face(1)
    owner = people[dictionary.photos[match.shares.argmax()]]
    # Those that matched come first.
    own = dict.fromkeys([*dictionary.photos.tolist(), *np.flatnonzero(people == owner).tolist()])
    most = min(most, int(mask.sum() / _PIXELS_PER_PHOTO))
    photos = np.array([photo for photo in own if people[photo] == owner][:most], int)
    if len(photos) < _FEWEST_PHOTOS:
        return picture
    sharp = np.stack(list(placement.pictures(photos, camera.scale, tiny.shape[2])))
    small, target = luma(camera.shrink_all(sharp)), luma(tiny)
    weights = _mixture(small, target, mask, step, noise)

    miss = target - np.tensordot(weights, small, 1)
    variance = gaussian_filter(miss**2, 1) - gaussian_filter(miss, 1) ** 2
    misfit = np.sum(variance * mask) / (mask.sum() - len(photos))
    ratio = max(misfit - 0.9 * noise**2, 1e-3) / match.misfit(noise)
    share = np.interp(np.log(ratio), np.log(_MISFIT_RATIOS), _MIXTURE_SHARES)
    mixed = np.tensordot(weights.astype(np.float32), sharp, 1)
    return picture + share * placement.face(camera.scale)[..., None] * (mixed - picture)


def _mixture(small: Floats, target: Floats, mask: Floats, step: XStep, noise: float) -> Floats:
    """Ridge regression, whitened so that fine detail counts, with the ridge from the misfit."""
    mu = _MU_SHARE * step.usual_power * (1 + noise**2 / 4)
    both = step.whiten(np.concatenate([small, target[None]]).astype(float)[..., None], mu)
    *rows, wanted = (both[..., 0] * np.sqrt(mask)).reshape(len(both), -1)
    atoms, variance = np.array(rows), 0.05 * wanted.var()
    for _ in range(4):
        ridge = _RIDGE * len(atoms) * variance + 1e-9
        weights = np.linalg.solve(atoms @ atoms.T + ridge * np.eye(len(atoms)), atoms @ wanted)
        variance = np.sum((wanted - weights @ atoms) ** 2) / (mask.sum() - len(atoms))
    return weights
