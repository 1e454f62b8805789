"""Who was joined into a speaker, and what they were before. No list depends on this."""

from typing import NamedTuple

from enface.corpus.store.facts import Store


class Former(NamedTuple):
    """The name and the split that a person had. The split is None if it is not known."""

    speaker: str
    split: str | None = None


def people_of(store: Store, speaker: str) -> dict[str, Former | None]:
    """Those whom the speaker's clips were recognised as. The speaker's own come first, with None.

    Where the names were given by hand, the speaker's own is the one with most clips.
    """
    database = store.database
    query = "SELECT person FROM totals WHERE speaker = ? GROUP BY 1 ORDER BY sum(clips) DESC, 1"
    people = database.column(query, speaker)
    rows = database.execute("SELECT person, former, split FROM joins WHERE speaker = ?", [speaker])
    joined = {person: Former(*former) for person, *former in rows}
    people.sort(key=lambda person: (person != speaker, person in joined))
    found: dict[str, Former | None] = dict.fromkeys(people[:1])
    return found | {person: joined.get(person, Former(person)) for person in people[1:]}


def remember_joins(store: Store, speaker: str, people: dict[str, Former | None]) -> None:
    """Record the `people_of` a speaker. An undo needs nothing, since it only takes people away."""
    with store.database.transaction():
        for person, former in people.items():
            query = "DELETE FROM joins WHERE speaker = ? AND person = ?"
            store.database.execute(query, [speaker, person])
            if former:
                row = [speaker, person, *former]
                store.database.execute("INSERT INTO joins VALUES (?, ?, ?, ?)", row)
