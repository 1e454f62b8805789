"""Writing a corpus's lists from its ledger: at the end of each run, and after corrections."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path

from enface.core.errors import InputError
from enface.core.staging import reserved_folder, scratch_folder
from enface.corpus.casting import cast_of
from enface.corpus.checking import LabelCheck
from enface.corpus.clips import Thresholds
from enface.corpus.corrections import CORRECTIONS, read_corrections
from enface.corpus.index import IndexWriter, open_index
from enface.corpus.listing import Listed, Rows, settle
from enface.corpus.lists import ListKeeper, list_contents
from enface.corpus.migration import migrate
from enface.corpus.report import REPORT, report_page
from enface.corpus.runner.ledger import Ledger, open_ledger
from enface.corpus.runner.work import Failure
from enface.corpus.summary import Summary
from enface.datasets.example import Example
from enface.datasets.layouts.base import Layout
from enface.datasets.layouts.catalog import LayoutName, make_layout
from enface.datasets.layouts.recipe import Recipe
from enface.datasets.manifest import MANIFEST, manifest_text
from enface.datasets.record import STATE_FOLDER, ledger_path

_MOST_NAMED = 5

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ListOptions:
    """The options of `prepare` that decide the lists. The paths are absolute."""

    source: str
    layout: LayoutName
    dataset: str
    tokenizer: str | None
    min_confidence: float
    min_sync: float
    min_text_score: float
    language: str
    val: float
    test: float

    @property
    def plan(self) -> Layout:
        return make_layout(
            self.layout, outputs=None, dataset=self.dataset, tokenizer=self.tokenizer
        )


def publish(
    ledger: Ledger,
    keeper: ListKeeper,
    options: ListOptions,
    recordings: Sequence[Example],
    unreadable: Mapping[str, str],
) -> Summary:
    """Put each clip's files where they now belong, and write all lists and the index."""
    plan, target, source = options.plan, ledger.files.folder.resolve(), Path(options.source)
    failed = [
        Listed(Example(source, name, name), failure=Failure("unreadable", cause))
        for name, cause in unreadable.items()
    ]
    corrections = read_corrections(ledger.files.folder, is_by_word=plan.is_by_word)
    check = None if plan.is_by_word else LabelCheck(options.min_text_score, options.language)
    thresholds = Thresholds(options.min_confidence, options.min_sync)
    rows = Rows(recordings, failed, ledger, thresholds, check, corrections)
    val, test = (0, 0) if plan.is_by_word else (options.val, options.test)
    roles = rows.survey(ledger.files.folder / CORRECTIONS)
    rows.cast = cast_of(
        roles, recordings, ledger, has_person_folders=not plan.is_by_word, val=val, test=test
    )
    del roles
    if isinstance(plan, Recipe) and not plan.is_by_word:
        rows.ensure_validation()

    summary, done = Summary(), list[Example]()
    facts = {
        "options": asdict(options),
        "unreadable": unreadable,
        "check": rows.check and asdict(rows.check),
        "corrections": {name: asdict(own) for name, own in corrections.items()},
    }
    with IndexWriter(target, facts, recordings, ledger.thumbnail) as index:

        def noted(listed: Iterable[Listed]) -> Iterator[dict[str, object]]:
            for row in listed:
                summary.count(row)
                index.add(row)
                if row.status == "done":
                    done.append(row.example)
                yield row.cells()

        manifest = manifest_text(noted(settle(rows, ledger.files, overwrite=keeper.overwrite)))
        page = report_page(source.name, summary, ledger.thumbnail)
        # The manifest's presence says that the layout's lists are whole.
        last = [(MANIFEST, manifest), (REPORT, page)]
        keeper.replace_all(chain(list_contents(plan, done, target), last))
    _warn(summary)
    return summary


def publish_again(corpus: Path) -> Summary:
    """`publish` as the last run did, under today's corrections. No source is needed."""
    with open_index(corpus) as index:
        facts, recordings = index.facts, index.recordings()
    options = ListOptions(**facts["options"])
    recordings = [replace(example, folder=Path(options.source)) for example in recordings]
    with (
        reserved_folder(corpus),
        open_ledger(ledger_path(corpus), corpus, migrate) as ledger,
        scratch_folder(corpus / STATE_FOLDER) as scratch,
    ):
        listed = dict(ledger.names())
        is_finished = (corpus / MANIFEST).exists() and all(
            listed.get(example.file) == example.name for example in recordings
        )
        if not is_finished:
            raise InputError(f"{corpus}: is unfinished; run `enface prepare` again")
        keeper = ListKeeper(ledger.files, scratch, overwrite=False)
        keeper.check([MANIFEST, REPORT])
        return publish(ledger, keeper, options, recordings, facts["unreadable"])


def _warn(summary: Summary) -> None:
    if summary.unchecked:
        message = "%d labels were not checked against their sound; `transcribe=True` does that"
        logger.info(message, summary.unchecked)
    if summary.unread_numbers:
        logger.warning(
            "%d clips are held, since their labels do not show how a number was said; let the "
            "sound decide with `transcribe=True`, or write it out in %s",
            summary.unread_numbers,
            CORRECTIONS,
        )
    if shared := summary.speakers_on_both_sides:
        message = "%d people are in more than one split, such as %s"
        logger.warning(message, len(shared), ", ".join(shared[:_MOST_NAMED]))
