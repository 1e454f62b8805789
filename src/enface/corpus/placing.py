"""Where each speaker's clips go, from people's recorded splits and the corrections.

A *person* is whom a face was recognised as. A *speaker* is the name that a clip has once the
corrections are obeyed. The order of the rows plays no part, so sorting a spreadsheet moves nobody.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from enface.corpus.corrections import Correction
from enface.corpus.store.facts import ClipFacts, Store

_CACHED_PEOPLE = 4096


class Placement(NamedTuple):
    """Where a speaker's clips go.

    Attributes
    ----------
    home
        The split of those whose recording has none of its own.
    is_spare_val
        Whether the speaker makes a recipe's val split, even with recordings that are given `train`.
    is_divided
        Whether the user's own tables or folders put the speaker in several splits.
        A correction's split then holds for its own clip alone.
    moved_to
        The split that corrections give to some of the speaker's clips, and so to all. If they give
        several, there is none, and each holds for its own clip.
    """

    home: str = ""
    is_spare_val: bool = False
    is_divided: bool = False
    moved_to: str | None = None

    @property
    def split(self) -> str:
        """That of a clip that is given none."""
        return self.moved_to or self.home or "train"


class Placements:
    """Call it with a speaker. `speaker_of` gives a clip's.

    A row's split moves the clip's speaker. It also moves the clip's person under any other name,
    and whoever is tied to that person as a double, unless they have a split in a row of their own.

    Attributes
    ----------
    corrected : dict
        The placements of the speakers whom corrections name or move.
    """

    def __init__(
        self,
        store: Store,
        rows: Iterable[tuple[ClipFacts, Correction]],
        speaker_of: Callable[[ClipFacts], str],
    ) -> None:
        self._store, self._speaker_of = store, speaker_of
        self._recorded = lru_cache(_CACHED_PEOPLE)(self._read)
        self._speakers_splits: dict[str, set[str]] = {}
        self._persons_splits: dict[str, set[str]] = {}
        seconds: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for facts, correction in sorted(rows, key=lambda row: row[0].id):
            speaker = speaker_of(facts)
            if correction.speaker or correction.split:
                seconds[speaker][facts.person] += facts.clip.seconds
            if correction.split:
                self._speakers_splits.setdefault(speaker, set()).add(correction.split)
                self._persons_splits.setdefault(facts.person, set()).add(correction.split)
        # A new name is placed as the person is who had most of its clips.
        self._origins = {
            speaker: speaker if self._recorded(speaker) else max(own, key=own.__getitem__)
            for speaker, own in seconds.items()
        }
        people = {person for own in seconds.values() for person in own}
        people.update(self._origins.values())
        homes = self._homes_of_doubles(people)
        self.corrected = {}
        for speaker in {*seconds, *self._persons_splits, *self._origins.values(), *homes}:
            placement, home = self._by_rows(speaker), homes.get(self._origins.get(speaker, speaker))
            self.corrected[speaker] = placement._replace(home=home or placement.home)

    def __call__(self, speaker: str) -> Placement:
        return self.corrected.get(speaker) or self._recorded(speaker) or Placement()

    def is_moved(self, person: str) -> bool:
        """Whether corrections have taken them out of their recorded split."""
        return self(self._name_of(person)).split != (self._recorded(person) or Placement()).split

    def _read(self, person: str) -> Placement | None:
        query = "SELECT home, is_spare_val, is_divided FROM people WHERE name = ?"
        row = self._store.database.execute(query, [person]).fetchone()
        return row and Placement(row[0], bool(row[1]), bool(row[2]))

    def _by_rows(self, speaker: str) -> Placement:
        """Their placement if nobody had a double."""
        origin = self._origins.get(speaker, speaker)
        placement = self._recorded(origin) or Placement()
        splits = (
            self._speakers_splits.get(speaker)
            or self._speakers_splits.get(origin)
            or self._persons_splits.get(origin)
            or set()
        )
        if len(splits) == 1 and not placement.is_divided:
            return placement._replace(moved_to=min(splits))
        return placement

    def _homes_of_doubles(self, people: Iterable[str]) -> dict[str, str]:
        """The split of each person who goes along with one of these, the nearest by ties."""
        homes: dict[str, str] = {}
        moved = deque[tuple[str, str]]()
        for person in filter(self._doubles, sorted(people)):
            placement = self._by_rows(self._name_of(person))
            has_left = placement.split != (self._recorded(person) or Placement()).split
            if has_left or placement.moved_to:
                homes[person] = ""  # the rows have placed them, and nobody takes them along
            if has_left:
                moved.append((person, placement.split))
        while moved:
            person, split = moved.popleft()
            for double in self._doubles(person):
                if double not in homes:
                    homes[double] = split
                    moved.append((double, split))
        return homes

    def _doubles(self, person: str) -> list[str]:
        query = "SELECT follower FROM ties WHERE leader = ? ORDER BY follower"
        return self._store.database.column(query, person)

    def _name_of(self, person: str) -> str:
        """Their own while any clip has it, and otherwise the one that most of their time has."""
        seconds: dict[str, float] = defaultdict(float)
        for facts in self._store.facts_where("tracks.person = ? AND frames", person):
            seconds[self._speaker_of(facts)] += facts.clip.seconds
        if person in seconds or not seconds:
            return person
        return max(sorted(seconds), key=seconds.__getitem__)
