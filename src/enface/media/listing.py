"""Finding the videos, sounds and photos in a folder tree."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from enface.errors import InputError
from enface.files import PathLike, existing_folder
from enface.media.image import IMAGE_SUFFIXES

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


def list_files(folder: PathLike, *, skip: Path | None = None) -> list[str]:
    """Sorted relative paths, with `/`, of the files below a folder.

    Hidden files and the folder `skip` are left out. Links are followed, but not in a circle.
    """
    barred = {skip.resolve()} if skip else set()
    return sorted(_walk(existing_folder(folder).resolve(), "", barred))


def list_media(folder: PathLike, kind: Kind = "videos", *, skip: Path | None = None) -> list[str]:
    """Those of `list_files` that are of one kind, by their suffix. There must be some."""
    names = list_files(folder, skip=skip)
    if found := [name for name in names if name[name.rfind(".") :].lower() in _SUFFIXES[kind]]:
        return found
    raise InputError(f"{folder}: holds no {kind}")


def media_paths(folder: PathLike, kind: Kind = "videos") -> list[Path]:
    """`list_media`, with the folder in front."""
    return [Path(folder, name) for name in list_media(folder, kind)]


def _walk(folder: Path, prefix: str, barred: set[Path]) -> Iterator[str]:
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(".")]
    for entry in visible:
        if entry.is_dir():
            inner = Path(entry.path).resolve() if entry.is_symlink() else Path(entry.path)
            if inner != folder and inner not in barred:
                yield from _walk(inner, f"{prefix}{entry.name}/", barred | {folder})
        else:
            yield prefix + entry.name
