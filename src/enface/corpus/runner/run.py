"""Taking unfinished tasks through a pool, so that a kill at any moment loses none.

Workers write to scratch folders only. This process alone records a task and then moves its files
into place. A task counts as finished if its record is current and its files are whole.
"""

import logging
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from enface.core.files import remove_files
from enface.core.progress import Progress
from enface.corpus.runner.dispatch import deliveries
from enface.corpus.runner.ledger import Ledger, Record
from enface.corpus.runner.pools import Pool
from enface.corpus.runner.work import FINAL_FAILURE, Delivery, Failure, Task, Work

_CRASHED = Failure(
    "crashed", "its worker crashed, on a second try too; it may have run out of memory"
)
_CHECKED_AT_ONCE = 1000  # tasks in one transaction, during which no other process can write

logger = logging.getLogger(__name__)


@dataclass
class Runner:
    """One pass over some tasks, under the `settings` with that number in the ledger.

    `stamp` gives what changes when a task's source does, starting with its size and a space.
    Tracebacks go to the file `fault_log`. `before_removal` is called whenever the files of an
    earlier run are about to be removed or replaced.
    """

    ledger: Ledger
    settings: int
    stamp: Callable[[Any], str]
    overwrite: bool
    fault_log: Path
    before_removal: Callable[[], None]
    _has_logged_fault: bool = False

    def retire(self, tasks: Sequence[Task]) -> None:
        """Remove the results of sources that are gone, if they were moved or have other settings.

        Those of other missing sources stay: raw videos are often deleted, or their disk is away.
        """
        recorded = {source for source, _ in self.ledger.names()}
        gone = recorded.difference(task.file for task in tasks)
        new = (task for task in tasks if task.file not in recorded) if gone else ()
        arrivals = {_name_and_size(task.file, self.stamp(task)) for task in new}
        retired = []
        for source in gone:
            record = self.ledger.get(source)
            assert record is not None
            if record.settings != self.settings or _name_and_size(source, record.stamp) in arrivals:
                retired.append(source)
        if retired:
            self.before_removal()
        with self.ledger.database.transaction():
            for source in retired:
                self.ledger.files.remove(self.ledger.files.names(source))
                self.ledger.forget(source)

    def unfinished(self, tasks: Sequence[Task], progress: Progress) -> list[Task]:
        """The tasks that still need work."""
        todo = []
        for start in range(0, len(tasks), _CHECKED_AT_ONCE):
            some = tasks[start : start + _CHECKED_AT_ONCE]
            with self.ledger.database.transaction(writes=False):
                todo += [task for task in some if not self._is_finished(task)]
            progress("checking", start + len(some), len(tasks))
        return todo

    def source_bytes(self, tasks: Iterable[Task]) -> int:
        """The size of their sources together."""
        return sum(int(_size(self.stamp(task)) or 0) for task in tasks)

    def run(self, todo: Sequence[Task], work: Work, pool: Pool, progress: Progress) -> None:
        """Do and record the tasks, with no more in flight than the pool asks for.

        Those whose worker died are tried again at the end, one at a time: Dask blames a death on
        every task that the worker had queued, and one that ran out of memory gets all of it.
        """
        suspects: list[Task] = []
        done = 0
        progress("clips", done, len(todo))
        for tasks, most in ((todo, sys.maxsize), (suspects, 1)):
            for finished in deliveries(tasks, work, pool, stamp=self.stamp, most=most):
                delivered = []
                for task, stamp, delivery in finished:
                    if delivery is None and tasks is todo:
                        logger.warning("%s: its worker crashed; it will be tried again", task.file)
                        suspects.append(task)
                    else:
                        delivered.append((task, stamp, delivery or Delivery(_CRASHED)))
                self._take(delivered)
                done += len(delivered)
                progress("clips", done, len(todo))

    def _is_finished(self, task: Task) -> bool:
        record = self.ledger.get(task.file)
        if record is None or not self._is_alike(record, task) or record.stamp != self.stamp(task):
            return False
        if record.failure:
            return record.failure == FINAL_FAILURE
        return self.ledger.files.are_whole(task.file)

    def _is_alike(self, record: Record, task: Task) -> bool:
        return (record.name, record.settings) == (task.name, self.settings)

    def _take(self, delivered: Sequence[tuple[Task, str, Delivery]]) -> None:
        """Record deliveries and move their files in. One commit for all keeps up with any pool."""
        files, arriving = self.ledger.files, _Arrivals()
        with self.ledger.database.transaction(writes=False):
            replaces_files = any(files.names(task.file) for task, _, _ in delivered)
        if replaces_files:
            self.before_removal()
        with self.ledger.database.transaction():
            for task, stamp, delivery in delivered:
                self._record(task, stamp, delivery, arriving)
        for name, file in arriving.files.items():
            files.place(name, file)
        for _, _, delivery in delivered:
            if delivery.scratch:
                shutil.rmtree(delivery.scratch, ignore_errors=True)

    def _record(self, task: Task, stamp: str, delivery: Delivery, arriving: "_Arrivals") -> None:
        files, earlier = self.ledger.files, self.ledger.get(task.file)
        record, own = Record(task.name, stamp, self.settings), files.names(task.file)
        outcome = self._obstacle(delivery.files.keys() - own, arriving) or delivery.outcome
        if delivery.traceback:
            self._log_fault(task, delivery.traceback)
        if isinstance(outcome, Failure):
            # An earlier result of the same kind stays on disk, and stays ours to replace.
            if earlier and not self._is_alike(earlier, task):
                files.remove(own)
            self.ledger.put(task.file, record, outcome, {})
            return
        if own:
            remove_files(files.folder, delivery.files.keys() & own)  # damaged ones too
            files.remove(own)
        self.ledger.put(task.file, record, outcome, delivery.files)
        for name in delivery.files:
            assert delivery.scratch is not None
            arriving.add(name, delivery.scratch / name)

    def _obstacle(self, new_names: Iterable[str], arriving: "_Arrivals") -> Failure | None:
        for name in sorted(new_names):
            target = self.ledger.files.folder / name
            nearest = next(parent for parent in target.parents if parent.exists())
            if target.is_dir() or nearest.is_file() or arriving.clashes(name):
                cause = "clashes with another file or folder; rename the clip"
            elif target.exists() and not self.overwrite:
                cause = "already exists; use `overwrite=True` to replace it"
            else:
                continue
            return Failure("in-the-way", f"its output {name} {cause}")
        return None

    def _log_fault(self, task: Task, traceback: str) -> None:
        is_first, self._has_logged_fault = not self._has_logged_fault, True
        with self.fault_log.open(
            "w" if is_first else "a", encoding="utf-8", errors="replace"
        ) as log:
            log.write(f"{task.file}\n{traceback}\n")
        if is_first:
            message = "%s: a fault in enface; %s keeps this traceback and any later ones\n%s"
            logger.error(message, task.file, self.fault_log, traceback.rstrip())


class _Arrivals:
    """Files that are recorded and not yet in place: by name, where each waits."""

    def __init__(self) -> None:
        self.files: dict[str, Path] = {}
        self._folders: set[str] = set()

    def add(self, name: str, file: Path) -> None:
        self.files[name] = file
        self._folders.update(map(str, PurePosixPath(name).parents))

    def clashes(self, name: str) -> bool:
        path = PurePosixPath(name)
        return name in self._folders or any(str(p) in self.files for p in (path, *path.parents))


def _name_and_size(source: str, stamp: str) -> tuple[str, str]:
    """What stays the same when a file is moved or copied to another folder."""
    return source.rpartition("/")[2], _size(stamp)


def _size(stamp: str) -> str:
    """It is empty for a source that cannot be found."""
    return stamp.partition(" ")[0]
