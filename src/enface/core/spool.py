"""Per-frame records kept in a temporary file, so that memory stays flat on long videos."""

import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from enface.core.arrays import Ints
from enface.core.errors import SetupError

_IN_MEMORY_BYTES = 4 * 2**20


class ScratchFile:
    """A temporary file that only grows, and its `size` in bytes.

    By default it has no name, so that not even a crash leaves it behind. One in a `folder` can be
    sent to other processes once it is finished.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.size, self.is_closed = 0, False
        self._path = folder / uuid.uuid4().hex if folder else None
        self._is_kept = False
        self._open: tuple[IO[bytes], threading.Lock] | None = None

    def append(self, content: bytes) -> None:
        try:
            self._open = self._open or (self._create(), threading.Lock())
            file, lock = self._open
            with lock:
                file.seek(self.size)
                file.write(content)
                file.flush()
                self.size += len(content)
        except OSError as error:
            raise SetupError(
                f"{tempfile.gettempdir()}: cannot hold enface's temporary files "
                f"({error.strerror}); make room there, or set TMPDIR to another folder"
            ) from error

    def finish(self) -> None:
        """Nothing more is added. A long video has too many named files to keep them all open."""
        if self._path and self._open:
            self._open[0].close()
            self._open = None

    def keep_as(self, path: Path) -> None:
        """Give a finished file in a folder another name, under which it outlasts `close`."""
        if self._path:
            self._path, self._is_kept = self._path.rename(path), True

    def read_from(self, path: Path) -> None:
        """Stand for a file that was kept."""
        self._path, self._is_kept, self.size = path, True, path.stat().st_size

    def read(self, position: int, length: int) -> bytes:
        if self._open:
            file, lock = self._open
            with lock:
                file.seek(position)
                return file.read(length)
        assert self._path is not None
        with self._path.open("rb") as file:
            file.seek(position)
            return file.read(length)

    def close(self) -> None:
        """Delete the file, unless it is kept."""
        self.is_closed = True
        with suppress(OSError):  # on a full disk, closing tries the failed write again
            if self._open:
                self._open[0].close()
        if self._path and not self._is_kept:
            self._open = None
            self._path.unlink(missing_ok=True)

    def _create(self) -> IO[bytes]:
        if self._path:
            return self._path.open("x+b")
        return tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)


class Spool:
    """A list of NumPy records that only grows. A memory map would count as the process's own."""

    def __init__(self, dtype: np.dtype[Any], folder: Path | None = None) -> None:
        self.dtype, self.file = dtype, ScratchFile(folder)

    def __len__(self) -> int:
        return self.file.size // self.dtype.itemsize

    def append(self, records: NDArray[Any]) -> None:
        """Add records at the end."""
        self.file.append(records.tobytes())

    def read(self, rows: Ints) -> NDArray[Any]:
        """The records with these numbers. Consecutive ones are read at once."""
        runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1) if len(rows) else ()
        size = self.dtype.itemsize
        parts = [self.file.read(int(run[0]) * size, len(run) * size) for run in runs]
        return np.frombuffer(b"".join(parts), self.dtype)

    def blocks(self) -> Iterator[NDArray[Any]]:
        """All records, a few megabytes at a time."""
        step = _IN_MEMORY_BYTES // self.dtype.itemsize
        for first in range(0, len(self), step):
            yield self.read(np.arange(first, min(first + step, len(self))))

    def close(self) -> None:
        """Delete the file."""
        self.file.close()
