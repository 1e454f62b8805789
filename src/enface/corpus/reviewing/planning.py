"""Working out which cells of corrections.csv an action of the user's must change.

A split is given by a row of one clip, and holds for its speaker. So whenever clips change hands,
the plan asks the decider where everyone would be, and adds what keeps them where they were.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count
from typing import Any

from enface.corpus.corrections import NO_CORRECTION, Correction, Corrections
from enface.corpus.deciding import Decider
from enface.corpus.reviewing.edits import Edit, Value
from enface.corpus.store.facts import ClipFacts, Store

_IN_INDEX = "JOIN decisions ON decisions.clip = clips.id"


class Plan:
    """Changes a copy of the `corrections`, of which `decider` and the store's index are."""

    def __init__(self, store: Store, corrections: Corrections, decider: Decider) -> None:
        self._store, self._before, self._decider = store, corrections.rows, decider
        self._changed: dict[str, Correction] = {}
        self._row_names = decider.row_names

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
            for facts in clips if self._decider.placement(speaker).is_divided else clips[:1]:
                self.set(facts, "split", split)
            self._decide_again()

    def move_clip(self, facts: ClipFacts, split: str) -> bool:
        """Gives whether its speaker moves too. One whom the user's tables divide does not."""
        speaker = self._decider.speaker(facts)
        if self._decider.placement(speaker).is_divided:
            self.set(facts, "split", split)
            return False
        self.move_speaker(speaker, split)
        return True

    def give(self, clips: Sequence[ClipFacts], speaker: str, *, stays: bool = True) -> None:
        """Give some of one speaker's clips to another, whose split they take.

        If nobody has that name, they stay in their split, or else go where that name belongs.
        """
        former = self._decider.speaker(clips[0])
        if former == speaker:
            return
        former_split, theirs = self._only_split(self.clips_of(former)), self.clips_of(speaker)
        split = self._only_split(theirs) if theirs else former_split if stays else None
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
        for name, wanted in ((speaker, split), (former, former_split)):
            if wanted and (own := self.clips_of(name)) and self._only_split(own) != wanted:
                self.move_speaker(name, wanted)

    def separate(self, speaker: str, tracks: Collection[tuple[bytes, int]]) -> list[str]:
        """Take some face tracks from a speaker, and give the names that they then have.

        Those that were joined to the speaker get their own names back. The rest are someone new.
        """
        by_person = defaultdict(list)
        for facts in self.clips_of(speaker):
            if (facts.source, facts.clip.face) in tracks:
                by_person[facts.person].append(facts)
        names = []
        for person, clips in by_person.items():
            names.append(self._unused(speaker) if person == speaker else person)
            self.give(clips, names[-1], stays=person == speaker)
        return names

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
