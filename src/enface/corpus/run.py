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

from enface.core.files import remove_files
from enface.core.progress import Progress
from enface.corpus.ledger import Ledger
from enface.corpus.pools import Pool, Work
from enface.corpus.report import REPORT
from enface.corpus.results import ClipResult, Delivery, Thresholds, clips_of, held
from enface.datasets.example import Example
from enface.datasets.manifest import MANIFEST
from enface.datasets.record import STATE_FOLDER
from enface.text.cues import cue_files

_CRASHED = "its worker crashed, on a second try too; it may have run out of memory"

logger = logging.getLogger(__name__)


def unique_names(wanted: Iterable[Example], ledger: Ledger) -> list[Example]:
    """Give each example a name of its own, even on a disk that ignores case. Old names stay."""
    recorded = dict(ledger.names())
    taken = {name.casefold() for name in recorded.values()} | {MANIFEST, REPORT}
    examples = []
    for example in wanted:
        own, name, number = recorded.get(example.file), example.name, 0
        while name != own and name.casefold() in taken:
            number += 1
            name = f"{example.name}-{example.file.rpartition('.')[2].lower()}"
            name += f"-{number}" if number > 1 else ""
        taken.add(name.casefold())
        examples.append(example if name == example.name else replace(example, name=name))
    return examples


class CorpusRun:
    """One pass over a corpus, under the settings with the ledger's given number."""

    def __init__(
        self,
        output: Path,
        scratch: Path,
        ledger: Ledger,
        settings: int,
        *,
        thresholds: Thresholds,
        reads_cues: bool,
        overwrite: bool,
    ) -> None:
        self._thresholds, self._reads_cues = thresholds, reads_cues
        self._output, self._ledger = output, ledger
        self._settings, self._overwrite = settings, overwrite
        self._scratch = scratch
        self._tracebacks = output / STATE_FOLDER / "tracebacks.log"
        self._has_failed_unexpectedly = False

    def retire(self, examples: Sequence[Example]) -> None:
        """Remove the results of sources that are gone, if they were moved or have other settings.

        Those of other missing sources stay: raw videos are often deleted, or their disk is away.
        """
        recorded = {source for source, _ in self._ledger.names()}
        gone = recorded.difference(example.file for example in examples)
        new = (example for example in examples if example.file not in recorded) if gone else ()
        arrivals = {_name_and_size(example.file, self._stamp(example)) for example in new}
        for source in gone:
            record = self._ledger.get(source)
            assert record is not None
            if (
                record.settings != self._settings
                or _name_and_size(source, record.stamp) in arrivals
            ):
                self._remove(record.result.files)
                self._ledger.forget(source)

    def unfinished(self, examples: Sequence[Example], progress: Progress) -> list[Example]:
        """The examples that still need work."""
        todo = []
        for done, example in enumerate(examples, 1):
            record = self._ledger.get(example.file)
            if not (
                record
                and record.result.is_final
                and (record.name, record.settings) == (example.name, self._settings)
                and record.stamp == self._stamp(example)
                and (record.result.cause or self._settle(record.result))
            ):
                todo.append(example)
            progress("checking", done, len(examples))
        return todo

    def work_through(
        self, todo: Sequence[Example], work: Work, pool: Pool, progress: Progress
    ) -> None:
        """Do and record the examples, with no more in flight than the pool asks for.

        Those whose worker died are tried again at the end, one at a time: Dask blames a death on
        every clip that the worker had queued, and a clip that ran out of memory gets all of it.
        """
        suspects: list[Example] = []
        done = 0
        progress("clips", done, len(todo))
        for examples, most in ((todo, len(todo)), (suspects, 1)):
            for example, stamp, delivery in self._deliveries(examples, work, pool, most):
                if delivery is None and examples is todo:
                    logger.warning("%s: its worker crashed; it will be tried again", example.file)
                    suspects.append(example)
                    continue
                self._publish(
                    example, stamp, delivery or Delivery(ClipResult(_CRASHED, is_final=False))
                )
                done += 1
                progress("clips", done, len(todo))

    def results(self, examples: Iterable[Example]) -> Iterator[tuple[Example, ClipResult]]:
        """Each clip of the examples, with its recorded result under the thresholds."""
        for example in examples:
            record = self._ledger.get(example.file)
            assert record is not None
            for clip, result in clips_of(example, record.result):
                yield clip, self._thresholds.judged(result)

    def _deliveries(
        self, examples: Iterable[Example], work: Work, pool: Pool, most: int
    ) -> Iterator[tuple[Example, str, Delivery | None]]:
        """Each example as it finishes, with its source's stamp, and None if its worker died."""
        waiting = deque(examples)
        flying: dict[Future[Delivery], tuple[Example, str]] = {}
        while waiting or flying:
            room = min(pool.capacity(), most) - len(flying)
            for _ in range(min(room, len(waiting))):
                example = waiting.popleft()
                stamp = self._stamp(example)  # before the work, so that a change during it is seen
                flying[pool.submit(work, example)] = example, stamp
            finished = wait(flying, timeout=1, return_when=FIRST_COMPLETED).done
            # What succeeded is recorded before an error, such as a full disk, can end the run.
            for future in sorted(finished, key=lambda f: f.cancelled() or bool(f.exception())):
                yield *flying.pop(future), pool.collect(future)

    def _publish(self, example: Example, stamp: str, delivery: Delivery) -> None:
        result, record = delivery.result, self._ledger.get(example.file)
        earlier = record.result.files if record else {}
        own = {name for name in earlier if self._size(held(name)) is None}
        if obstacle := next(filter(None, (self._obstacle(n, own) for n in result.files)), None):
            result = ClipResult(obstacle, is_final=False)
        if delivery.traceback:
            self._keep_traceback(example, delivery.traceback)
        if result.cause:
            # An earlier result of the same kind stays on disk, and stays ours to replace.
            if record and (record.name, record.settings) != (example.name, self._settings):
                self._remove(earlier)
                earlier = {}
            self._ledger.put(example, stamp, self._settings, replace(result, files=earlier), {})
        else:
            self._remove(earlier)
            self._ledger.put(example, stamp, self._settings, result, delivery.thumbnails)
            for name, place in self._thresholds.places(result):
                self._move(self._scratch / delivery.scratch / name, place)
        if delivery.scratch:
            shutil.rmtree(self._scratch / delivery.scratch.partition("/")[0], ignore_errors=True)

    def _keep_traceback(self, example: Example, traceback: str) -> None:
        is_first, self._has_failed_unexpectedly = not self._has_failed_unexpectedly, True
        with self._tracebacks.open(
            "w" if is_first else "a", encoding="utf-8", errors="replace"
        ) as log:
            log.write(f"{example.file}\n{traceback}\n")
        if is_first:
            message = "%s: a fault in enface; %s keeps this traceback and any later ones\n%s"
            logger.error(message, example.file, self._tracebacks, traceback.rstrip())

    def _obstacle(self, name: str, own: set[str]) -> str | None:
        target = self._output / name
        if target.is_dir() or next(p for p in target.parents if p.exists()).is_file():
            return f"its output {name} clashes with another file or folder; rename the clip"
        if target.exists() and name not in own and not self._overwrite:
            return f"its output {name} already exists; use `overwrite=True` to replace it"
        return None

    def _stamp(self, example: Example) -> str:
        # Here and below, plain strings: paths would take most of the time on a million clips.
        try:
            status = os.stat(f"{example.folder}/{example.file}")  # noqa: PTH116
        except OSError:
            return ""
        cues = [path.stat() for path in cue_files(example.path)] if self._reads_cues else []
        return " ".join(f"{file.st_size} {file.st_mtime_ns}" for file in (status, *cues))

    def _settle(self, result: ClipResult) -> bool:
        """Put a result's files where the thresholds want them. False if one is not whole."""
        for name, place in self._thresholds.places(result):
            other, size = name if place != name else held(name), result.files[name]
            if self._size(place) != size:
                if self._size(place) is not None or self._size(other) != size:
                    return False
                self._move(self._output / other, place)
                remove_files(self._output, [other])  # and so the folders that this left empty
        return True

    def _size(self, name: str) -> int | None:
        try:
            return os.stat(f"{self._output}/{name}").st_size  # noqa: PTH116
        except OSError:
            return None

    def _move(self, file: Path, place: str) -> None:
        (self._output / place).parent.mkdir(parents=True, exist_ok=True)
        file.replace(self._output / place)

    def _remove(self, files: Iterable[str]) -> None:
        # A file in the place of one that is held aside is not ours.
        places = (name if self._size(held(name)) is None else held(name) for name in files)
        remove_files(self._output, places)


def _name_and_size(source: str, stamp: str) -> tuple[str, str]:
    """What stays the same when a file is moved or copied to another folder."""
    return source.rpartition("/")[2], stamp.partition(" ")[0]
