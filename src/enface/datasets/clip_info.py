"""What a corpus's lists say of a clip, which takes no decoding."""

from dataclasses import dataclass, fields

from enface.core.tables import Row
from enface.datasets.example import Example
from enface.face.render.views import FPS
from enface.media.video import frame_count


@dataclass(frozen=True, slots=True)
class ClipInfo:
    """A clip's row of manifest.csv. A score that the corpus does not have is NaN.

    `frames` is the length that its example has, at 25 frames a second.
    """

    name: str
    text: str
    speaker: str
    split: str
    language: str
    frames: int
    confidence: float
    sync: float
    text_score: float
    face_size: float
    sharpness: float
    mean_turn: float
    max_turn: float


def clip_info(example: Example, row: Row | None) -> ClipInfo:
    """Another tool's corpus has no row. `frames` is 0 if no list has the length."""
    cells = {name: row[name] if row else "" for name in ("speaker", "language", "seconds")}
    scores = {
        field.name: row.number(field.name) if row and row[field.name] else float("nan")
        for field in fields(ClipInfo)
        if field.type is float
    }
    return ClipInfo(
        example.name.removeprefix("./"),
        example.transcript,
        cells["speaker"].removeprefix("./"),
        example.split or "train",
        cells["language"],
        frame_count(row.number("seconds"), FPS) if row and cells["seconds"] else 0,
        **scores,
    )
