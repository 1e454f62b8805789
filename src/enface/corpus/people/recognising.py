"""Giving each new face track a person."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence

from enface.corpus.deciding import Decider
from enface.corpus.people.descriptors import traits_of
from enface.corpus.people.tying import tie_newcomers
from enface.corpus.store.facts import Store
from enface.datasets.identity import Roster, Traits
from enface.datasets.layouts.base import plain_name
from enface.datasets.speakers import FaceTrack, name_speakers, person_folders


def recognise_people(store: Store, corrected: Callable[[], Decider]) -> None:
    """Name the tracks that are new, or that a table names anew. `corrected` gives the decider."""
    database = store.database
    former_splits = _release_renamed_tracks(store)
    tracks = _new_tracks(store)
    if not tracks:
        return

    def traits(track: FaceTrack) -> Traits:
        return traits_of(store, os.fsencode(track.source), track.face)

    stored = database.execute("SELECT * FROM traits ORDER BY rowid")
    roster = Roster((name, Traits.from_blobs(*blobs)) for name, *blobs in stored)
    earlier, decider = set(database.column("SELECT person FROM traits")), corrected()
    names = name_speakers(tracks, traits, roster)
    leaders = _leaders(store, decider, tracks, names)
    database.executemany(
        """UPDATE tracks SET person = ?1, is_given = ?2, is_new = 0,
            follows = CASE WHEN person = ?1 THEN follows ELSE ?3 END
        WHERE source = ?4 AND face = ?5""",
        (
            (name, bool(track.given), leaders.get(track), os.fsencode(track.source), track.face)
            for track, name in zip(tracks, names, strict=True)
        ),
    )
    first_splits = dict.fromkeys(roster.changed) | {
        name: split
        for track, name in zip(tracks, names, strict=True)
        if former_splits and (split := former_splits.get(track.source))
    }
    query = "INSERT OR IGNORE INTO people (name, first_split) VALUES (?, ?)"
    database.executemany(query, first_splits.items())
    described = ((name, roster.traits(name)) for name in roster.changed)
    database.executemany(
        "REPLACE INTO traits VALUES (?, ?, ?)",
        ((name, *own.to_blobs()) for name, own in described if not own.is_empty),
    )
    lookalikes = list(roster.lookalikes())
    # Two people who once looked alike stay so, however their means move.
    database.executemany(
        """INSERT INTO lookalikes VALUES (min(?1, ?2), max(?1, ?2), ?3)
        ON CONFLICT (person, other) DO UPDATE SET log_odds = max(log_odds, excluded.log_odds)""",
        lookalikes,
    )
    tie_newcomers(store, roster.changed.keys() - earlier, lookalikes, decider.placement.is_moved)


def folders_of(store: Store) -> dict[str, str]:
    """The `person_folders` of the recordings that are present. A word's folder is no person's."""
    if store.options.plan.is_by_word:
        return {}
    present = store.database.execute("SELECT source FROM recordings WHERE is_present")
    return person_folders(os.fsdecode(source) for (source,) in present)


def _release_renamed_tracks(store: Store) -> dict[str, str]:
    """Unname the tracks whose row in a table has changed. Gives their splits, by recording."""
    database = store.database
    rows = database.execute("""
        SELECT source, person, first_split
        FROM tracks JOIN recordings USING (source) JOIN people ON people.name = person
        WHERE is_main AND is_present AND (is_given OR speaker != '') AND person != speaker
    """).fetchall()
    query = "UPDATE tracks SET person = NULL, is_new = 1 WHERE source = ? AND is_main"
    database.executemany(query, [row[:1] for row in rows])
    for person in {row[1] for row in rows}:
        if not database.value("SELECT 1 FROM tracks WHERE person = ?", person):
            database.execute("DELETE FROM people WHERE name = ?", [person])
            database.execute("DELETE FROM traits WHERE person = ?", [person])
            database.execute("DELETE FROM lookalikes WHERE ? IN (person, other)", [person])
            database.execute("DELETE FROM ties WHERE ? IN (leader, follower)", [person])
    return {os.fsdecode(source): split for source, _, split in rows}


def _new_tracks(store: Store) -> list[FaceTrack]:
    """In a migrated corpus, those of recordings that are gone count too, if they have a name."""
    if not store.database.value("SELECT 1 FROM tracks WHERE is_new"):
        return []
    folders = folders_of(store)
    plain = {folder: plain_name(folder) for folder in set(folders.values())} | {"": ""}
    layout, tracks = store.options.plan, []
    for key, face, is_main, earlier, name, given in store.database.execute("""
        SELECT source, face, is_main, person, name, speaker
        FROM tracks JOIN sources USING (source) JOIN recordings USING (source)
        WHERE is_new AND (is_present OR person IS NOT NULL) ORDER BY name, face
    """):
        source = os.fsdecode(key)
        given, folder = (given, plain[folders.get(source, "")]) if is_main else ("", "")
        new_name = f"{layout.name_without_split(name)}/face-{face}"
        tracks.append(FaceTrack(source, face, new_name, given, folder, earlier or ""))
    return tracks


def _leaders(
    store: Store, decider: Decider, tracks: Sequence[FaceTrack], names: Sequence[str]
) -> dict[FaceTrack, str]:
    """For each new track that is most like one that the user has renamed: a clip of that one.

    The new track then takes whatever name corrections give the old, for as long as they do.
    """
    renamed = {facts.person for facts, own in decider.corrected.values() if own.speaker}
    arrivals = defaultdict(list)
    for track, name in zip(tracks, names, strict=True):
        if name in renamed and name != track.earlier:
            arrivals[name].append(track)
    leaders = {}
    for person, new in arrivals.items():
        known: dict[str | None, tuple[str | None, Traits]] = {}  # by corrected name
        clips = store.facts_where("tracks.person = ? AND frames ORDER BY clips.id DESC", person)
        for facts in {(own.source, own.clip.face): own for own in clips}.values():
            leader = facts.clip.name if decider.renamed_track(facts) else facts.follows
            speaker = decider.renamed_track(facts) or decider.followed.get(leader or "")
            first, so_far = known.get(speaker, (speaker and leader, Traits()))
            known[speaker] = (
                first,
                so_far.merged(traits_of(store, facts.source, facts.clip.face or 0)),
            )
        for track in new:
            own = traits_of(store, os.fsencode(track.source), track.face)
            leader, _ = max(known.values(), key=lambda pair: pair[1].log_odds(own))
            if leader:
                leaders[track] = leader
    return leaders
