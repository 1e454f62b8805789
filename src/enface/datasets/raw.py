"""A folder of raw videos as examples."""

import itertools
import logging
from dataclasses import replace
from pathlib import Path

from enface.core.errors import InputError
from enface.core.files import PathLike, Paths
from enface.core.tables import read_text
from enface.datasets.example import Example
from enface.datasets.labels import Labels, sidecar_transcript
from enface.datasets.layouts.lrw import word_of_path
from enface.datasets.listing import OnUnreadable, list_media
from enface.datasets.splits import SPLITS, split_of_path, to_score
from enface.datasets.timings import Timings

logger = logging.getLogger(__name__)


def read_videos(
    folder: PathLike,
    transcripts: Paths = (),
    *,
    skip: Path | None = None,
    unreadable: OnUnreadable | None = None,
) -> list[Example]:
    """Every video below a folder, as `list_media` finds them.

    A transcript comes from the tables, or else from a .txt file beside the video. A split comes
    from the tables, or else from LRS2's lists or the name of a folder on the video's path.
    """
    files, folder = list_media(folder, skip=skip, unreadable=unreadable), Path(folder)
    labels, listed = Labels(transcripts, files, folder), _lrs2_splits(folder, files)
    return [
        Example(
            folder,
            file,
            name=file.rpartition(".")[0],
            split=labels.splits.get(file) or listed.get(file) or split_of_path(file),
            transcript=labels.transcripts.get(file) or sidecar_transcript(folder / file),
            person=labels.people.get(file, ""),
            cues=labels.cues.get(file, ()),
            is_verbatim=file in labels.transcripts,
        )
        for file in files
    ]


def _lrs2_splits(folder: Path, files: list[str]) -> dict[str, str]:
    """LRS2 keeps all splits in mvlrs_v1/main/, and lists them above it, as in train.txt."""
    here = folder.resolve()
    mains = [
        main
        for main in (here / "main", here / "mvlrs_v1/main", here)
        if main.name == "main" and main.is_dir()
    ]
    if not mains:
        return {}
    prefix, known = mains[0].relative_to(here), set(files)
    splits: dict[str, str] = {}
    for above, split in itertools.product(mains[0].parents[:2], SPLITS):
        if (path := above / f"{split}.txt").is_file():
            names = (line.split()[0] for line in read_text(path).split("\n") if line.strip())
            splits |= {
                file: split
                for name in names
                if (file := (prefix / f"{name}.mp4").as_posix()) in known
            }
    return splits


def read_spoken(
    folder: PathLike, transcripts: Paths, timings: PathLike | None, split: str | None
) -> list[Example]:
    """The videos of a split whose words are known, as `to_score` picks them.

    Words come as `read_videos` finds them, or else from `timings`. With no table, a video in LRW's
    WORD/split/ folders says its folder's word.
    """
    videos = read_videos(folder, transcripts)
    examples = to_score(videos, split, folder)
    if timings is not None:
        table = Timings(timings, (video.file for video in videos), Path(folder))
        examples = [table.applied(example, example.file) for example in examples]
    if not transcripts:
        examples = [replace(e, transcript=e.transcript or word_of_path(e.file)) for e in examples]
    spoken = [example for example in examples if example.words]
    if not spoken:
        raise InputError(
            f"{folder}: none of the videos to score has a transcript; see `transcripts`"
        )
    if untold := len(examples) - len(spoken):
        logger.warning("%s: leaving out %d videos that have no transcript", folder, untold)
    return spoken
