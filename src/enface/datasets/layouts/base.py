"""What every layout does."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from enface.core.arrays import Floats, Image
from enface.datasets.example import Example
from enface.datasets.outputs import Output
from enface.media.frame import Frame
from enface.text.tokenizer import Tokenizer

Watch = Callable[[Frame, Image], None]
# What a table cannot carry: control characters, bytes that are not Unicode, and spaces that its
# reader would strip. A backslash would be read as a slash.
_UNFIT_FOR_TABLES = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]|^[^\S ]|\s\Z")


def plain_name(name: str) -> str:
    """A name that reads back from a table as it was written."""
    return _UNFIT_FOR_TABLES.sub("_", name)


@dataclass(frozen=True)
class ListContext:
    """What a clip's lines depend on, beside the clip. `has_labels` says whether any has words."""

    root: Path
    tokenizer: Tokenizer | None
    has_labels: bool


@dataclass
class ListParts:
    """What some clips add to a corpus's lists.

    Attributes
    ----------
    lines
        By each list's path in the corpus.
    notices
        The names of the clips that each message is about. A message may hold `{clips}`, as in
        "3 clips", and `{names}`.
    """

    lines: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    notices: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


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
    """Whether a clip shows one word. Its name then holds that word, and its split."""
    tokenizer_file: ClassVar[str] = ""
    """Where a tokenizer that was trained on the labels goes, if the layout needs one."""

    def wanted_name(self, example: Example) -> str:
        """The clip's name in the corpus, before it is made unique."""
        return plain_name(example.name)

    def part_name(self, example: Example, part: str, word: str) -> str:
        """The name of one of several clips from a video. `word` is for a layout by word."""
        return f"{example.name}/{part}"

    def name_in_split(self, name: str, split: str) -> str:
        """What a clip of this name is called once it is in a split."""
        return name

    def name_without_split(self, name: str) -> str:
        """The part of a clip's name that no move changes."""
        return name

    def list_parts(self, clips: Sequence[Example], context: ListContext) -> ListParts:
        """The lines of some clips. A list is the parts of all clips, one after another."""
        return ListParts()

    def fixed_lists(self, tokenizer: Tokenizer | None, *, is_trained: bool) -> dict[str, bytes]:
        """The lists that are there whatever the clips, and what each starts with.

        `is_trained` says that the tokenizer is the corpus's own, and so one of its files.
        """
        return {}

    def joined(self, name: str, parts: Iterable[bytes]) -> Iterable[bytes]:
        """A list's content, from its parts."""
        return parts

    @property
    def labels_folder(self) -> str:
        """The folder that has a NAME.txt with each clip's words, if the layout has one."""
        return ""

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
