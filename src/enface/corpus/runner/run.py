"""Taking unfinished tasks through a pool, so that a kill at any moment loses none.

Workers write to scratch folders only. This process alone records a task and then moves its files
into place. A task counts as finished if its record is current and its files are whole.
"""

import logging
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from enface.core.files import remove_files
from enface.core.progress import Progress, counted
from enface.corpus.runner.ledger import Ledger, Record
from enface.corpus.runner.pools import Pool
from enface.corpus.runner.work import Delivery, Failure, Task, Work

_CRASHED = Failure(
    "crashed", "its worker crashed, on a second try too; it may have run out of memory"
)

logger = logging.getLogger(__name__)


@dataclass
class Runner:
    """One pass over some tasks, under the `settings` with that number in the ledger.

    `stamp` gives what changes when a task's source does, starting with its size and a space.
    Tracebacks go to the file `fault_log`.
    """

    ledger: Ledger
    settings: int
    stamp: Callable[[Any], str]
    overwrite: bool
    fault_log: Path
    _has_logged_fault: bool = False

    def retire(self, tasks: Sequence[Task]) -> None:
        """Remove the results of sources that are gone, if they were moved or have other settings.

        Those of other missing sources stay: raw videos are often deleted, or their disk is away.
        """
        recorded = {source for source, _ in self.ledger.names()}
        gone = recorded.difference(task.file for task in tasks)
        new = (task for task in tasks if task.file not in recorded) if gone else ()
        arrivals = {_name_and_size(task.file, self.stamp(task)) for task in new}
        for source in gone:
            record = self.ledger.get(source)
            assert record is not None
            if record.settings != self.settings or _name_and_size(source, record.stamp) in arrivals:
                self.ledger.files.remove(self.ledger.files.names(source))
                self.ledger.forget(source)

    def unfinished(self, tasks: Sequence[Task], progress: Progress) -> list[Task]:
        """The tasks that still need work."""
        checked = counted(tasks, progress, "checking", len(tasks))
        return [task for task in checked if not self._is_finished(task)]

    def run(self, todo: Sequence[Task], work: Work, pool: Pool, progress: Progress) -> None:
        """Do and record the tasks, with no more in flight than the pool asks for.

        Those whose worker died are tried again at the end, one at a time: Dask blames a death on
        every task that the worker had queued, and one that ran out of memory gets all of it.
        """
        suspects: list[Task] = []
        done = 0
        progress("clips", done, len(todo))
        for tasks, most in ((todo, len(todo)), (suspects, 1)):
            for task, stamp, delivery in self._deliveries(tasks, work, pool, most):
                if delivery is None and tasks is todo:
                    logger.warning("%s: its worker crashed; it will be tried again", task.file)
                    suspects.append(task)
                    continue
                self._publish(task, stamp, delivery or Delivery(_CRASHED))
                done += 1
                progress("clips", done, len(todo))

    def _is_finished(self, task: Task) -> bool:
        record = self.ledger.get(task.file)
        if record is None or not self._is_alike(record, task) or record.stamp != self.stamp(task):
            return False
        return record.failure.is_final if record.failure else self.ledger.files.are_whole(task.file)

    def _is_alike(self, record: Record, task: Task) -> bool:
        return (record.name, record.settings) == (task.name, self.settings)

    def _deliveries(
        self, tasks: Iterable[Task], work: Work, pool: Pool, most: int
    ) -> Iterator[tuple[Task, str, Delivery | None]]:
        """Each task as it finishes, with its source's stamp, and None if its worker died."""
        waiting = deque(tasks)
        flying: dict[Future[Delivery], tuple[Task, str]] = {}
        while waiting or flying:
            room = min(pool.capacity(), most) - len(flying)
            for _ in range(min(room, len(waiting))):
                task = waiting.popleft()
                stamp = self.stamp(task)  # before the work, so that a change during it is seen
                flying[pool.submit(work, task)] = task, stamp
            finished = wait(flying, timeout=1, return_when=FIRST_COMPLETED).done
            # What succeeded is recorded before an error, such as a full disk, can end the run.
            for future in sorted(finished, key=lambda f: f.cancelled() or bool(f.exception())):
                yield *flying.pop(future), pool.collect(future)

    def _publish(self, task: Task, stamp: str, delivery: Delivery) -> None:
        files, earlier = self.ledger.files, self.ledger.get(task.file)
        record, own = Record(task.name, stamp, self.settings), files.names(task.file)
        outcome = self._obstacle(delivery.files.keys() - own) or delivery.outcome
        if delivery.traceback:
            self._log_fault(task, delivery.traceback)
        if isinstance(outcome, Failure):
            # An earlier result of the same kind stays on disk, and stays ours to replace.
            if earlier and not self._is_alike(earlier, task):
                files.remove(own)
            self.ledger.put(task.file, replace(record, failure=outcome), {}, {})
        else:
            assert delivery.scratch is not None
            remove_files(files.folder, delivery.files.keys() & own)  # damaged ones too
            files.remove(own)
            record = replace(record, facts=outcome.facts)
            self.ledger.put(task.file, record, delivery.files, outcome.thumbnails)
            for name in delivery.files:
                files.place(name, delivery.scratch / name)
        if delivery.scratch:
            shutil.rmtree(delivery.scratch, ignore_errors=True)

    def _obstacle(self, new_names: Iterable[str]) -> Failure | None:
        for name in sorted(new_names):
            target = self.ledger.files.folder / name
            if target.is_dir() or next(p for p in target.parents if p.exists()).is_file():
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


def _name_and_size(source: str, stamp: str) -> tuple[str, str]:
    """What stays the same when a file is moved or copied to another folder."""
    return source.rpartition("/")[2], stamp.partition(" ")[0]
