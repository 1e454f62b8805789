"""The index: what the last run listed, as an SQLite file that `enface review` can search at once.

It is made anew by each run, and replaced whole, so it can be read while a run holds the ledger.
Its rows are as they would be without corrections.
"""

import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Self

from enface.core.errors import InputError
from enface.core.staging import staged_file
from enface.corpus.listing import Listed
from enface.corpus.pictures import likeness_names
from enface.corpus.summary import angle_bin, trust
from enface.datasets.example import Example
from enface.datasets.record import STATE_FOLDER, is_recorded

_FORMAT_VERSION = 1
TEXT = "CAST(? AS TEXT)"
"""The place of some `stored` text. A name that is not UTF-8 can be bound only as bytes."""
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE facts (json);
CREATE TABLE recordings (file, name, split, transcript, person);
CREATE TABLE speakers (name PRIMARY KEY, portrait) WITHOUT ROWID;
CREATE TABLE clips (
    clip, source, speaker, transcript, split, code, is_written, seconds, trust,
    confidence, sync, text_score, turn, yaw, pitch, roll
);
CREATE TABLE details (json);
"""
_INDEXES = """
CREATE INDEX by_clip ON clips (clip);
CREATE INDEX by_trust ON clips (trust);
"""


def index_path(corpus: Path) -> Path:
    return corpus / STATE_FOLDER / "index.sqlite"


def stored(text: str) -> bytes:
    """Text as it must be bound."""
    return text.encode("utf-8", "surrogateescape")


class IndexWriter:
    """`add` each row, in a `with` block. `pictures` gives those of a source by name."""

    def __init__(
        self,
        corpus: Path,
        facts: Mapping[str, Any],
        recordings: Sequence[Example],
        pictures: Callable[[str, str], bytes],
    ) -> None:
        self._pictures, self._speakers = pictures, set[str]()
        with ExitStack() as stack:
            path = stack.enter_context(staged_file(index_path(corpus)))
            self._database = database = stack.enter_context(closing(sqlite3.connect(path)))
            database.executescript(f"{_SCHEMA}PRAGMA user_version = {_FORMAT_VERSION};")
            database.execute("INSERT INTO facts VALUES (?)", [json.dumps(facts)])
            database.executemany(
                f"INSERT INTO recordings VALUES ({', '.join([TEXT] * 5)})",
                (
                    [*map(stored, (e.file, e.name, e.split, e.transcript, e.person))]
                    for e in recordings
                ),
            )
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        if error[0] is None:
            self._database.executescript(_INDEXES)  # which commits
        self._resources.__exit__(*error)

    def add(self, row: Listed) -> None:
        corrected, row = row.example, row.uncorrected or row
        example, clip = row.example, row.clip
        texts = example.name, example.file, example.person, example.transcript, example.split
        code = row.failure.code if row.failure else row.cause or ""
        scores: Sequence[float | None] = [None] * 7
        details: dict[str, object] = {"notice": row.failure.detail if row.failure else ""}
        if clip:
            segment, said = clip.segment, clip.said
            details = {
                "notice": clip.notice,
                "start": segment.start,
                "offset": clip.offset,
                "files": clip.files,
                "words": [(word.text, word.start, word.end) for word in said.words],
                "labelled_by": said.labelled_by,
                "language": said.language,
                "certainty": said.certainty,
                "heard": said.heard,
            }
            if tracking := clip.tracking:
                scores = [tracking.confidence, segment.sync, row.text_score, tracking.turn]
                scores += map(angle_bin, tracking.angles)
                self._add_portrait(example, segment.face or 1)
                self._add_portrait(corrected, segment.face or 1)
        values = [*map(stored, texts), code, bool(clip and clip.tracking), row.seconds, trust(row)]
        places = ", ".join([TEXT] * len(texts) + ["?"] * 11)
        self._database.execute(f"INSERT INTO clips VALUES ({places})", [*values, *scores])
        filled = {name: value for name, value in details.items() if value}
        self._database.execute("INSERT INTO details VALUES (?)", [json.dumps(filled)])

    def _add_portrait(self, example: Example, face: int) -> None:
        if example.person not in self._speakers:
            self._speakers.add(example.person)
            portrait = self._pictures(example.file, likeness_names(face)[0])
            values = [stored(example.person), portrait]
            self._database.execute(f"INSERT INTO speakers VALUES ({TEXT}, ?)", values)


class Index:
    """An index, open for reading. A clip's `details` have the rowid of its row in `clips`."""

    def __init__(self, corpus: Path) -> None:
        path = index_path(corpus)
        if not is_recorded(corpus):
            raise InputError(f"{corpus}: is no corpus; make one with `enface prepare`")
        unindexed = InputError(
            f"{corpus}: has no index yet; repeat its `enface prepare`, which redoes no clip"
        )
        try:
            address = f"{path.absolute().as_uri()}?immutable=1"
            self.database = sqlite3.connect(address, uri=True, check_same_thread=False)
            self.database.text_factory = lambda text: text.decode("utf-8", "surrogateescape")
            if self.database.execute("PRAGMA user_version").fetchone()[0] != _FORMAT_VERSION:
                raise unindexed
            self.facts = json.loads(self.database.execute("SELECT * FROM facts").fetchone()[0])
        except sqlite3.Error as error:
            raise unindexed from error

    def recordings(self) -> list[Example]:
        return [Example(Path(), *row) for row in self.database.execute("SELECT * FROM recordings")]

    def close(self) -> None:
        self.database.close()


@contextmanager
def open_index(corpus: Path) -> Iterator[Index]:
    with closing(Index(corpus)) as index:
        yield index
