"""Checks on paths, and writing that never leaves half a result under its final name."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from enface.errors import InputError

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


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


def existing_folder(path: PathLike) -> Path:
    """Return the path of a folder, or say what is wrong with it."""
    path = Path(path)
    if not path.is_dir():
        cause = "is a file, not a folder" if path.exists() else "no such folder"
        raise InputError(f"{path}: {cause}")
    return path


def check_targets(
    targets: Iterable[Path], *, overwrite: bool, sources: Iterable[Path] = ()
) -> None:
    """Refuse, before any work, results that cannot be written or would replace another file."""
    sources = list(sources)
    for target in targets:
        nearest = next(filter(Path.exists, target.absolute().parents), target)
        if not os.access(existing_folder(nearest), os.W_OK):
            raise InputError(f"{target}: may not be written; choose another -o")
        if not target.exists():
            continue
        if target.is_dir():
            raise InputError(f"{target}: is a folder, but the result is a file")
        if any(target.samefile(source) for source in sources):
            raise InputError(f"{target}: the result would replace the input; choose another -o")
        if not overwrite:
            raise InputError(f"{target}: already exists; use --overwrite to replace it")


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files all move into `folder` if the block succeeds."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    stage = Path(tempfile.mkdtemp(prefix=".partial-", dir=folder))
    try:
        yield stage
        for written in sorted(path for path in stage.rglob("*") if path.is_file()):
            final = folder / written.relative_to(stage)
            final.parent.mkdir(parents=True, exist_ok=True)
            written.replace(final)
    except OSError as error:
        if error.errno in DISK_FULL:  # name the user's folder, not our scratch file
            raise OSError(error.errno, error.strerror, str(folder)) from error
        raise
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path, with the same name, that becomes `path` if the block succeeds."""
    with staged_folder(path.parent) as stage:
        yield stage / path.name
