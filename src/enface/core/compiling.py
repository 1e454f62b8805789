"""Compiling a kernel with Numba: once on a machine, however many processes want it at once."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Literal

import numba
from filelock import FileLock
from numba.core import event

from enface.core.cache import temporary_cache

# Reordering lets sums use SIMD. Full fastmath would also assume that NaN never occurs.
_REORDER: Any = {"reassoc", "contract", "arcp", "nsz"}
_task: ContextVar[Literal["load", "compile"] | None] = ContextVar("task", default=None)


def compiled(function: Callable[..., Any], *, nogil: bool) -> Any:
    """The function as a kernel. It is compiled when it is first called, and cached on disk."""
    jit = numba.njit(cache=True, nogil=nogil, fastmath=_REORDER, error_model="numpy")
    try:
        kernel: Any = jit(function)
    except RuntimeError:  # neither the installation nor a home can hold Numba's cache
        numba.config.CACHE_DIR = str(temporary_cache())  # type: ignore[attr-defined]
        kernel = jit(function)
    load_or_compile = kernel.compile

    def in_turn(signature: Any) -> Any:
        """Load it; or else wait for any process that is compiling, which may leave it cached."""
        if _task.get() == "compile":  # a kernel that calls this one has the turn
            return load_or_compile(signature)
        with ExitStack() as turn:
            turn.callback(_task.reset, _task.set("load"))
            with suppress(_NotCachedError):
                return load_or_compile(signature)
            _task.set("compile")
            with suppress(OSError, NotImplementedError):  # some network disks have no locks
                turn.enter_context(FileLock(Path(kernel.stats.cache_path, "compiling.lock")))
            return load_or_compile(signature)

    kernel.compile = in_turn
    return kernel


class _NotCachedError(Exception):
    pass


class _StopAtCacheMiss(event.Listener):
    def on_start(self, _: event.Event) -> None:
        if _task.get() == "load":
            raise _NotCachedError

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _StopAtCacheMiss())
