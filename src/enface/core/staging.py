"""Writing that never leaves half a result under its final name, nor lets two runs collide.

Work in progress lies in a hidden `.partial-XXXXXXXX` folder, whose owner holds the lock file of
the same name. The system frees a lock however its process ends, so a free lock marks a leftover.
"""

import hashlib
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from enface.core.errors import InputError
from enface.core.files import DISK_FULL, PathLike, check_targets, check_writable

_PARTIAL = re.compile(r"(\.partial-[a-z0-9_]{8})(\.lock)?")
# Long enough to outwait another run that only tries the lock, to see if it is a leftover.
_PATIENCE_SECONDS = 0.2


@contextmanager
def reserved_file(
    target: PathLike | None, *, overwrite: bool, sources: Iterable[Path] = ()
) -> Iterator[None]:
    """Check that a run may write this file, and keep other runs from it until the block ends."""
    if target is None:
        yield
        return
    target = Path(target)
    with _reserved(target.parent, target.name, shown=target):
        check_targets([target], overwrite=overwrite, sources=sources)
        yield


@contextmanager
def reserved_folder(folder: PathLike | None) -> Iterator[None]:
    """Keep other runs from writing their results to a folder until the block ends."""
    with nullcontext() if folder is None else _reserved(Path(folder), "", shown=Path(folder)):
        yield


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a new folder, which is deleted afterwards."""
    with _held(scratch := parent / f".partial-{secrets.token_hex(4)}"):
        scratch.mkdir(mode=0o700)
        yield scratch


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files all move into `folder` if the block succeeds."""
    try:
        with scratch_folder(folder) as scratch:
            yield scratch
            move_files(scratch, folder)
    except OSError as error:
        if error.errno in DISK_FULL:  # name the user's folder, not our scratch file
            raise OSError(error.errno, error.strerror, str(folder)) from error
        raise


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path, with the same name, that becomes `path` if the block succeeds."""
    with staged_folder(path.parent) as scratch:
        yield scratch / path.name


def move_files(source: Path, target: Path) -> list[str]:
    """Move every file below one folder to the same place below another, and list those places."""
    names = sorted(p.relative_to(source).as_posix() for p in source.rglob("*") if p.is_file())
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)
    return names


def clear_leftovers(folder: Path) -> None:
    """Delete what killed runs left half written in a folder."""
    with suppress(OSError):
        matches = (_PARTIAL.fullmatch(path.name) for path in folder.iterdir())
        for name in {match[1] for match in matches if match}:
            with suppress(OSError), _held(folder / name, patience=0):  # Timeout is an OSError
                pass


def is_partial(path: Path) -> bool:
    """Whether this is the scratch folder or the lock of some run."""
    return bool(_PARTIAL.fullmatch(path.name))


@contextmanager
def _reserved(folder: Path, name: str, *, shown: Path) -> Iterator[None]:
    check_writable(folder, name=shown)
    digest = hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest()
    with ExitStack() as stack:
        try:
            stack.enter_context(_held(folder / f".partial-{digest[:8]}"))
        except Timeout:
            raise InputError(f"{shown}: another run is writing there") from None
        clear_leftovers(folder)
        yield


@contextmanager
def _held(scratch: Path, *, patience: float = _PATIENCE_SECONDS) -> Iterator[None]:
    """Hold the lock of a scratch folder. Then remove both, and any folder made only for them."""
    made = [parent for parent in scratch.parents if not parent.exists()]
    scratch.parent.mkdir(parents=True, exist_ok=True)
    lock_file = scratch.with_name(f"{scratch.name}.lock")
    try:
        with FileLock(lock_file, timeout=patience):
            try:
                yield
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
                with suppress(OSError):  # Windows refuses; there, filelock deletes it
                    lock_file.unlink()
    finally:
        with suppress(OSError):
            for folder in made:
                folder.rmdir()
