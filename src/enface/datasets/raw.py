"""A folder of raw videos as examples."""

import logging
from dataclasses import replace
from pathlib import Path

from enface.datasets.example import Example
from enface.datasets.labels import Labels, sidecar_transcript
from enface.datasets.layouts.lrw import word_of_path
from enface.datasets.listing import OnUnreadable, list_media
from enface.datasets.splits import split_of_path, to_score
from enface.datasets.timings import Timings
from enface.errors import InputError
from enface.files import PathLike, Paths
from enface.spelling import option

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
    from the tables, or else from the name of a folder on the video's path.
    """
    files, folder = list_media(folder, skip=skip, unreadable=unreadable), Path(folder)
    labels = Labels(transcripts, files, folder)
    return [
        Example(
            folder,
            file,
            name=file.rpartition(".")[0],
            split=labels.splits.get(file) or split_of_path(file),
            transcript=labels.transcripts.get(file) or sidecar_transcript(folder / file),
        )
        for file in files
    ]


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
            f"{folder}: none of the videos to score has a transcript; see {option('transcripts')}"
        )
    if untold := len(examples) - len(spoken):
        logger.warning("%s: leaving out %d videos that have no transcript", folder, untold)
    return spoken
