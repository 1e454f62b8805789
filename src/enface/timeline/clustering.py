"""Grouping stretches of speech into voices, by agglomerative clustering.

Two groups are merged while one speaker explains them better than two. The speaker embedding and
the lips both have a say: groups that different faces are seen saying stay apart, and groups that
one face says are drawn together.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from enface.core.arrays import Floats, Ints
from enface.timeline.embedding import log_odds_of_means
from enface.timeline.ownership import Faces
from enface.timeline.rules import OWNERS, VOICES

_BLOCK_GROUPS = 120
"""Neighbours in time are merged in blocks of this many first, so the work grows with the length."""


@dataclass
class Groups:
    """Sums over each group's speech.

    Attributes
    ----------
    seconds : ndarray, shape (groups,)
        Of speech that has an embedding.
    vectors : ndarray, shape (groups, 64)
        The embeddings, weighted by their seconds.
    evidence, seen_seconds : ndarray, shape (groups, tracks)
        As `Faces.log_odds` takes them.
    """

    seconds: Floats
    vectors: Floats
    evidence: Floats
    seen_seconds: Floats

    @property
    def means(self) -> Floats:
        return self.vectors / (self.seconds[:, None] + 1e-6)

    def merged(self, labels: Ints) -> Self:
        """Group k of the result is the sum of those with the label k."""
        sums = [np.zeros((labels.max() + 1, *a.shape[1:]), a.dtype) for a in vars(self).values()]
        for total, own in zip(sums, vars(self).values(), strict=True):
            np.add.at(total, labels, own)
        return type(self)(*sums)


def cluster(groups: Groups, faces: Faces) -> Ints:
    """Each group's voice, counted from 0. The groups are in order of time."""
    count = len(groups.seconds)
    labels, voices = np.zeros(count, np.intp), 0
    for block in np.array_split(np.arange(count), -(-count // _BLOCK_GROUPS)):
        labels[block] = voices + _agglomerated(groups, block, faces)
        voices = labels[block].max() + 1
    if count <= _BLOCK_GROUPS:
        return labels
    fewer = groups.merged(labels)
    if voices > count / 2:  # a crowd, which more blocks would not thin out
        return _agglomerated(fewer, np.arange(voices), faces)[labels]
    return cluster(fewer, faces)[labels]


def merge_gains(groups: Groups, faces: Faces) -> Floats:
    """(groups, groups): the log odds that two different groups have one speaker."""
    gains = np.array([_gains_with(groups, k, faces) for k in range(len(groups.seconds))])
    np.fill_diagonal(gains, -np.inf)
    return gains


def _agglomerated(everyone: Groups, block: Ints, all_faces: Faces) -> Ints:
    tracks = everyone.seen_seconds[block].sum(axis=0) > 0
    groups = Groups(
        everyone.seconds[block],
        everyone.vectors[block],
        everyone.evidence[block][:, tracks],
        everyone.seen_seconds[block][:, tracks],
    )
    faces, labels = all_faces.only(tracks), np.arange(len(block))
    gains = merge_gains(groups, faces)
    while gains.max() > 0:
        kept, gone = sorted(np.unravel_index(gains.argmax(), gains.shape))
        for sums in vars(groups).values():
            sums[kept] += sums[gone]
        labels[labels == gone] = kept
        gains[gone] = gains[:, gone] = -np.inf
        fresh = np.where(np.isfinite(gains[kept]), _gains_with(groups, kept, faces), -np.inf)
        gains[kept] = gains[:, kept] = fresh
    return np.unique(labels, return_inverse=True)[1]


def _gains_with(groups: Groups, one: int | np.intp, faces: Faces) -> Floats:
    means, seconds = groups.means, groups.seconds
    by_voice = log_odds_of_means(means[one], seconds[one], means, seconds, same_recording=True)
    if not faces.numbers:
        return by_voice + VOICES.merge_odds
    own = faces.log_odds(groups.evidence, groups.seen_seconds)
    both = faces.log_odds(
        groups.evidence + groups.evidence[one], groups.seen_seconds + groups.seen_seconds[one]
    )
    totals = faces.log_total(own)
    # Two speakers have two faces, so leave out the accounts in which they share one.
    shared = np.exp(np.logaddexp.reduce(own + own[one], axis=1) - totals - totals[one])
    apart = (
        totals + totals[one] + np.log1p(np.minimum(shared, 1) * np.expm1(-OWNERS.second_voice_cost))
    )
    return by_voice + VOICES.merge_odds + faces.log_total(both) - apart
