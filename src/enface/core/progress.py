"""How long work reports its progress. Notices go to the `enface` logger."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the steps done, and the steps in all if they are known."""


def silent(stage: str, done: int, total: int | None) -> None:
    """Report nothing."""


def counted(
    items: Iterable[Item], progress: Progress, stage: str, total: int | None
) -> Iterator[Item]:
    """The items, each reported as a step once the caller is done with it."""
    for done, item in enumerate(items, 1):
        yield item
        progress(stage, done, total)
