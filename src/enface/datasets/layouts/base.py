"""What every layout does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from enface.core.arrays import Floats, Image
from enface.datasets.example import Example
from enface.datasets.outputs import Output
from enface.media.frame import Frame

Watch = Callable[[Frame, Image], None]
Lists = Iterator[tuple[str, Iterable[str] | Callable[[], bytes]]]


@dataclass(frozen=True)
class Layout(ABC):
    """`outputs` are those of `frontalize` that are written for each clip."""

    outputs: Sequence[Output]

    name: ClassVar[str]
    fps: ClassVar[int | None] = None
    """The frame rate that the layout demands."""
    centring: ClassVar[int] = 0
    """Over how many frames its mouth views follow the lips, as in `ViewSettings`."""
    zoom: ClassVar[float] = 1.0
    """How much larger than by default its mouth views show the face."""
    outputs_prefix: ClassVar[str] = ""
    """The subfolder that holds each clip's folder of `outputs`."""
    longest_seconds: ClassVar[float] = 20.0
    """Longer speech is cut into several clips, where pauses or word times allow it."""
    is_by_word: ClassVar[bool] = False
    """Whether a clip shows one word."""

    def wanted_name(self, example: Example) -> str:
        """The clip's name in the corpus, before it is made unique."""
        return example.name

    def part_name(self, example: Example, part: str, word: str) -> str:
        """The name of one of several clips from a video. `word` is for a layout by word."""
        return f"{example.name}/{part}"

    def lists(self, examples: Sequence[Example], root: Path) -> Lists:
        """The text files that describe the clips: each one's path in `root`, and its lines.

        In place of lines, a binary file has a function that makes it.
        """
        return iter(())

    def notices(self, examples: Sequence[Example]) -> Iterator[str]:
        """What a user should know of those lists."""
        return iter(())

    @classmethod
    @abstractmethod
    def read(cls, root: Path) -> Iterator[Example]:
        """The clips of a corpus, each with its mouth views as `file`; none in another layout."""

    @classmethod
    @abstractmethod
    def read_sound(cls, example: Example) -> Floats:
        """The 16 kHz mono sound of one of those, from its first frame on."""

    @classmethod
    def is_mouths(cls, file: str) -> bool:
        """Whether this, of one clip's files, holds its mouth views."""
        return file.endswith("/mouth.mp4")

    @classmethod
    def outputs_folder(cls, example: Example) -> Path:
        """Where the `outputs` of one of those are."""
        return example.folder / cls.outputs_prefix / example.name
