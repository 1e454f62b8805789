"""Per-frame records kept in a temporary file, so that memory stays flat on long videos."""

import tempfile
import threading
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enface.core.arrays import Ints
from enface.core.errors import SetupError

_IN_MEMORY_BYTES = 4 * 2**20


class Spool:
    """A list of NumPy records that only grows. A memory map would count as the process's own."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._length = 0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self._length

    @property
    def is_closed(self) -> bool:
        return self._file.closed

    def append(self, records: NDArray[Any]) -> None:
        """Add records at the end."""
        with self._lock:
            try:
                self._file.seek(self._length * self.dtype.itemsize)
                self._file.write(records.tobytes())
                self._file.flush()
            except OSError as error:
                raise SetupError(
                    f"{tempfile.gettempdir()}: cannot hold enface's temporary files "
                    f"({error.strerror}); make room there, or set TMPDIR to another folder"
                ) from error
            self._length += records.size

    def read(self, rows: Ints) -> NDArray[Any]:
        """The records with these numbers. Consecutive ones are read at once."""
        parts = []
        with self._lock:
            for run in np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1) if len(rows) else ():
                self._file.seek(int(run[0]) * self.dtype.itemsize)
                parts.append(self._file.read(len(run) * self.dtype.itemsize))
        return np.frombuffer(b"".join(parts), self.dtype)

    def close(self) -> None:
        """Delete the file."""
        with suppress(OSError):  # on a full disk, closing tries the failed write again
            self._file.close()
