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
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for clip in clips:
            self._by_stem[_parts(clip)[-1]].append(clip)

    def named_by(self, row: Row) -> list[str]:
        """The clips in a row's `clip`: more than one only if they differ in their suffix alone."""
        given = row["clip"].replace("\\", "/").removeprefix("./")
        wanted = _parts(given)
        candidates = {clip: _parts(clip) for clip in self._by_stem.get(wanted[-1], ())}
        matches = (
            [clip for clip in candidates if given in (clip, _without_suffix(clip))]
            or [clip for clip, parts in candidates.items() if parts == wanted]
            or [clip for clip, parts in candidates.items() if _end_alike(parts, wanted)]
        )
        if len(set(map(_without_suffix, matches))) > 1:
            raise InputError(
                f"{row.where}: {given} could be {matches[0]} or {matches[1]}; give its whole path"
            )
        return matches


def _without_suffix(path: str) -> str:
    stem, dot, suffix = path.rpartition(".")
    return stem if dot + suffix.lower() in VIDEO_SUFFIXES else path


def _parts(path: str) -> list[str]:
    # macOS stores an accent apart from its letter, and a keyboard types them as one.
    return unicodedata.normalize("NFC", _without_suffix(path)).casefold().split("/")


def _end_alike(first: list[str], second: list[str]) -> bool:
    return first[-len(second) :] == second[-len(first) :]
