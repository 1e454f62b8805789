"""Finding the videos and photos in a folder tree."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from enface.files import PathLike, existing_folder
from enface.media.image import IMAGE_SUFFIXES

_CONTAINERS = (
    ".3gp .asf .avi .divx .dv .flv .gif .m2t .m2ts .m2v .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf "
    ".ogv .qt .ts .vob .webm .wmv .y4m"
)
VIDEO_SUFFIXES = frozenset(_CONTAINERS.split())


def list_media(folder: PathLike, *, photos: bool = False, skip: Path | None = None) -> list[str]:
    """Sorted relative paths, with `/`, of the videos below a folder, and of photos if asked.

    Hidden files and the folder `skip` are left out. Links are followed, but not in a circle.
    """
    suffixes = VIDEO_SUFFIXES | IMAGE_SUFFIXES if photos else VIDEO_SUFFIXES
    barred = {skip.resolve()} if skip else set()
    return sorted(_walk(existing_folder(folder).resolve(), "", suffixes, barred))


def _walk(folder: Path, prefix: str, suffixes: Collection[str], barred: set[Path]) -> Iterator[str]:
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(".")]
    for entry in visible:
        if entry.is_dir():
            inner = Path(entry.path).resolve() if entry.is_symlink() else Path(entry.path)
            if inner != folder and inner not in barred:
                yield from _walk(inner, f"{prefix}{entry.name}/", suffixes, barred | {folder})
        elif entry.name[entry.name.rfind(".") :].lower() in suffixes:
            yield prefix + entry.name
