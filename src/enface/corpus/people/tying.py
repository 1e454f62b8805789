"""Tying new people to their doubles, so that a correction that moves one moves the other too.

A tie is recorded when a person arrives. None ever links two people who were there before, so a new
recording moves nobody.
"""

from collections.abc import Callable, Iterable, Set

from scipy.cluster.hierarchy import DisjointSet

from enface.corpus.store.facts import Store
from enface.datasets.identity import IDENTITY

_EVERYONE_EARLIER = ""  # which is nobody's name


def tie_newcomers(
    store: Store,
    newcomers: Set[str],
    lookalikes: Iterable[tuple[str, str, float]],
    is_moved: Callable[[str], bool],
) -> None:
    """People who are probably one are tied both ways.

    Most weaker matches are strangers, whom a move must not drag along. But a newcomer has no split
    to lose, and follows even a weak match if that is the best one, and corrections have moved them.
    """
    probable = IDENTITY.probable_among(store.database.value("SELECT count(*) FROM people"))
    groups, ties = DisjointSet([_EVERYONE_EARLIER, *newcomers]), []
    for person, other, log_odds in sorted(lookalikes, key=lambda link: (-link[2], link)):
        nodes = (name if name in newcomers else _EVERYONE_EARLIER for name in (person, other))
        if log_odds >= probable:
            if groups.merge(*nodes):
                ties += [(person, other), (other, person)]
        elif (person in newcomers) != (other in newcomers):
            earlier, new = (other, person) if person in newcomers else (person, other)
            if groups.merge(*nodes) and is_moved(earlier):
                ties.append((earlier, new))
    store.database.executemany("INSERT OR IGNORE INTO ties VALUES (?, ?)", ties)
