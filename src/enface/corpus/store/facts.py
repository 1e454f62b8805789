"""Recording a corpus's facts, and reading them back."""

import json
import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from enface.corpus.clips import CorpusClip, printable
from enface.corpus.options import ListOptions
from enface.corpus.runner.database import Database
from enface.corpus.runner.ledger import Ledger
from enface.corpus.runner.work import Failure, Product
from enface.corpus.store.schema import CLIP_COLUMNS
from enface.datasets.example import Example
from enface.datasets.layouts.base import plain_name

UNFINISHED = "is unfinished"
"""The note that a run has changed some clips, and has not come to its end."""
STALE = "is stale"
"""The note that facts have changed since people were last placed and the index was made."""
OPTIONS = "options"
SHARES = "shares"
"""The note of the `val`, `test` and `split_by` under which splits were drawn."""
TOKENIZER = "tokenizer"
LISTS_OWNER = ""
"""The owner of the lists among the store's files, since no one source is."""

FIXED_SPLIT = """CASE
    WHEN recordings.split NOT IN ('', 'train') THEN recordings.split
    WHEN recordings.is_spare_val THEN 'val'
    ELSE coalesce(recordings.drawn_split, recordings.split, '') END"""
"""In SQL, the split that a recording has apart from its people. It is empty if it has none."""
_FACTS = f"""
    clips.id, clips.source, {FIXED_SPLIT}, recordings.split != '', recordings.transcript,
    recordings.is_verbatim, coalesce(tracks.person, ''), tracks.follows,
    {", ".join(f'clips."{name}"' for name in CorpusClip._fields)}"""
_TRACK = "LEFT JOIN tracks ON tracks.source = clips.source AND tracks.face = clips.face"
_NEW_CLIP = f"""INSERT INTO clips (source, {CLIP_COLUMNS})
    VALUES (?{", ?" * len(CorpusClip._fields)})"""

logger = logging.getLogger(__name__)


class ClipFacts(NamedTuple):
    """All that is recorded of one row of the manifest.

    Attributes
    ----------
    fixed_split, is_split_given, given_transcript, is_verbatim
        Those of its recording. A split that the user did not give was drawn.
    person
        Whom its face was recognised as, or whom a table names.
    follows
        A clip of the track whose corrected name this one's track takes, if it has such a track.
    """

    id: int
    source: bytes
    fixed_split: str
    is_split_given: bool
    given_transcript: str
    is_verbatim: bool
    person: str
    follows: str | None
    clip: CorpusClip


class Store:
    """Get one from `open_store`. `corpus` is the folder, as the user named it."""

    def __init__(self, database: Database, corpus: Path) -> None:
        self.database, self.corpus = database, corpus
        self.ledger = Ledger(database, corpus, self)
        self.files = self.ledger.files

    def note(self, name: str) -> Any:
        """What `set_note` stored, or None."""
        return json.loads(
            self.database.value("SELECT json FROM notes WHERE name = ?", name) or "null"
        )

    def set_note(self, name: str, value: Any) -> bool:
        """Keep something that concerns the whole corpus. Gives whether it is new."""
        changed = self.database.execute(
            """INSERT INTO notes VALUES (?, ?)
            ON CONFLICT (name) DO UPDATE SET json = excluded.json WHERE json != excluded.json""",
            [name, json.dumps(value)],
        )
        return changed.rowcount > 0

    @property
    def options(self) -> ListOptions:
        return ListOptions(**self.note(OPTIONS))

    # What the workers find

    def save(self, source: str, name: str, outcome: Product | Failure) -> None:
        """Record a recording's clips, in place of any that it had. Its faces keep their people."""
        key, database = os.fsencode(source), self.database
        if isinstance(outcome, Failure):
            if self._has_failure(key, name, outcome):  # or a retry would make all lists anew
                return
            outcome = Product([_failed(name, outcome)])
        self._forget_clips(key)
        self.add_clips(key, outcome.facts)
        database.executemany(
            "REPLACE INTO attachments VALUES (?, ?)",
            [(_attachment_key(key, own), blob) for own, blob in outcome.attachments.items()],
        )
        self.set_note(UNFINISHED, True)

    def add_clips(self, source: bytes, clips: Sequence[CorpusClip]) -> None:
        """Record all the clips of a recording that has none, and a track for each face."""
        self.database.executemany(_NEW_CLIP, [(source, *clip) for clip in clips])
        seconds: dict[int, float] = defaultdict(float)
        for clip in clips:
            if clip.frames:
                seconds[clip.face or 0] += clip.seconds
        main = max(seconds, key=seconds.__getitem__, default=None)
        self.database.execute(
            f"DELETE FROM tracks WHERE source = ? AND face NOT IN ({','.join('?' * len(seconds))})",
            [source, *seconds],
        )
        self.database.executemany(
            """INSERT INTO tracks (source, face, seconds, is_main, is_new) VALUES (?, ?, ?, ?, 1)
            ON CONFLICT (source, face)
            DO UPDATE SET seconds = excluded.seconds, is_main = excluded.is_main, is_new = 1""",
            [(source, face, length, face == main) for face, length in seconds.items()],
        )

    def forget(self, source: str) -> None:
        """Drop a recording. Its people stay known, to keep their splits if they return."""
        self._forget_clips(key := os.fsencode(source))
        for table in ("tracks", "recordings"):
            self.database.execute(f"DELETE FROM {table} WHERE source = ?", [key])
        self.set_note(UNFINISHED, True)

    def attachment(self, source: bytes, name: str = "") -> bytes:
        """One of a recording's pictures or vectors. It is empty if there is no such."""
        query = "SELECT content FROM attachments WHERE key = ?"
        return self.database.value(query, _attachment_key(source, name)) or b""

    # What the user gives

    def finish_run(
        self,
        recordings: Sequence[Example],
        unreadable: Mapping[str, str],
        options: ListOptions,
        *,
        keeps_shares: bool = False,
    ) -> None:
        """Record what is given of the `recordings`, which are all that there are now.

        `unreadable` has the folders that could not be listed, and why.
        """
        database = self.database
        with database.transaction():
            before = database.total_changes
            folders = [Example(Path(), folder) for folder in unreadable]
            for folder, cause in unreadable.items():
                self.save(folder, plain_name(folder), Failure("unreadable", cause))
            self._describe([*recordings, *folders])
            self.set_note(OPTIONS, asdict(self._with_shares(options) if keeps_shares else options))
            if database.total_changes != before or self.note(UNFINISHED):
                self.set_note(STALE, True)
                self.set_note(UNFINISHED, False)

    def _with_shares(self, options: ListOptions) -> ListOptions:
        """A run that gives no shares keeps the last ones, or the test set would be trained on."""
        val, test, split_by = self.note(SHARES) or (0, 0, options.split_by)
        if not (val or test):
            return options
        logger.info("the splits stay as they were drawn, with `val=%g` and `test=%g`", val, test)
        return replace(options, val=val, test=test, split_by=split_by)

    def _describe(self, recordings: Sequence[Example]) -> None:
        database = self.database
        arrival = 1 + (database.value("SELECT max(arrival) FROM recordings") or 0)
        # A split that the user gives anew replaces one that was drawn.
        database.executemany(
            f"""INSERT INTO recordings VALUES (?, ?, ?, ?, NULL, 0, {arrival}, 1, ?)
            ON CONFLICT (source) DO UPDATE SET
                drawn_split = CASE WHEN excluded.split IN ('', coalesce(split, 'train'))
                    AND excluded.split IS NOT drawn_split THEN drawn_split END,
                split = excluded.split, transcript = excluded.transcript,
                speaker = excluded.speaker, is_present = 1, is_verbatim = excluded.is_verbatim
            WHERE (split, transcript, speaker, is_present, is_verbatim) IS NOT (
                excluded.split, excluded.transcript, excluded.speaker, 1, excluded.is_verbatim)""",
            (
                (os.fsencode(e.file), e.split, e.transcript, e.person, e.is_verbatim)
                for e in recordings
            ),
        )
        if database.value("SELECT count(*) FROM recordings WHERE is_present") > len(recordings):
            found = {example.file for example in recordings}
            present = database.execute("SELECT source FROM recordings WHERE is_present")
            gone = [row for row in present if os.fsdecode(row[0]) not in found]
            database.executemany("UPDATE recordings SET is_present = 0 WHERE source = ?", gone)

    # Reading

    def all_facts(self) -> Iterator[ClipFacts]:
        """Those of the recordings that are present, in the manifest's order."""
        return self._facts(f"""
            FROM recordings CROSS JOIN clips ON clips.source = recordings.source {_TRACK}
            WHERE is_present ORDER BY recordings.source, clips.id""")

    def facts_where(self, condition: str, *values: object, joined: str = "") -> list[ClipFacts]:
        """Those that meet a condition in SQL, on these tables and any that are `joined`."""
        recording = "JOIN recordings ON recordings.source = clips.source"
        query = f"FROM clips {recording} {_TRACK} {joined} WHERE {condition}"
        return list(self._facts(query, values))

    def facts_of(self, name: str) -> ClipFacts | None:
        """Those of the clip that was recorded under a name. Its recording may be gone."""
        found = self.facts_where("clips.name = ?", name)
        return max(found, key=lambda facts: facts.clip.frames, default=None)

    def _facts(self, query: str, values: Sequence[object] = ()) -> Iterator[ClipFacts]:
        own, as_clip = len(ClipFacts._fields) - 1, CorpusClip._make
        for row in self.database.execute(f"SELECT {_FACTS} {query}", values):
            yield ClipFacts._make((*row[:own], as_clip(row[own:])))

    def _has_failure(self, source: bytes, name: str, failure: Failure) -> bool:
        query = f"SELECT {CLIP_COLUMNS} FROM clips WHERE source = ?"
        return self.database.execute(query, [source]).fetchall() == [_failed(name, failure)]

    def _forget_clips(self, source: bytes) -> None:
        database = self.database
        if not database.value("SELECT 1 FROM clips WHERE source = ?", source):
            return
        for column in ("clip", "original"):
            own = "SELECT id FROM clips WHERE source = ?"
            database.execute(f"DELETE FROM copies WHERE {column} IN ({own})", [source])
        database.execute("DELETE FROM clips WHERE source = ?", [source])
        query = "DELETE FROM attachments WHERE key >= ? AND key < ?"
        database.execute(query, [source, source + b"\1"])


def _failed(name: str, failure: Failure) -> CorpusClip:
    return CorpusClip(name, failure=failure.code, notice=printable(failure.detail))


def _attachment_key(source: bytes, name: str) -> bytes:
    return source + b"\0" + name.encode() if name else source
