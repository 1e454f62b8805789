"""Sharing work between this process and helper processes, with the results in order."""

import atexit
import gc
import os
import pkgutil
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing import current_process
from pathlib import Path
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each process has one core; the libraries' own threads would fight over the others.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
# A worker that loads a speech model would be taken to leak, and be restarted to load it again.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
_IDLE_SECONDS = 10  # after which a helper ends, and gives its memory back
_WAITING_RESULTS = 3  # for each core, at most
_FAILED: Any = object()

_idle_helpers: "list[_Helper]" = []


def worker_process(*, idle_seconds: float | None = None, temporary_folder: str = "") -> Any:
    """An executor of one process with one thread, which ends when this process does."""
    # Unlike multiprocessing, loky does not run the caller's script again in each worker.
    from loky import ProcessPoolExecutor

    environment = (
        _ONE_THREAD | _NO_RESTARTS | ({"TMPDIR": temporary_folder} if temporary_folder else {})
    )
    return ProcessPoolExecutor(
        1, timeout=idle_seconds, initializer=_start_worker, initargs=(os.getpid(),), env=environment
    )


def map_on_cores(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    cores: int,
    warm_up: Callable[[], object] = os.getpid,
) -> Generator[Result, None, None]:
    """Like `map`, in this process and `cores - 1` helpers. `function` must have no side effects.

    Whichever is free takes the next item, and a helper is free once it has called `warm_up`. So no
    item waits for a helper to start. What fails in a helper is done again here, so that errors are
    raised as they are on one core.
    """
    # A data loader's worker may have no children, and its siblings fill the cores anyway.
    if cores < 2 or current_process().daemon:
        yield from map(function, items)
        return
    queue = _Queue[Item](items, most=_WAITING_RESULTS * cores)
    helpers = _take_helpers(cores - 1)
    for helper in helpers:
        threading.Thread(target=helper.serve, args=(queue, function, warm_up), daemon=True).start()
    try:
        while True:
            if not queue.has_result() and (own := queue.take(wait=False)):
                own[1].set_result(function(own[0]))
            elif oldest := queue.pop():
                result = oldest[1].result()
                yield function(oldest[0]) if result is _FAILED else result
            else:
                return
    finally:
        queue.close()
        for helper in helpers:
            helper.release()


def start_helpers(count: int, warm_up: str) -> None:
    """Have some ready for a map to come. They call `warm_up`, which is named as module:function."""
    for helper in _take_helpers(count):
        helper.start(warm_up)
        helper.release()


class _Queue(Generic[Item]):
    """Hands out items to several threads, and keeps their results' futures in order."""

    def __init__(self, items: Iterable[Item], *, most: int) -> None:
        self._items, self._most = iter(items), most
        self._taken: deque[tuple[Item, Future[Any]]] = deque()
        self._error: Exception | None = None
        self._changed = threading.Condition()

    def take(self, *, wait: bool) -> tuple[Item, Future[Any]] | None:
        """None if there are no more items or, without `wait`, too many results are waiting."""
        with self._changed:
            if not self._changed.wait_for(
                lambda: len(self._taken) < self._most, None if wait else 0
            ):
                return None
            try:
                self._taken.append((next(self._items), Future()))
            except StopIteration:
                return None
            except Exception as error:  # it belongs to the caller, whichever thread met it
                self._error = error
                return None
            return self._taken[-1]

    def has_result(self) -> bool:
        with self._changed:
            return bool(self._taken) and self._taken[0][1].done()

    def pop(self) -> tuple[Item, Future[Any]] | None:
        with self._changed:
            if self._error:
                raise self._error
            self._changed.notify()
            return self._taken.popleft() if self._taken else None

    def close(self) -> None:
        with self._changed:
            self._items = iter(())
            self._taken.clear()
            self._changed.notify_all()


class _Helper:
    """A process that is kept from one map to the next, since it takes a second to start."""

    def __init__(self) -> None:
        self._process = worker_process(idle_seconds=_IDLE_SECONDS)
        self._is_busy = self._has_failed = False

    def start(self, warm_up: str) -> None:
        self._process.submit(_call_by_name, warm_up)

    def serve(
        self, queue: _Queue[Item], function: Callable[[Item], Any], warm_up: Callable[[], object]
    ) -> None:
        """If it cannot start, or fails, the others do its share."""
        try:
            self._process.submit(warm_up).result()
            while taken := queue.take(wait=True):
                result, self._is_busy = _FAILED, True
                try:
                    result = self._process.submit(_call_in, Path.cwd(), function, taken[0]).result()
                    self._is_busy = False
                finally:
                    taken[1].set_result(result)
        except Exception:
            self._has_failed = True

    def release(self) -> None:
        if self._is_busy or self._has_failed:  # as after Ctrl-C, which should not wait for it
            self._process.shutdown(kill_workers=True)
        else:
            _idle_helpers.append(self)


def _take_helpers(count: int) -> list[_Helper]:
    helpers: list[_Helper] = []
    with suppress(IndexError):
        while len(helpers) < count:
            helpers.append(_idle_helpers.pop())
    with suppress(OSError, NotImplementedError):  # some sandboxes have no semaphores
        while len(helpers) < count:
            helpers.append(_Helper())
    return helpers


def _call_by_name(function: str) -> None:
    pkgutil.resolve_name(function)()


def _call_in(folder: Path, function: Callable[[Item], Result], item: Item) -> Result:
    os.chdir(folder)  # the caller may have moved since this helper started
    return function(item)


def _start_worker(parent_id: int) -> None:
    import psutil

    def leave_with_parent() -> None:
        # On Windows a process keeps its parent's id when that dies, so ask after the parent.
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    # Numba makes many objects that all stay. Scanning them, also at exit, only costs time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=leave_with_parent, daemon=True).start()


if hasattr(os, "register_at_fork"):  # a forked process must not share its parent's helpers
    os.register_at_fork(after_in_child=_idle_helpers.clear)
