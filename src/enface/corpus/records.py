"""What a run knows of each clip."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Entry:
    """A source video: its path in the corpus, its output name, and what the user says of it."""

    source: str
    name: str
    split: str = ""
    transcript: str = ""


@dataclass(frozen=True, slots=True)
class Outcome:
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
