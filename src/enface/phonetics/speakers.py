"""Who speaks in each video, and how far apart their eyes are."""

import re
from collections.abc import Mapping
from pathlib import Path

from enface.core.arrays import Floats
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike
from enface.core.tables import read_table
from enface.datasets.identity import Roster, Traits
from enface.datasets.speakers import FaceTrack, name_speakers, person_folders
from enface.phonetics.videos import ClipList
from enface.text import columns

_LEAST_EYE_DISTANCE_MM = 35
_MOST_EYE_DISTANCE_MM = 90
_DISTANCE = ("eye_distance", "eye_distance_mm", "distance", "ipd", "mm")
_PLAUSIBLE = f"must be {_LEAST_EYE_DISTANCE_MM} to {_MOST_EYE_DISTANCE_MM} millimetres"


class Speakers:
    """What the user's tables say: each video's speaker among `names`, and its `eye_distances`."""

    def __init__(
        self, videos: ClipList, table: PathLike | None, eye_distance: float | PathLike | None
    ) -> None:
        self._videos = videos
        self.names = [""] * len(videos.names) if table is None else _named(videos, table)
        self.eye_distances: list[float | None] = [None] * len(self.names)
        if number := re.fullmatch(r"(-?[\d.,]*\d|nan|inf)\s*(mm)?", str(eye_distance)):
            text = number[1].replace(",", ".")
            if (
                text.count(".") > 1
                or not _LEAST_EYE_DISTANCE_MM <= float(text) <= _MOST_EYE_DISTANCE_MM
            ):
                raise UsageError(f"`eye_distance` {_PLAUSIBLE}, not {eye_distance}")
            self.eye_distances = [float(text)] * len(self.names)
        elif eye_distance is not None:
            known = _read_distances(Path(str(eye_distance)))
            for place, path in enumerate(videos.paths):
                key = _speaker_of(path, self.names[place], known, eye_distance)
                self.names[place] = self.names[place] or known[key][0]
                self.eye_distances[place] = known[key][1]

    def completed(self, looks: Mapping[int, Floats]) -> dict[int, str]:
        """A name for each video that has a look: as in a corpus, by folder and by face."""
        files = self._videos.names
        folders = person_folders(files)
        tracks = [
            FaceTrack(file, 1, str(Path(file).with_suffix("")), name, folders.get(file, ""))
            for file, name in ((files[place], self.names[place]) for place in looks)
        ]
        traits = dict(zip(tracks, map(Traits, looks.values()), strict=True))
        names = name_speakers(tracks, traits.__getitem__, Roster())
        if len(set(names)) == 1 and not any(self.names) and not folders:
            return dict.fromkeys(looks, self._videos.folder.name)
        return dict(zip(looks, names, strict=True))


def _named(videos: ClipList, table: PathLike) -> list[str]:
    names = []
    for rows in videos.rows_of_each(table, read_table(table, [columns.CLIP, columns.PERSON])):
        if other := next((row for row in rows if row["person"] != rows[0]["person"]), None):
            raise InputError(f"{other.where}: {other['clip']} was already given another speaker")
        names.append(rows[0]["person"] if rows else "")
    return names


def _read_distances(table: Path) -> dict[str, tuple[str, float]]:
    """Each speaker's name and distance, by the name in lower case."""
    known: dict[str, tuple[str, float]] = {}
    for row in read_table(table, [(*columns.PERSON, *columns.CLIP), _DISTANCE]):
        name, millimetres = row["person"], row.number("eye_distance")
        if not _LEAST_EYE_DISTANCE_MM <= millimetres <= _MOST_EYE_DISTANCE_MM:
            raise InputError(f"{row.where}: the eye distance {_PLAUSIBLE}")
        if known.setdefault(name.casefold(), (name, millimetres))[1] != millimetres:
            raise InputError(f"{row.where}: {name} was already given another distance")
    return known


def _speaker_of(video: Path, given: str, known: Mapping[str, object], table: object) -> str:
    """The one that is `given`, or whose name starts the video's or is that of a folder above it."""
    if given:
        if given.casefold() not in known:
            raise InputError(f"{table}: lacks the speaker {given}")
        return given.casefold()
    name = video.name.casefold()
    starts = [name[: mark.start()] for mark in re.finditer(r"[-_ .]|$", name)]
    folders = [folder.name.casefold() for folder in video.absolute().parents]
    longest = [start for start in starts if start in known][-1:]
    fitting = sorted({key for key in (*longest, *folders) if key and key in known})
    if not fitting:
        raise InputError(
            f"{table}: names no speaker that {video} or a folder above it is named for"
        )
    if len(fitting) > 1:
        raise InputError(
            f"{video}: could be of speaker {' or '.join(fitting)} in {table}; "
            "say which with `speakers`"
        )
    return fitting[0]
