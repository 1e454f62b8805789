"""What every layout does, and the default one: a folder a clip."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from enface.arrays import Image
from enface.corpus.records import Entry, Outcome
from enface.files import staged_file
from enface.frontal.clip import Clip
from enface.frontal.motion import Motion
from enface.frontal.outputs import file_names, write_outputs
from enface.media.frame import Frame

Watch = Callable[[Frame, Image], None]
Finished = Callable[[], Iterable[tuple[Entry, Outcome]]]


@dataclass(frozen=True)
class Layout:
    """`a/b.mp4` gives the folder `a/b/`, with the `outputs` that `frontalize` would write."""

    outputs: Sequence[str]

    fps: ClassVar[int | None] = None
    """The frame rate that the layout demands."""

    def wanted_name(self, source: str, split: str, transcript: str) -> str:
        """The clip's output name, before it is made unique."""
        return source.rpartition(".")[0]

    def write(self, clip: Clip, motion: Motion, entry: Entry, root: Path, watch: Watch) -> None:
        """Write one clip's files under `root`, showing each mouth view to `watch`."""
        names = file_names(self.outputs, photo=False)
        write_outputs(clip, motion, root / entry.name, names, watch=watch)

    def finish(self, finished: Finished, root: Path) -> None:
        """Write the lists that the recipe reads. `finished` goes over the successful clips."""


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Replace a text file as a whole. File names that are not UTF-8 keep their bytes."""
    with (
        staged_file(path) as partial,
        partial.open("w", encoding="utf-8", errors="surrogateescape", newline="\n") as file,
    ):
        file.writelines(f"{line}\n" for line in lines)
