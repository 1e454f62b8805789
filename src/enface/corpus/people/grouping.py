"""Grouping people who may be the same, so that each group can go to one split."""

from collections.abc import Mapping


class Groups:
    """At first each person is a group. Each group is named for one of its people.

    Parameters
    ----------
    seconds
        Everyone's time.
    placed
        The splits of those who have one.
    shares
        Of the time, for each split but `train`.
    """

    def __init__(
        self, seconds: Mapping[str, float], placed: Mapping[str, str], shares: Mapping[str, float]
    ) -> None:
        self.seconds, self.placed = dict(seconds), dict(placed)
        self._joined: dict[str, str] = {}
        total = sum(seconds.values())
        filled = dict.fromkeys(["train", *shares], 0.0)
        for person, split in placed.items():
            filled[split] = filled.get(split, 0) + seconds[person]
        self._empty_splits = sum(not filled[split] for split in ["train", *shares])
        # A split that has half its share is no reason to risk a leak.
        self._wanted = sum(max(share * total - 2 * filled[s], 0) for s, share in shares.items())
        self._largest_useful = total * min(shares.values())
        free = [own for person, own in seconds.items() if person not in placed]
        self._free_groups = sum(map(bool, free))
        self._useful = sum(map(self._useful_part, free))

    def group_of(self, person: str) -> str:
        path = []
        while person in self._joined:
            path.append(person)
            person = self._joined[person]
        self._joined |= dict.fromkeys(path, person)
        return person

    def join(self, one: str, other: str, *, if_affordable: bool = False) -> bool:
        """Gives whether the two now share a split. Nobody who has a split is moved.

        With `if_affordable`, they stay apart if too little would be left to fill the splits.
        """
        one, other = self.group_of(one), self.group_of(other)
        if one == other or (one in self.placed and other in self.placed):
            return self.placed.get(one) == self.placed.get(other)
        if other in self.placed:
            one, other = other, one
        before = [self.seconds[group] for group in (one, other) if group not in self.placed]
        after = [] if one in self.placed else [sum(before)]
        free_groups = self._free_groups - sum(map(bool, before)) + sum(map(bool, after))
        useful = self._useful - sum(map(self._useful_part, before))
        useful += sum(map(self._useful_part, after))
        if if_affordable and (
            free_groups < min(self._empty_splits, self._free_groups)
            or useful < min(self._wanted, self._useful) - 1e-6
        ):
            return False
        self._free_groups, self._useful = free_groups, useful
        self._joined[other] = one
        self.seconds[one] += self.seconds.pop(other)
        return True

    def _useful_part(self, seconds: float) -> float:
        """A group that is larger than a share cannot help to fill it."""
        return seconds if seconds <= self._largest_useful else 0.0
