"""Checks on the paths that users give."""

import errno
import logging
import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from enface.core.errors import InputError, UsageError

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
DISK_FULL = (errno.ENOSPC, errno.EDQUOT)

logger = logging.getLogger(__name__)


def path_list(paths: Paths) -> list[PathLike]:
    """One path or several, as a list."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def existing_file(path: PathLike) -> Path:
    """Return the path of a file that has something in it, or say what is wrong with it."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a file")
    if not path.exists():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty")
    return path


def existing_path(path: PathLike) -> Path:
    """A file or a folder."""
    return Path(path) if Path(path).is_dir() else existing_file(path)


def existing_folder(path: PathLike) -> Path:
    """Return the path of a folder, or say what is wrong with it."""
    path = Path(path)
    if not path.is_dir():
        cause = "is a file, not a folder" if path.exists() else "no such folder"
        raise InputError(f"{path}: {cause}")
    return path


def check_suffix(path: PathLike, suffixes: Collection[str]) -> None:
    """Refuse a result's name that asks for another format than these."""
    if Path(path).suffix.lower() not in map(str.lower, suffixes):
        raise UsageError(f"{path}: the result's name must end in one of {', '.join(suffixes)}")


def check_targets(
    targets: Iterable[Path], *, overwrite: bool, sources: Iterable[Path] = ()
) -> None:
    """Refuse, before any work, results that cannot be written or would replace another file."""
    inputs = {file_identity(source) for source in sources if source.exists()}
    checked_folders = set()
    for target in targets:
        if target.parent not in checked_folders:
            check_writable(target.parent, name=target)
            checked_folders.add(target.parent)
        if not target.exists():
            continue
        if target.is_dir():
            raise InputError(f"{target}: is a folder, but the result is a file")
        if file_identity(target) in inputs:
            raise InputError(
                f"{target}: the result would replace the input; choose another `output`"
            )
        if not overwrite:
            raise InputError(f"{target}: already exists; use `overwrite=True` to replace it")


def check_writable(folder: Path, *, name: Path) -> None:
    """Refuse a folder that can neither be written to nor be made. `name` is for the message."""
    absolute = folder.absolute()
    nearest = next(filter(Path.exists, [absolute, *absolute.parents]), absolute)
    if not os.access(existing_folder(nearest), os.W_OK):
        raise InputError(f"{name}: may not be written; choose another `output`")


def file_identity(path: Path) -> tuple[int, int]:
    """What two names of one file have in common."""
    status = path.stat()
    return status.st_dev, status.st_ino


def remove_earlier_results(paths: Iterable[Path]) -> None:
    """Under `overwrite`, delete what an earlier run wrote and this one does not, and say so."""
    for path in filter(Path.is_file, paths):
        path.unlink()
        logger.info("%s: removed, since it belonged to the results that were replaced", path)


def remove_files(folder: Path, names: Iterable[str]) -> None:
    """Delete files below `folder`, and the subfolders that this leaves empty."""
    for name in names:
        with suppress(FileNotFoundError, NotADirectoryError):
            (folder / name).unlink()
        with suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()
