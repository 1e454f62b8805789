"""What every layout does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from enface.clip import Clip
from enface.core.arrays import Floats, Image
from enface.datasets.example import Example
from enface.datasets.outputs import Output
from enface.face.tracking.motion import Motion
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
    """That of its mouth views, as in `ViewSettings`."""
    zoom: ClassVar[float] = 1.0
    """Likewise."""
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

    @abstractmethod
    def write(self, clip: Clip, motion: Motion, example: Example, root: Path, watch: Watch) -> None:
        """Write one clip's files under `root`, showing each mouth view to `watch`."""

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
    @abstractmethod
    def outputs_folder(cls, example: Example) -> Path:
        """Where its `outputs` are."""
