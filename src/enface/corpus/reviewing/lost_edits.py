"""Noticing that corrections.csv has lost edits that the page made.

A spreadsheet that stayed open saves the file as it once read it, with whatever was typed into it
since. Nothing tells that from a change that was meant, so the user is asked about each.
"""

import json
import logging
from collections.abc import Iterable

from enface.corpus.corrections import NO_CORRECTION, Corrections, read_corrections
from enface.corpus.reviewing.edits import Edit
from enface.corpus.store.facts import Store
from enface.datasets.record import CORRECTIONS, corrections_digest

_WARNED_OF = "lost edits were reported for"

logger = logging.getLogger(__name__)


def remember_edits(store: Store, edits: Iterable[Edit]) -> None:
    database = store.database
    with database.transaction():
        for clip, field, old, new in edits:
            query = "SELECT earlier FROM page_edits WHERE clip = ? AND field = ?"
            earlier = json.loads(database.value(query, clip, field) or "[]")
            row = [clip, field, json.dumps(new), json.dumps(list(dict.fromkeys([*earlier, old])))]
            database.execute("REPLACE INTO page_edits VALUES (?, ?, ?, ?)", row)


def forget_edits(store: Store, edits: Iterable[Edit]) -> None:
    with store.database.transaction():
        query = "DELETE FROM page_edits WHERE clip = ? AND field = ?"
        store.database.executemany(query, [edit[:2] for edit in edits])


def lost_edits(store: Store, corrections: Corrections) -> list[Edit]:
    """The edits that would bring back what was wiped.

    Where the page only emptied a cell, a value that is new takes nothing away.
    """
    lost: list[Edit] = []
    replaced: list[Edit] = []
    is_there = (store.corpus / CORRECTIONS).exists()  # no spreadsheet deletes it
    for clip, field, value, earlier in store.database.execute("SELECT * FROM page_edits"):
        now = getattr(corrections.rows.get(clip, NO_CORRECTION), field)
        if now != (written := json.loads(value)):
            is_wiped = is_there and (written is not None or now in json.loads(earlier))
            (lost if is_wiped else replaced).append(Edit(clip, field, now, written))
    if replaced:
        forget_edits(store, replaced)
    return lost


def warn_of_lost_edits(store: Store) -> None:
    """Once for each state of the file, since the user may have meant it."""
    if not store.database.value("SELECT 1 FROM page_edits"):
        return
    corrections = read_corrections(store.corpus, is_by_word=store.options.plan.is_by_word)
    lost = lost_edits(store, corrections)
    if lost and store.set_note(_WARNED_OF, [corrections_digest(store.corpus), lost]):
        logger.warning(
            "%s has lost %d of the edits that were made in `enface review`, as if a spreadsheet "
            "had saved an older copy; unless you changed them on purpose, restore them there",
            CORRECTIONS,
            len(lost),
        )
