"""Publishing a corpus's lists: check first, stage, and then swap."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from typing import NamedTuple

from enface.core.errors import InputError
from enface.core.files import check_targets
from enface.core.progress import Progress, silent
from enface.corpus.corrections import read_corrections
from enface.corpus.publishing import lists
from enface.corpus.publishing.index import mark_published, update_index
from enface.corpus.publishing.report import REPORT, report_page
from enface.corpus.publishing.summary import Summary, summarize
from enface.corpus.publishing.swap import STAGE, Step, finish_swap, record_swap
from enface.corpus.runner.ownership import Fingerprint
from enface.corpus.store.facts import LISTS_OWNER, UNFINISHED, Store
from enface.datasets.manifest import MANIFEST
from enface.datasets.record import OBEYED_NOTE, corrections_digest, spare_poses_file

# A run looks at every list before it starts. An update looks at so many, the largest first.
_MOST_LISTS_CHECKED = 50_000


class Move(NamedTuple):
    """So many clips of a speaker went from one split to another. None stands for left out."""

    speaker: str
    origin: str | None
    target: str | None
    clips: int


class Publication(NamedTuple):
    """What a corpus now holds, and how corrections changed it since it was last published."""

    summary: Summary
    moves: list[Move]
    relabelled: int
    renamed: int


def publish(store: Store, *, overwrite: bool = False, progress: Progress = silent) -> Publication:
    """Write all lists and put each clip's files where they belong, or else change nothing.

    The caller has reserved the corpus. No source is needed.
    """
    finish_swap(store)
    if store.note(UNFINISHED):
        raise InputError(f"{store.corpus}: is unfinished; run `enface prepare` again")
    database = store.database
    try:
        with database.transaction():
            digest = corrections_digest(store.corpus)
            corrections = read_corrections(store.corpus, is_by_word=store.options.plan.is_by_word)
            decider = update_index(store, corrections, progress)
            lists.note_touched(store, overwrite=overwrite, most=_MOST_LISTS_CHECKED)
            summary = summarize(store, decider, corrections)
            publication = Publication(summary, *_changes(store))
            staging = _Staging(store, overwrite=overwrite)
            staging.add_lists(report_page(store, decider, summary))
            staging.add_clips()
            record_swap(store, staging.steps())
            mark_published(store)
            store.set_note(OBEYED_NOTE, digest)
    finally:
        finish_swap(store)  # after a refusal there are no steps, and this clears the stage
    return publication


def _changes(store: Store) -> tuple[list[Move], int, int]:
    both = "FROM published AS old CROSS JOIN decisions AS new USING (position)"
    moves = store.database.execute(f"""
        SELECT new.speaker, CASE old.code WHEN '' THEN old.split END AS origin,
            CASE new.code WHEN '' THEN new.split END AS target, count(*)
        {both} WHERE origin IS NOT target GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3""")
    relabelled, renamed = (
        store.database.value(f"SELECT count(*) {both} WHERE old.{column} != new.{column}")
        for column in ("transcript", "speaker")
    )
    return list(map(Move._make, moves)), relabelled, renamed


class _Staging:
    """Writes new lists aside, and records the files as they will be. It changes none of them."""

    def __init__(self, store: Store, *, overwrite: bool) -> None:
        self._store, self._files, self._overwrite = store, store.files, overwrite
        self._layout, self._numbers = store.options.plan, count()
        self._staged: dict[str, str] = {}  # by list; empty for one that is to go
        self._replaced: list[str] = []
        self._moves: dict[str, str] = {}  # by target
        (store.corpus / STAGE).mkdir(exist_ok=True)

    def add_lists(self, report: str) -> None:
        store, written = self._store, {}
        for name in store.database.column("SELECT list FROM stale_lists WHERE list != ?", REPORT):
            if (parts := lists.content(store, self._layout, name)) is None:
                self._discard(name)
            elif staged := self._stage(name, parts):
                written[name] = staged
        if staged := self._stage(REPORT, [report.encode()]):
            written[REPORT] = staged
        lists.check_replaceable(store, written, overwrite=self._overwrite)
        self._files.forget(written)
        for name, (mark, modified) in written.items():
            self._files.claim(LISTS_OWNER, {name: mark}, modified)

    def add_clips(self) -> None:
        store = self._store
        places = dict(store.database.execute("SELECT clip, place FROM misplaced"))
        for facts in store.facts_where(
            "true", joined="JOIN misplaced ON misplaced.clip = clips.id"
        ):
            clip, place = facts.clip, places[facts.id]
            # The spare poses of a clip that is held stay under its recorded name.
            origins, targets = (
                [*clip.paths(name), spare_poses_file(name or clip.name)]
                for name in (clip.place, place)
            )
            for origin, target in zip(origins, targets, strict=True):
                if origin != target and self._files.is_known(origin):
                    self._move(origin, target)
        check_targets((store.corpus / target for target in self._moves), overwrite=True)
        rows = [(place, number) for number, place in places.items()]
        store.database.executemany("UPDATE clips SET place = ? WHERE id = ?", rows)

    def steps(self) -> Iterator[Step]:
        # That the manifest is there says that all else is, so it steps aside even if it stays.
        if (self._staged or self._moves) and MANIFEST not in self._staged:
            self._staged[MANIFEST] = f"{STAGE}/{MANIFEST}"
            yield Step("move", MANIFEST, self._staged[MANIFEST])
        for name in sorted(self._replaced, key=lambda name: name != MANIFEST):
            yield Step("remove", self._staged[name], name)
        yield from (Step("move", origin, target) for target, origin in self._moves.items())
        for name in sorted(self._staged, key=lambda name: name == MANIFEST):
            if self._staged[name]:
                yield Step("move", self._staged[name], name)

    def _stage(self, name: str, parts: Iterable[bytes]) -> tuple[Fingerprint, int] | None:
        """Gives the new file's fingerprint and time, unless the list is already so."""
        parts = iter(parts)
        start = list(islice(parts, 2))
        # Most lists of a large corpus are one clip's words, and are as they were.
        if len(start) < 2 and self._is_there(name, Fingerprint.of_parts(start)):
            return None
        staged = f"{STAGE}/{next(self._numbers)}"
        path = f"{self._store.corpus}/{staged}"
        with open(path, "wb") as file:  # noqa: PTH123 (a Path is slow)
            mark = Fingerprint.of_parts(part for part in chain(start, parts) if file.write(part))
        if len(start) == 2 and self._is_there(name, mark):
            return None
        self._staged[name] = staged
        if os.path.lexists(f"{self._store.corpus}/{name}"):
            self._replaced.append(name)
        return mark, os.stat(path).st_mtime_ns  # noqa: PTH116

    def _is_there(self, name: str, mark: Fingerprint) -> bool:
        return self._files.is_recorded_as(name, mark) and self._files.is_unchanged(name)

    def _discard(self, name: str) -> None:
        if self._files.is_unchanged(name):  # one that the user has changed becomes theirs
            self._staged[name] = ""
            self._replaced.append(name)
        self._files.forget([name])

    def _move(self, origin: str, target: str) -> None:
        path = self._store.corpus / target
        if target in self._moves or (path.exists() and not self._overwrite):
            raise InputError(
                f"{path}: already exists; move it away, or have it replaced by `enface prepare` "
                "with `overwrite=True`"
            )
        self._moves[target] = origin
        self._files.rename(origin, target)
