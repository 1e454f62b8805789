"""Working out which cells of corrections.csv an action of the user's must change.

A split is given by a row of one clip, and holds for its speaker and its person. So whenever clips
change hands, the plan asks the decider where everyone would be, and adds what keeps them in place.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import count
from typing import Any

from enface.corpus.corrections import NO_CORRECTION, Correction, Corrections
from enface.corpus.deciding import Decider
from enface.corpus.reviewing.edits import Edit, Value
from enface.corpus.reviewing.joins import Former, people_of
from enface.corpus.store.facts import ClipFacts, Store

_IN_INDEX = "JOIN decisions ON decisions.clip = clips.id"


class Plan:
    """Changes a copy of the `corrections`, of which `decider` and the store's index are.

    Attributes
    ----------
    joins : dict
        For each speaker who gains people: those, as `people_of` is to give them afterwards.
    """

    def __init__(self, store: Store, corrections: Corrections, decider: Decider) -> None:
        self._store, self._before, self._decider = store, corrections.rows, decider
        self._changed: dict[str, Correction] = {}
        self._row_names = decider.row_names
        self._first_placement = decider.placement
        self.joins: dict[str, dict[str, Former | None]] = defaultdict(dict)

    def edits(self) -> list[Edit]:
        return [
            Edit(name, field, old, new)
            for name, row in self._changed.items()
            for field, old, new in zip(
                Correction._fields, self._before.get(name, NO_CORRECTION), row, strict=True
            )
            if old != new
        ]

    def set(self, facts: ClipFacts, field: str, value: Value) -> None:
        """Change one cell. If several rows name the clip, the last one gets it."""
        names = self._row_names.get(facts.id) or [facts.clip.name]
        for name in names:
            row = self._changed.get(name, self._before.get(name, NO_CORRECTION))
            cells: dict[str, Any] = {field: value if name == names[-1] else None}
            self._changed[name] = row._replace(**cells)

    def clips_of(self, speaker: str) -> list[ClipFacts]:
        """Those that were written: the listed ones in order, then any whose source is gone."""
        store, decider = self._store, self._decider
        listed = store.facts_where(
            "decisions.speaker = ? ORDER BY position", speaker, joined=_IN_INDEX
        )
        recognised = store.facts_where("tracks.person = ?", speaker)
        corrected = [facts for facts, _ in decider.corrected.values()]
        each = {facts.id: facts for facts in (*listed, *recognised, *corrected)}.values()
        return [facts for facts in each if facts.clip.frames and decider.speaker(facts) == speaker]

    def move_speaker(self, speaker: str, split: str) -> None:
        """Put all their clips in one split, with as few cells as that takes."""
        clips = self.clips_of(speaker)
        for facts in clips:
            self.set(facts, "split", None)
        self._decide_again()
        if self._only_split(clips) != split:
            self._fix_split(speaker, split)

    def taken_along(self, speaker: str) -> list[str]:
        """The other speakers whom the plan moves."""
        before, now = self._first_placement, self._decider.placement
        others = sorted({*before.corrected, *now.corrected} - {speaker})
        moved = (name for name in others if before(name).split != now(name).split)
        return [name for name in moved if self.clips_of(name)]

    def usual_speaker(self, facts: ClipFacts) -> str:
        """The name that most other clips of this one's person have, or else the person's own."""
        others = self._store.facts_where(
            "tracks.person = ? AND frames AND clips.id != ?", facts.person, facts.id
        )
        names = Counter(map(self._decider.speaker, others))
        return max(sorted(names), key=names.__getitem__, default=facts.person)

    def move_clip(self, facts: ClipFacts, split: str) -> bool:
        """Gives whether its speaker moves too. One whom the user's tables divide does not."""
        speaker = self._decider.speaker(facts)
        if self._decider.placement(speaker).is_divided:
            self.set(facts, "split", split)
            return False
        self.move_speaker(speaker, split)
        return True

    def give(self, clips: Sequence[ClipFacts], speaker: str, split: str | None = None) -> None:
        """Give some of one speaker's clips to another, whose split they take.

        If nobody has that name, they go to `split`, or else where that name belongs.
        """
        former = self._decider.speaker(clips[0])
        if former == speaker:
            return
        theirs, former_split = self.clips_of(speaker), self.split_of(former)
        self._note_join(clips, Former(former, former_split), speaker, is_new=not theirs)
        split = self._only_split(theirs) if theirs else split
        wanted = {name: self.split_of(name) for name in self._relatives(former, speaker)}
        wanted |= {former: former_split, speaker: split}
        followers = [(facts, self._decider.speaker(facts)) for facts in self._followers(clips)]
        for facts in clips:
            is_own = speaker == facts.person and not facts.follows
            self.set(facts, "speaker", None if is_own else speaker)
            if former_split or split:
                self.set(facts, "split", None)
        self._decide_again()
        for facts, name in followers:
            if self._decider.speaker(facts) != name:
                self.set(facts, "speaker", name)
        if followers:
            self._decide_again()
        self._keep_in_place({name: own for name, own in wanted.items() if own})

    def separate(self, speaker: str, tracks: Collection[tuple[bytes, int]]) -> list[str]:
        """Take some face tracks from a speaker, and give the names that they then have.

        Those that were joined to the speaker get back the name and the split that they had. The
        rest are someone new, in the same split.
        """
        people, parts = people_of(self._store, speaker), defaultdict(list)
        someone_new = Former(self._unused(speaker), self.split_of(speaker))
        for facts in self.clips_of(speaker):
            if (facts.source, facts.clip.face) in tracks:
                former = people.get(facts.person)
                parts[former if former and former.speaker != speaker else someone_new].append(facts)
        for former, clips in parts.items():
            self.give(clips, *former)
        return list(dict.fromkeys(former.speaker for former in parts))

    def split_of(self, speaker: str) -> str | None:
        """The one that all their clips are in, if there is such."""
        return self._only_split(self.clips_of(speaker))

    def _keep_in_place(self, wanted: dict[str, str]) -> None:
        """A row that holds one of these speakers in their split may move another of them."""
        while astray := [
            name
            for name, split in wanted.items()
            if (clips := self.clips_of(name)) and self._only_split(clips) != split
        ]:
            self._fix_split(astray[0], wanted.pop(astray[0]))

    def _fix_split(self, speaker: str, split: str) -> None:
        """The row is one of the speaker's own person, so that a stray clip's is not moved too."""
        clips = self.clips_of(speaker)
        known = people_of(self._store, speaker) | self.joins.get(speaker, {})
        carrier = min(clips, key=lambda facts: known.get(facts.person, True) is not None)
        is_divided = self._decider.placement(speaker).is_divided
        for facts in clips:
            self.set(facts, "split", split if is_divided or facts is carrier else None)
        self._decide_again()

    def _note_join(
        self, clips: Sequence[ClipFacts], former: Former, speaker: str, *, is_new: bool
    ) -> None:
        before, theirs = people_of(self._store, former.speaker), people_of(self._store, speaker)
        for person in {facts.person for facts in clips} - theirs.keys():
            earlier = before.get(person)
            if not is_new:
                self.joins[speaker][person] = former
            elif not earlier or earlier.speaker != speaker:  # or they are back where they were
                self.joins[speaker][person] = earlier

    def _relatives(self, *speakers: str) -> list[str]:
        """The speakers who share a person with one of these."""
        query = """SELECT DISTINCT speaker FROM totals
            WHERE person IN (SELECT person FROM totals WHERE speaker = ?) ORDER BY 1"""
        return [name for own in speakers for name in self._store.database.column(query, own)]

    def _unused(self, speaker: str) -> str:
        known = "SELECT 1 FROM people WHERE name = ?1 UNION SELECT 1 FROM totals WHERE speaker = ?1"
        names = (f"{speaker}-{number}" for number in count(2))
        return next(name for name in names if not self._store.database.value(known, name))

    def _followers(self, clips: Sequence[ClipFacts]) -> list[ClipFacts]:
        """The other clips whose name may follow that of these."""
        numbers = {facts.id for facts in clips}
        return [
            facts
            for person in {facts.person for facts in clips}
            for facts in self._store.facts_where("tracks.person = ? AND follows NOT NULL", person)
            if facts.clip.frames and facts.id not in numbers
        ]

    def _only_split(self, clips: Sequence[ClipFacts]) -> str | None:
        splits = {self._decider.split(facts) or "train" for facts in clips}
        return splits.pop() if len(splits) == 1 else None

    def _decide_again(self) -> None:
        rows = {**self._before, **self._changed}
        filled = {name: row for name, row in rows.items() if row != NO_CORRECTION}
        self._decider = Decider(self._store, filled)
