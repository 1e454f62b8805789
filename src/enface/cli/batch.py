"""One command on many videos, where a bad one does not stop the others."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import typer

from enface.cli.console import progress_bar, say
from enface.core.errors import InputError

Result = TypeVar("Result")


def each_video(videos: Sequence[str], work: Callable[..., Result]) -> Iterator[tuple[str, Result]]:
    """Each video with `work(video, progress=...)`. One that fails is reported and left out.

    If any did, the command ends after the last with the exit status 1.
    """
    has_failed = False
    for video in videos:
        try:
            with progress_bar() as progress:
                result = work(video, progress=progress)
        except InputError as error:
            say(str(error))
            has_failed = True
        else:
            yield video, result
    if has_failed:
        raise typer.Exit(1)
