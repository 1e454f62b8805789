"""The videos to test on, and what is said in them."""

import logging
from dataclasses import dataclass
from pathlib import Path

from enface.corpus.transcripts import Labels, split_name
from enface.errors import InputError
from enface.files import PathLike, Paths
from enface.lipreading.corpus import SPLITS
from enface.lipreading.timings import TimedWord, Timings
from enface.lipreading.vocabulary import Words, split_words
from enface.media.listing import list_media

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Case:
    """A raw video, its words and, if known, their times."""

    path: Path
    words: Words
    timed: tuple[TimedWord, ...]


def read_cases(
    folder: PathLike, transcripts: Paths, timings: PathLike | None, split: str | None
) -> list[Case]:
    """The videos of a split: by default `test`, or all of them if none has a split.

    Transcripts and splits are found as `enface prepare` finds them, or else in `timings`. A video
    with none, in LRW's WORD/split/ folders, says its folder's word.
    """
    sources = list_media(folder)
    labels = Labels(Path(folder), sources, transcripts)
    table = None if timings is None else Timings(timings, sources)
    sources = labels.to_score(split)
    cases = []
    for name in sources:
        words, parts = split_words(labels.transcript(name)), name.split("/")
        timed = table.of(name, words) if table else ()
        words = words or tuple(word.text for word in timed)
        if not (words or transcripts) and len(parts) == 3 and split_name(parts[1]) in SPLITS:
            words = split_words(parts[0])
        if words:
            cases.append(Case(Path(folder, name), words, timed))
    if not cases:
        raise InputError(
            f"{folder}: none of the videos to score has a transcript; see --transcripts"
        )
    if unsaid := len(sources) - len(cases):
        logger.warning("%s: leaving out %d videos that have no transcript", folder, unsaid)
    return cases
