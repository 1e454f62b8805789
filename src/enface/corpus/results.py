"""What came of preparing a clip."""

from dataclasses import dataclass, field

from enface.datasets.example import Example


@dataclass(frozen=True, slots=True)
class ClipResult:
    """What came of one clip.

    `cause` is empty if it succeeded. A failure `is_final` if trying again would not help. `files`
    has each output's size by its path in the corpus folder. `found` and `confidence` are means
    over all frames, and `angles` and `turn` are the median pose and the largest turn in degrees.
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


@dataclass(frozen=True)
class Delivery:
    """A worker's answer. The result's files wait in `scratch` for the coordinator to move them.

    `traceback` is that of an error which no input should cause.
    """

    result: ClipResult
    scratch: str = ""
    thumbnail: bytes = b""
    traceback: str = ""


def manifest_row(example: Example, result: ClipResult) -> dict[str, object]:
    """A clip's row of manifest.csv."""
    figures = {"frames": result.frames, "found": result.found, "confidence": result.confidence}
    return {
        "clip": example.name,
        "source": example.file,
        "status": "failed" if result.cause else "done",
        "cause": result.cause,
        "split": example.split,
        "transcript": example.transcript,
        "notice": result.notice,
        **({} if result.cause else figures),
    }
