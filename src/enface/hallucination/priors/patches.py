"""The default method: each patch from the aligned patches that are most like it.

A patch's weight falls steeply with its distance, which includes how well its whole photo matches.
The right person's photos therefore take over where there are any; where there are none, many
people share each patch, and only what faces have in common is left. The constants here and in
`noise` were set on the tuning probes of ORL and Pointing'04.
"""

import cv2
import numpy as np

from enface.core.arrays import Floats
from enface.hallucination.alignment.dictionary import Dictionary
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.imaging.consistency import XStep
from enface.hallucination.priors.neighbours import Candidates, regress

TAPER = np.exp(-0.5 * np.arange(-2, 3) ** 2)
NEIGHBOURS = 150
_WHOLE_FACE = 0.15  # how much of a photo's distance is added to each of its patches'
_STEEPNESS = 3  # a neighbour's weight falls with this power of its distance
_RIDGE = 0.1  # as a share of the nearest neighbour's distance
_STRANGERS_RIDGE = 0.35  # is added to it when no one in the gallery stands out as the best match
_CONTRAST_TOLERANCE = 0.3  # how far a patch's weights may sum to more or less than one
_NOISE_RIDGE = 0.25  # of the noise's variance
_NOISE_IN_DISTANCE = 0.4  # the share of that variance in a patch's distance
# In a face of 6 input pixels anyone matches, and from 10 on a poor match shows.
_ALIKE_HEIGHT_PIXELS = (6, 10)
_ALIKE_UNCERTAINTY = (0.6, 0)  # at those two heights
_FINE_DETAIL = 0.3  # tiny pixels
_LEAST_DISTANCE = 0.3  # grey levels squared
_OWN_MISMATCH = 0.08  # the share of the contrast that the right person's photos leave unexplained
_FOREIGN_MISMATCH = 0.43  # the share at which none of the photos' fine detail is trusted


class Match:
    """Each patch's nearest neighbours, among the pictures shifted by up to half a tiny pixel.

    `shares` says how much each of the dictionary's pictures counts in the face. `anonymity` goes
    from 0, when one of many people stands out, to 1, when no one does.
    """

    def __init__(
        self, dictionary: Dictionary, camera: Camera, neighbours: int = NEIGHBOURS
    ) -> None:
        self.dictionary, self._camera = dictionary, camera
        step = max(1, round(camera.scale / 4))
        candidates = Candidates(
            dictionary.pictures, camera, range(-2 * step, 2 * step + 1, step), TAPER
        )
        support = dictionary.placement.support(1)
        distances = candidates.distances(dictionary.tiny)
        by_shift = distances.reshape(*support.shape, len(candidates.shifts), candidates.count)
        whole = np.tensordot(support / support.sum(), by_shift, 2).min(axis=0)
        by_shift += _WHOLE_FACE * whole + _LEAST_DISTANCE
        moved = np.sum(candidates.shifts**2, axis=1, keepdims=True) / camera.scale**2
        by_shift *= (1 + moved).astype(np.float32)
        self._candidates = candidates
        self.found = candidates.nearest(dictionary.tiny, distances, neighbours, support > 0)

        self._nearest = self.found.distances.min(axis=1)
        closeness = (self._nearest[:, None] / self.found.distances) ** _STEEPNESS
        self._variances = closeness / closeness.sum(axis=1, keepdims=True)
        on_face = dictionary.placement.face(1)[support > 0] + 1e-6
        self._on_face = on_face / on_face.sum()
        self.shares: Floats = np.bincount(
            (self.found.chosen % candidates.count).ravel(),
            (self._on_face[:, None] * self._variances).ravel(),
            candidates.count,
        ).astype(float)
        people = np.bincount(dictionary.people, self.shares)
        self.anonymity = float(1 - (people.max() - 1 / len(people))) ** 2

    def blend(self, noise: float) -> Floats:
        """The sharp picture of the placement's window."""
        ridge = (
            _RIDGE + _STRANGERS_RIDGE * self.anonymity
        ) * self._nearest + _NOISE_RIDGE * noise**2
        weights = regress(self.found, self._variances, ridge, contrast=_CONTRAST_TOLERANCE)
        return self._candidates.blend(self.dictionary.tiny, self.found, weights)

    def misfit(self, noise: float) -> float:
        """The variance that the nearest patches leave unexplained on the face, noise aside."""
        distance = float(self._on_face @ self._nearest)
        return max(distance - _NOISE_IN_DISTANCE * noise**2, _LEAST_DISTANCE)

    def uncertainty(self, shares: Floats, noise: float) -> float:
        """From 0 to 1, the risk of showing someone else's features.

        It is high when the pictures' `shares` lie with few people, who match badly; and when
        no one stands out in a face so small that anyone would match.
        """
        concentration = np.sum(np.bincount(self.dictionary.people, shares) ** 2)
        contrast = np.sum(self.found.targets**2, axis=1) / TAPER.sum() ** 2
        unexplained, seen = (
            self._on_face @ v - _NOISE_IN_DISTANCE * noise**2 for v in (self._nearest, contrast)
        )
        mismatch = unexplained / max(seen, _LEAST_DISTANCE)
        foreign = concentration * np.interp(mismatch, (_OWN_MISMATCH, _FOREIGN_MISMATCH), (0, 1))
        alike = self.anonymity * np.interp(
            self.dictionary.placement.face_height, _ALIKE_HEIGHT_PIXELS, _ALIKE_UNCERTAINTY
        )
        return float(max(foreign, alike))


def restrain(prior: Floats, step: XStep, mu: Floats, uncertainty: float) -> Floats:
    """Reduce the prior's detail that the input cannot confirm.

    The finest detail, which is what tells people apart, is reduced by the share `uncertainty`, and
    coarser detail by half as much.
    """
    tiny = step.camera.shrink(prior)
    level = tiny.mean(axis=(0, 1))
    detail = prior - level - step.correction(tiny - level, mu)
    coarse = cv2.GaussianBlur(detail, (0, 0), _FINE_DETAIL * step.camera.scale).reshape(
        detail.shape
    )
    return prior - uncertainty * (detail - coarse / 2)
