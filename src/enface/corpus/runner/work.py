"""A worker's side of a run: doing one task in a scratch folder, and saying what came of it."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from traceback import format_exception
from typing import Any, Literal, Protocol

from enface.core.errors import InputError, SetupError
from enface.core.files import DISK_FULL
from enface.corpus.runner.ownership import Fingerprint

FailureCode = Literal["bad-input", "unreadable", "in-the-way", "crashed", "fault"]
FINAL_FAILURE: FailureCode = "bad-input"
"""The one that trying again would not mend."""
_LEADING_FOLDERS = re.compile(r"(?<![^\s'\"(:])(?:/|[A-Za-z]:\\)(?:[^/\\'\"\n]+[/\\]+)+")


class Task(Protocol):
    """A source `file` in a `folder`, and the `name` of its results."""

    @property
    def folder(self) -> Path: ...
    @property
    def file(self) -> str: ...
    @property
    def name(self) -> str: ...


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a task failed: as a code, and in words."""

    code: FailureCode
    detail: str


@dataclass(frozen=True)
class Product:
    """What a task gives beside its files: `facts`, and small pictures and vectors by name."""

    facts: Any
    attachments: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Parts:
    """What a job answers to have some of a large task done on many workers first.

    The `steps` leave their results in `folder`, where they outlast a run that is stopped. The job
    `then` finishes the task. It does again whatever a step has failed to do.
    """

    steps: Sequence[Callable[[], object]]
    then: "Job"
    folder: Path


Job = Callable[[Any, Path], Product | Parts]


@dataclass(frozen=True)
class Delivery:
    """A worker's answer. Its `files` wait in the folder `scratch` for the runner to move them.

    `traceback` is that of an error which no input should cause.
    """

    outcome: Product | Failure
    scratch: Path | None = None
    files: dict[str, Fingerprint] = field(default_factory=dict)
    traceback: str = ""


Answer = Delivery | Parts | None
"""What comes back from a pool. It is None after a `Step`, and if the worker has died."""


@dataclass(frozen=True)
class Work:
    """Calls `job(task, folder)`, which writes its files there. Paths are absolute."""

    job: Job
    scratch: Path

    def __call__(self, task: Task) -> Delivery | Parts:
        """Only what would fail every task, such as a full disk, raises."""
        if not (self.scratch.is_dir() and task.folder.is_dir()):
            raise SetupError(f"a worker does not see {task.folder} and {self.scratch.parents[1]}")
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            (task.folder / task.file).open("rb").close()
            product = self.job(task, folder)
            if isinstance(product, Parts):
                folder.rmdir()
                return product
            paths = sorted(path for path in folder.rglob("*") if path.is_file())
            files = {path.relative_to(folder).as_posix(): Fingerprint.of(path) for path in paths}
            return Delivery(product, folder, files)
        except Exception as error:
            shutil.rmtree(folder, ignore_errors=True)
            if isinstance(error, SetupError):
                raise
            if isinstance(error, OSError) and error.errno in DISK_FULL:
                raise OSError(error.errno, error.strerror) from None
            return _failed(error, task, folder)


@dataclass(frozen=True)
class Step:
    """One of the `Parts` of a task, as work for a pool."""

    call: Callable[[], object]

    def __call__(self, task: Task) -> None:
        with suppress(Exception):  # the job that finishes the task meets it too, and reports it
            self.call()


def without_folders(text: str) -> str:
    """The text with only the last name of each absolute path."""
    return _LEADING_FOLDERS.sub("", text)


def _failed(error: Exception, task: Task, folder: Path) -> Delivery:
    # Corpora are shared, so a cause says nothing of the machine's folders.
    text = str(error).removeprefix(f"{task.folder / task.file}: ")
    for own in (folder, task.folder):
        text = text.replace(f"{own}{os.sep}", "")
    text = " ".join(without_folders(text).split())
    if isinstance(error, InputError):
        return Delivery(Failure("bad-input", text))
    if isinstance(error, OSError) and error.strerror:
        return Delivery(Failure("unreadable", error.strerror))
    traceback = "".join(format_exception(error))
    return Delivery(Failure("fault", f"{type(error).__name__}: {text}"), traceback=traceback)
