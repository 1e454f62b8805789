"""What the fourth step records of each clip, and the thresholds that hold some aside."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from enface.corpus.causes import Cause
from enface.corpus.segments import Segment
from enface.datasets.record import STATE_FOLDER
from enface.face.geometry.rigid import rotation_from_angles, turn_degrees
from enface.face.render.views import FPS
from enface.face.tracking.tracks import Poses
from enface.text.transcripts import Transcript
from enface.text.words import TimedWord

HELD_FOLDER, PLAYABLE_FOLDER = f"{STATE_FOLDER}/held", f"{STATE_FOLDER}/playable"
DOUBTFUL_CONFIDENCE, DOUBTFUL_SYNC, MISMATCH_SYNC = 0.8, 0.75, 0.25


@dataclass(frozen=True, slots=True)
class Tracking:
    """How well a clip's face was followed.

    `found` and `confidence` are means over its `frames`. `angles` is the median pose and `turn` the
    largest turn, in degrees.
    """

    frames: int
    found: float
    confidence: float
    angles: tuple[float, ...]
    turn: float

    @classmethod
    def of(cls, poses: Poses) -> Self:
        angles = poses.angles[poses.found].astype(float)
        return cls(
            frames=len(poses),
            found=round(float(poses.found.mean()), 3),
            confidence=round(float(poses.confidence.mean()), 3),
            angles=tuple(np.median(angles, axis=0).round(1).tolist()),
            turn=round(float(turn_degrees(rotation_from_angles(angles)).max()), 1),
        )


@dataclass(frozen=True, slots=True)
class CorpusClip:
    """A segment under its `name` in the corpus. One with a cause has no tracking and no files.

    `files` are paths in the corpus, as they are while it is not held. `offset` is the measured one,
    if there is one, and `rate` its frames a second.
    """

    name: str
    segment: Segment
    said: Transcript
    offset: float | None = None
    tracking: Tracking | None = None
    files: tuple[str, ...] = ()
    playable: str = ""
    notice: str = ""
    rate: float = FPS

    @property
    def seconds(self) -> float:
        if not self.segment.is_whole:
            return self.segment.end - self.segment.start
        return self.tracking.frames / self.rate if self.tracking else 0.0

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        segment, said, tracking = stored["segment"], stored["said"], stored["tracking"]
        words = tuple(TimedWord(**word) for word in said["words"])
        parts = {
            "segment": Segment(**segment | {"cause": segment["cause"] and Cause(segment["cause"])}),
            "said": Transcript(**said | {"words": words, "heard": tuple(said.get("heard", ()))}),
            "tracking": tracking and Tracking(**tracking | {"angles": tuple(tracking["angles"])}),
            "files": tuple(stored["files"]),
        }
        return cls(**{**stored, **parts})

    @property
    def is_doubtful(self) -> bool:
        """Whether the report should play it."""
        return bool(Thresholds(DOUBTFUL_CONFIDENCE, DOUBTFUL_SYNC).failed_by(self))


@dataclass(frozen=True)
class Thresholds:
    """Clips below either are left out. Their files are held aside, so that these can be moved."""

    confidence: float = 0.0
    sync: float = 0.0

    def failed_by(self, clip: CorpusClip) -> Cause | None:
        if clip.tracking is None:
            return None
        if clip.tracking.confidence < self.confidence:
            return Cause.UNUSABLE_LIPS
        if clip.segment.sync is not None and clip.segment.sync < self.sync:
            return Cause.DUBBED if clip.segment.sync < MISMATCH_SYNC else Cause.UNSURE_SPEAKER
        return None


def held(name: str) -> str:
    """Where a file is while its clip is left out."""
    return f"{HELD_FOLDER}/{name}"
