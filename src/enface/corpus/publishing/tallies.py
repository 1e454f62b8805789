"""The counts of one block of clips, which add up to the corpus's `Summary`."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from enface.corpus.clips import DOUBTFUL_CONFIDENCE, MISMATCH_SYNC, RELEASED, CorpusClip
from enface.corpus.deciding import Decision
from enface.corpus.publishing.data_sheet import sheet_tallies
from enface.corpus.runner.database import Database
from enface.corpus.store.facts import ClipFacts

BIN_DEGREES = 5
LARGEST_DEGREES = 60
ANGLES = ("yaw", "pitch", "roll")
MOST_NAMED = 5
UNWRITTEN_TRUST = 3.0


def store_block(
    database: Database,
    block: int,
    rows: Sequence[tuple[ClipFacts, Decision]],
    notices: Mapping[str, list[str]],
) -> None:
    """A tally's name is a kind, and for some a colon and a value. `notices` are the layout's."""
    tally: dict[str, float] = defaultdict(int)
    totals: dict[tuple[str, str, str], list[float]] = defaultdict(lambda: [0, 0, 0])
    kept = []
    for facts, decision in rows:
        clip = facts.clip
        if clip.frames:
            total = totals[decision.speaker, facts.person, decision.split or "train"]
            total[0] += 1
        if not decision.code:
            total[1] += 1
            total[2] += clip.seconds
            kept.append(clip)
        else:
            tally[f"code:{decision.code}"] += 1
            tally["failed" if clip.failure else "left_out"] += 1
            if not clip.failure:
                tally[f"seconds:{decision.code}"] += clip.seconds
    labels = [decision.label for _, decision in rows if not decision.code]
    syncs = (facts.clip.sync for facts, _ in rows)
    tally |= {
        "rows": len(rows),
        "done": len(kept),
        "frames": sum(clip.frames for clip in kept),
        "doubtful": sum((clip.confidence or 0) < DOUBTFUL_CONFIDENCE for clip in kept),
        "noticed": sum(1 for clip in kept if clip.notice),
        "unchecked": sum(
            1
            for label in labels
            if label.text and label.score is None and label.labelled_by != RELEASED
        ),
        "mended": sum(1 for label in labels if label.mended),
        "mismatched": sum(1 for sync in syncs if sync is not None and sync < MISMATCH_SYNC),
    }
    tally |= sheet_tallies(rows)
    columns = dict(zip(CorpusClip._fields, zip(*kept, strict=True), strict=False))
    for angle in ANGLES:
        for degrees, count in Counter(map(_angle_bin, columns.get(angle, ()))).items():
            tally[f"{angle}:{degrees}"] = count
    stored = [(block, name, amount, "") for name, amount in tally.items() if amount]
    stored += [
        (block, f"notice:{text}", len(names), json.dumps(names[:MOST_NAMED]))
        for text, names in notices.items()
    ]
    database.executemany("INSERT INTO tallies VALUES (?, ?, ?, ?)", stored)
    database.executemany(
        "INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(block, *key, *total) for key, total in totals.items()],
    )


def trust(clip: CorpusClip, decision: Decision) -> float:
    """For sorting: the mismatched, the held, and then by the worst score. Last, those unwritten."""
    if clip.confidence is None or clip.turn is None:
        return UNWRITTEN_TRUST
    # Above even odds, a lower sync mostly means a shorter clip, and the other scores say more.
    if clip.sync is not None and clip.sync < 0.5:
        return clip.sync - 1
    score = decision.label.score
    worst = clip.confidence if score is None else min(clip.confidence, score)
    return (not decision.code) + worst + (90 - clip.turn) / 1e5


@cache  # angles are recorded in tenths of a degree
def _angle_bin(degrees: float) -> int:
    return BIN_DEGREES * round(min(max(degrees, -LARGEST_DEGREES), LARGEST_DEGREES) / BIN_DEGREES)
