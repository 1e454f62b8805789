"""A place for what enface downloads or compiles, where there is no home to keep it in."""

import atexit
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def temporary_cache() -> Path:
    """This user's own folder among the temporary files, which later runs find again.

    Compiled code is loaded from it, so one that somebody else made, or may write to, is not used.
    """
    with suppress(OSError, AttributeError):  # Windows has no user ids
        folder = Path(tempfile.gettempdir(), f"enface-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        if (status.st_uid, status.st_mode & ~stat.S_ISGID) == (os.getuid(), stat.S_IFDIR | 0o700):
            return folder
    folder = Path(tempfile.mkdtemp(prefix="enface-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
