"""Putting staged lists and moved clips in place, so that old and new are never there together.

A publication is decided when the store commits its steps. They first remove the lists that change,
the manifest before all others; then move clips; and then put in the new lists, the manifest last.
So every list that is there agrees with the others and with the files, whenever the process dies.
Each step can be repeated, and whoever opens the corpus next finishes them.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from enface.core.errors import InputError
from enface.core.files import remove_files
from enface.corpus.store.facts import Store
from enface.datasets.record import STATE_FOLDER

STAGE = f"{STATE_FOLDER}/staged"


class Step(NamedTuple):
    """Paths are in the corpus. A removal with an `origin` makes room for that staged file."""

    action: Literal["remove", "move"]
    origin: str
    target: str


def record_swap(store: Store, steps: Iterable[Step]) -> None:
    """Call this in the transaction that records the files as they will be."""
    store.database.executemany("INSERT INTO swap VALUES (NULL, ?, ?, ?)", steps)


def is_swap_unfinished(store: Store) -> bool:
    return bool(store.database.value("SELECT 1 FROM swap"))


def finish_swap(store: Store) -> None:
    """Do the steps that are recorded, if any. The caller has reserved the corpus."""
    corpus = store.corpus
    steps = store.database.execute("SELECT action, origin, target FROM swap ORDER BY step")
    for step in map(Step._make, steps):
        try:
            _take(corpus, step)
        except PermissionError as error:
            raise InputError(
                f"{corpus / step.target}: cannot be replaced; close any program that has it open, "
                "and try again"
            ) from error
    if is_swap_unfinished(store):
        store.database.execute("DELETE FROM swap")
    shutil.rmtree(corpus / STAGE, ignore_errors=True)


def _take(corpus: Path, step: Step) -> None:
    # As text, since there may be a million label files and Paths would take most of the time.
    origin, target = f"{corpus}/{step.origin}", f"{corpus}/{step.target}"
    if step.origin and not os.access(origin, os.F_OK):  # it was taken before a kill
        return
    if step.action == "move":
        try:
            os.replace(origin, target)  # noqa: PTH105
        except FileNotFoundError:
            Path(target).parent.mkdir(parents=True)
            Path(origin).replace(target)
        if not step.origin.startswith(STAGE):
            remove_files(corpus, [step.origin])  # for the folders that are left empty
    elif step.origin:
        Path(target).unlink(missing_ok=True)
    else:
        remove_files(corpus, [step.target])
