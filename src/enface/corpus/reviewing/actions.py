"""What the page can change. Each action is one step, which can be undone and redone."""

from dataclasses import dataclass

from enface.core.errors import InputError
from enface.core.tables import unguarded
from enface.corpus.causes import UNLABELLED
from enface.corpus.corrections import NO_WORDS
from enface.corpus.publishing.api import Move
from enface.corpus.publishing.notices import leaks, namesakes
from enface.corpus.publishing.report import for_pages
from enface.corpus.reviewing.catalog import Catalog, changed_elsewhere
from enface.corpus.reviewing.edits import Edit
from enface.corpus.reviewing.joins import people_of, remember_joins
from enface.corpus.reviewing.planning import Plan
from enface.corpus.reviewing.requests import (
    MOST_LABEL_LETTERS,
    MOST_NAME_LETTERS,
    Asked,
    BadRequestError,
    text_of,
    typed_text,
    value_of,
)
from enface.corpus.store.facts import ClipFacts
from enface.datasets.layouts.base import plain_name
from enface.datasets.splits import split_name

_MOST_MOVES_SHOWN = 50
_MOST_COMPANIONS_NAMED = 5


@dataclass(frozen=True)
class _Step:
    """`marked` is the clip that it marked as reviewed, if it was not before."""

    edits: list[Edit]
    marked: str | None = None


class Actions:
    """Those that save something answer with their `step`, a `name` for it in a sentence, and any
    `warnings` about people that it gave rise to.
    """

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._steps: list[_Step] = []

    def edit(self, asked: Asked) -> Asked:
        """Mark a clip as reviewed, with a `new` value for one `field` if that is given."""
        catalog = self._catalog
        with catalog.current():
            facts, plan = catalog.facts(text_of(asked, "key")), catalog.plan()
            name = catalog.decider(facts).name
            if (field := asked.get("field")) is None:
                return self._saved(plan, f"marking {name} as reviewed", facts)
            changes = {
                "transcript": self._change_words,
                "keep": self._change_verdict,
                "speaker": self._change_speaker,
                "split": self._change_split,
            }
            if not isinstance(field, str) or field not in changes:
                raise BadRequestError("The request names no field of a clip.")
            if field not in editable_fields(catalog, facts):
                raise InputError(f"{name}: {why_fixed(catalog, facts)}")
            step = changes[field](plan, facts, name, asked)
            now = getattr(catalog.correction(facts), field)
            if field != "split" and plan.edits() and now != asked.get("old"):
                raise changed_elsewhere(name, field)
            return self._saved(plan, step, facts)

    def rename(self, asked: Asked) -> Asked:
        """Give all of a speaker's clips another name. If someone has it, that joins the two."""
        speaker, name = text_of(asked, "speaker"), _speaker_name(asked, "name")
        if not name:
            raise BadRequestError("A speaker needs a name.")
        with self._catalog.current():
            plan = self._catalog.plan()
            is_known = name != speaker and plan.clips_of(name)
            plan.give(_clips_of(plan, speaker), name, plan.split_of(speaker))
            step = f"{'joining' if is_known else 'renaming'} {speaker} to {name}"
            return self._saved(plan, step + _company(plan, name)) | {"speaker": name}

    def move(self, asked: Asked) -> Asked:
        speaker, split = text_of(asked, "speaker"), _split(asked, "split")
        with self._catalog.current():
            _clips_of(plan := self._catalog.plan(), speaker)
            plan.move_speaker(speaker, split)
            return self._saved(plan, f"moving {speaker} to {split}{_company(plan, speaker)}")

    def separate(self, asked: Asked) -> Asked:
        """Take from a speaker the tracks of some clips' `keys`, or those of a `former` name."""
        speaker, catalog = text_of(asked, "speaker"), self._catalog
        with catalog.current():
            clips = _clips_of(plan := catalog.plan(), speaker)
            if "former" in asked:
                name, people = text_of(asked, "former"), people_of(catalog.store, speaker)
                joined = {person for person, own in people.items() if own and own.speaker == name}
                chosen = [facts for facts in clips if facts.person in joined]
            else:
                keys = value_of(asked, "keys", list)
                chosen = [catalog.facts(text_of({"key": key}, "key")) for key in keys]
            tracks = {(facts.source, facts.clip.face or 0) for facts in chosen}
            taken = [(facts.source, facts.clip.face) in tracks for facts in clips]
            if all(taken) or not any(taken):
                raise InputError(f"choose some of the recordings of {speaker}, and not all")
            names = plan.separate(speaker, tracks)
            return self._saved(plan, f"separating {', '.join(names)} from {speaker}")

    def restore(self, _: Asked) -> Asked:
        """Bring back the page's edits that corrections.csv has lost."""
        with self._catalog.current():
            edits = self._catalog.lost
            self._catalog.apply(edits)
            return self._remembered(_Step(edits), f"restoring {_counted(len(edits), 'edit')}")

    def dismiss(self, asked: Asked) -> Asked:
        """Give up the lost edit of one `clip` and `field`, or all of them."""
        cell = (text_of(asked, "clip"), text_of(asked, "field")) if asked else None
        self._catalog.dismiss_lost_edits(cell)
        return {}

    def undo(self, asked: Asked) -> Asked:
        step = self._step(asked)
        self._catalog.apply([edit.undone() for edit in step.edits])
        if step.marked:
            self._catalog.mark(step.marked, is_reviewed=False)
        return {}

    def redo(self, asked: Asked) -> Asked:
        self._catalog.apply((step := self._step(asked)).edits)
        if step.marked:
            self._catalog.mark(step.marked, is_reviewed=True)
        return {}

    def publish(self, _: Asked) -> Asked:
        """Update the lists. The answer says what that changed, and all warnings."""
        summary, moves, relabelled, renamed = self._catalog.publish()
        changes = list(map(_described, moves[:_MOST_MOVES_SHOWN]))
        if others := sum(move.clips for move in moves[_MOST_MOVES_SHOWN:]):
            changes.append(f"{_counted(others, 'other clip')} moved")
        for number, what in ((relabelled, "other words"), (renamed, "another speaker")):
            changes += [f"{_counted(number, 'clip')} got {what}"] * bool(number)
        warnings = [for_pages(notice.text) for notice in summary.notices if notice.is_warning]
        return {
            "done": summary.done,
            "left_out": summary.left_out,
            "changes": changes,
            "warnings": warnings,
        }

    def _change_words(self, plan: Plan, facts: ClipFacts, name: str, asked: Asked) -> str:
        words = unguarded(typed_text(asked, "new", MOST_LABEL_LETTERS))
        plan.set(facts, "transcript", words or NO_WORDS)
        return f"{'changing' if words else 'removing'} the words of {name}"

    def _change_verdict(self, plan: Plan, facts: ClipFacts, name: str, asked: Asked) -> str:
        plan.set(facts, "keep", keep := value_of(asked, "new", bool))
        return f"{'keeping' if keep else 'dropping'} {name}"

    def _change_speaker(self, plan: Plan, facts: ClipFacts, name: str, asked: Asked) -> str:
        """Without a name, the clip goes back to its person, whatever they are called by now."""
        name_given, former = _speaker_name(asked, "new"), self._catalog.decider.speaker(facts)
        speaker = name_given or plan.usual_speaker(facts)
        plan.give([facts], speaker, plan.split_of(former) if name_given else None)
        if speaker == former and not name_given:
            return f"leaving {name} with {speaker}, whom it was recognised as"
        return f"giving {name} to {speaker}{_company(plan, speaker)}"

    def _change_split(self, plan: Plan, facts: ClipFacts, name: str, asked: Asked) -> str:
        speaker, split = self._catalog.decider.speaker(facts), _split(asked, "new")
        moved = f"all clips of {speaker}" if plan.move_clip(facts, split) else name
        return f"moving {moved} to {split}{_company(plan, speaker)}"

    def _saved(self, plan: Plan, name: str, reviewed: ClipFacts | None = None) -> Asked:
        edits = plan.edits()
        is_of_people = any(edit.field in ("speaker", "split") for edit in edits)
        known = self._warnings() if is_of_people else []
        self._catalog.apply(edits)
        for speaker, people in plan.joins.items():
            remember_joins(self._catalog.store, speaker, people)
        is_marked = reviewed and self._catalog.mark(reviewed.clip.name, is_reviewed=True)
        step = _Step(edits, reviewed.clip.name if reviewed and is_marked else None)
        new = [text for text in self._warnings() if text not in known] if is_of_people else []
        return self._remembered(step, name) | {"warnings": new}

    def _warnings(self) -> list[str]:
        catalog = self._catalog
        with catalog.current():
            found = (*leaks(catalog.store), *namesakes(catalog.store, catalog.decider))
        return [for_pages(notice.text) for notice in found]

    def _remembered(self, step: _Step, name: str) -> Asked:
        self._steps.append(step)
        return {"step": len(self._steps) - 1, "name": name}

    def _step(self, asked: Asked) -> _Step:
        if not 0 <= (number := value_of(asked, "step", int)) < len(self._steps):
            raise BadRequestError("There is no such step.")
        return self._steps[number]


def editable_fields(catalog: Catalog, facts: ClipFacts) -> list[str]:
    is_by_word = catalog.store.options.plan.is_by_word
    if facts.clip.frames:
        return ["keep", "speaker", "split"] + ["transcript"] * (not is_by_word)
    # An earlier release wrote no files for it. The next run does, if it has a correction.
    return ["transcript", "keep"] * (facts.clip.cause in UNLABELLED and not is_by_word)


def why_fixed(catalog: Catalog, facts: ClipFacts) -> str:
    """Why the fields that are not editable are not."""
    if facts.clip.frames:
        return "in this layout a clip's folder gives its word, which cannot be corrected"
    if editable_fields(catalog, facts):
        return "it has no files yet; give it words, and run enface prepare again"
    return "it has no files, so it cannot be corrected"


def _clips_of(plan: Plan, speaker: str) -> list[ClipFacts]:
    if not (clips := plan.clips_of(speaker)):
        raise InputError(f"{speaker}: is no longer a speaker of the corpus")
    return clips


def _company(plan: Plan, speaker: str) -> str:
    """The end of a step's name, if it moves others than this speaker."""
    if not (others := plan.taken_along(speaker)):
        return ""
    more = len(others) - _MOST_COMPANIONS_NAMED
    names = ", ".join(others[:_MOST_COMPANIONS_NAMED]) + f" and {more} more" * (more > 0)
    return f", and with them {names}, who may be the same person"


def _speaker_name(asked: Asked, key: str) -> str:
    return plain_name(typed_text(asked, key, MOST_NAME_LETTERS).replace("\\", "/")).removeprefix(
        "./"
    )


def _split(asked: Asked, key: str) -> str:
    if not (split := split_name(typed_text(asked, key, MOST_NAME_LETTERS))):
        raise BadRequestError("A split needs a name.")
    return split


def _described(move: Move) -> str:
    clips = f"{move.speaker}: {_counted(move.clips, 'clip')}"
    if move.origin and move.target:
        return f"{clips} moved from {move.origin} to {move.target}"
    return (
        f"{clips} added to {move.target}" if move.target else f"{clips} taken out of {move.origin}"
    )


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
