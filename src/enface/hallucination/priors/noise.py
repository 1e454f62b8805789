"""How noisy the input is.

In a tiny face, noise and fine detail look alike. But a patch's neighbours in the gallery vary along
some directions and hardly at all along others. What the input has along those is noise if it is as
strong in flat patches as in busy ones.
"""

import numpy as np

from enface.core.arrays import Floats
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import luma
from enface.hallucination.priors.patches import TAPER, Match

_MOST_PATCHES = 100
# The evidence that is needed to believe in noise is this polynomial of `Match.anonymity`. Each of
# the next three adds to it, as a ratio to the number of photos or patches.
_EVIDENCE_BY_ANONYMITY = (12, 4.5, 0.1)
_FEW_PHOTOS = 12
_FEW_PATCHES = 20
_TOO_FEW_PATCHES = 15  # this ratio is squared
_COLOUR_DETAIL = 2.5  # grey levels; a clean picture stays below this
_NOISE_GREY_LEVELS = np.geomspace(0.3, 40, 30)  # the candidates for the noise's standard deviation
# A patch may be this many times as far from its neighbours as they are from each other.
_STRANGENESS = np.geomspace(0.7, 30, 7)
# The share of a patch's own contrast that may be detail which no neighbour has.
_UNEXPLAINED = (0, 0.002, 0.006, 0.015, 0.04, 0.1, 0.2)


def estimate_noise(match: Match, camera: Camera) -> float:
    """The noise's standard deviation in each channel, in grey levels; zero unless it is clear.

    Smoothing away a stranger's detail does more harm than leaving faint noise in. So the evidence
    must be stronger where no one in the gallery stands out, or there are few photos or patches;
    and less so where undoing a blur would amplify the noise.
    """
    found, tiny, reach = match.found, match.dictionary.tiny, len(TAPER) // 2
    is_whole = (found.centres >= reach) & (found.centres < np.subtract(tiny.shape[:2], reach))
    whole = np.flatnonzero(is_whole.all(axis=1))
    if not len(whole):
        return 0.0
    whole = whole[:: 1 + len(whole) // _MOST_PATCHES]
    misfits = _misfits(found.patches[whole], found.targets[whole, None]) / len(whole)

    photos = len(set(match.dictionary.photos))
    scarcity = (
        _FEW_PHOTOS / photos + _FEW_PATCHES / len(whole) + (_TOO_FEW_PATCHES / len(whole)) ** 2
    )
    evidence = misfits[0] - misfits.min()
    needed = (np.polyval(_EVIDENCE_BY_ANONYMITY, match.anonymity) + scarcity) * _sharpness(
        camera
    ) ** 2
    noises = _NOISE_GREY_LEVELS / np.linalg.norm(luma(np.eye(tiny.shape[2])))
    in_colour = min(_colour_noise(tiny), float(noises[misfits.argmin()]))
    if evidence <= needed:
        return in_colour
    # The least noise that fits, which nears the most likely as the evidence grows.
    fits = misfits <= misfits.min() + needed * (needed / evidence) ** 2
    return max(float(noises[fits.argmax()]), in_colour)


def _colour_noise(tiny: Floats) -> float:
    """Colour varies so smoothly that any checkerboard in it is noise, whoever the face is."""
    if tiny.shape[2] == 1:
        return 0.0
    purple = tiny @ (np.array([1, -2, 1]) / np.sqrt(6))
    checkers = np.diff(np.diff(purple, 2, axis=0), 2, axis=1) / 6
    noise = float(np.median(np.abs(checkers)) / 0.6745)
    return noise if noise > _COLOUR_DETAIL else 0.0


def _misfits(patches: Floats, targets: Floats) -> Floats:
    """Minus twice the log likelihood of the targets, for each of `_NOISE_GREY_LEVELS`."""
    patches, targets = (p / np.sqrt(np.outer(TAPER, TAPER)).ravel() for p in (patches, targets))
    patches, targets = (p - p.mean(axis=2, keepdims=True) for p in (patches, targets))
    mean = patches.mean(axis=1, keepdims=True)
    spread = patches - mean
    covariance = spread.mT @ spread / patches.shape[1] + 0.1 * mean.mT * mean
    variances, directions = np.linalg.eigh(covariance)
    # One direction is the patch's mean, which was removed.
    seen, variances = ((targets - mean) @ directions)[:, 0, 1:] ** 2, variances[:, 1:].clip(0)
    contrast = np.mean(targets[:, 0] ** 2, axis=1, keepdims=True)
    misfits = []
    for share in _UNEXPLAINED:
        floor = (1 - share) * _NOISE_GREY_LEVELS[:, None, None, None] ** 2 + share * contrast
        expected = (_STRANGENESS[:, None, None] * variances + floor).astype(np.float32)
        misfit = np.sum(np.log(expected) + seen.astype(np.float32) / expected, axis=3)
        misfits.append(misfit.min(axis=1).sum(axis=1))
    return np.min(misfits, axis=0)


def _sharpness(camera: Camera) -> float:
    """How much of the finest stripes the camera keeps, where block means keep 1."""
    shape = (2 * camera.scale,) * 2
    own, plain = (np.abs(c.transfer(shape)) for c in (camera, Camera.of_block_means(camera.scale)))
    return float(min(own[0, 1] / plain[0, 1], own[1, 0] / plain[1, 0], 1))
