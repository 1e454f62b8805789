"""A corpus's lists: manifests, transcripts and the report, which each run writes anew.

The ledger knows each one's content. So a file of the user's is never taken for ours, and one of
ours that a run no longer means is removed.
"""

from collections.abc import Iterable
from pathlib import Path

from enface.core.errors import InputError
from enface.core.files import check_targets, remove_files
from enface.corpus.ledger import Ledger, content_digest


class ListKeeper:
    """Keeps the lists in `output`. They are written in `scratch` first."""

    def __init__(self, output: Path, scratch: Path, ledger: Ledger, *, overwrite: bool) -> None:
        self._output, self._scratch, self._ledger = output, scratch, ledger
        self._overwrite = overwrite

    def check(self, names: Iterable[str]) -> None:
        """Refuse lists that would replace a file which no run wrote."""
        check_targets(map(self._checked, names), overwrite=True)

    def replace_all(self, lists: Iterable[tuple[str, str | bytes]]) -> None:
        """Write these texts by name, and remove every other list of ours."""
        stale = set(self._ledger.list_names())
        for name, text in lists:
            # Odd bytes in file names are written as they are on disk.
            self._write(
                name, text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text
            )
            stale.discard(name)
        for name in stale:
            if self._digest(name) in self._ledger.list_digests(name):
                remove_files(self._output, [name])
            self._ledger.set_list_digests(name, set())

    def _write(self, name: str, content: bytes) -> None:
        digest, known = content_digest(content), self._ledger.list_digests(name)
        if known == {digest} and self._digest(name) == digest:
            return
        target, partial = self._checked(name), self._scratch / "list"
        partial.write_bytes(content)
        self._ledger.set_list_digests(name, known | {digest})  # a kill may leave either
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.replace(target)
        self._ledger.set_list_digests(name, {digest})

    def _checked(self, name: str) -> Path:
        found, known = self._digest(name), self._ledger.list_digests(name)
        if found and found not in known and not self._overwrite:
            cause = "was changed since enface wrote it" if known else "already exists"
            raise InputError(
                f"{self._output / name}: {cause}; use `overwrite=True` to replace it, "
                f"or choose another `output`"
            )
        return self._output / name

    def _digest(self, name: str) -> str | None:
        path = self._output / name
        return content_digest(path.read_bytes()) if path.is_file() else None
