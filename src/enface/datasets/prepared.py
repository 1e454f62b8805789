"""Opening a prepared corpus, ours or another tool's, in any layout."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, Paths, existing_folder
from enface.datasets.example import Example
from enface.datasets.labels import Labels
from enface.datasets.layouts.base import Layout
from enface.datasets.layouts.catalog import LAYOUTS
from enface.datasets.manifest import MANIFEST, finished_rows
from enface.datasets.record import has_unlisted_corrections, read_record
from enface.datasets.splits import is_for_training
from enface.datasets.timings import Timings
from enface.face.render.settings import Method, ViewSettings

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PreparedCorpus:
    """Its `examples` by name, how its `views` were made, and the `source` folder if known."""

    root: Path
    layout: type[Layout]
    views: ViewSettings
    source: Path | None
    examples: list[Example]

    def for_training(
        self, *, transcripts: Paths = (), timings: PathLike | None = None
    ) -> list[Example]:
        """The clips that a trainer may read, with what the tables say of them."""
        names = [example.name for example in self.examples]
        labels = Labels(transcripts, names, self.source)
        relabelled = (
            replace(
                example,
                split=labels.splits.get(example.name, example.split),
                transcript=labels.transcripts.get(example.name, example.transcript),
            )
            for example in self.examples
        )
        examples = list(filter(is_for_training, relabelled))
        if timings is None:
            return examples
        table = Timings(timings, names, self.source)
        return [table.applied(example, example.name) for example in examples]

    def raw_video(self, example: Example) -> Path | None:
        """The video that a clip is all of, if it is still there."""
        file = self._raw_files.get(example.name.removeprefix("./"))
        path = self.source / file if self.source and file else None
        return path if path and path.exists() else None

    @cached_property
    def _raw_files(self) -> dict[str, str]:
        whole = (row for row in finished_rows(self.root) if not row["start"])
        return {row["clip"].removeprefix("./"): row["source"] for row in whole}


def find_corpus(folder: PathLike, method: Method | None = None) -> PreparedCorpus | None:
    """The corpus in a folder, if there is one. `method` made the views of one without a record."""
    root = existing_folder(folder)
    record = read_record(root)
    if record is None:
        return _unrecorded(root, method)
    if not (root / MANIFEST).exists() or record.layout not in LAYOUTS:
        raise InputError(f"{folder}: is unfinished; run `enface prepare` again")
    if record.views.with_method(method) != record.views:
        raise UsageError(
            f"{folder}: was prepared with `method={record.views.method!r}`; "
            f"leave `method` out, or prepare it again"
        )
    if has_unlisted_corrections(root):
        logger.warning(
            "%s: its lists do not have the latest corrections; update them in `enface review`, "
            "or run `enface prepare` again",
            folder,
        )
    layout = LAYOUTS[record.layout]
    return PreparedCorpus(root, layout, record.views, record.source, _examples(layout, root))


def open_corpus(folder: PathLike, method: Method | None = None) -> PreparedCorpus:
    """`find_corpus`, where there must be one."""
    corpus = find_corpus(folder, method)
    if corpus is None or not corpus.examples:
        raise InputError(f"{folder}: holds no prepared clips; make them with `enface prepare`")
    return corpus


def _unrecorded(root: Path, method: Method | None) -> PreparedCorpus | None:
    # A recipe's corpus may have a manifest.csv too, so our own layout is tried last.
    for layout in reversed(LAYOUTS.values()):
        if examples := _examples(layout, root):
            views = ViewSettings(centring=layout.centring, zoom=layout.zoom).with_method(method)
            return PreparedCorpus(root, layout, views, None, examples)
    return None


def _examples(layout: type[Layout], root: Path) -> list[Example]:
    return sorted(layout.read(root), key=lambda example: example.name)
