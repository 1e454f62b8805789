"""Keeping a pool busy with tasks, and with the parts that large ones divide themselves into."""

import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from typing import Any

from enface.corpus.runner.pools import Pool
from enface.corpus.runner.work import Answer, Delivery, Parts, Step, Task, Work

Finished = tuple[Task, str, Delivery | None]
"""A task, its source's stamp, and None for a delivery if its worker died."""


@dataclass
class _Begun:
    """A task under way. The stamp is from before the work, so that a change during it is seen."""

    task: Task
    stamp: str
    parts: Parts | None = None
    steps_left: int = 0


def deliveries(
    tasks: Iterable[Task], work: Work, pool: Pool, *, stamp: Callable[[Any], str], most: int
) -> Iterator[list[Finished]]:
    """The tasks that have finished, each time that some have. At `most` so many are in flight.

    The caller must have recorded them when it asks for more, since their parts are then deleted.
    """
    waiting = deque(tasks)
    # What was begun is finished first, so that the parts of few tasks are on disk at once.
    urgent: deque[tuple[Work | Step, _Begun]] = deque()
    flying: dict[Future[Answer], tuple[Work | Step, _Begun]] = {}

    def collected(futures: Iterable[Future[Answer]]) -> Iterator[tuple[_Begun, Delivery | None]]:
        for future in futures:
            (done, begun), answer = flying.pop(future), pool.collect(future)
            if isinstance(answer, Parts):
                begun.parts, begun.steps_left = answer, len(answer.steps)
                urgent.extend((Step(call), begun) for call in answer.steps)
            elif isinstance(done, Step):
                begun.steps_left -= 1
            else:
                yield begun, answer
                continue
            if begun.parts and not begun.steps_left:
                urgent.appendleft((replace(work, job=begun.parts.then), begun))

    while waiting or urgent or flying:
        room = min(pool.capacity(), most) - len(flying)
        for _ in range(min(room, len(urgent) + len(waiting))):
            if not urgent:
                task = waiting.popleft()
                urgent.append((work, _Begun(task, stamp(task))))
            call, begun = urgent.popleft()
            flying[pool.submit(call, begun.task)] = call, begun
        ended = wait(flying, timeout=1, return_when=FIRST_COMPLETED).done
        # What succeeded is recorded before an error, such as a full disk, can end the run.
        good = [future for future in ended if not (future.cancelled() or future.exception())]
        for some in [good, *([future] for future in ended.difference(good))]:
            if finished := list(collected(some)):
                yield [(begun.task, begun.stamp, delivery) for begun, delivery in finished]
            for begun, delivery in finished:
                if begun.parts and delivery:
                    shutil.rmtree(begun.parts.folder, ignore_errors=True)
