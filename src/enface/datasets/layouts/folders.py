"""The default layout: a folder a clip."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from enface.core.arrays import Floats
from enface.core.tables import unguarded
from enface.datasets.example import Example
from enface.datasets.layouts.base import Layout
from enface.datasets.manifest import finished_rows
from enface.datasets.sounds import SAMPLE_RATE
from enface.datasets.splits import split_name
from enface.media.audio import Sound
from enface.media.video import Video


@dataclass(frozen=True)
class Folders(Layout):
    """`a/b.mp4` gives the folder `a/b/`, with the `outputs` that `frontalize` would write."""

    name = "folders"

    @classmethod
    def read(cls, root: Path) -> Iterator[Example]:
        for row in finished_rows(root):
            yield Example(
                root,
                row["clip"].replace("\\", "/") + "/mouth.mp4",
                name=row["clip"],
                split=split_name(row["split"]),
                transcript=unguarded(row["transcript"]),
                frames=round(row.number("frames")) if row["frames"] else 0,
            )

    @classmethod
    def read_sound(cls, example: Example) -> Floats:
        path = example.path if example.path.exists() else example.path.with_name("crop.mp4")
        return Sound(path).read_mono(SAMPLE_RATE, start=Video(path).start)

    @classmethod
    def outputs_folder(cls, example: Example) -> Path:
        return example.path.parent
