"""Keeping the decisions of all clips in the store, with their lines in each list.

The clips are numbered in the manifest's order, and cut into blocks. All that is stored of a block
follows from its own decisions, so a correction costs only the blocks whose clips it concerns.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from itertools import count, islice
from pathlib import Path

from enface import __version__
from enface.core.errors import InputError
from enface.core.progress import Progress, silent
from enface.corpus.corrections import Corrections
from enface.corpus.deciding import Decider, Decision, note_language, timed_words
from enface.corpus.people.copies import find_copies
from enface.corpus.people.recognising import recognise_people
from enface.corpus.people.splitting import place_people
from enface.corpus.publishing import tallies, tokenizers
from enface.corpus.publishing.manifest_rows import MANIFEST_HEADER, manifest_text
from enface.corpus.publishing.search import searchable
from enface.corpus.store import schema
from enface.corpus.store.facts import LISTS_OWNER, STALE, UNFINISHED, ClipFacts, Store
from enface.datasets.example import Example
from enface.datasets.layouts.base import ListContext, ListParts
from enface.datasets.layouts.recipe import Recipe
from enface.datasets.manifest import MANIFEST
from enface.datasets.timings import TIMINGS, timings_text

BLOCK_CLIPS = 500
_BEFORE_ALL = -1  # the block of what lists start with
_APPLIED = "applied corrections"
_CONTEXT = "list context"
_PUBLISHED_CONTEXT = "published list context"  # None once the index has been made anew
_SHOWN = "code, transcript, labelled_by, speaker, split"  # what a correction can change

Decided = tuple[ClipFacts, Decision]


def update_index(store: Store, corrections: Corrections, progress: Progress = silent) -> Decider:
    """Bring the index in line with the facts and these corrections. Gives what decided it."""
    with store.database.transaction():
        is_stale = store.note(STALE) and not store.note(UNFINISHED)
        if is_stale:
            progress("recognising people", 0, None)
            note_language(store)
            recognise_people(store, lambda: Decider(store, corrections.rows))
            find_copies(store)
            place_people(store)
        elif store.note(_APPLIED) is None:
            raise InputError(f"{store.corpus}: is unfinished; run `enface prepare` again")
        progress("writing the lists", 0, None)
        if is_stale:
            tokenizers.note_letters(store)
        decider = Decider(store, corrections.rows)
        writer, applied = _BlockWriter(store, decider), _applied(decider)
        is_context_new = store.set_note(_CONTEXT, writer.context_digest)
        if is_stale:
            _rebuild(store, writer)
            store.set_note(STALE, False)
        elif is_context_new:
            writer.write_starts()
            _refresh(store, writer, store.database.column("SELECT DISTINCT block FROM tallies"))
        else:
            _refresh(store, writer, _concerned_blocks(store, store.note(_APPLIED), applied))
        store.set_note(_APPLIED, applied)
    return decider


def has_unpublished_changes(store: Store) -> bool:
    """Whether publishing would change any clip's row."""
    is_rewritten = store.note(_PUBLISHED_CONTEXT) != store.note(_CONTEXT)
    return is_rewritten or bool(store.database.value("SELECT 1 FROM published"))


def mark_published(store: Store) -> None:
    for table in ("stale_lists", "misplaced", "published"):
        store.database.execute(f"DELETE FROM {table}")
    store.set_note(_PUBLISHED_CONTEXT, store.note(_CONTEXT))


def _applied(decider: Decider) -> dict[str, dict[str, object]]:
    """All that corrections change in a decider, as JSON gives it back."""
    return {
        "clips": {str(number): list(own) for number, (_, own) in decider.corrected.items()},
        "speakers": {name: list(own) for name, own in decider.placement.corrected.items()},
        "followed": dict(decider.followed),
    }


def _concerned_blocks(
    store: Store, before: dict[str, dict[str, object]], now: dict[str, dict[str, object]]
) -> list[int]:
    conditions = {
        "clips": "clip = CAST(? AS INTEGER)",
        "speakers": "speaker = ?",
        "followed": """clip IN (
            SELECT id FROM tracks JOIN clips USING (source, face) WHERE follows = ?)""",
    }
    blocks: set[int] = set()
    for kind, condition in conditions.items():
        query = f"SELECT DISTINCT position / {BLOCK_CLIPS} FROM decisions WHERE {condition}"
        for key in before[kind].keys() | now[kind].keys():
            if before[kind].get(key) != now[kind].get(key):
                blocks.update(store.database.column(query, key))
    return sorted(blocks)


def _rebuild(store: Store, writer: "_BlockWriter") -> None:
    database = store.database
    for table in schema.INDEX_TABLES:
        database.execute(f"DROP TABLE {table}")
    database.run(schema.INDEX)
    writer.write_starts()
    facts = store.all_facts()
    for block in count():
        if not (some := list(islice(facts, BLOCK_CLIPS))):
            break
        writer.write(block, range(block * BLOCK_CLIPS, block * BLOCK_CLIPS + len(some)), some)
    database.run(schema.LOOKUPS)
    database.execute("INSERT OR IGNORE INTO stale_lists SELECT list FROM list_parts")
    query = "INSERT OR IGNORE INTO stale_lists SELECT CAST(name AS TEXT) FROM files WHERE owner = ?"
    database.execute(query, [LISTS_OWNER.encode()])
    store.set_note(_PUBLISHED_CONTEXT, None)


def _refresh(store: Store, writer: "_BlockWriter", blocks: Iterable[int]) -> None:
    database = store.database
    for block in blocks:
        span = [block * BLOCK_CLIPS, (block + 1) * BLOCK_CLIPS - 1]
        within = "position BETWEEN ? AND ?"
        database.execute(
            f"""INSERT OR IGNORE INTO published
            SELECT position, {_SHOWN} FROM decisions WHERE {within}""",
            span,
        )
        query = f"SELECT clip, position FROM decisions WHERE {within}"
        positions = dict(database.execute(query, span))
        joined = "JOIN decisions ON decisions.clip = clips.id"
        facts = store.facts_where(f"{within} ORDER BY position", *span, joined=joined)
        for table in ("decisions", "misplaced"):
            database.execute(f"DELETE FROM {table} WHERE {within}", span)
        for table in ("totals", "tallies"):
            database.execute(f"DELETE FROM {table} WHERE block = ?", [block])
        writer.write(block, [positions[own.id] for own in facts], facts, replaces=True)
        database.execute(
            f"""DELETE FROM published WHERE {within} AND ({_SHOWN}) IS
            (SELECT {_SHOWN} FROM decisions WHERE decisions.position = published.position)""",
            span,
        )


class _BlockWriter:
    """Decides a block's clips, and stores all that follows from that."""

    def __init__(self, store: Store, decider: Decider) -> None:
        self._database, self._decide = store.database, decider
        self._layout, self._is_trained = store.options.plan, not store.options.tokenizer
        self._context = ListContext(
            store.corpus.resolve(),
            tokenizers.current(store, decider),
            tokenizers.has_labels(store, decider),
        )

    @property
    def context_digest(self) -> str:
        """It changes whenever any clip's lines may have, though its decision has not."""
        root, tokenizer = self._context.root, self._context.tokenizer
        described = [__version__, str(root), tokenizer and tokenizer.to_json()]
        return hashlib.sha256(
            json.dumps([*described, self._context.has_labels]).encode()
        ).hexdigest()

    def write_starts(self) -> None:
        parts = self._layout.fixed_lists(self._context.tokenizer, is_trained=self._is_trained)
        self._store_parts(_BEFORE_ALL, parts | {MANIFEST: MANIFEST_HEADER.encode()}, replaces=True)

    def write(
        self,
        block: int,
        positions: Sequence[int],
        facts: list[ClipFacts],
        *,
        replaces: bool = False,
    ) -> None:
        rows = [(own, self._decide(own)) for own in facts]
        self._store_decisions(positions, rows)
        kept = [row for row in rows if not row[1].code]
        recipe = self._recipe_parts(kept)
        texts = {name: "\n".join(lines) + "\n" for name, lines in recipe.lines.items() if lines}
        texts[MANIFEST] = manifest_text(rows)
        if timings := timings_text((own.name, timed_words(facts, own)) for facts, own in kept):
            texts[TIMINGS] = timings
        # Only the path of the corpus itself can have bytes that are not Unicode.
        parts = {name: text.encode("utf-8", "surrogateescape") for name, text in texts.items()}
        self._store_parts(block, parts, replaces=replaces)
        tallies.store_block(self._database, block, rows, recipe.notices)

    def _recipe_parts(self, kept: list[Decided]) -> ListParts:
        if not isinstance(self._layout, Recipe):
            return ListParts()
        folder = Path()
        clips = [
            Example(folder, "", own.name, own.split, own.label.text, frames=facts.clip.frames)
            for facts, own in kept
        ]
        return self._layout.list_parts(clips, self._context)

    def _store_decisions(self, positions: Sequence[int], rows: list[Decided]) -> None:
        decisions, misplaced = [], []
        for position, (facts, decision) in zip(positions, rows, strict=True):
            name, code, label, speaker, split, duplicate_of = decision
            clip = facts.clip
            decisions.append((
                position, facts.id, name, str(code), label.text, label.score, label.labelled_by,
                speaker, split or "train", duplicate_of, tallies.trust(clip, decision),
                label.text and searchable(label.text),
            ))  # fmt: skip
            if clip.files and clip.place != (place := "" if code else name):
                misplaced.append((position, facts.id, place))
        self._database.executemany(f"INSERT INTO decisions VALUES (?{', ?' * 11})", decisions)
        self._database.executemany("INSERT INTO misplaced VALUES (?, ?, ?)", misplaced)

    def _store_parts(self, block: int, parts: dict[str, bytes], *, replaces: bool) -> None:
        database = self._database
        if replaces:
            query = "SELECT list, content FROM list_parts WHERE block = ?"
            before = dict(database.execute(query, [block]))
            changed = [[name] for name in before | parts if before.get(name) != parts.get(name)]
            database.executemany("INSERT OR IGNORE INTO stale_lists VALUES (?)", changed)
            database.execute("DELETE FROM list_parts WHERE block = ?", [block])
        rows = [(block, name, content) for name, content in parts.items()]
        database.executemany("INSERT INTO list_parts VALUES (?, ?, ?)", rows)
