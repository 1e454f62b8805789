"""Taking a corpus's unfinished clips through a pool, so that a kill at any moment loses none.

Workers write to scratch folders only. This process alone records a clip and then moves its files
into place. A clip counts as finished if its record is current and its files have their sizes.
"""

import logging
import os
import shutil
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from pathlib import Path

from enface.corpus.job import Result
from enface.corpus.ledger import STATE_FOLDER, Ledger
from enface.corpus.pools import Pool, Work
from enface.corpus.records import Entry, Outcome
from enface.progress import Progress

MANIFEST, REPORT = "manifest.csv", "report.html"
_CRASHED = "its worker crashed, on a second try too; it may have run out of memory"

logger = logging.getLogger(__name__)


def unique_names(wanted: Iterable[Entry], ledger: Ledger) -> list[Entry]:
    """Give each entry a name of its own, even on a disk that ignores case. Old names stay."""
    recorded = dict(ledger.names())
    taken = {name.casefold() for name in recorded.values()} | {MANIFEST, REPORT}
    entries = []
    for entry in wanted:
        own, name, number = recorded.get(entry.source), entry.name, 0
        while name != own and name.casefold() in taken:
            number += 1
            name = f"{entry.name}-{entry.source.rpartition('.')[2].lower()}"
            name += f"-{number}" if number > 1 else ""
        taken.add(name.casefold())
        entries.append(entry if name == entry.name else replace(entry, name=name))
    return entries


class Run:
    """One pass over the corpus in `folder`, under the settings with the ledger's given number."""

    def __init__(
        self, folder: Path, output: Path, ledger: Ledger, settings: int, *, overwrite: bool
    ) -> None:
        self._folder, self._output, self._ledger = folder, output, ledger
        self._settings, self._overwrite = settings, overwrite
        self.scratch = output / STATE_FOLDER / "scratch"

    def unfinished(self, entries: Sequence[Entry], progress: Progress) -> list[Entry]:
        """The entries that still need work."""
        todo = []
        for done, entry in enumerate(entries, 1):
            record = self._ledger.get(entry.source)
            if not (
                record
                and record.outcome.is_final
                and (record.name, record.settings) == (entry.name, self._settings)
                and record.stamp == self._stamp(entry)
                and (record.outcome.cause or self._are_whole(record.outcome.files))
            ):
                todo.append(entry)
            progress("checking", done, len(entries))
        return todo

    def work_through(
        self, todo: Sequence[Entry], work: Work, pool: Pool, progress: Progress
    ) -> None:
        """Do and record the entries, with no more in flight than the pool asks for.

        Those whose worker died are tried again at the end, one at a time: Dask blames a death on
        every clip that the worker had queued, and a clip that ran out of memory gets all of it.
        """
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(exist_ok=True)
        suspects: list[Entry] = []
        done = 0
        progress("clips", done, len(todo))
        for entries, most in ((todo, len(todo)), (suspects, 1)):
            for entry, stamp, result in self._results(entries, work, pool, most):
                if result is None and entries is todo:
                    logger.warning("%s: its worker crashed; it will be tried again", entry.source)
                    suspects.append(entry)
                    continue
                self._publish(entry, stamp, result or Result(Outcome(_CRASHED, is_final=False)))
                done += 1
                progress("clips", done, len(todo))

    def outcomes(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, Outcome]]:
        """Each entry with its recorded outcome."""
        for entry in entries:
            record = self._ledger.get(entry.source)
            assert record is not None
            yield entry, record.outcome

    def _results(
        self, entries: Iterable[Entry], work: Work, pool: Pool, most: int
    ) -> Iterator[tuple[Entry, str, Result | None]]:
        """Each entry as it finishes, with its source's stamp, and None if its worker died."""
        waiting = deque(entries)
        flying: dict[Future[Result], tuple[Entry, str]] = {}
        while waiting or flying:
            room = min(pool.capacity(), most) - len(flying)
            for _ in range(min(room, len(waiting))):
                entry = waiting.popleft()
                stamp = self._stamp(entry)  # before the work, so that a change during it is seen
                flying[pool.submit(work, entry)] = entry, stamp
            finished = wait(flying, timeout=1, return_when=FIRST_COMPLETED).done
            # What succeeded is recorded before an error, such as a full disk, can end the run.
            for future in sorted(finished, key=lambda f: f.cancelled() or bool(f.exception())):
                yield *flying.pop(future), pool.collect(future)

    def _publish(self, entry: Entry, stamp: str, result: Result) -> None:
        outcome, record = result.outcome, self._ledger.get(entry.source)
        earlier = record.outcome.files if record else {}
        if obstacle := next(
            filter(None, (self._obstacle(n, earlier) for n in outcome.files)), None
        ):
            outcome = Outcome(obstacle, is_final=False)
        if outcome.cause:
            # An earlier result stays on disk, and stays ours to replace.
            self._ledger.put(entry, stamp, self._settings, replace(outcome, files=earlier), b"")
        else:
            for name in earlier:
                (self._output / name).unlink(missing_ok=True)
            self._ledger.put(entry, stamp, self._settings, outcome, result.thumbnail)
            for name in outcome.files:
                (self._output / name).parent.mkdir(parents=True, exist_ok=True)
                (self.scratch / result.stage / name).replace(self._output / name)
        if result.stage:
            shutil.rmtree(self.scratch / result.stage, ignore_errors=True)

    def _obstacle(self, name: str, own: dict[str, int]) -> str | None:
        target = self._output / name
        if target.is_dir() or next(p for p in target.parents if p.exists()).is_file():
            return f"its output {name} clashes with another file or folder; rename the clip"
        if target.exists() and name not in own and not self._overwrite:
            return f"its output {name} already exists; use --overwrite to replace it"
        return None

    def _stamp(self, entry: Entry) -> str:
        # Here and below, plain strings: paths would take most of the time on a million clips.
        try:
            status = os.stat(f"{self._folder}/{entry.source}")  # noqa: PTH116
        except OSError:
            return ""
        return f"{status.st_size} {status.st_mtime_ns}"

    def _are_whole(self, files: dict[str, int]) -> bool:
        try:
            return all(os.stat(f"{self._output}/{n}").st_size == size for n, size in files.items())  # noqa: PTH116
        except OSError:
            return False
