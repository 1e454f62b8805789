"""Each person's first split. It is drawn from the facts alone, once, and recorded."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from enface.corpus.deciding import Decider
from enface.corpus.people.grouping import Groups
from enface.corpus.people.recognising import folders_of
from enface.corpus.store.facts import FIXED_SPLIT, SHARES, Store
from enface.datasets.identity import IDENTITY
from enface.datasets.layouts.recipe import Recipe
from enface.datasets.splits import share_out

PARTED_FOLDERS = "parted folders"
"""The note of the folders whose people could not all be kept in one split."""
_SPARE_VAL_SHARE = 0.02

logger = logging.getLogger(__name__)


class _Person(NamedTuple):
    """`fixed` has their seconds by each recording's own split, which may be empty."""

    name: str
    first_split: str | None
    is_spare_val: bool
    fixed: dict[str, float]

    @property
    def split(self) -> str | None:
        """The one that they have, if any. A split that is given outweighs one that was drawn."""
        given = {split: seconds for split, seconds in self.fixed.items() if split}
        if not given or self.first_split in given:
            return self.first_split
        return max(given, key=given.__getitem__)

    @property
    def is_only_in_training(self) -> bool:
        return self.fixed.keys() <= {"", "train"} and self.split in (None, "train")


def place_people(store: Store) -> None:
    """Draw a split for whoever lacks one, and bring each person's `home` up to date."""
    options, database = store.options, store.database
    asked = [options.val, options.test, options.split_by]
    if (earlier := store.note(SHARES)) not in (None, asked):
        if any(earlier[:2]):
            logger.warning(
                "all splits are drawn anew, since the last run had `val=%g`, `test=%g` and "
                "`split_by=%r`; a model that was trained before may have seen the new test clips",
                *earlier,
            )
        database.execute("UPDATE people SET first_split = NULL, is_spare_val = 0")
        database.execute("UPDATE recordings SET drawn_split = NULL, is_spare_val = 0")
        store.set_note(PARTED_FOLDERS, [])
    store.set_note(SHARES, asked)
    drawing = _Drawing(store)
    shares = {
        split: share for split, share in (("val", options.val), ("test", options.test)) if share
    }
    if shares and options.split_by == "speaker":
        drawing.draw_people(shares)
    elif shares:
        drawing.draw_recordings(shares)
    if isinstance(options.plan, Recipe):
        drawing.ensure_validation()
    rows = []
    for person in _people(store):
        home, is_divided = _home(person, has_shares=bool(shares))
        rows.append((home, is_divided or options.split_by == "recording", person.name))
    database.executemany("UPDATE people SET home = ?, is_divided = ? WHERE name = ?", rows)


def _home(person: _Person, *, has_shares: bool) -> tuple[str, bool]:
    """The split of the person's clips that have none, and whether their others are elsewhere."""
    if person.is_spare_val:
        return "val", bool(person.fixed.keys() - {"", "train", "val"})
    # Where no shares are asked for, a table that lists the test clips leaves all others in train.
    home = (person.split or "train") if has_shares or "" not in person.fixed else ""
    return home, len({split or home or "train" for split in person.fixed}) > 1


def _people(store: Store) -> Iterator[_Person]:
    """Those who have clips in the recordings that are present."""
    rows = store.database.execute(f"""
        SELECT person, first_split, people.is_spare_val, fixed, seconds FROM (
            SELECT person, {FIXED_SPLIT} AS fixed, sum(seconds) AS seconds
            FROM tracks NOT INDEXED CROSS JOIN recordings USING (source)
            WHERE is_present GROUP BY 1, 2
        ) JOIN people ON name = person ORDER BY person""").fetchall()
    for (name, first_split, is_spare), own in groupby(rows, itemgetter(0, 1, 2)):
        yield _Person(name, first_split, bool(is_spare), dict(map(itemgetter(3, 4), own)))


class _Drawing:
    def __init__(self, store: Store) -> None:
        self._store, self._database = store, store.database

    def draw_people(self, shares: Mapping[str, float]) -> None:
        people = list(_people(self._store))
        splits = {person.name: person.split for person in people if person.split}
        if len(splits) < len(people):
            seconds = {person.name: self._kept[0][person.name] for person in people}
            splits = self._shared_out(seconds, splits, shares)
        rows = [
            (splits[person.name], person.name)
            for person in people
            if "" in person.fixed and not person.first_split and person.name in splits
        ]
        self._database.executemany("UPDATE people SET first_split = ? WHERE name = ?", rows)

    def draw_recordings(self, shares: Mapping[str, float]) -> None:
        fixed = self._recordings()
        if all(fixed.values()):
            return
        seconds = {name: own for name, own in self._kept[1].items() if own}
        placed = {name: fixed[name] for name in seconds if fixed[name]}
        splits = share_out(seconds, placed, val=shares.get("val", 0), test=shares.get("test", 0))
        rows = [(splits[name], os.fsencode(name)) for name in splits.keys() - placed.keys()]
        self._database.executemany("UPDATE recordings SET drawn_split = ? WHERE source = ?", rows)

    def ensure_validation(self) -> None:
        """No recipe trains without a val split, so a corpus that lacks one is given one."""
        database, options, shares = self._database, self._store.options, {"val": _SPARE_VAL_SHARE}
        present = "FROM tracks JOIN recordings USING (source) WHERE is_present"
        people = list(_people(self._store))
        if database.value(f"SELECT 1 {present} AND 'val' IN (split, drawn_split)") or any(
            person.first_split == person.split == "val" for person in people
        ):
            for table in ("people", "recordings"):
                database.execute(f"UPDATE {table} SET is_spare_val = 0 WHERE is_spare_val")
            return
        if any(person.is_spare_val or "val" in person.fixed for person in people):
            self._extend_spare_validation(people)
            return
        undivided = [person for person in people if person.is_only_in_training]
        if undivided and options.split_by == "speaker":
            seconds = {person.name: self._kept[0][person.name] for person in undivided}
            self._make_spare("people", "name", self._shared_out(seconds, {}, shares))
            return
        # The user's own splits already divide everyone, so this one may too.
        # With shares, a recording without a split goes where its person does.
        training = ["train"] if options.val or options.test else ["", "train"]
        names = [name for name, split in self._recordings().items() if split in training]
        seconds = {name: own for name in names if (own := self._kept[1][name])}
        splits = share_out(seconds, {}, val=_SPARE_VAL_SHARE, test=0)
        self._make_spare("recordings", "source", {os.fsencode(k): v for k, v in splits.items()})

    def _extend_spare_validation(self, people: Sequence[_Person]) -> None:
        """Whoever is probably one of its people, under another name, goes there too."""
        spare = {person.name for person in people if person.is_spare_val}
        others = {person.name for person in people if person.is_only_in_training} - spare
        query = "SELECT person, other FROM lookalikes WHERE log_odds >= ?"
        pairs = self._database.execute(query, [IDENTITY.probable_among(len(people))])
        alike = {name for pair in pairs if spare.intersection(pair) for name in pair}
        self._make_spare("people", "name", dict.fromkeys(alike & others, "val"))

    def _make_spare(self, table: str, key: str, splits: Mapping[Any, str]) -> None:
        rows = [[name] for name, split in splits.items() if split == "val"]
        self._database.executemany(f"UPDATE {table} SET is_spare_val = 1 WHERE {key} = ?", rows)

    def _shared_out(
        self, seconds: Mapping[str, float], placed: Mapping[str, str], shares: Mapping[str, float]
    ) -> dict[str, str]:
        """A split for everyone who has some seconds, or may be someone who has."""
        groups = Groups(seconds, placed, shares)
        probable = IDENTITY.probable_among(len(seconds))
        links = "SELECT * FROM lookalikes ORDER BY log_odds DESC, person, other"
        for person, other, log_odds in self._database.execute(links):
            if person in seconds and other in seconds:
                groups.join(person, other, if_affordable=log_odds < probable)
        self._join_by_folder(groups, seconds.keys(), placed.keys())
        sizes = {group: own for group, own in groups.seconds.items() if own}
        fixed = {group: split for group, split in groups.placed.items() if group in sizes}
        splits = share_out(sizes, fixed, val=shares.get("val", 0), test=shares.get("test", 0))
        splits |= groups.placed
        return {
            name: splits[group] for name in seconds if (group := groups.group_of(name)) in splits
        }

    @cached_property
    def _kept(self) -> tuple[dict[str, float], dict[str, float]]:
        """The seconds that are kept before any correction: by person, and by recording."""
        decide = Decider(self._store, {})
        by_person, by_recording = defaultdict[str, float](float), defaultdict[str, float](float)
        for facts in self._store.all_facts():
            if facts.clip.frames and not decide(facts).code:
                by_person[facts.person] += facts.clip.seconds
                by_recording[os.fsdecode(facts.source)] += facts.clip.seconds
        return by_person, by_recording

    def _recordings(self) -> dict[str, str]:
        """The fixed split of each that has clips."""
        rows = self._database.execute(f"""SELECT source, {FIXED_SPLIT}
            FROM tracks JOIN recordings USING (source) WHERE is_present AND is_main""")
        return {os.fsdecode(source): split for source, split in rows}

    def _join_by_folder(self, groups: Groups, people: Set[str], placed: Set[str]) -> None:
        """The weakest tie, since a folder may be a channel's. Those that are parted are noted."""
        folders, members = folders_of(self._store), defaultdict[str, dict[str, None]](dict)
        for source, person in self._database.execute(
            "SELECT source, person FROM tracks WHERE is_main"
        ):
            if person in people and (folder := folders.get(os.fsdecode(source))):
                members[folder][person] = None
        parted = set(self._store.note(PARTED_FOLDERS) or ())
        for folder, names in members.items():
            first = min(names, key=lambda name: name not in placed)
            for name in names:
                if name not in placed and not groups.join(first, name, if_affordable=True):
                    parted.add(folder)
        self._store.set_note(PARTED_FOLDERS, sorted(parted))
