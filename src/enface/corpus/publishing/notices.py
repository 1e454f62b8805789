"""What a user should know of a corpus. The command, the report and the page all say the same."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Postfix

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
# What is left of a clip's name without its folders: the recording's stem, and which part of it.
_NAME_IN_FOLDER = re.compile(r"[^/]*(/face-\d+)?(/\d+)?\Z")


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
        yield from leaks(store)
        yield from _parted_folders(store)
    yield from _splits(store, splits)
    yield from _table(store, decider, corrections)
    yield from _labels(store, tally)


def leaks(store: Store) -> Iterator[Notice]:
    """Each way in which someone is, or may be, in two splits."""
    database = store.database
    divided = database.execute("""
        SELECT speaker, group_concat(DISTINCT split) FROM totals WHERE kept
        GROUP BY speaker HAVING min(split) != max(split)""").fetchall()
    if divided:
        shown = [f"{name} ({', '.join(sorted(own.split(',')))})" for name, own in divided]
        who = _count(len(divided), "person is", "people are")
        yield Notice(f"{who} in more than one split: {_some(shown)}")

    renamed = database.execute("""
        SELECT DISTINCT one.speaker, one.split, two.speaker, two.split FROM (
            SELECT person FROM totals WHERE kept GROUP BY person
            HAVING min(split) != max(split) AND min(speaker) != max(speaker)
        ) CROSS JOIN totals one USING (person) CROSS JOIN totals two USING (person)
        WHERE one.kept AND two.kept AND one.speaker < two.speaker AND one.split != two.split
        ORDER BY 1, 2, 3, 4""").fetchall()
    if renamed:
        yield Notice(
            f"{CORRECTIONS} puts speakers who were recognised as one person in more than one "
            f"split; unless they are different people, give them one: "
            f"{_pairs(renamed, _MOST_ROWS_NAMED)}"
        )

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

    if alike := _lookalikes_apart(store):
        yield Notice(
            f"speakers in different splits may be one person; if so, give them one name or one "
            f"split: {_pairs(alike, _MOST_ROWS_NAMED)}"
        )


def _lookalikes_apart(store: Store) -> list[tuple[str, str, str, str]]:
    """First those of whom one was moved, however weak the match, and then the probable ones."""
    people = store.database.value("SELECT count(*) FROM people")
    rows = store.database.execute(
        """WITH moved AS (
            SELECT DISTINCT person FROM totals CROSS JOIN people ON name = person
            WHERE split != coalesce(nullif(home, ''), 'train') AND NOT is_divided
        ), pairs AS (SELECT *, person IN moved OR other IN moved AS is_moved FROM lookalikes)
        SELECT one.speaker, one.split, two.speaker, two.split FROM pairs
        CROSS JOIN totals one ON one.person = pairs.person AND one.kept
        CROSS JOIN totals two ON two.person = other AND two.kept
        WHERE (is_moved OR log_odds >= ?) AND one.split != two.split AND one.speaker != two.speaker
        ORDER BY is_moved DESC, log_odds DESC, 1, 2, 3, 4""",
        [IDENTITY.probable_among(people)],
    )
    return list(dict.fromkeys(rows))


def _parted_folders(store: Store) -> Iterator[Notice]:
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
        cause = (
            "`val` had too few people without a split to draw from"
            if options.val
            else "no val split was given"
        )
        yield Notice(f"{cause}, so some training clips make the val split", is_warning=False)


def _table(store: Store, decider: Decider, corrections: Corrections) -> Iterator[Notice]:
    if decider.unmatched:
        names = sorted(decider.unmatched)
        likely = _likely_clips(store, names[:_MOST_ROWS_NAMED])
        shown = [f"{name} (now {likely[name]}?)" if name in likely else name for name in names]
        yield Notice(
            f"{CORRECTIONS}: these corrections do not apply, since they name no clip that was "
            f"written: {_some(shown, _MOST_ROWS_NAMED)}; if a video has moved, give its rows the "
            f"clip's new name"
        )
    yield from namesakes(store, decider)
    if columns := corrections.unread_columns:
        yield Notice(
            f"{CORRECTIONS}: these columns change nothing, since only transcript, keep, speaker "
            f"and split do: {', '.join(columns)}"
        )
    own = {correction.split for _, correction in decider.corrected.values() if correction.split}
    for split in sorted(own.difference(SPLITS)):
        if not store.database.value("SELECT 1 FROM recordings WHERE split = ?", split):
            yield Notice(f"{CORRECTIONS}: makes a new split, {split}, which no trainer reads")


def namesakes(store: Store, decider: Decider) -> Iterator[Notice]:
    """The speakers whose names differ by letter case alone, where a correction gives one."""
    given = {own.speaker.casefold() for _, own in decider.corrected.values() if own.speaker}
    spellings = defaultdict(list)
    for name in store.database.column("SELECT DISTINCT speaker FROM totals") if given else ():
        if name.casefold() in given:
            spellings[name.casefold()].append(name)
    if alike := sorted(" and ".join(sorted(own)) for own in spellings.values() if len(own) > 1):
        yield Notice(
            f"these names differ only in letter case, and count as different people: "
            f"{_some(alike, separator='; ')}"
        )


def _likely_clips(store: Store, names: Sequence[str]) -> dict[str, str]:
    """For names that no clip has: the one clip in another folder whose name ends most like each."""
    endings = {name: found[0] for name in names if (found := _NAME_IN_FOLDER.search(name))}
    # A word clip has its recording's folders in its stem, each with an underscore after it.
    tests = " OR ".join(
        ["substr('/' || name, -length(?) - 1) IN ('/' || ?, '_' || ?)"] * len(names)
    )
    values = [ending for ending in endings.values() for _ in range(3)]
    clips = store.database.column(f"SELECT name FROM decisions WHERE {tests}", *values)
    likely = {}
    for name, ending in endings.items():
        shared = {
            clip: Postfix.similarity(f"/{name}", f"/{clip}")
            for clip in clips
            if clip.endswith(ending)
        }
        most = max(shared.values(), default=0)
        best = [clip for clip, length in shared.items() if length == most]
        if len(best) == 1 and best != [name]:
            likely[name] = best[0]
    return likely


def _labels(store: Store, tally: Mapping[str, Mapping[str, float]]) -> Iterator[Notice]:
    for text, count in tally["notice"].items():
        query = "SELECT examples FROM tallies WHERE name = ? ORDER BY block LIMIT ?"
        examples = store.database.column(query, f"notice:{text}", MOST_NAMED)
        names = [name for some in examples for name in json.loads(some)][:MOST_NAMED]
        yield Notice(text.format(clips=_count(count, "clip", "clips"), names=", ".join(names)))
    if unread := tally["code"].get(Cause.UNREAD_NUMBER):
        yield Notice(
            f"{_count(unread, 'clip is', 'clips are')} held for a number or an "
            "abbreviation with several readings; "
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
