"""Where tasks are worked on: processes on this machine, or a Dask cluster."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from enface.core.errors import InputError, SetupError
from enface.core.processes import worker_process
from enface.corpus.runner.work import Answer, Step, Task, Work

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 5
_DASK_LOGGERS = ("distributed", "distributed.client", "tornado.application")

logger = logging.getLogger(__name__)


class Pool(Protocol):
    def capacity(self) -> int:
        """How many tasks may be in flight now."""

    def submit(self, work: Work | Step, task: Task) -> Future[Answer]: ...

    def collect(self, future: Future[Answer]) -> Answer:
        """The result of a finished future. None if its worker died."""


class LocalPool:
    """Each worker is an executor of its own, so that a crash is blamed on the right task."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._idle: list[Any] = []
        self._busy: dict[Future[Answer], Any] = {}
        # A worker that is killed cannot remove its own temporary files.
        self._temporary = TemporaryDirectory(prefix="enface-", ignore_cleanup_errors=True)

    def capacity(self) -> int:
        return self._workers

    def submit(self, work: Work | Step, task: Task) -> Future[Answer]:
        while True:
            executor = (self._idle and self._idle.pop()) or worker_process(
                temporary_folder=self._temporary.name
            )
            try:
                future = executor.submit(work, task)
            except BrokenExecutor:  # it died while idle
                continue
            self._busy[future] = executor
            return future

    def collect(self, future: Future[Answer]) -> Answer:
        executor = self._busy.pop(future)
        if isinstance(future.exception(), BrokenExecutor):
            executor.shutdown(kill_workers=True)
            return None
        self._idle.append(executor)
        return future.result()

    def close(self) -> None:
        for executor in self._idle:
            executor.shutdown()
        for executor in self._busy.values():
            executor.shutdown(kill_workers=True)
        self._temporary.cleanup()


class DaskPool:
    """Keeps two tasks a thread in flight, as workers come and go. Dask reruns what one lost."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise SetupError(
                '`scheduler` needs Dask: in a clone of enface, pip install ".[cluster]"'
            ) from error
        self._address = address
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"{address}: no Dask scheduler answers there") from error
        self._executor = self._client.get_executor(pure=False)
        self._threads, self._counted = -1, -float("inf")

    def capacity(self) -> int:
        if time.monotonic() - self._counted > _RECOUNT_SECONDS:
            self._check()
            threads = sum(self._client.nthreads().values())
            if threads == 0 != self._threads:
                logger.info("%s: waiting for workers", self._address)
            self._threads, self._counted = threads, time.monotonic()
        return 2 * max(self._threads, 1)

    def submit(self, work: Work | Step, task: Task) -> Future[Answer]:
        self._check()
        return self._executor.submit(work, task)

    def collect(self, future: Future[Answer]) -> Answer:
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            return None
        except CancelledError as error:
            raise self._lost() from error

    def close(self) -> None:
        # Closing cancels the client's own coroutines, and Dask logs a traceback for each.
        with ExitStack() as muted:
            for noisy in map(logging.getLogger, _DASK_LOGGERS):
                muted.callback(noisy.setLevel, noisy.level)
                noisy.setLevel(logging.CRITICAL)
            self._client.close()

    def _check(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> InputError:
        return InputError(f"{self._address}: the scheduler is gone; run again to resume")


@contextmanager
def open_pool(workers: int, scheduler: str | None) -> Iterator[Pool]:
    """Local workers, or with a scheduler's address, its cluster."""
    pool = LocalPool(workers) if scheduler is None else DaskPool(scheduler)
    try:
        yield pool
    finally:
        pool.close()
