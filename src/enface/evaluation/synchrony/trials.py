"""The trials, made from clips of one person each. They work on tracked lips and on sound."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from enface.core.arrays import Floats
from enface.face.lips.features import VisualFeatures
from enface.timeline.arrays import timeline_of_arrays
from enface.timeline.sync.agreement import excerpt
from enface.timeline.sync.offset import Synchrony, find_offset
from enface.timeline.sync.predictor import LipPredictor, Prediction
from enface.timeline.sync.signals import Signals
from enface.timeline.sync.spectrum import FRAME_RATE, HOP, RATE
from enface.timeline.turns import Turn

OFFSET_SECONDS = 5.0
TURN_SECONDS = 2.5
# Real clips are cut where a sentence ends, so one of nearly 5 s counts.
_LEAST_OFFSET_SECONDS = 4.5
_OFFSETS_PER_CLIP = 10
_DUBS_PER_CLIP = 8
_DIALOGUES_PER_CLIP = 4


@dataclass(frozen=True)
class Talk:
    """One person's clip: 16 kHz sound from its first frame, and the head's mean turn in degrees."""

    person: str
    samples: Floats
    lips: VisualFeatures
    turn: float
    video: Path

    @property
    def seconds(self) -> float:
        return min(len(self.samples) / RATE, float(self.lips.time[-1]) + 0.04)


@dataclass(frozen=True)
class Matcher:
    """What `sync` and `speakers` do, on arrays."""

    predictor: LipPredictor

    def predict(self, samples: Floats) -> Prediction:
        return self.predictor.predict([samples])

    def sync(self, samples: Floats, lips: VisualFeatures, seconds: float) -> Synchrony:
        heard, seen = self.predict(samples[: round(seconds * RATE)]), {1: _until(lips, seconds)}
        return find_offset(Signals(heard, seen, self.predictor.directions, seconds=seconds))[0]

    def turns(self, samples: Floats, faces: Sequence[VisualFeatures], seconds: float) -> list[Turn]:
        seen = {number: _until(lips, seconds) for number, lips in enumerate(faces, 1)}
        heard = samples[: round(seconds * RATE)]
        return timeline_of_arrays(heard, seen, seconds=seconds, predictor=self.predictor).turns


@dataclass(frozen=True)
class Dialogue:
    """Two clips side by side, heard in turns. Each frame's `speaker` is 1, 2, or 0 in a pause."""

    talks: tuple[Talk, Talk]
    samples: Floats
    speaker: Floats

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE

    def share_right(self, turns: Sequence[Turn]) -> float:
        """The share of the speech that is given to the right face, and to no other."""
        said = np.zeros((3, len(self.speaker)), bool)
        for turn in turns:
            said[turn.face or 0, round(turn.start * FRAME_RATE) : round(turn.end * FRAME_RATE)] = (
                True
            )
        frames = np.flatnonzero(self.speaker)
        right = said[self.speaker[frames].astype(int), frames] & (said[:, frames].sum(axis=0) == 1)
        return float(right.mean())


def offset_errors(
    matcher: Matcher, talk: Talk, own: float, rng: np.random.Generator
) -> list[float]:
    """How far each added offset is missed, given the clip's `own`; infinite if none is found."""
    errors = []
    for added in (
        rng.uniform(-1, 1, _OFFSETS_PER_CLIP) if talk.seconds >= _LEAST_OFFSET_SECONDS else ()
    ):
        late = excerpt(talk.samples, -round(added * RATE), len(talk.samples))
        found = matcher.sync(late, talk.lips, min(talk.seconds, OFFSET_SECONDS)).offset
        errors.append(np.inf if found is None else abs(found - own - added))
    return errors


def dubbed(matcher: Matcher, talk: Talk, talks: Sequence[Talk]) -> Iterator[Synchrony]:
    """The clip with the voices of the other people whose clips are nearest in length."""
    for other in _nearest_others(talk, talks)[:_DUBS_PER_CLIP]:
        yield matcher.sync(other.samples, talk.lips, min(talk.seconds, other.seconds))


def dialogues(
    talks: Sequence[Talk], predict: Callable[[Floats], Prediction], rng: np.random.Generator
) -> Iterator[Dialogue]:
    """Each clip that holds two turns, beside some others. Both faces talk throughout."""
    long = [talk for talk in talks if talk.seconds >= _LEAST_OFFSET_SECONDS]
    for talk in long:
        for other in _nearest_others(talk, long)[:_DIALOGUES_PER_CLIP]:
            frames = int(min(talk.seconds, other.seconds) * FRAME_RATE)
            changes = np.cumsum(
                rng.uniform(0.8, 1.2, frames // FRAME_RATE) * TURN_SECONDS * FRAME_RATE
            )
            whose = np.searchsorted(changes[changes < frames - FRAME_RATE], np.arange(frames)) % 2
            voices = np.array([_level(one.samples[: frames * HOP]) for one in (talk, other)])
            samples = np.where(np.repeat(whose, HOP), voices[1], voices[0])
            speech = np.array([predict(voice).speech[:frames] for voice in voices]) > 0.5
            yield Dialogue((talk, other), samples, (whose + 1.0) * speech[whose, np.arange(frames)])


def _nearest_others(talk: Talk, talks: Sequence[Talk]) -> list[Talk]:
    others = (other for other in talks if other.person != talk.person)
    return sorted(others, key=lambda other: abs(other.seconds - talk.seconds))


def _level(samples: Floats) -> Floats:
    return samples * np.float32(0.05 / (samples.std() + 1e-9))


def _until(lips: VisualFeatures, seconds: float) -> VisualFeatures:
    return replace(lips, seen=lips.seen & (lips.time < seconds))
