"""What a user should know of a corpus. The command, the report and the page all say the same."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from enface.corpus.causes import Cause
from enface.corpus.clips import printable
from enface.corpus.corrections import Corrections
from enface.corpus.deciding import Decider
from enface.corpus.people.splitting import PARTED_FOLDERS
from enface.corpus.publishing.tallies import MOST_NAMED
from enface.corpus.store.facts import TOKENIZER, Store
from enface.datasets.identity import IDENTITY
from enface.datasets.layouts.recipe import Recipe
from enface.datasets.record import CORRECTIONS
from enface.datasets.splits import SPLITS

_MOST_ROWS_NAMED = 20


class Notice(NamedTuple):
    """One sentence. One that is no warning needs nothing done."""

    text: str
    is_warning: bool = True


def notices(
    store: Store,
    decider: Decider,
    corrections: Corrections,
    tally: Mapping[str, Mapping[str, float]],
    splits: Collection[str],
) -> Iterator[Notice]:
    """`tally` has the sums of the tallies by kind, and `splits` those that have clips."""
    if len(splits) > 1:
        yield from _leaks(store)
    yield from _splits(store, splits)
    yield from _table(store, decider, corrections)
    yield from _labels(store, tally)


def _leaks(store: Store) -> Iterator[Notice]:
    database = store.database
    divided = database.execute("""
        SELECT speaker, group_concat(DISTINCT split) FROM totals WHERE kept
        GROUP BY speaker HAVING min(split) != max(split)""").fetchall()
    if divided:
        shown = [f"{name} ({', '.join(sorted(own.split(',')))})" for name, own in divided]
        who = _count(len(divided), "person is", "people are")
        yield Notice(f"{who} in more than one split: {_some(shown)}")

    copies = database.execute("""
        SELECT own.name, own.split, first.name, first.split FROM copies
        CROSS JOIN decisions own ON own.clip = copies.clip
        CROSS JOIN decisions first ON first.clip = original
        WHERE own.code = '' AND first.code = '' AND own.split != first.split
        ORDER BY own.position, first.position""").fetchall()
    if copies:
        yield Notice(
            f"{_count(len(copies), 'clip has', 'clips have')} a copy in another split, which the "
            f"manifest's duplicate_of names: {_pairs(copies, _MOST_ROWS_NAMED)}"
        )

    people = database.value("SELECT count(*) FROM people")
    alike = database.execute(
        """SELECT DISTINCT one.speaker, one.split, two.speaker, two.split FROM lookalikes
        CROSS JOIN totals one ON one.person = lookalikes.person AND one.kept
        CROSS JOIN totals two ON two.person = other AND two.kept
        WHERE log_odds >= ? AND one.split != two.split AND one.speaker != two.speaker
        ORDER BY log_odds DESC, 1, 2, 3, 4""",
        [IDENTITY.probable_among(people)],
    ).fetchall()
    if alike:
        yield Notice(
            f"speakers in different splits may be one person; if so, join them in `enface review`: "
            f"{_pairs(alike, MOST_NAMED)}"
        )
    if folders := store.note(PARTED_FOLDERS):
        yield Notice(
            f"to fill the splits, the people of these folders were not all put in the same one: "
            f"{_some(list(map(printable, folders)))}",
            is_warning=False,
        )


def _splits(store: Store, splits: Collection[str]) -> Iterator[Notice]:
    options, database = store.options, store.database
    wanted = {"train": options.val or options.test, "test": options.test}
    wanted["val"] = options.val or isinstance(options.plan, Recipe)
    for split in SPLITS:
        if splits and wanted[split] and split not in splits:
            is_drawn = database.value("SELECT 1 FROM people WHERE home = ?", split)
            advice = "; with too few people to fill it, give `split_by='recording'`"
            is_advised = options.split_by == "speaker" and split != "train" and not is_drawn
            yield Notice(f"the {split} split is empty{advice * is_advised}")
    spare = """SELECT 1 FROM people WHERE is_spare_val
        UNION ALL SELECT 1 FROM recordings WHERE is_spare_val"""
    if "val" in splits and isinstance(options.plan, Recipe) and database.value(spare):
        yield Notice("no val split was given, so some training clips make one", is_warning=False)


def _table(store: Store, decider: Decider, corrections: Corrections) -> Iterator[Notice]:
    if decider.unmatched:
        names = _some(sorted(decider.unmatched), _MOST_ROWS_NAMED)
        yield Notice(f"{CORRECTIONS}: these name no clip that was written: {names}")
    if columns := corrections.unread_columns:
        yield Notice(
            f"{CORRECTIONS}: these columns change nothing, since only transcript, keep, speaker "
            f"and split do: {', '.join(columns)}"
        )
    own = {correction.split for _, correction in decider.corrected.values() if correction.split}
    for split in sorted(own.difference(SPLITS)):
        if not store.database.value("SELECT 1 FROM recordings WHERE split = ?", split):
            yield Notice(f"{CORRECTIONS}: makes a new split, {split}, which no trainer reads")


def _labels(store: Store, tally: Mapping[str, Mapping[str, float]]) -> Iterator[Notice]:
    for text, count in tally["notice"].items():
        query = "SELECT examples FROM tallies WHERE name = ? ORDER BY block LIMIT ?"
        examples = store.database.column(query, f"notice:{text}", MOST_NAMED)
        names = [name for some in examples for name in json.loads(some)][:MOST_NAMED]
        yield Notice(text.format(count=f"{count:,.0f}", names=", ".join(names)))
    if unread := tally["code"].get(Cause.UNREAD_NUMBER):
        yield Notice(
            f"{_count(unread, 'clip is', 'clips are')} held for a number with several readings; "
            f"let the sound decide with `transcribe=True`, or write it out in {CORRECTIONS}"
        )
    if unchecked := tally["unchecked"].get(""):
        labels = _count(unchecked, "label was", "labels were")
        text = f"{labels} not checked against the sound; `transcribe=True` does that"
        yield Notice(text, is_warning=False)
    if mended := tally["mended"].get(""):
        labels = _count(mended, "label was", "labels were")
        text = f"{labels} mended where the sound favours Whisper's words; the manifest says which"
        yield Notice(text, is_warning=False)
    options = store.options
    if options.plan.tokenizer_file and not options.tokenizer and store.note(TOKENIZER):
        yield Notice(
            f"the token ids are those of the corpus's own {options.plan.tokenizer_file}, which "
            "stays until you give `new_tokenizer=True`; to fine-tune a published model, give its "
            "own as `tokenizer`",
            is_warning=False,
        )


def _count(number: float, one: str, several: str) -> str:
    return f"{number:,.0f} {one if number == 1 else several}"


def _some(names: Sequence[str], most: int = MOST_NAMED, separator: str = ", ") -> str:
    return separator.join([*names[:most], *["..."] * (len(names) > most)])


def _pairs(rows: Sequence[Sequence[str]], most: int) -> str:
    return _some(["{} ({}) and {} ({})".format(*row) for row in rows[: most + 1]], most, "; ")
