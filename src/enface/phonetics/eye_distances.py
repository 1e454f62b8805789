"""Each video's true distance between the eyes, from a number or from a table by speaker."""

import re
from collections.abc import Sequence
from pathlib import Path

from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike
from enface.core.tables import read_table
from enface.text import columns

_LEAST_MM, _MOST_MM = 35, 90
_DISTANCE = ("eye_distance", "eye_distance_mm", "distance", "ipd", "mm")
_PLAUSIBLE = f"must be {_LEAST_MM} to {_MOST_MM} millimetres"


def eye_distances(given: float | PathLike | None, videos: Sequence[Path]) -> list[float | None]:
    """A video is of the speaker whose name starts its own, or else names a folder above it."""
    if given is None:
        return [None] * len(videos)
    if number := re.fullmatch(r"(-?[\d.,]*\d|nan|inf)\s*(mm)?", str(given)):
        millimetres = float(number[1].replace(",", ".", 1)) if number[1].count(".") < 2 else 0
        if not _LEAST_MM <= millimetres <= _MOST_MM:
            raise UsageError(f"`eye_distance` {_PLAUSIBLE}, not {given}")
        return [millimetres] * len(videos)
    known: dict[str, float] = {}
    for row in read_table(Path(str(given)), [(*columns.PERSON, *columns.CLIP), _DISTANCE]):
        if not _LEAST_MM <= (millimetres := row.number("eye_distance")) <= _MOST_MM:
            raise InputError(f"{row.where}: the eye distance {_PLAUSIBLE}")
        if known.setdefault(row["person"].casefold(), millimetres) != millimetres:
            raise InputError(f"{row.where}: {row['person']} was already given another distance")
    return [_of_video(video, known, given) for video in videos]


def _of_video(video: Path, known: dict[str, float], table: object) -> float:
    name = video.name.casefold()
    starts = [name[: mark.start()] for mark in re.finditer(r"[-_ .]|$", name)]
    folders = [folder.name.casefold() for folder in video.absolute().parents]
    if speaker := next(
        (key for key in [*reversed(starts), *folders] if key and key in known), None
    ):
        return known[speaker]
    raise InputError(f"{table}: names no speaker that {video} or a folder above it is named for")
