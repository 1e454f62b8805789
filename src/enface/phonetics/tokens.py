"""The labelled intervals that become rows, each with its word and its neighbours."""

import bisect
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike
from enface.core.tables import Row, read_table
from enface.phonetics.videos import ClipList
from enface.text import columns
from enface.text.textgrids import Interval, choose_tier, read_tiers, textgrid_beside

_LABEL = ("label", "phone", "segment", *columns.WORD, *columns.TRANSCRIPT)
# As the Montreal Forced Aligner, FAVE and MAUS name it, after any speaker's name.
_WORD_TIER = re.compile(r"(.* - )?(words?|ort(-mau)?)", re.IGNORECASE)
# As MAUS and Kaldi write them. "sp" and "sil" could be someone's cluster or syllable.
_PAUSES = ("<p:>", "<p>", "<sil>", "<eps>")
_TOUCHING_SECONDS = 0.005


@dataclass(frozen=True)
class Token(Interval):
    """`word` encloses it. `previous` and `next` are the labels beside it, and empty at a pause."""

    word: str = ""
    previous: str = ""
    next: str = ""


def read_tokens(
    videos: ClipList,
    textgrid: PathLike | None,
    tier: str | None,
    timings: PathLike | None,
) -> list[list[Token]]:
    """Each video's, if the rows are to be tokens."""
    if timings is not None:
        if textgrid or tier:
            raise UsageError("give `timings` or a TextGrid, not both")
        return _from_table(timings, videos)
    if textgrid is None:
        return (
            [_from_textgrid(textgrid_beside(path), tier) for path in videos.paths] if tier else []
        )
    if len(videos.paths) > 1:
        raise UsageError(
            "`textgrid` goes with one video; for several, put one beside each and give `tier`"
        )
    return [_from_textgrid(Path(textgrid), tier)]


def _from_textgrid(path: Path, tier: str | None) -> list[Token]:
    tiers = read_tiers(path)
    intervals, speaker = (
        choose_tier(path, tiers, tier),
        (tier or "").rpartition(" - ")[0].casefold(),
    )
    worded = (
        own
        for name, own in tiers
        if _WORD_TIER.fullmatch(name.strip()) and name.rpartition(" - ")[0].casefold() == speaker
    )
    return tokens_in(intervals, next(worded, []))


def tokens_in(intervals: Sequence[Interval], words: Sequence[Interval]) -> list[Token]:
    """Each with the one of the `words`, which are in order, that is around it."""
    starts = [word.start for word in words]

    def word_at(time: float) -> str:
        place = bisect.bisect_right(starts, time) - 1
        return words[place].label if place >= 0 and time <= words[place].end else ""

    return _in_context(intervals, [word_at((own.start + own.end) / 2) for own in intervals])


def _from_table(table: PathLike, videos: ClipList) -> list[list[Token]]:
    rows = read_table(table, [columns.START, columns.END, _LABEL], [columns.CLIP])
    return [
        _in_context(list(map(_interval, own)), [row["word"] for row in own])
        for own in videos.rows_of_each(table, rows)
    ]


def _interval(row: Row) -> Interval:
    interval = Interval(row["label"], row.number("start_s"), row.number("end_s"))
    if not 0 <= interval.start <= interval.end:
        raise InputError(f"{row.where}: must start at 0 or later, before it ends")
    return interval


def _in_context(intervals: Sequence[Interval], words: Sequence[str]) -> list[Token]:
    said = [place for place, interval in enumerate(intervals) if interval.label not in _PAUSES]
    intervals = [intervals[place] for place in said]
    words = ["" if words[place] in _PAUSES else words[place] for place in said]
    before, after = [""] * len(intervals), [""] * len(intervals)
    for one, other in pairwise(sorted(range(len(intervals)), key=lambda k: intervals[k].start)):
        if abs(intervals[other].start - intervals[one].end) < _TOUCHING_SECONDS:
            after[one], before[other] = intervals[other].label, intervals[one].label
    return [
        Token(own.label, own.start, own.end, *context)
        for own, *context in zip(intervals, words, before, after, strict=True)
    ]
