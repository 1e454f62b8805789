"""What the page asks of a `Catalog`. A clip's `key` is the name that it was recorded under."""

import json
import math
import unicodedata
from collections.abc import Sequence
from typing import Any

from enface.corpus.causes import Cause
from enface.corpus.clips import printable
from enface.corpus.deciding import timed_words
from enface.corpus.pictures import portrait_name
from enface.corpus.publishing.report import for_pages, render
from enface.corpus.publishing.search import searchable
from enface.corpus.publishing.summary import duration, summarize
from enface.corpus.reviewing.actions import editable_fields, why_fixed
from enface.corpus.reviewing.catalog import Catalog
from enface.corpus.reviewing.joins import people_of
from enface.corpus.reviewing.requests import Asked, BadRequestError, text_of
from enface.corpus.runner.database import Database
from enface.corpus.store.facts import ClipFacts, Store
from enface.datasets.splits import SPLITS

PAGE_SIZE = 100
_MOST_QUERY_LETTERS = 1000
_MOST_TRACKS_SHOWN = 300
_MOST_NAMED = 20
_QUALITIES = ("mean_turn", "face_size", "sharpness")
_SCORES = ("trust", "sync", "confidence", "text_score", "turn", "seconds", *_QUALITIES)
_STATES = {"kept": "code = ''", "held": "code != '' AND frames", "unwritten": "NOT frames"}
_CLIPS = "decisions LEFT JOIN clips ON clips.id = decisions.clip"
_IN_INDEX = "JOIN decisions ON decisions.clip = clips.id"
_Test = tuple[str, *tuple[str, ...]]
"""A condition in SQL, and its values."""


def choices(catalog: Catalog, _: Asked) -> Asked:
    """What the corpus has to filter by."""
    with catalog.current() as database:
        splits = database.column("SELECT DISTINCT split FROM totals ORDER BY 1")
        codes = database.column(
            "SELECT DISTINCT substr(name, 6) FROM tallies WHERE name GLOB 'code:*'"
        )
        return {
            "title": catalog.corpus.resolve().name,
            "splits": list(dict.fromkeys([*SPLITS, *splits])),
            "codes": sorted({*codes, Cause.DROPPED}),
        }


def progress(catalog: Catalog, _: Asked) -> Asked:
    """How much is reviewed, whether the lists are current, and which edits were lost."""
    with catalog.current() as database:
        reviewed = f"""SELECT count(*) FROM reviewed
            CROSS JOIN clips ON clips.name = reviewed.clip CROSS {_IN_INDEX}"""
        return {
            "total": database.value("SELECT coalesce(max(position) + 1, 0) FROM decisions"),
            "reviewed": database.value(reviewed),
            "is_current": catalog.are_lists_current,
            "lost_count": len(catalog.lost),
            "lost": [edit._asdict() for edit in catalog.lost[:_MOST_NAMED]],
        }


def page_of_clips(catalog: Catalog, asked: Asked) -> Asked:
    """A page begins `after` the last row of the one before, so no correction moves its start."""
    sort = text_of(asked, "sort", default="trust")
    score, is_falling = sort.removeprefix("-"), sort.startswith("-")
    if score not in _SCORES:
        raise BadRequestError("Clips cannot be sorted by that.")
    rank = "trust" if sort == "trust" else f"coalesce({'-' * is_falling}{score}, 1e9)"
    with catalog.current() as database:
        where, *values = _filters(database, asked)
        count = database.value(f"SELECT count(*) FROM {_CLIPS} WHERE {where}", *values)
        rows = database.execute(
            f"""SELECT {rank}, position, clip FROM {_CLIPS}
            WHERE {where} AND ({rank}, position) > (?, ?)
            ORDER BY {rank}, position LIMIT {PAGE_SIZE + 1}""",
            [*values, *_start(asked)],
        ).fetchall()
        found = (catalog.store.facts_where("clips.id = ?", row[2]) for row in rows[:PAGE_SIZE])
        return {
            "count": count,
            "clips": [_described(catalog, facts) for own in found for facts in own],
            "next": json.dumps(rows[PAGE_SIZE - 1][:2]) if len(rows) > PAGE_SIZE else None,
        }


def some_clips(catalog: Catalog, asked: Asked) -> Asked:
    """Those with these `keys` that are still in the corpus, as they are now."""
    keys = asked.get("keys")
    if not isinstance(keys, list) or len(keys) > 2 * PAGE_SIZE:
        raise BadRequestError("The request has no list of clips.")
    with catalog.current():
        where = "clips.name = ? ORDER BY frames DESC LIMIT 1"
        names = (text_of({"key": key}, "key") for key in keys)
        found = (catalog.store.facts_where(where, name, joined=_IN_INDEX) for name in names)
        return {"clips": [_described(catalog, facts) for own in found for facts in own]}


def page_of_people(catalog: Catalog, asked: Asked) -> Asked:
    where, *values = _has_part("speaker", text_of(asked, "name", _MOST_QUERY_LETTERS, default=""))
    with catalog.current() as database:
        speakers = database.column(
            f"""SELECT DISTINCT speaker FROM totals WHERE {where} AND speaker > ?
            ORDER BY speaker LIMIT {PAGE_SIZE + 1}""",
            *values,
            text_of(asked, "after", default=""),
        )
        people = [_person(catalog.store, speaker) for speaker in speakers[:PAGE_SIZE]]
    return {"people": people, "next": people[-1]["name"] if len(speakers) > PAGE_SIZE else None}


def one_person(catalog: Catalog, asked: Asked) -> Asked:
    """With a clip of each of their face tracks, and the former names of those who were joined."""
    speaker = text_of(asked, "speaker")
    with catalog.current() as database:
        tracks = database.execute(
            f"""SELECT min(clips.name), source, count(*) FROM {_CLIPS} WHERE speaker = ? AND frames
            GROUP BY source, face LIMIT {_MOST_TRACKS_SHOWN}""",
            [speaker],
        )
        joined = (own.speaker for own in people_of(catalog.store, speaker).values() if own)
        return {
            "tracks": [{"key": key, "source": printable(s), "clips": n} for key, s, n in tracks],
            "joined": [name for name in dict.fromkeys(joined) if name != speaker][:_MOST_NAMED],
        }


def portrait(catalog: Catalog, asked: Asked) -> bytes:
    """The face of a clip, as a JPEG. Releases up to 0.2 kept none."""
    with catalog.current():
        facts = catalog.facts(text_of(asked, "key"))
        return catalog.store.attachment(facts.source, portrait_name(facts.clip.face or 1))


def totals(catalog: Catalog) -> str:
    """The HTML of the size of every split, every warning, and the head poses."""
    with catalog.current():
        summary = summarize(catalog.store, catalog.decider, catalog.corrections)
    splits = dict.fromkeys(SPLITS, "no clips") | summary.splits
    return render("notices.html", summary=summary) + render(
        "totals.html", summary=summary, splits=splits
    )


def _start(asked: Asked) -> tuple[float, int]:
    try:
        rank, position = json.loads(text_of(asked, "after", 100, default="[-1e18, 0]"))
        if math.isfinite(rank) and position in range(2**31):
            return float(rank), int(position)
    except (TypeError, ValueError, OverflowError):
        pass
    raise BadRequestError("The request names no page.")


def _filters(database: Database, asked: Asked) -> _Test:
    names = ("transcript", "speaker", "source", "split", "code", "unreviewed")
    words, speaker, source, split, code, unreviewed = (
        text_of(asked, name, _MOST_QUERY_LETTERS, default="").strip() for name in names
    )
    tests: list[_Test] = [("1",)]
    if unreviewed:
        tests.append(("clips.name NOT IN reviewed",))
    if code:
        tests.append((_STATES[code],) if code in _STATES else ("code = ?", code))
    if split:
        tests.append(("split = ?", split))
    if words:  # or the name of a clip or its recording, or whole folders of that
        path = f"/{words.removeprefix('./').strip('/')}/"
        columns = ("decisions.name", "CAST(source AS TEXT)")
        in_names = (_has_part(f"'/' || {column} || '/'", path) for column in columns)
        tests.append(_any_of(("instr(search, ?)", searchable(words) or "\n"), *in_names))
    # A whole name means that one alone, so that s1 can be told from s10.
    if speaker and database.value("SELECT 1 FROM totals WHERE speaker = ?", speaker):
        tests.append(("speaker = ?", speaker))
    elif speaker:
        tests.append(_has_part("speaker", speaker))
    if source and database.value("SELECT 1 FROM clips WHERE source = CAST(? AS BLOB)", source):
        tests.append(("source = CAST(? AS BLOB)", source))
    elif source:
        columns = ("CAST(source AS TEXT)", "decisions.name")
        tests.append(_any_of(*(_has_part(column, source) for column in columns)))
    return _combined(" AND ", tests)


def _containing(text: str) -> str:
    """A GLOB pattern that ignores case. LIKE does that for ASCII only."""
    letters = (f"[{c.lower()}{c.upper()}]" if c.isalpha() or c in "*?[" else c for c in text)
    return f"*{''.join(letters)}*"


def _has_part(column: str, text: str) -> _Test:
    """macOS stores an accent apart from its letter, so both forms are looked for."""
    forms = {unicodedata.normalize(form, text) for form in ("NFC", "NFD")}
    return _any_of(*((f"{column} GLOB ?", _containing(form)) for form in forms))


def _any_of(*tests: _Test) -> _Test:
    return _combined(" OR ", tests)


def _combined(operator: str, tests: Sequence[_Test]) -> _Test:
    values = (value for test in tests for value in test[1:])
    return f"({operator.join(test[0] for test in tests)})", *values


def _person(store: Store, speaker: str) -> dict[str, Any]:
    """Their `key` is that of the clip whose face stands for them."""
    database, own = store.database, next(iter(people_of(store, speaker)))
    rows = database.execute(
        """SELECT split, sum(clips), sum(kept), sum(seconds) FROM totals
        WHERE speaker = ? GROUP BY split""",
        [speaker],
    ).fetchall()
    first = f"""SELECT clips.name FROM {_CLIPS} CROSS JOIN tracks USING (source, face)
        WHERE speaker = ? AND person = ? AND frames ORDER BY position"""
    return {
        "name": speaker,
        "key": database.value(first, speaker, own),
        "clips": sum(row[1] for row in rows),
        "kept": duration(sum(row[3] for row in rows)),
        "splits": [row[0] for row in rows if row[2]] or [row[0] for row in rows[:1]],
    }


def _described(catalog: Catalog, facts: ClipFacts) -> dict[str, Any]:
    clip, decision = facts.clip, catalog.decider(facts)
    label, correction = decision.label, catalog.correction(facts)
    is_reviewed = catalog.store.database.value("SELECT 1 FROM reviewed WHERE clip = ?", clip.name)
    measured = ("start", "seconds", "offset", "sync", "confidence", "turn", *_QUALITIES)
    return {
        **{name: getattr(clip, name) for name in measured},
        "key": clip.name,
        "clip": decision.name,
        "source": printable(facts.source),
        "notice": for_pages(clip.notice),
        "code": decision.code,
        "cause": f"failed: {clip.failure}"
        if clip.failure
        else decision.code and Cause(decision.code).words,
        "duplicate_of": decision.duplicate_of,
        "speaker": decision.speaker,
        "split": decision.split or "train",
        "transcript": label.text if clip.frames else correction.transcript or label.text,
        "words": [
            (word.text, word.start, word.end, word.score) for word in timed_words(facts, decision)
        ],
        "mended": label.mended,
        "text_score": label.score,
        "labelled_by": label.labelled_by,
        "language": label.language,
        "heard": clip.said.heard,
        "is_written": bool(clip.frames),
        "is_reviewed": bool(is_reviewed),
        "correction": correction._asdict(),
        "editable": editable_fields(catalog, facts),
        "why_fixed": why_fixed(catalog, facts),
    }
