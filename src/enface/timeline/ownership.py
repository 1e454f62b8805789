"""Whose a voice is: the odds of each face against nobody's, by the lips."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from enface.core.arrays import Floats, Mask, ramp
from enface.timeline.face_tracks import FaceTrack
from enface.timeline.rules import OWNERS

Spans = Mapping[int, Sequence[tuple[float, float]]]
"""Starts and ends in seconds, by the face's number."""
_ROUNDS = 12


class Faces:
    """The `numbers` of the faces that have tracks. Arrays here have a column for each.

    `of_track` is (tracks, faces), and marks each track's face. `together` is (faces, faces), and
    marks those that are ever in one frame, which cannot be one person.
    """

    def __init__(self, numbers: Sequence[int], of_track: Floats, together: Mask) -> None:
        self.numbers, self.of_track, self.together = numbers, of_track, together

    @classmethod
    def of(cls, tracks: Sequence[FaceTrack], in_view: Spans) -> Self:
        numbers = sorted({track.face for track in tracks})
        of_track = np.equal.outer([track.face for track in tracks], numbers).astype(np.float32)
        together = np.eye(len(numbers), dtype=bool)
        spans = sorted((*span, k) for k, face in enumerate(numbers) for span in in_view[face])
        shown: list[tuple[float, int]] = []
        for start, end, face in spans:
            shown = [(until, other) for until, other in shown if until > start + 1e-3]
            for _, other in shown:
                together[face, other] = together[other, face] = True
            shown.append((end, face))
        return cls(numbers, of_track, together)

    def only(self, tracks: Mask) -> Self:
        """Those of some tracks."""
        kept = np.flatnonzero(self.of_track[tracks].any(axis=0))
        numbers = [self.numbers[k] for k in kept.tolist()]
        return type(self)(
            numbers, self.of_track[tracks][:, kept], self.together[np.ix_(kept, kept)]
        )

    def log_odds(self, evidence: Floats, seen_seconds: Floats) -> Floats:
        """(..., faces): that a voice is each face's and not an unseen person's.

        Both arguments are (..., tracks): the evidence that a track says the voice, and for how
        long its lips are seen while the voice is heard.
        """
        # A person's own voice may run over a shot in which they say something else.
        chance = OWNERS.voice_over_chance
        robust = np.logaddexp(np.log1p(-chance) + evidence, np.log(chance))
        in_view = ramp(seen_seconds @ self.of_track, 0, OWNERS.in_view_seconds)
        prior = OWNERS.out_of_view_odds + in_view * (OWNERS.in_view_odds - OWNERS.out_of_view_odds)
        return prior + robust @ self.of_track

    def log_total(self, log_odds: Floats) -> Floats:
        """(...): the sum over all owners, nobody among them.

        An owner may have several faces, if the tracker has split them.
        """
        if not self.numbers:
            return np.zeros(log_odds.shape[:-1])
        may_be_same = ~self.together[log_odds.argmax(axis=-1)]
        further = np.logaddexp(0, log_odds - OWNERS.second_face_cost) * may_be_same
        return np.logaddexp(0, np.logaddexp.reduce(log_odds, axis=-1) + further.sum(axis=-1))

    def chances(self, log_odds: Floats) -> Floats:
        """(voices, faces): the probability that each face owns each voice.

        Faces compete for a voice, and voices for a face. This is belief propagation for an
        assignment (Williams and Lau, 2014), in which a second partner is costly and not impossible.
        """
        as_rivals = np.where(self.together, 0, 1.0)
        available = np.zeros_like(log_odds)
        for _ in range(_ROUNDS):
            offers = log_odds + available
            claims = log_odds + self._free_of_rivals(offers, as_rivals)
            taken = _log_sum_of_others(claims.T).T
            available = np.logaddexp(-np.logaddexp(0, taken), -OWNERS.second_voice_cost)
            available = np.minimum(available, 0)
        offers = log_odds + available
        return np.exp(-np.logaddexp(0, -offers - self._free_of_rivals(offers, as_rivals)))

    def _free_of_rivals(self, offers: Floats, may_be_same: Floats) -> Floats:
        """The log factor by which the other faces' offers for a voice lower each face's odds."""
        others = ~np.eye(len(self.numbers), dtype=bool)
        rivals = np.where(others, offers[:, None, :], -np.inf)
        everyone = np.logaddexp(0, np.logaddexp.reduce(rivals, axis=-1))
        sharing = np.logaddexp.reduce(np.where(may_be_same, rivals, -np.inf), axis=-1)
        return np.logaddexp(0, sharing - OWNERS.second_face_cost) - everyone


def _log_sum_of_others(values: Floats) -> Floats:
    """Along the last axis."""
    others = ~np.eye(values.shape[-1], dtype=bool)
    return np.logaddexp.reduce(np.where(others, values[..., None, :], -np.inf), axis=-1)
