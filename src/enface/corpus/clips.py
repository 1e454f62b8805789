"""What a worker records of each clip, and the thresholds that hold some aside."""

import json
from dataclasses import dataclass, fields
from itertools import starmap
from typing import NamedTuple, Self

import numpy as np

from enface.corpus.causes import Cause
from enface.corpus.segments import Segment
from enface.datasets.record import STATE_FOLDER
from enface.face.geometry.framing import FACE_HEIGHT_MM, face_boxes, in_picture
from enface.face.geometry.rigid import rotation_from_angles, turn_degrees
from enface.face.tracking.tracks import Poses
from enface.text.transcripts import Transcript
from enface.text.words import TimedWord

HELD_FOLDER = f"{STATE_FOLDER}/held"
PLAYABLE_FOLDER = f"{STATE_FOLDER}/playable"
DOUBTFUL_CONFIDENCE = 0.8
DOUBTFUL_SYNC = 0.75
MISMATCH_SYNC = 0.25
RELEASED = "manifest"
"""The `labelled_by` of a clip that was cut from a published manifest."""
_NOTHING_SAID = Transcript()


class CorpusClip(NamedTuple):
    """The facts of one row of the manifest. Each field is a column of the store's table `clips`.

    Attributes
    ----------
    failure, cause, notice
        The code of a recording that failed, which `notice` then explains; or its segment's `Cause`.
    start, end
        In seconds of the recording. They are None for all of it.
    offset, drift, sync
        As in a `Segment`. The offset is None if it was not measured, and the drift if the two were
        not corrected.
    frames
        It is 0 if no files were written. The figures after it are then None.
    found, confidence
        Means over the frames.
    yaw, pitch, roll, turn
        The median pose and the largest turn, in degrees.
    mean_turn, face_size, sharpness, box, loudness, source_seconds, source_id, source_url
        As in the manifest. Releases up to 0.3 recorded none of them.
    released_speaker, released_split
        Those that a published manifest gives it, or None.
    label
        Its `Transcript`, as `stored_label` writes it.
    files
        Their paths in the corpus under this `name`, a line each.
    place
        The name under which those files lie now. It is empty while they are held aside.
    """

    name: str
    failure: str = ""
    cause: str = ""
    notice: str = ""
    start: float | None = None
    end: float | None = None
    face: int | None = None
    offset: float | None = None
    drift: float | None = None
    sync: float | None = None
    seconds: float = 0.0
    frames: int = 0
    found: float | None = None
    confidence: float | None = None
    yaw: float | None = None
    pitch: float | None = None
    roll: float | None = None
    turn: float | None = None
    label: str = ""
    files: str = ""
    playable: str = ""
    place: str = ""
    mean_turn: float | None = None
    face_size: float | None = None
    sharpness: float | None = None
    box: str = ""
    loudness: str = ""
    source_seconds: float | None = None
    source_id: str = ""
    source_url: str = ""
    released_speaker: str | None = None
    released_split: str | None = None

    @classmethod
    def of(cls, name: str, segment: Segment, said: Transcript, notice: str = "") -> Self:
        """A segment before it is tracked and written."""
        return cls(
            name,
            cause=str(segment.cause or ""),
            notice=printable(notice),
            start=None if segment.is_whole else segment.start,
            end=None if segment.is_whole else segment.end,
            face=segment.face,
            offset=None if segment.sync is None else round(segment.offset, 3),
            drift=None if segment.sync is None else segment.drift,
            sync=segment.sync,
            seconds=0.0 if segment.is_whole else segment.end - segment.start,
            label=stored_label(said),
        )

    def tracked(self, poses: Poses, rate: float, shape: tuple[int, ...]) -> Self:
        """With how well its face was followed, at so many frames a second of this shape."""
        angles = poses.angles[poses.found].astype(float)
        yaw, pitch, roll = np.median(angles, axis=0).round(1).tolist()
        turns = turn_degrees(rotation_from_angles(angles))
        return self._replace(
            seconds=self.seconds or len(poses) / rate,
            frames=len(poses),
            found=round(float(poses.found.mean()), 3),
            confidence=round(float(poses.confidence.mean()), 3),
            yaw=yaw,
            pitch=pitch,
            roll=roll,
            turn=round(float(turns.max()), 1),
            mean_turn=round(float(turns.mean()), 1),
            face_size=round(FACE_HEIGHT_MM * float(np.nanmedian(poses.scale)), 1),
            box=" ".join(f"{edge:.3f}" for edge in usual_box(poses, shape)),
        )

    @property
    def said(self) -> Transcript:
        """Its label and what was heard. The times, which are slow to read, are in `timed_words`."""
        if not self.label:
            return _NOTHING_SAID
        stored = json.loads(self.label.partition("\n")[0])
        return Transcript(**stored | {"heard": tuple(stored.get("heard", ()))})

    @property
    def timed_words(self) -> tuple[TimedWord, ...]:
        words = self.label.partition("\n")[2]
        return tuple(starmap(TimedWord, json.loads(words))) if words else ()

    @property
    def is_doubtful(self) -> bool:
        """Whether the report should play it."""
        return bool(Thresholds(DOUBTFUL_CONFIDENCE, DOUBTFUL_SYNC).failed_by(self))

    def paths(self, place: str) -> list[str]:
        """Where in the corpus its files are, if they lie at this `place`."""
        files = self.files.split("\n") if self.files else []
        return [file.replace(self.name, place, 1) if place else held(file) for file in files]


def usual_box(poses: Poses, shape: tuple[int, ...]) -> list[float]:
    """The face's median left, top, right and bottom, in shares of the picture."""
    boxes = in_picture(face_boxes(poses.angles, poses.position, poses.scale), shape)
    return list(np.nanmedian(boxes, axis=0) / ([shape[1], shape[0]] * 2))


def stored_label(said: Transcript) -> str:
    """A transcript as JSON: a line of the fields that are set, and a line of its timed words."""
    if said == _NOTHING_SAID:
        return ""
    values = ((field, getattr(said, field.name)) for field in fields(said) if field.name != "words")
    lines: list[object] = [{field.name: value for field, value in values if value != field.default}]
    if said.words:
        lines.append([list(vars(word).values()) for word in said.words])
    return "\n".join(json.dumps(line, separators=(",", ":")) for line in lines)


@dataclass(frozen=True)
class Thresholds:
    """Clips beyond any are left out. Their files are held aside, so that these can be moved."""

    confidence: float = 0.0
    sync: float = 0.0
    face_size: float = 0.0
    sharpness: float = 0.0
    turn: float | None = None
    mean_turn: float | None = None

    def failed_by(self, clip: CorpusClip) -> Cause | None:
        if clip.confidence is None:
            return None
        if clip.confidence < self.confidence:
            return Cause.UNUSABLE_LIPS
        if clip.sync is not None and clip.sync < self.sync:
            return Cause.DUBBED if clip.sync < MISMATCH_SYNC else Cause.UNSURE_SPEAKER
        if clip.face_size is not None and clip.face_size < self.face_size:
            return Cause.SMALL_FACE
        if clip.sharpness is not None and clip.sharpness < self.sharpness:
            return Cause.BLURRED
        if self.turn is not None and (clip.turn or 0) > self.turn:
            return Cause.TURNED
        if self.mean_turn is not None and (clip.mean_turn or 0) > self.mean_turn:
            return Cause.TURNED
        return None


def held(name: str) -> str:
    """Where a file is while its clip is left out."""
    return f"{HELD_FOLDER}/{name}"


def printable(text: str | bytes) -> str:
    """A path or a message as Unicode. A byte of a file's name that is not is spelled, as \\xff."""
    content = text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text
    return content.decode("utf-8", "backslashreplace")
