"""What came of preparing a video: one clip, or several."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from enface.datasets.example import Example
from enface.datasets.record import STATE_FOLDER
from enface.text.words import TimedWord

Status = Literal["done", "failed", "left-out"]
HELD_FOLDER, PLAYABLE_FOLDER = f"{STATE_FOLDER}/held", f"{STATE_FOLDER}/playable"
DOUBTFUL_CONFIDENCE, DOUBTFUL_SYNC, MISMATCH_SYNC = 0.8, 0.75, 0.25


@dataclass(frozen=True, slots=True)
class ClipResult:
    """What came of one video, or of one of its `parts`.

    `cause` is empty if it succeeded. A failure `is_final` if trying again would not help. `files`
    has each output's size by its path in the corpus folder; a video's include those of its parts.
    `found` and `confidence` are means over all frames, and `angles` and `turn` are the median pose
    and the largest turn in degrees. The others are as in the manifest.
    """

    cause: str = ""
    is_final: bool = True
    files: dict[str, int] = field(default_factory=dict)
    notice: str = ""
    frames: int = 0
    found: float = 0.0
    confidence: float = 0.0
    angles: tuple[float, ...] = ()
    turn: float = 0.0
    is_left_out: bool = False
    name: str = ""
    span: tuple[float, ...] = ()
    face: int | None = None
    offset: float | None = None
    sync: float | None = None
    transcript: str = ""
    timed: tuple[TimedWord, ...] = ()
    labelled_by: str = ""
    parts: tuple["ClipResult", ...] = ()

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        timed = tuple(TimedWord(**word) for word in stored.get("timed", ()))
        parts = tuple(map(cls.from_json, stored.get("parts", ())))
        return cls(**{**stored, "timed": timed, "parts": parts})

    @property
    def status(self) -> Status:
        return "left-out" if self.is_left_out else "failed" if self.cause else "done"

    @property
    def is_doubtful(self) -> bool:
        return self.confidence < DOUBTFUL_CONFIDENCE or (
            self.sync is not None and self.sync < DOUBTFUL_SYNC
        )

    @property
    def playable(self) -> str:
        """The path of the video that the report plays, if there is one."""
        return next((name for name in self.files if name.startswith(PLAYABLE_FOLDER)), "")


@dataclass(frozen=True)
class Thresholds:
    """Clips below either are left out. Their files are held aside, so that these can be moved."""

    confidence: float = 0.0
    sync: float = 0.0

    def judged(self, clip: ClipResult) -> ClipResult:
        if clip.cause:
            return clip
        if clip.confidence < self.confidence:
            cause = f"unusable lips: below `min_confidence={self.confidence!r}`"
        elif clip.sync is not None and clip.sync < self.sync:
            kind = "dubbed or off screen" if clip.sync < MISMATCH_SYNC else "unsure who speaks"
            cause = f"{kind}: below `min_sync={self.sync!r}`"
        else:
            return clip
        return replace(clip, cause=cause, is_left_out=True)

    def places(self, result: ClipResult) -> Iterator[tuple[str, str]]:
        """Each file of a video's result, and where it belongs."""
        for clip in result.parts or [result]:
            is_held = self.judged(clip).is_left_out
            for name in clip.files:
                yield name, held(name) if is_held and name != clip.playable else name


@dataclass(frozen=True)
class Delivery:
    """A worker's answer. The result's files wait in `scratch` for the coordinator to move them.

    `thumbnails` are by the name of the part. `traceback` is that of an error which no input should
    cause.
    """

    result: ClipResult
    scratch: str = ""
    thumbnails: dict[str, bytes] = field(default_factory=dict)
    traceback: str = ""


def held(name: str) -> str:
    """Where a file is while its clip is left out."""
    return f"{HELD_FOLDER}/{name}"


def clips_of(video: Example, result: ClipResult) -> Iterator[tuple[Example, ClipResult]]:
    """Each clip of a video, with all that is now known of it."""
    for clip in result.parts or [result]:
        transcript = clip.transcript if clip.span else clip.transcript or video.transcript
        person = f"{video.name}/face-{clip.face}" if clip.face and result.parts else ""
        named = replace(video, name=clip.name or video.name, person=person, frames=clip.frames)
        yield replace(named, transcript=transcript, timed=clip.timed), clip


def manifest_row(example: Example, result: ClipResult) -> dict[str, object]:
    """A clip's row of manifest.csv."""
    figures = {"frames": result.frames, "found": result.found, "confidence": result.confidence}
    return {
        "clip": example.name,
        "source": example.file,
        "status": result.status,
        "cause": result.cause,
        "split": example.split,
        "transcript": example.transcript,
        "notice": result.notice,
        **(figures if result.frames else {}),
        **dict(zip(("start", "end"), result.span, strict=False)),
        "face": result.face,
        "speaker": example.person,
        "offset": result.offset,
        "sync": result.sync,
        "labelled_by": result.labelled_by,
    }
