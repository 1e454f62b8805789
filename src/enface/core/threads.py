"""Overlapping stages of work on our own threads, and keeping the libraries from adding theirs."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from itertools import islice
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 4
"""One clip is worked on by no more threads than this, unless its caller asks."""


_limits, _limits_lock, _limited_calls = ExitStack(), threading.Lock(), 0


@contextmanager
def serial_libraries() -> Iterator[None]:
    """Give OpenBLAS and OpenCV one thread each, unless the environment sets their number.

    Our matrices and pictures are small, so their threads would only spin. Every public function
    is decorated with this. The caller's settings come back when the last such call ends.
    """
    global _limited_calls
    with _limits_lock:
        if not _limited_calls:
            _limit_libraries()
        _limited_calls += 1
    try:
        yield
    finally:
        with _limits_lock:
            _limited_calls -= 1
            if not _limited_calls:
                _limits.close()


def _limit_libraries() -> None:
    if "OPENBLAS_NUM_THREADS" not in os.environ:
        _limits.enter_context(_openblas().limit(limits=1))
    if "OPENCV_FOR_THREADS_NUM" not in os.environ:
        import cv2

        _limits.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(1)


@cache
def _openblas() -> Any:
    import scipy.linalg  # noqa: F401  # it brings an OpenBLAS of its own, which must be found too
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(internal_api="openblas")


def usable_cores() -> int:
    """The cores that this process may use: in a container or a job, fewer than the machine has."""
    import loky

    return loky.cpu_count()


def map_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], *, workers: int, ahead: int = 4
) -> Generator[Result, None, None]:
    """Like `map`, but up to `ahead` calls run early on `workers` threads (0: on this one).

    Items are drawn equally early whatever `workers` is.
    """
    pending: deque[Callable[[], Result]] = deque()
    pool = _pool(workers) if workers else None
    futures: deque[Future[Result]] = deque(maxlen=ahead + 1)
    try:
        for item in items:
            if pool is None:
                pending.append(partial(function, item))
            else:
                futures.append(pool.submit(function, item))
                pending.append(futures[-1].result)
            if len(pending) > ahead:
                yield pending.popleft()()
        while pending:
            yield pending.popleft()()
    finally:
        wait([future for future in futures if not future.cancel()])


def read_ahead(items: Iterable[Item], *, batch: int) -> Generator[Item, None, None]:
    """Draw items on a thread of their own, up to two batches early. Errors reach the caller."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as reader:
        pending = deque(reader.submit(list, islice(iterator, batch)) for _ in range(2))
        while drawn := pending.popleft().result():
            yield from drawn
            pending.append(reader.submit(list, islice(iterator, batch)))


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    """Threads outlive a clip, since each has loaded networks of its own."""
    return ThreadPoolExecutor(workers, thread_name_prefix="enface")


if hasattr(os, "register_at_fork"):  # a forked data loader has the pools but not their threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
