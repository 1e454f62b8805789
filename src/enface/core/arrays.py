"""Names for the array types, the decorator for compiled kernels, and two small helpers."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Image = NDArray[np.uint8]

Function = TypeVar("Function", bound=Callable[..., Any])


class Picture(Protocol):
    """An image array, or a video frame that converts only the region that is sliced from it.

    A frame may also offer `halved(rows, columns)`: a region's 2x2 means, at a quarter of the cost.
    """

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, region: tuple[slice, slice], /) -> Image: ...


def evenly_spread(count: int, most: int) -> Ints:
    """Up to `most` of the numbers below `count`, from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def kernel(function: Function) -> Function:
    """Compile with Numba: cached on disk, and free of the GIL so that threads overlap."""
    return _compiled(function, nogil=True)


def brief_kernel(function: Function) -> Function:
    """Compile a function that takes microseconds. Getting the GIL back would take longer."""
    return _compiled(function, nogil=False)


def _compiled(function: Function, *, nogil: bool) -> Function:
    from enface.core.compiling import compiled  # Numba is slow to import

    return cast(Function, compiled(function, nogil=nogil))


def ramp(values: Floats | float, zero: float, one: float) -> Floats:
    """0 at `zero`, 1 at `one`, linear between and level outside."""
    return np.minimum(np.maximum((values - zero) / (one - zero), 0), 1)
