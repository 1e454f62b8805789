"""Telling whether two recordings show one person, by face and by voice.

Each gives log odds of one person against two, and the two are added. The face is described by its
texture, which is no face recognition: it knows someone on the same day far better than years later.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np

from enface.core.arrays import Floats, Ints
from enface.face.landmarks.appearance import TEXTURE_PIXELS, unit
from enface.timeline.embedding import VoiceEmbedding, log_odds_of_means, pooled, projection

# A new face gets the name of one of the latest people only, so that time grows with the corpus.
_MOST_COMPARED = 10_000
_SHORTLIST = 8  # people with the nearest faces, and as many with the nearest voices
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class IdentityRules:
    """Evidence is in log odds. `benchmarks/leaks.py` scores these on the validation clips."""

    even_face_likeness: float = 0.44
    """The cosine of two face descriptors that is as likely for strangers as for one person."""
    face_slope: float = 38.0
    """The log odds that each unit of cosine above `even_face_likeness` adds."""
    least_face_evidence: float = -4.0
    """A beard, glasses or other light can make one person's face as unlike as a stranger's."""
    most_voice_evidence: float = 6.0
    """The limit on a voice's evidence, for or against. It may be an interpreter's voice."""
    least_voice_evidence_for_splits: float = 0.0
    """Different voices can give two faces different names, but not different splits."""
    same_speaker: float = 9.0
    """The evidence that gives two tracks one name."""
    same_if_expected: float = 3.0
    """The lower threshold for a track that is in the person's folder, or had their name before."""
    folder_share: float = 0.7
    """The share of a folder's recordings that must show one person, for it to name them."""
    probable: float = 2.0
    """Two people always share a split if their evidence exceeds this plus log(people)."""
    possible: float = -2.0
    """Two people with this much evidence share a split, as long as all splits can be filled."""

    def probable_among(self, people: int) -> float:
        """Among more people, a stranger is likelier to look alike by chance."""
        return self.probable + math.log(max(people, 1))


IDENTITY = IdentityRules()


@dataclass(frozen=True)
class Traits:
    """What a person is recognised by. `face` is a sum of unit descriptors, one for each track."""

    face: Floats | None = None
    voice: VoiceEmbedding | None = None

    @property
    def is_empty(self) -> bool:
        """A voice is only ever kept beside a face."""
        return self.face is None

    def log_odds(self, other: Self) -> float:
        """The evidence that both are of one person."""
        if self.face is None or other.face is None:
            return 0.0
        evidence = _face_evidence(unit(self.face) @ unit(other.face))
        if self.voice and other.voice:
            evidence += _voice_evidence(self.voice, other.voice.vector, other.voice.seconds)
        return float(evidence)

    def merged(self, other: Self) -> Self:
        if self.face is None or other.face is None:
            return other if self.face is None else self
        voices = [voice for voice in (self.voice, other.voice) if voice]
        return type(self)(self.face + other.face, pooled(voices) if voices else None)

    def to_blobs(self) -> tuple[bytes, bytes]:
        """The face, and the voice with its seconds last. What is not known is empty."""
        voice = np.append(self.voice.vector, self.voice.seconds) if self.voice else ()
        face = () if self.face is None else self.face
        return np.asarray(face, "<f4").tobytes(), np.asarray(voice, "<f4").tobytes()

    @classmethod
    def from_blobs(cls, face: bytes | None, voice: bytes | None) -> Self:
        values = np.frombuffer(voice or b"", "<f4")
        embedding = VoiceEmbedding(values[:-1], float(values[-1])) if voice else None
        return cls(np.frombuffer(face, "<f4") if face else None, embedding)


class Roster:
    """The people who are known, by name. `changed` has those who were added to since its start."""

    def __init__(self, people: Iterable[tuple[str, Traits]] = ()) -> None:
        self._traits: dict[str, Traits] = {}
        self._rows: dict[str, int] = {}
        self._names: list[str] = []
        self._faces = np.zeros((16, TEXTURE_PIXELS), np.float32)
        self._voices = np.zeros((16, len(projection().between_variance)), np.float32)
        self._voice_seconds = np.zeros(16, np.float32)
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
        if (row := self._rows.setdefault(name, len(self._names))) == len(self._names):
            self._names.append(name)
        if row == len(self._faces):
            self._faces, self._voices, self._voice_seconds = (
                np.concatenate([own, np.zeros_like(own)])
                for own in (self._faces, self._voices, self._voice_seconds)
            )
        assert traits.face is not None
        self._faces[row] = unit(traits.face)
        if traits.voice:
            self._voices[row], self._voice_seconds[row] = traits.voice.vector, traits.voice.seconds

    def matches(self, traits: Traits, least: float) -> list[str]:
        """Those of the nearest faces for whom the evidence is so strong, the best first."""
        if traits.face is None:
            return []
        first = max(len(self._names) - _MOST_COMPARED, 0)
        rows = first + _largest(self._faces[first : len(self._names)] @ unit(traits.face))
        return [name for name, _ in self._ranked(traits, rows, least)]

    def lookalikes(self) -> Iterator[tuple[str, str, float]]:
        """Each person in `changed` with the others who may be the same, and the evidence."""
        rows = [self._rows[name] for name in self.changed if name in self._rows]
        faces, voices = self._faces[: len(self._names)], self._voices[: len(self._names)]
        voices = voices / (np.linalg.norm(voices, axis=1, keepdims=True) + 1e-9)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            nearness = zip(some, faces[some] @ faces.T, voices[some] @ voices.T, strict=True)
            for row, by_face, by_voice in nearness:
                name = self._names[row]
                others = np.setdiff1d(np.append(_largest(by_face), _largest(by_voice)), [row])
                floor = IDENTITY.least_voice_evidence_for_splits
                for found in self._ranked(self._traits[name], others, IDENTITY.possible, floor):
                    yield name, *found

    def _ranked(
        self, traits: Traits, rows: Ints, least: float, least_of_voice: float = -np.inf
    ) -> list[tuple[str, float]]:
        assert traits.face is not None
        evidence = _face_evidence(self._faces[rows] @ unit(traits.face))
        if traits.voice:
            seconds = self._voice_seconds[rows]
            of_voice = _voice_evidence(traits.voice, self._voices[rows], seconds)
            evidence += (seconds > 0) * np.maximum(of_voice, least_of_voice)
        order = np.argsort(-evidence, kind="stable")
        return [(self._names[rows[k]], float(evidence[k])) for k in order if evidence[k] >= least]


def _largest(values: Floats) -> Ints:
    """The places of the `_SHORTLIST` largest, and of one more, which may be the person's own."""
    if len(values) <= _SHORTLIST + 1:
        return np.arange(len(values))
    return np.sort(np.argpartition(-values, _SHORTLIST + 1)[: _SHORTLIST + 1])


def _face_evidence(likeness: Floats) -> Floats:
    evidence = IDENTITY.face_slope * (likeness - IDENTITY.even_face_likeness)
    return np.maximum(evidence, IDENTITY.least_face_evidence)


def _voice_evidence(voice: VoiceEmbedding, vectors: Floats, seconds: Floats | float) -> Floats:
    evidence = log_odds_of_means(voice.vector, voice.seconds, vectors, seconds)
    return np.clip(evidence, -IDENTITY.most_voice_evidence, IDENTITY.most_voice_evidence)
