"""A corpus's lists as files: the manifest, the report, the word times and the recipe's own.

A file of the user's is never taken for one of them, and one that is no longer meant is removed.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from enface.core.errors import InputError
from enface.core.files import check_targets
from enface.corpus.publishing.report import REPORT
from enface.corpus.store.facts import LISTS_OWNER, STALE, Store
from enface.datasets.example import Example
from enface.datasets.layouts.base import Layout
from enface.datasets.manifest import MANIFEST
from enface.datasets.record import CORRECTIONS
from enface.datasets.timings import TIMINGS, TIMINGS_HEADER


def expected_names(layout: Layout, examples: Sequence[Example]) -> Iterator[str]:
    """The lists that a corpus of these examples is sure to have."""
    yield from (MANIFEST, REPORT, *layout.fixed_lists(None, is_trained=False))
    if folder := layout.labels_folder:
        yield from (f"{folder}/{example.name}.txt" for example in examples if example.transcript)


def check_before_work(
    store: Store, layout: Layout, examples: Sequence[Example], *, overwrite: bool
) -> None:
    """Refuse a run whose lists would replace a file that the user wrote or changed."""
    with store.database.transaction():
        new = (name for name in expected_names(layout, examples) if not store.files.is_known(name))
        check_replaceable(store, new, overwrite=overwrite)
        note_touched(store, overwrite=overwrite)


def note_touched(store: Store, *, overwrite: bool, most: int = -1) -> None:
    """Have lists that are gone written again, and those that were changed if that is allowed."""
    touched = []
    for name in store.files.touched(LISTS_OWNER, most):
        if store.files.is_unchanged(name):
            store.files.note_time(name)
        else:
            touched.append(name)
    check_replaceable(store, touched, overwrite=overwrite)
    store.database.executemany("INSERT OR IGNORE INTO stale_lists VALUES (?)", zip(touched))


def check_replaceable(store: Store, names: Iterable[str], *, overwrite: bool) -> None:
    """Refuse to write where the user's own file or change would be lost, or nothing can be."""
    files = store.files

    def checked(name: str) -> Path:
        path = store.corpus / name
        if overwrite or not path.is_file() or files.is_unchanged(name):
            return path
        if files.is_known(name):
            raise InputError(
                f"{path}: was changed since enface wrote it, so nothing was updated; put your "
                f"change in {CORRECTIONS} and delete this file, or have it replaced by "
                "`enface prepare` with `overwrite=True`"
            )
        raise InputError(
            f"{path}: already exists; move it away, or have it replaced by `enface prepare` with "
            "`overwrite=True`"
        )

    check_targets(map(checked, names), overwrite=True)


def content(store: Store, layout: Layout, name: str) -> Iterable[bytes] | None:
    """A list in pieces, from the index. It is None if there is to be no such list."""
    query = "SELECT content FROM list_parts WHERE list = ? ORDER BY block"
    rows = store.database.execute(query, [name])
    if (first := rows.fetchone()) is None:
        return None
    parts = (part for (part,) in chain([first], rows))
    if name == TIMINGS:
        return chain([TIMINGS_HEADER.encode()], parts)
    return parts if name == MANIFEST else layout.joined(name, parts)


def withdraw(store: Store, *, but_for: str = "") -> None:
    """Remove the lists, since files that they name are about to go. The run's end writes them anew.

    Those in the folder `but_for` stay.
    """
    names = store.files.names(LISTS_OWNER)
    shared = (name for name in names if not (but_for and name.startswith(f"{but_for}/")))
    store.set_note(STALE, True)
    store.files.remove(sorted(shared, key=lambda name: name != MANIFEST))
