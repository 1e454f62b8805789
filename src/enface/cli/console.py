"""Progress and notices on stderr."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from enface.cli.flags import with_flags
from enface.core.progress import Progress

# Where stderr is a log file, a line this often stands in for the bar.
_LOG_EVERY_SECONDS = 60


def say(message: str) -> None:
    """Print one line on stderr. Control characters in a file's name stay visible text."""
    visible = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in with_flags(message))
    print(f"enface: {visible}", file=sys.stderr)


class NoticeHandler(logging.Handler):
    """Shows the library's notices."""

    def emit(self, record: logging.LogRecord) -> None:
        is_traceback = record.levelno >= logging.ERROR
        for line in record.getMessage().split("\n") if is_traceback else [record.getMessage()]:
            say(line)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a progress callback that shows the current stage, its speed and the time left."""
    if not sys.stderr.isatty():
        yield _ProgressLines()
        return
    import rich.console
    import rich.progress

    bars = rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn(),
        rich.progress.TaskProgressColumn(show_speed=False),
        rich.progress.TextColumn("{task.fields[speed]}"),
        rich.progress.TimeRemainingColumn(),
        console=rich.console.Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=4,
    )

    def report(stage: str, done: int, total: int | None) -> None:
        if not bars.tasks or bars.tasks[0].description != stage:
            for old in bars.task_ids:
                bars.remove_task(old)
            bars.add_task(stage, total=total, completed=done, speed="")
        task = bars.tasks[0]
        speed = f"{task.speed:.1f}/s" if task.speed else ""
        bars.update(task.id, completed=done, total=total and max(total, done), speed=speed)

    with bars:
        yield report


class _ProgressLines:
    def __init__(self) -> None:
        self._stage = ""
        self._printed = time.monotonic()
        self._started, self._done_at_start = self._printed, 0

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        if stage != self._stage:
            self._stage, self._started, self._done_at_start = stage, now, done
        is_due = now - self._printed > _LOG_EVERY_SECONDS and now - self._started > 5
        if not is_due or done <= self._done_at_start:
            return
        self._printed = now
        speed = (done - self._done_at_start) / (now - self._started)
        left = f"/{total}, {max(total - done, 0) / speed / 60:.1f} min left" if total else ""
        say(f"{stage}: {done}{left} ({speed:.1f}/s)")
