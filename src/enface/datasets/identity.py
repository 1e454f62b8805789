"""Telling whether two recordings show one person."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np

from enface.core.arrays import Floats
from enface.face.landmarks.appearance import TEXTURE_PIXELS, unit

# A new face gets the name of one of the latest people only, so that time grows with the corpus.
_MOST_COMPARED = 10_000
_MOST_LOOKALIKES = 8  # for each person
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class IdentityRules:
    """Evidence is in log odds that two tracks show one person, from even odds beforehand."""

    even_face_likeness: float = 0.45
    """The cosine of two face descriptors that is as likely for strangers as for one person."""
    face_slope: float = 30.0
    """Log odds for each unit of that cosine."""
    same_speaker: float = 6.3
    """The evidence that gives two tracks one name."""
    same_if_expected: float = 0.0
    """That for a track in the person's folder, or one that had their name before it was redone."""
    folder_share: float = 0.7
    """The share of a folder's recordings that must show one person, for it to name them."""
    probable: float = 2.0
    """The evidence that keeps two people in one split, unless a split would be empty."""
    possible: float = 3.0
    """That which keeps them there as long as the splits can still get their shares."""


IDENTITY = IdentityRules()


@dataclass(frozen=True)
class Traits:
    """What a person is recognised by. `face` is a sum of unit descriptors, one for each track."""

    face: Floats | None = None

    @property
    def is_empty(self) -> bool:
        return self.face is None

    def log_odds(self, other: Self) -> float:
        """The evidence that both are of one person."""
        if self.face is None or other.face is None:
            return 0.0
        return float(_face_log_odds(unit(self.face) @ unit(other.face)))

    def merged(self, other: Self) -> Self:
        if self.face is None or other.face is None:
            return other if self.face is None else self
        return type(self)(self.face + other.face)

    def to_blobs(self) -> tuple[bytes | None, None]:
        return None if self.face is None else self.face.astype("<f4").tobytes(), None

    @classmethod
    def from_blobs(cls, face: bytes | None, voice: bytes | None) -> Self:
        return cls(np.frombuffer(face, "<f4") if face else None)


class Roster:
    """The people who are known, by name. `changed` has those who were added to since its start."""

    def __init__(self, people: Iterable[tuple[str, Traits]] = ()) -> None:
        self._traits: dict[str, Traits] = {}
        self._rows: dict[str, int] = {}
        self._names: list[str] = []
        self._faces = np.zeros((16, TEXTURE_PIXELS), np.float32)
        self.changed: dict[str, None] = {}
        for name, traits in people:
            self.add(name, traits)
        self.changed.clear()

    def traits(self, name: str) -> Traits:
        return self._traits.get(name) or Traits()

    def unused(self, name: str) -> str:
        """The name, with a number after it if someone has it."""
        names = (name if number == 1 else f"{name}-{number}" for number in count(1))
        return next(candidate for candidate in names if candidate not in self._rows)

    def add(self, name: str, traits: Traits) -> None:
        """Take one more track as this person's."""
        self.changed[name] = None
        if traits.is_empty:
            return
        self._traits[name] = traits = self.traits(name).merged(traits)
        if name not in self._rows:
            self._rows[name] = len(self._names)
            self._names.append(name)
            if len(self._names) > len(self._faces):
                self._faces = np.concatenate([self._faces, np.zeros_like(self._faces)])
        assert traits.face is not None
        self._faces[self._rows[name]] = unit(traits.face)

    def matches(self, traits: Traits, least: float) -> list[str]:
        """Those for whom the evidence is at least so strong, the best first."""
        if traits.face is None:
            return []
        first = max(len(self._names) - _MOST_COMPARED, 0)
        evidence = _face_log_odds(self._faces[first : len(self._names)] @ unit(traits.face))
        found = np.flatnonzero(evidence >= least)
        return [self._names[first + row] for row in found[np.argsort(-evidence[found])]]

    def lookalikes(self) -> Iterator[tuple[str, str, float]]:
        """Each person in `changed` with the others who may be the same, and the evidence."""
        rows = [self._rows[name] for name in self.changed if name in self._rows]
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            table = _face_log_odds(self._faces[some] @ self._faces[: len(self._names)].T)
            for row, evidence in zip(some, table, strict=True):
                found = np.flatnonzero(evidence >= IDENTITY.possible)
                for other in found[np.argsort(-evidence[found])][: _MOST_LOOKALIKES + 1]:
                    if other != row:
                        yield self._names[row], self._names[other], float(evidence[other])


def _face_log_odds(likeness: Floats) -> Floats:
    return IDENTITY.face_slope * (likeness - IDENTITY.even_face_likeness)
