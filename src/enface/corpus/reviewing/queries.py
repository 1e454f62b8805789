"""What the page asks of a `Catalog`. A name goes into an address as its `key`."""

import json
import sqlite3
from collections import Counter
from collections.abc import Mapping
from typing import Any

from enface.core.errors import InputError
from enface.corpus.causes import Cause
from enface.corpus.corrections import Correction
from enface.corpus.index import TEXT, stored
from enface.corpus.reviewing.catalog import Catalog
from enface.corpus.summary import SplitSize, duration, in_order
from enface.datasets.splits import SPLITS
from enface.text.words import split_words

PAGE_SIZE = 100
_SCORES = ("trust", "sync", "confidence", "text_score", "turn", "seconds")
_STATES = {
    "kept": "code = ''",
    "held": "code != '' AND is_written",
    "unwritten": "NOT is_written",
}


def key_of(name: str) -> str:
    return stored(name).hex()


def name_of(key: str) -> str:
    return bytes.fromhex(key).decode("utf-8", "surrogateescape")


def choices(catalog: Catalog) -> dict[str, Any]:
    """What the corpus has to filter by."""
    with catalog.current() as database:
        splits = [split for (split,) in database.execute("SELECT DISTINCT split FROM shown")]
        codes = [code for (code,) in database.execute("SELECT DISTINCT code FROM shown")]
        return {
            "title": catalog.corpus.resolve().name,
            "splits": list(dict.fromkeys([*SPLITS, *splits])),
            "codes": sorted({*codes, Cause.DROPPED} - {""}),
            "is_by_word": catalog.is_by_word,
        }


def progress(catalog: Catalog) -> dict[str, Any]:
    with catalog.current() as database:
        total, reviewed = database.execute("""SELECT
            (SELECT coalesce(max(rowid), 0) FROM clips),
            (SELECT count(*) FROM marks.reviewed WHERE clip IN (SELECT clip FROM clips))
        """).fetchone()
        return {"total": total, "reviewed": reviewed, "is_current": catalog.are_lists_current}


def page_of_clips(catalog: Catalog, asked: Mapping[str, str]) -> dict[str, Any]:
    """A page begins `after` the last row of the one before, so no correction moves its start."""
    sort = asked.get("sort", "trust")
    score, is_falling = sort.removeprefix("-"), sort.startswith("-")
    if score not in _SCORES:
        raise InputError(f"clips cannot be sorted by {score}")
    rank = "trust" if sort == "trust" else f"coalesce({'-' * is_falling}{score}, 1e9)"
    with catalog.current() as database:
        where, values = _filters(database, asked)
        (count,) = database.execute(f"SELECT count(*) FROM shown WHERE {where}", values).fetchone()
        last_rank, last_id = json.loads(asked.get("after", "[-1e18, 0]"))
        rows = database.execute(
            f"SELECT *, {rank} AS rank FROM shown WHERE {where} AND ({rank}, id) > (?, ?)"
            f" ORDER BY {rank}, id LIMIT {PAGE_SIZE + 1}",
            [*values, float(last_rank), int(last_id)],
        ).fetchall()
        last = rows[PAGE_SIZE - 1] if len(rows) > PAGE_SIZE else None
        return {
            "count": count,
            "clips": [_described(catalog, row) for row in rows[:PAGE_SIZE]],
            "next": last and json.dumps([last["rank"], last["id"]]),
        }


def one_clip(catalog: Catalog, name: str) -> dict[str, Any]:
    with catalog.current() as database:
        query = f"SELECT * FROM shown WHERE clip = {TEXT}"
        if (row := database.execute(query, [stored(name)]).fetchone()) is None:
            raise InputError(f"{name}: is no longer in the corpus")
        return _described(catalog, row)


def clips_of(catalog: Catalog, speaker: str) -> list[str]:
    with catalog.current() as database:
        query = f"SELECT clip FROM shown WHERE is_written AND speaker = {TEXT}"
        return [name for (name,) in database.execute(query, [stored(speaker)])]


def page_of_people(catalog: Catalog, asked: Mapping[str, str]) -> dict[str, Any]:
    with catalog.current() as database:
        rows = database.execute(
            f"""SELECT speaker, count(*), total(seconds * (code = '')),
                group_concat(DISTINCT iif(code = '', split, NULL)),
                (SELECT length(portrait) FROM speakers WHERE name = speaker)
            FROM shown WHERE is_written AND speaker GLOB {TEXT} AND speaker > {TEXT}
            GROUP BY speaker ORDER BY speaker LIMIT {PAGE_SIZE + 1}""",
            [_containing(asked.get("name", "")), bytes.fromhex(asked.get("after", ""))],
        ).fetchall()
    people = [
        {
            "key": key_of(name),
            "name": name,
            "clips": clips,
            "kept": duration(seconds),
            "splits": splits.split(",") if splits else [],
            "has_portrait": bool(portrait),
        }
        for name, clips, seconds, splits, portrait in rows[:PAGE_SIZE]
    ]
    return {"people": people, "next": people[-1]["key"] if len(rows) > PAGE_SIZE else None}


def portrait(catalog: Catalog, speaker: str) -> bytes:
    with catalog.current() as database:
        query = f"SELECT portrait FROM speakers WHERE name = {TEXT}"
        return (database.execute(query, [stored(speaker)]).fetchone() or [b""])[0]


def totals(catalog: Catalog) -> dict[str, object]:
    """The values of totals.html."""
    sizes = "SELECT split, count(*), total(seconds), count(DISTINCT speaker)"
    kept = "FROM shown WHERE code = '' GROUP BY 1"
    with catalog.current() as database:
        splits = {split: SplitSize(*size) for split, *size in database.execute(f"{sizes} {kept}")}
        angles = [
            Counter(dict(map(tuple, database.execute(f"SELECT {angle}, count(*) {kept}"))))
            for angle in ("yaw", "pitch", "roll")
        ]
    return {"splits": in_order(splits), "angles": angles}


def _filters(database: sqlite3.Connection, asked: Mapping[str, str]) -> tuple[str, list[bytes]]:
    tests, values = ["true"], []
    if asked.get("unreviewed"):
        tests.append("NOT is_reviewed")
    if asked.get("code") in _STATES:
        tests.append(_STATES[asked["code"]])
    for column in ("split", "code", "speaker", "source", "transcript"):
        if not (text := asked.get(column)) or (column == "code" and text in _STATES):
            continue
        # A whole name means that one alone, so that s1 can be told from s10.
        exactly = f"{column} = {TEXT}"
        is_whole = column in ("split", "code") or (
            column != "transcript"
            and database.execute(f"SELECT 1 FROM shown WHERE {exactly}", [stored(text)]).fetchone()
        )
        tests.append(exactly if is_whole else f"{column} GLOB {TEXT}")
        values.append(stored(text) if is_whole else _containing(text))
    return " AND ".join(tests), values


def _containing(text: str) -> bytes:
    """A GLOB pattern that ignores case. LIKE does that for ASCII only."""
    letters = (f"[{c.lower()}{c.upper()}]" if c.isalpha() or c in "*?[" else c for c in text[:200])
    return stored(f"*{''.join(letters)}*")


def _described(catalog: Catalog, row: sqlite3.Row) -> dict[str, Any]:
    details, code = catalog.details(row["id"]), row["code"]
    correction = catalog.corrections.get(row["clip"], Correction())
    if correction.transcript:
        details["labelled_by"] = "corrections"
    if tuple(word for word, *_ in details.get("words", ())) != split_words(row["transcript"]):
        details.pop("words", None)
    cause = Cause(code).words if code in list(Cause) else code and f"failed: {code}"
    own = {"key": key_of(row["clip"]), "cause": cause, "correction": vars(correction)}
    return {**row, **details, **own}
