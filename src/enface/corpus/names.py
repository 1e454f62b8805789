"""Which clips the rows of a user's table name."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from enface.errors import InputError
from enface.media.listing import VIDEO_SUFFIXES
from enface.tables import Row

CLIP_COLUMN = ("clip", "file", "source", "path", "id", "name")


class ClipNames:
    """A row names a clip by its path, with or without the suffix, in any letter case.

    The end of the path is enough if only one clip ends so, and more folders may precede it.
    """

    def __init__(self, clips: Iterable[str]) -> None:
        # By whole path, since in corpora such as LRS3 thousands of clips share a file name.
        self._by_path: dict[str, list[str]] = defaultdict(list)
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        for clip in clips:
            path, *endings = _endings(clip)
            self._by_path[path].append(clip)
            for ending in endings:
                self._by_ending[ending].append(clip)

    def named_by(self, row: Row) -> list[str]:
        """The clips in a row's `clip`: more than one only if they differ in their suffix alone."""
        given = row["clip"].replace("\\", "/").removeprefix("./")
        path, *endings = _endings(given)
        if same := self._by_path.get(path):
            matches = [clip for clip in same if given in (clip, _without_suffix(clip))] or same[:]
        else:
            shorter = [clip for ending in endings for clip in self._by_path.get(ending, ())]
            matches = sorted([*self._by_ending.get(path, ()), *shorter])
        if len(set(map(_without_suffix, matches))) > 1:
            raise InputError(
                f"{row.where}: {given} could be {matches[0]} or {matches[1]}; give its whole path"
            )
        return matches


def _without_suffix(path: str) -> str:
    stem, dot, suffix = path.rpartition(".")
    return stem if dot + suffix.lower() in VIDEO_SUFFIXES else path


def _endings(path: str) -> list[str]:
    """The path as it is compared, and then what is left without each of its leading folders."""
    # macOS stores an accent apart from its letter, and a keyboard types them as one.
    parts = unicodedata.normalize("NFC", _without_suffix(path)).casefold().split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
