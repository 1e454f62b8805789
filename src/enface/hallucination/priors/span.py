"""One person's photos as they are, mixed linearly: the prior for a gallery that spans the input.

Photos of one pose under several lights explain a new light almost exactly. Patches lose that, since
registration bends each photo to explain its shading, and the nearest patches are no basis. So the
mixture gets a say as far as it explains the input better than they do. The constants were set on
the tuning probes of ORL, and on Yale B's subjects 20 to 29.
"""

import numpy as np
from scipy.ndimage import gaussian_filter

from enface.core.arrays import Floats
from enface.hallucination.imaging.consistency import XStep
from enface.hallucination.pictures import luma
from enface.hallucination.priors.patches import Match

MIXED_PHOTOS = 24
_FEWEST_PHOTOS, _PIXELS_A_PHOTO = 3, 4
_RIDGE, _MU = 4.0, 0.1
# The mixture's share, by its misfit over that of the nearest patches.
_MISFIT_RATIOS, _SHARES = (0.05, 0.3, 1.0, 2.0), (0.83, 0.68, 0.3, 0.0)


def with_span(picture: Floats, match: Match, step: XStep, noise: float, most: int) -> Floats:
    """The patches' picture, blended with the mixture of the likeliest person's photos."""
    dictionary, camera = match.dictionary, step.camera
    placement, tiny = dictionary.placement, dictionary.tiny
    people, mask = np.array(placement.gallery.people), placement.face(1)
    owner = people[dictionary.photos[match.shares.argmax()]]
    # Those that matched come first.
    own = dict.fromkeys([*dictionary.photos.tolist(), *np.flatnonzero(people == owner).tolist()])
    most = min(most, int(mask.sum() / _PIXELS_A_PHOTO))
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
    share = np.interp(np.log(ratio), np.log(_MISFIT_RATIOS), _SHARES)
    mixed = np.tensordot(weights.astype(np.float32), sharp, 1)
    return picture + share * placement.face(camera.scale)[..., None] * (mixed - picture)


def _mixture(small: Floats, target: Floats, mask: Floats, step: XStep, noise: float) -> Floats:
    """Ridge regression, whitened so that fine detail counts, with the ridge from the misfit."""
    mu = _MU * step.usual_power * (1 + noise**2 / 4)
    both = step.whiten(np.concatenate([small, target[None]]).astype(float)[..., None], mu)
    *rows, wanted = (both[..., 0] * np.sqrt(mask)).reshape(len(both), -1)
    atoms, variance = np.array(rows), 0.05 * wanted.var()
    for _ in range(4):
        ridge = _RIDGE * len(atoms) * variance + 1e-9
        weights = np.linalg.solve(atoms @ atoms.T + ridge * np.eye(len(atoms)), atoms @ wanted)
        variance = np.sum((wanted - weights @ atoms) ** 2) / (mask.sum() - len(atoms))
    return weights
