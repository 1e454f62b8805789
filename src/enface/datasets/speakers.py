"""Who each face is, across some recordings.

A `speaker` column names a person. Otherwise a folder does, if its recordings show one face. Any
other face is the person whom it is most like, or someone new.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from enface.core.arrays import Floats
from enface.datasets.example import Example
from enface.datasets.splits import split_of_path
from enface.face.landmarks.appearance import TEXTURE_PIXELS, unit
from enface.face.tracking.rules import PEOPLE

# Each face is compared with no more people than this, so that time grows with the corpus alone.
_MOST_COMPARED = 10_000


class Appearance(NamedTuple):
    """A face, by its number in the recording whose path is `source`."""

    source: str
    face: int


Looks = Callable[[Appearance], Floats | None]
"""A face's look, if one was recorded."""


class Crowd:
    """The looks of the latest people, by name."""

    def __init__(self) -> None:
        self._looks = np.zeros((_MOST_COMPARED, TEXTURE_PIXELS), np.float32)
        self._names: list[str] = [""] * _MOST_COMPARED
        self._count = 0

    def add(self, name: str, look: Floats) -> None:
        place = self._count % _MOST_COMPARED
        self._looks[place], self._names[place] = unit(look), name
        self._count += 1

    def like(self, look: Floats, least: float) -> list[str]:
        """Those who are at least so like a look, the most alike first."""
        likeness = self._looks[: self._count] @ unit(look)
        found = np.flatnonzero(likeness >= least)
        return [self._names[place] for place in found[np.argsort(-likeness[found])]]


def person_folders(files: Iterable[str]) -> dict[str, str]:
    """For each recording in a subfolder: its first one that is neither a split's nor everyone's."""
    paths = {file: _without_splits(file) for file in files}
    levels = zip(*paths.values(), strict=False)
    depth = sum(1 for _ in takewhile(lambda folders: len(set(folders)) == 1, levels))
    return {file: path[depth] for file, path in paths.items() if len(path) > depth}


def _without_splits(file: str) -> list[str]:
    return [folder for folder in file.split("/")[:-1] if not split_of_path(f"{folder}/")]


def main_faces(seconds: Mapping[Appearance, float]) -> list[Appearance]:
    """The face in each recording that has the most of its clips."""
    ranked = sorted(seconds, key=seconds.__getitem__)
    return list({appearance.source: appearance for appearance in ranked}.values())


def name_speakers(
    seconds: Mapping[Appearance, float],
    recordings: Mapping[str, Example],
    folders: Mapping[str, str],
    looks: Looks,
    earlier: Mapping[Appearance, str],
) -> dict[Appearance, str]:
    """A name for each face that has some `seconds` of clips. Those of `earlier` runs stay."""
    mains = main_faces(seconds)
    given = {main: name for main in mains if (name := recordings[main.source].person)}
    names = {face: earlier[face] for face in seconds if face in earlier} | given
    if len(names) == len(seconds):
        return names
    names = _by_folder(mains, folders, looks) | names
    if len(names) == len(seconds):
        return names
    crowd, in_recording = Crowd(), defaultdict(set)
    for face, name in names.items():
        in_recording[face.source].add(name)
    for name, look in mean_looks(names, looks).items():
        crowd.add(name, look)
    for face in (face for face in seconds if face not in names):
        own, taken = looks(face), in_recording[face.source]
        alike = [] if own is None else crowd.like(own, PEOPLE.same_speaker)
        known = next((name for name in alike if name not in taken), None)
        names[face] = known or f"{recordings[face.source].name}/face-{face.face}"
        taken.add(names[face])
        if own is not None and known is None:
            crowd.add(names[face], own)
    return names


def mean_looks(names: Mapping[Appearance, str], looks: Looks) -> dict[str, Floats]:
    """The sum of each name's looks."""
    sums: dict[str, Floats] = {}
    for face, name in names.items():
        if (look := looks(face)) is not None:
            sums[name] = sums.get(name, 0) + look
    return sums


def _by_folder(
    mains: Iterable[Appearance], folders: Mapping[str, str], looks: Looks
) -> dict[Appearance, str]:
    members = defaultdict(list)
    for main in mains:
        if main.source in folders:
            members[folders[main.source]].append(main)
    names: dict[Appearance, str] = {}
    for folder, faces in members.items():
        total, count = np.zeros(TEXTURE_PIXELS), 0
        for look in map(looks, faces):
            if look is not None:
                total, count = total + look, count + 1
        # The sum of unit vectors gives the mean likeness of all their pairs.
        if count < 2 or (total @ total - count) / (count**2 - count) > PEOPLE.one_in_folder:
            names |= dict.fromkeys(faces, folder)
    return names
