"""A corpus's lists: manifests, transcripts and the report, which each run writes anew.

A file of the user's is never taken for one of them, and one that a run no longer means is removed.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from enface.core.errors import InputError
from enface.core.files import check_targets
from enface.corpus.report import REPORT
from enface.corpus.runner.ownership import Ownership
from enface.datasets.example import Example
from enface.datasets.layouts.base import Layout
from enface.datasets.manifest import MANIFEST
from enface.datasets.timings import TIMINGS, timings_text

LISTS_OWNER = ""
"""No one source owns a list."""

logger = logging.getLogger(__name__)


def list_names(layout: Layout, examples: Sequence[Example], target: Path) -> Iterator[str]:
    """The lists that a corpus of these examples would have."""
    yield from (name for name, _ in layout.lists(examples, target))
    yield from (MANIFEST, REPORT)


def list_contents(
    layout: Layout, done: Sequence[Example], target: Path
) -> Iterator[tuple[str, str | bytes]]:
    """The layout's lists and the word times, of the clips to train on."""
    for notice in layout.notices(done):
        logger.warning("%s", notice)
    for name, lines in layout.lists(done, target):
        yield name, lines() if callable(lines) else "".join(f"{line}\n" for line in lines)
    if any(clip.timed for clip in done):
        yield TIMINGS, timings_text(done)


class ListKeeper:
    """Keeps the lists among a corpus's `files`. They are written in `scratch` first."""

    def __init__(self, files: Ownership, scratch: Path, *, overwrite: bool) -> None:
        self._files, self._scratch, self.overwrite = files, scratch, overwrite

    def check(self, names: Iterable[str]) -> None:
        """Refuse lists that would replace a file which no run wrote."""
        check_targets(map(self._checked, names), overwrite=True)

    def replace_all(self, lists: Iterable[tuple[str, str | bytes]]) -> None:
        """Write these texts by name, and remove every other list of ours."""
        stale = set(self._files.names(LISTS_OWNER))
        for name, text in lists:
            # Odd bytes in file names are written as they are on disk.
            content = text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text
            path = self._checked(name)
            if not (
                path.is_file() and path.read_bytes() == content and self._files.is_unchanged(name)
            ):
                (partial := self._scratch / "list").write_bytes(content)
                self._files.put(LISTS_OWNER, name, partial)
            stale.discard(name)
        self._files.remove(stale)

    def _checked(self, name: str) -> Path:
        path, files = self._files.folder / name, self._files
        if path.is_file() and not (self.overwrite or files.is_unchanged(name)):
            cause = (
                "was changed since enface wrote it" if files.is_known(name) else "already exists"
            )
            raise InputError(
                f"{path}: {cause}; use `overwrite=True` to replace it, or choose another `output`"
            )
        return path
