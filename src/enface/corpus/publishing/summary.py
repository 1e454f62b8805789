"""A corpus in figures, from its index. Its lists are capped."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from enface.corpus.causes import Cause
from enface.corpus.clips import printable
from enface.corpus.corrections import Corrections
from enface.corpus.deciding import Decider
from enface.corpus.publishing.index import BLOCK_CLIPS
from enface.corpus.publishing.notices import Notice, notices
from enface.corpus.publishing.tallies import ANGLES
from enface.corpus.store.facts import Store
from enface.datasets.splits import SPLITS

_MOST_LISTED = 500


@dataclass
class SplitSize:
    """What one split holds."""

    clips: int = 0
    seconds: float = 0.0
    people: int = 0

    def __str__(self) -> str:
        people = "1 person" if self.people == 1 else f"{self.people:,} people"
        return f"{self.clips:,} clip{'s' * (self.clips != 1)}, {duration(self.seconds)}, {people}"


class Remark(NamedTuple):
    """Why a recording failed, or the notice of one of its clips."""

    source: str
    text: str


@dataclass(frozen=True)
class Summary:
    """`frames`, `doubtful`, `noticed` and the counts by `angles` are of the clips that are done."""

    done: int
    failed: int
    left_out: int
    mismatched: int
    frames: int
    doubtful: int
    noticed: int
    seconds_left_out: Counter[str]
    angles: list[Counter[int]]
    splits: dict[str, SplitSize]
    failures: list[Remark]
    remarks: list[Remark]
    notices: list[Notice]


def summarize(store: Store, decider: Decider, corrections: Corrections) -> Summary:
    """The index must be that of this decider."""
    database = store.database
    tally: dict[str, dict[str, float]] = defaultdict(dict)
    for name, amount in database.execute("SELECT name, sum(amount) FROM tallies GROUP BY name"):
        kind, _, value = name.partition(":")
        tally[kind][value] = amount
    kinds = ("done", "failed", "left_out", "mismatched", "frames", "doubtful", "noticed")
    counts = {kind: int(tally[kind].get("", 0)) for kind in kinds}
    sizes = """SELECT split, sum(kept), sum(seconds), count(DISTINCT speaker)
        FROM totals WHERE kept GROUP BY split"""
    splits = {split: SplitSize(*size) for split, *size in database.execute(sizes)}
    return Summary(
        **counts,
        seconds_left_out=Counter({Cause(k).words: round(v) for k, v in tally["seconds"].items()}),
        angles=[Counter({int(k): int(v) for k, v in tally[angle].items()}) for angle in ANGLES],
        splits={name: splits[name] for name in (*SPLITS, *sorted(splits)) if name in splits},
        failures=_remarks(store, "failed", "failure != ''"),
        remarks=_remarks(store, "noticed", "code = '' AND notice != ''"),
        notices=list(notices(store, decider, corrections, tally, splits.keys())),
    )


def duration(seconds: float) -> str:
    if seconds >= 3600:
        return f"{seconds / 3600:,.1f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 60 else f"{seconds:.0f} s"


def _remarks(store: Store, tally: str, condition: str) -> list[Remark]:
    """The first, looked for in the blocks that have any."""
    rows = store.database.execute(
        f"""SELECT source, notice FROM tallies
        CROSS JOIN decisions ON position BETWEEN block * ?1 AND (block + 1) * ?1 - 1
        CROSS JOIN clips ON clips.id = clip
        WHERE tallies.name = ?2 AND {condition} ORDER BY block, position LIMIT {_MOST_LISTED}""",
        [BLOCK_CLIPS, tally],
    )
    return [Remark(printable(source), text) for source, text in rows]
