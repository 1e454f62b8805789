"""Sharing a corpus out among its splits, so that each person is on one side."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from enface.core.arrays import Floats
from enface.datasets.speakers import Appearance, Crowd
from enface.datasets.splits import check_shares, share_out, splits_wanted
from enface.face.tracking.rules import PEOPLE

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Part:
    """The `seconds` of one face's clips that have one `speaker`.

    `given` is its recording's own split, and `earlier` the one that an earlier run chose.
    """

    face: Appearance
    speaker: str
    seconds: float
    folder: str = ""
    given: str = ""
    earlier: str = ""


def choose_sides(
    parts: Sequence[Part], looks: Mapping[str, Floats], *, val: float, test: float
) -> list[str]:
    """The split of each part. `looks` are by speaker."""
    free, wanted = [part for part in parts if not part.given], splits_wanted(val=val, test=test)
    if not free:
        return [part.given for part in parts]
    for with_kin in (True, False):
        leaders = _leaders(parts, looks) if with_kin else {}
        groups = [leaders.get(part.speaker, part.speaker) for part in parts]
        if len(set(groups)) >= wanted:
            break
    else:
        groups = [part.face.source for part in parts]
        check_shares(len(set(groups)), val=val, test=test)
        logger.warning("there are too few people to keep each in one split; splitting by recording")
    sizes = Counter[str]()
    votes: dict[str, dict[tuple[bool, str], float]] = defaultdict(lambda: defaultdict(float))
    for part, group in zip(parts, groups, strict=True):
        sizes[group] += round(1000 * part.seconds)
        if split := part.given or part.earlier:
            votes[group][bool(part.given), split] += part.seconds
    # A split that was given outweighs any that was chosen.
    placed = {group: max(own, key=lambda k: (k[0], own[k]))[1] for group, own in votes.items()}
    splits = share_out(sizes, placed, val=val, test=test)
    return [part.given or splits[group] for part, group in zip(parts, groups, strict=True)]


def _leaders(parts: Sequence[Part], looks: Mapping[str, Floats]) -> dict[str, str]:
    """Whose side each new speaker takes: that of someone alike, or in the same folder.

    Nobody follows a follower's look, or a large corpus would become one chain of lookalikes.
    """
    leaders: dict[str, str] = {}
    crowd, in_folder = Crowd(), dict[str, str]()
    for part in sorted(parts, key=lambda part: not (part.given or part.earlier)):
        speaker, look = part.speaker, looks.get(part.speaker)
        if speaker not in leaders:
            alike = [] if look is None else crowd.like(look, PEOPLE.same_side)
            kin = alike[0] if alike else in_folder.get(part.folder)
            leaders[speaker] = speaker if part.given or part.earlier or not kin else leaders[kin]
            if look is not None and (part.given or part.earlier or not alike):
                crowd.add(speaker, look)
        if part.folder:
            in_folder.setdefault(part.folder, speaker)
    return leaders
