"""Who each face is, across some recordings.

A `speaker` column names a person. Otherwise a folder does, if its recordings show one person. Any
other face is the person whom it matches best, or someone new.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from enface.datasets.identity import IDENTITY, Roster, Traits
from enface.datasets.splits import split_folder


class FaceTrack(NamedTuple):
    """One face through one recording, and what is known of who it is.

    Attributes
    ----------
    source, face
        The recording's path, and the face's number in it.
    new_name
        What to call the person if they are nobody known.
    given, folder
        The name that a table gives, and the recording's `person_folders` entry. Both are for the
        recording's main face only.
    earlier
        The name that it had before its recording changed.
    """

    source: str
    face: int
    new_name: str
    given: str = ""
    folder: str = ""
    earlier: str = ""


TraitsOf = Callable[[FaceTrack], Traits]


def person_folders(files: Iterable[str]) -> dict[str, str]:
    """For each recording in a subfolder: its first one that is neither a split's nor everyone's."""
    files = list(files)
    paths = {
        parent: [name for name in parent.split("/") if name and not split_folder(f"{name}/")]
        for parent in {file.rpartition("/")[0] for file in files}
    }
    levels = zip(*paths.values(), strict=False)
    depth = sum(1 for _ in takewhile(lambda folders: len(set(folders)) == 1, levels))
    own = {parent: path[depth] for parent, path in paths.items() if len(path) > depth}
    return {file: folder for file in files if (folder := own.get(file.rpartition("/")[0]))}


def name_speakers(tracks: Sequence[FaceTrack], traits_of: TraitsOf, roster: Roster) -> list[str]:
    """A name for each track. The `roster` has the people who are known, and learns from these."""
    names = [track.given or _earlier_name(track, traits_of, roster) for track in tracks]
    in_folder = defaultdict(list)
    for number, track in enumerate(tracks):
        if names[number]:
            roster.add(names[number], traits_of(track))
        elif track.folder:
            in_folder[track.folder].append(number)
    for folder, numbers in in_folder.items():
        members = ((number, traits_of(tracks[number])) for number in numbers)
        for number in _of_the_folder_s_person(members, roster.traits(folder)):
            names[number] = folder
            roster.add(folder, traits_of(tracks[number]))

    unnamed = [number for number, name in enumerate(names) if not name]
    in_recording: dict[str, set[str]] = {tracks[number].source: set() for number in unnamed}
    for track, name in zip(tracks, names, strict=True):
        if track.source in in_recording:
            in_recording[track.source].add(name)
    for number in unnamed:
        track = tracks[number]
        traits, taken = traits_of(track), in_recording[track.source]
        matches = roster.matches(traits, IDENTITY.same_speaker)
        known = next((name for name in matches if name not in taken), None)
        names[number] = known or roster.unused(track.new_name)
        taken.add(names[number])
        roster.add(names[number], traits)
    return names


def _earlier_name(track: FaceTrack, traits_of: TraitsOf, roster: Roster) -> str:
    is_same = track.earlier and _may_be_one(roster.traits(track.earlier), traits_of(track))
    return track.earlier if is_same else ""


def _of_the_folder_s_person(members: Iterable[tuple[int, Traits]], known: Traits) -> list[int]:
    """Those members who are the folder's own person, if it has one. `known` is from earlier."""
    if not known.is_empty:
        return [number for number, traits in members if _may_be_one(known, traits)]
    people, numbers_of, undescribed = Roster(), defaultdict(list), []
    for number, traits in members:
        if traits.is_empty:
            undescribed.append(number)
            continue
        person = next(iter(people.matches(traits, IDENTITY.same_if_expected)), str(number))
        people.add(person, traits)
        numbers_of[person].append(number)
    own = undescribed + max(numbers_of.values(), key=len, default=[])
    total = len(undescribed) + sum(map(len, numbers_of.values()))
    return own if len(own) >= IDENTITY.folder_share * total else []


def _may_be_one(known: Traits, new: Traits) -> bool:
    return known.is_empty or new.is_empty or known.log_odds(new) >= IDENTITY.same_if_expected
