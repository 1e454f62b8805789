"""Finding the videos, sounds and photos in a folder tree."""

import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from enface.core.errors import InputError
from enface.core.files import PathLike, existing_folder
from enface.datasets.earlier import RESULT_NAMES, is_result
from enface.datasets.record import STATE_FOLDER, is_recorded
from enface.media.image import IMAGE_SUFFIXES, is_image

_CONTAINERS = (
    ".3gp .asf .avi .divx .dv .flv .gif .m2t .m2ts .m2v .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf "
    ".ogv .qt .ts .vob .webm .wmv .y4m"
)
VIDEO_SUFFIXES = frozenset(_CONTAINERS.split())
_SUFFIXES = {
    "videos": VIDEO_SUFFIXES,
    "videos or photos": VIDEO_SUFFIXES | IMAGE_SUFFIXES,
    "sounds": {".aac", ".aif", ".aiff", ".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wav", ".wma"},
    "photos": IMAGE_SUFFIXES,
}
Kind = Literal["videos", "videos or photos", "sounds", "photos"]
OnUnreadable = Callable[[str, str], None]

logger = logging.getLogger(__name__)


def list_files(
    folder: PathLike, *, skip: Path | None = None, unreadable: OnUnreadable | None = None
) -> list[str]:
    """Sorted relative paths, with `/`, of the user's own files below a folder.

    Hidden files, the folder `skip`, prepared corpora and the results of `frontalize` are left out.
    Links are followed, but not in a circle. A subfolder that cannot be listed is handed to
    `unreadable` with the cause, or else logged.
    """

    def log(name: str, cause: str) -> None:
        logger.warning("%s: left out: %s", Path(folder, name), cause)

    barred = {skip.resolve()} if skip else set()
    return sorted(_walk(existing_folder(folder).resolve(), "", barred, unreadable or log))


def list_media(
    folder: PathLike,
    kind: Kind = "videos",
    *,
    skip: Path | None = None,
    unreadable: OnUnreadable | None = None,
) -> list[str]:
    """Those of `list_files` that are of one kind, by their suffix. There must be some."""
    names = list_files(folder, skip=skip, unreadable=unreadable)
    if found := [name for name in names if name[name.rfind(".") :].lower() in _SUFFIXES[kind]]:
        return found
    raise InputError(f"{folder}: holds no {kind}")


def is_frame_folder(path: PathLike) -> bool:
    """Whether it is a folder with pictures in it, and no video anywhere below."""
    if not (Path(path).is_dir() and any(map(is_image, Path(path).iterdir()))):
        return False
    return not any(Path(name).suffix.lower() in VIDEO_SUFFIXES for name in list_files(path))


def media_paths(folder: PathLike, kind: Kind = "videos") -> list[Path]:
    """`list_media`, with the folder in front."""
    return [Path(folder, name) for name in list_media(folder, kind)]


def _walk(folder: Path, prefix: str, barred: set[Path], unreadable: OnUnreadable) -> Iterator[str]:
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except OSError as error:
        if not prefix:
            raise
        unreadable(prefix, f"this folder cannot be read ({error.strerror})")
        return
    if prefix and any(e.name == STATE_FOLDER for e in entries) and is_recorded(folder):
        return
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
            inner = Path(entry.path).resolve() if entry.is_symlink() else Path(entry.path)
            if inner != folder and inner not in barred:
                yield from _walk(inner, f"{prefix}{entry.name}/", barred | {folder}, unreadable)
        elif not (entry.name in RESULT_NAMES and is_result(Path(entry.path))):
            yield prefix + entry.name
