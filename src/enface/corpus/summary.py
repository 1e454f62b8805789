"""A corpus in figures, gathered in one pass over its rows. Its lists are capped."""

import heapq
from collections import Counter
from dataclasses import dataclass, field

from enface.corpus.causes import Cause
from enface.corpus.clips import DOUBTFUL_CONFIDENCE, MISMATCH_SYNC
from enface.corpus.listing import Listed
from enface.datasets.splits import SPLITS

_LISTED, _PICTURED = 500, 300
BIN_DEGREES, LARGEST_DEGREES = 5, 60


@dataclass
class SplitSize:
    """What one split holds."""

    clips: int = 0
    seconds: float = 0.0
    people: int = 0

    def __str__(self) -> str:
        people = "1 person" if self.people == 1 else f"{self.people:,} people"
        return f"{self.clips:,} clip{'s' * (self.clips != 1)}, {duration(self.seconds)}, {people}"


def duration(seconds: float) -> str:
    if seconds >= 3600:
        return f"{seconds / 3600:,.1f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 60 else f"{seconds:.0f} s"


def in_order(sizes: dict[str, SplitSize]) -> dict[str, SplitSize]:
    """With the usual splits first."""
    return {name: sizes[name] for name in (*SPLITS, *sorted(sizes)) if name in sizes}


def angle_bin(degrees: float) -> int:
    return BIN_DEGREES * round(min(max(degrees, -LARGEST_DEGREES), LARGEST_DEGREES) / BIN_DEGREES)


@dataclass
class Summary:
    """`count` each row. The figures other than `failed` and `left_out` are of the clips done."""

    done: int = 0
    failed: int = 0
    left_out: int = 0
    mismatched: int = 0
    frames: int = 0
    doubtful: int = 0
    noticed: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    seconds_left_out: Counter[str] = field(default_factory=Counter)
    failures: list[Listed] = field(default_factory=list)
    notices: list[Listed] = field(default_factory=list)
    angles: tuple[Counter[int], ...] = field(
        default_factory=lambda: (Counter(), Counter(), Counter())
    )
    unchecked: int = 0
    unread_numbers: int = 0
    _pictured: list[tuple[float, int, Listed]] = field(default_factory=list)
    _splits: dict[str, SplitSize] = field(default_factory=dict)
    _sides: set[tuple[str, str]] = field(default_factory=set)

    @property
    def least_trusted(self) -> list[Listed]:
        return [row for *_, row in sorted(self._pictured, reverse=True)]

    @property
    def splits(self) -> dict[str, SplitSize]:
        return in_order(self._splits)

    @property
    def speakers_on_both_sides(self) -> list[str]:
        counts = Counter(speaker for speaker, _ in self._sides)
        return sorted(speaker for speaker, count in counts.items() if count > 1)

    def count(self, row: Listed) -> None:
        if row.failure:
            self.failed += 1
            self.causes[row.failure.detail] += 1
            if self.failed <= _LISTED:
                self.failures.append(row)
        if row.clip is None:
            return
        segment, tracking = row.clip.segment, row.clip.tracking
        self.mismatched += segment.sync is not None and segment.sync < MISMATCH_SYNC
        if tracking:
            heapq.heappush(self._pictured, (-trust(row), -self.done - self.left_out, row))
            if len(self._pictured) > _PICTURED:
                heapq.heappop(self._pictured)
        if row.cause or tracking is None:
            self.unread_numbers += row.cause == Cause.UNREAD_NUMBER
            self.left_out += 1
            self.seconds_left_out[row.cause.words if row.cause else ""] += round(row.seconds)
            return
        self.done += 1
        self.frames += tracking.frames
        self.doubtful += tracking.confidence < DOUBTFUL_CONFIDENCE
        self.noticed += bool(row.clip.notice)
        if row.clip.notice and self.noticed <= _LISTED:
            self.notices.append(row)
        for bins, angle in zip(self.angles, tracking.angles, strict=True):
            bins[angle_bin(angle)] += 1
        self.unchecked += bool(row.example.transcript) and row.text_score is None
        split = row.example.split or "train"
        size = self._splits.setdefault(split, SplitSize())
        size.clips, size.seconds = size.clips + 1, size.seconds + row.seconds
        size.people += (row.example.person, split) not in self._sides
        self._sides.add((row.example.person, split))


def trust(row: Listed) -> float:
    """For sorting: the mismatched, the held, and then by the worst score. Last, those unwritten."""
    if row.clip is None or row.clip.tracking is None:
        return 3.0
    sync, tracking = row.clip.segment.sync, row.clip.tracking
    # Above even odds, a lower sync mostly means a shorter clip, and the other scores say more.
    if sync is not None and sync < 0.5:
        return sync - 1
    worst = min(tracking.confidence, 1 if row.text_score is None else row.text_score)
    return (not row.cause) + worst + (90 - tracking.turn) / 1e5
