"""One command on many videos, where a bad one does not stop the others."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from enface.cli.console import progress_bar, say
from enface.core.errors import InputError

Result = TypeVar("Result")


def each_video(videos: Sequence[str], work: Callable[..., Result]) -> Iterator[tuple[str, Result]]:
    """Each video with `work(video, progress=...)`. One that fails is reported and left out."""
    for video in videos:
        try:
            with progress_bar() as progress:
                result = work(video, progress=progress)
        except InputError as error:
            say(str(error))
        else:
            yield video, result
