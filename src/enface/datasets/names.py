"""Which clips the rows of a user's table name."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from enface.core.errors import InputError
from enface.core.tables import Row
from enface.datasets.listing import VIDEO_SUFFIXES

_ABSOLUTE = re.compile(r"/|[a-z]:/")


class ClipNames:
    """A row names a clip by its path, with or without the suffix, in any letter case.

    The end of the path is enough if only one clip ends so. More folders may precede it, if they
    are those that the clips' `folder` is in: that is how a whole corpus's table serves a subfolder.
    `folder` is None where it is not known.
    """

    def __init__(self, clips: Iterable[str], folder: Path | None) -> None:
        self._folder = folder
        places = [] if folder is None else [folder.absolute(), folder.resolve()]
        self._places = {_normalized(place) for place in places}
        # By whole path, since in corpora such as LRS3 thousands of clips share a file name.
        self._by_path: dict[str, list[str]] = defaultdict(list)
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        for clip in clips:
            path, *endings = _endings(clip)
            self._by_path[path].append(clip)
            for ending in endings:
                self._by_ending[ending].append(clip)

    def match(self, rows: Sequence[Row]) -> list[list[str]]:
        """Each row's clips: more than one only if they differ in their suffix alone."""
        given = [posixpath.normpath(row["clip"].replace("\\", "/")) for row in rows]
        splits = [list(self._prefixed(path)) for path in given]
        prefixes = {prefix for options in splits for prefix, _ in options}
        own = {prefix for prefix in prefixes if self._leads_here(prefix, rows[0].folder)}
        if not own and not any(_endings(path)[0] in self._by_path for path in given):
            own = self._former_place(splits)
        # In a table of the corpus above, a path without our folder is some other clip's.
        is_from_above = any(not _ABSOLUTE.match(prefix) for prefix in own)
        whole_paths = {_endings(path)[0] for path in given}
        matches = []
        for row, path, options in zip(rows, given, splits, strict=True):
            clips = next((clips for prefix, clips in options if prefix in own), [])
            key = _endings(path)[0]
            if not clips and not is_from_above:
                ending_so = self._by_ending.get(key, ())
                clips = self._by_path.get(key) or [
                    clip for clip in ending_so if _endings(clip)[0] not in whole_paths
                ]
            matches.append(_unambiguous(row, path, clips))
        return matches

    def _prefixed(self, path: str) -> Iterator[tuple[str, list[str]]]:
        """Each way to read a path as some folders and then a clip's whole path."""
        whole, *endings = _endings(path)
        for ending in endings:
            if ending in self._by_path:
                yield whole[: -len(ending) - 1], self._by_path[ending]

    def _leads_here(self, prefix: str, table_folder: Path) -> bool:
        from_table = _normalized((table_folder / prefix).absolute())
        return any(
            place in (prefix, from_table) or place.endswith(f"/{prefix}") for place in self._places
        )

    def _former_place(self, splits: list[list[tuple[str, list[str]]]]) -> set[str]:
        """Where the clips were when the table was made, on another disk or machine."""
        longest = [options[0] for options in splits if options]
        prefixes = {prefix for prefix, _ in longest}
        if self._folder is not None:
            name = "/" + _folded(self._folder.resolve().name)
            namesakes = {p for p in prefixes if _ABSOLUTE.match(p) and p.endswith(name)}
            if len(namesakes) == 1 and not os.path.exists(next(iter(namesakes))):  # noqa: PTH110
                return namesakes
        if len(prefixes) != 1:
            return set()
        if self._folder is None:
            return prefixes
        (prefix,) = prefixes
        is_a_neighbour = prefix.rpartition("/")[2] in _folder_names(self._folder.resolve().parent)
        # A bare file name, such as 001, says too little: another folder may have the same.
        is_telling = all("/" in clips[0] for _, clips in longest)
        return prefixes if _ABSOLUTE.match(prefix) and is_telling and not is_a_neighbour else set()


def _unambiguous(row: Row, given: str, clips: list[str]) -> list[str]:
    exact = [
        clip for clip in clips if f"/{given}".endswith((f"/{clip}", f"/{_without_suffix(clip)}"))
    ]
    matches = sorted(exact or clips)
    if len(set(map(_without_suffix, matches))) > 1:
        raise InputError(
            f"{row.where}: {given} could be {matches[0]} or {matches[1]}; give its whole path"
        )
    return matches


def _normalized(path: Path) -> str:
    return _folded(posixpath.normpath(path.as_posix()))


def _folder_names(folder: Path) -> set[str]:
    return {_folded(path.name) for path in folder.glob("*/")}


def _without_suffix(path: str) -> str:
    stem, dot, suffix = path.rpartition(".")
    return stem if dot + suffix.lower() in VIDEO_SUFFIXES else path


def _endings(path: str) -> list[str]:
    """The path as it is compared, and then what is left without each of its leading folders."""
    parts = _folded(_without_suffix(path)).split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _folded(path: str) -> str:
    # macOS stores an accent apart from its letter, and a keyboard types them as one.
    return unicodedata.normalize("NFC", path).casefold()
