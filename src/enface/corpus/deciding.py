"""The one function from recorded facts and corrections to what a corpus holds.

A `Decider` reads the store and changes nothing. So a rerun decides the same, and a correction that
is taken back leaves no trace. The lists, the report and the review page all show its decisions.
"""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from rapidfuzz.distance import Indel

from enface.corpus.causes import UNLABELLED, Cause
from enface.corpus.checking import CORRECTED, Label, LabelCheck, heard_name, relabelled
from enface.corpus.clips import RELEASED
from enface.corpus.corrections import NO_CORRECTION, Correction
from enface.corpus.placing import Placements
from enface.corpus.store.facts import ClipFacts, Store
from enface.datasets.splits import SPLITS, split_folder
from enface.text.alignment.readings import looks_english
from enface.text.alignment.word_times import retimed
from enface.text.transcripts import Transcript
from enface.text.words import TimedWord, split_words

_IS_ENGLISH = "is English"
_SURVEYED_LABELS = 10_000
_ENGLISH_SHARE = 0.3  # of labels with a word that only English has, for all to count as English
_LEAST_LIKENESS = 0.5  # of the letters. A label that is less like the timed words is another.
_MOVED_FROM = "-from-"


class Decision(NamedTuple):
    """What becomes of one clip.

    Attributes
    ----------
    name
        Its name in the lists.
    code
        The `Cause` that leaves it out, or its recording's failure. It is empty if the clip is kept.
    split
        An empty one counts as `train`.
    duplicate_of
        The earlier clip that it is a copy of, whether or not it is held for that.
    """

    name: str
    code: str
    label: Label
    speaker: str
    split: str
    duplicate_of: str = ""


class Decider:
    """Call it with a clip's facts. `rows` are those of corrections.csv.

    Attributes
    ----------
    corrected : dict
        The facts and the correction of each clip that a row names, by the clip's id.
    row_names : dict
        What the rows call each clip, by its id.
    unmatched : list
        The names in the rows that change nothing, since there is no such clip or it has no files.
    placement : Placements
        Gives each speaker's.
    followed : dict
        For each value of `ClipFacts.follows`, the name that corrections give to that track.
    """

    def __init__(self, store: Store, rows: Mapping[str, Correction]) -> None:
        self._store, options = store, store.options
        self._layout = options.plan
        self._thresholds = options.thresholds
        is_english = bool(store.note(_IS_ENGLISH))
        self._check = LabelCheck(options.min_text_score, options.language, is_english)
        self.corrected: dict[int, tuple[ClipFacts, Correction]] = {}
        self.row_names: dict[int, list[str]] = {}
        self.unmatched: list[str] = []
        for name, correction in rows.items():
            self._match(name, correction)
        self.followed = self._followed_names()
        self.placement = Placements(store, self.corrected.values(), self.speaker)

    def __call__(self, facts: ClipFacts) -> Decision:
        clip = facts.clip
        if clip.failure:
            label = Label(facts.given_transcript)
            return Decision(clip.name, clip.failure, label, "", facts.fixed_split)
        correction = self.correction(facts)
        label = self._label(facts, correction.transcript)
        speaker = self.speaker(facts)
        split = self._split(facts, speaker, correction)
        cause = self._own_cause(facts, label)
        original, is_redundant = self._original(facts) if facts.id in self._copies else ("", False)
        if is_redundant and not cause and clip.released_speaker is None:
            cause = Cause.DUPLICATE
        if correction.keep is not None:
            cause = None if correction.keep else Cause.DROPPED
        return Decision(self._name(facts, split), cause or "", label, speaker, split, original)

    def correction(self, facts: ClipFacts) -> Correction:
        return self.corrected[facts.id][1] if facts.id in self.corrected else NO_CORRECTION

    # The words

    def _label(self, facts: ClipFacts, corrected: str | None) -> Label:
        clip, said = facts.clip, facts.clip.said
        if corrected and not split_words(corrected):
            return Label("", None, CORRECTED, said.language, Cause.NO_WORDS)
        # Where a clip shows one word, that is a part of its path, and must stay as it is.
        if self._layout.is_by_word:
            is_wrong = said.score is not None and said.score < self._check.least_score
            text, cause = recorded_text(facts, said), Cause.WRONG_LABEL if is_wrong else None
            return Label(text, said.score, said.labelled_by, said.language, cause)
        if label := _label_to_align(facts, said, corrected):
            said = relabelled(
                said, label, lambda: self._store.attachment(facts.source, heard_name(clip.name))
            )
        if said.labelled_by == RELEASED:  # its maker has decided on it
            return Label(said.text, None, RELEASED, said.language)
        return self._check(said, clip.seconds)

    # The verdict

    def _own_cause(self, facts: ClipFacts, label: Label) -> Cause | None:
        """Why a clip would be left out if it were the only one, and `keep` were empty."""
        clip = facts.clip
        if clip.cause and not (clip.cause in UNLABELLED and label.text and clip.frames):
            return Cause(clip.cause)
        return self._thresholds.failed_by(clip) or label.cause

    @cached_property
    def _copies(self) -> frozenset[int]:
        return frozenset(self._store.database.column("SELECT DISTINCT clip FROM copies"))

    def _original(self, facts: ClipFacts) -> tuple[str, bool]:
        """The clip that this one is a copy of, and whether that makes it redundant.

        It does not if the user gave the two different splits, or if the original is of no use
        before any correction. So correcting one clip never changes the verdict on another.
        """
        originals = self._store.facts_where(
            "copies.clip = ? AND is_present ORDER BY arrival, clips.name",
            facts.id,
            joined="JOIN copies ON copies.original = clips.id",
        )
        for original in originals:
            is_usable = not self._own_cause(original, self._label(original, None))
            if is_usable and not _are_given_apart(facts, original):
                return original.clip.name, True
        return (originals[0].clip.name if originals else ""), False

    # The speaker

    def speaker(self, facts: ClipFacts) -> str:
        inherited = facts.follows and self.followed.get(facts.follows)
        return (
            self.correction(facts).speaker
            or inherited
            or facts.clip.released_speaker
            or facts.person
        )

    def renamed_track(self, facts: ClipFacts) -> str | None:
        """The name that corrections give to this clip's track, if they name all its clips."""
        track = self._store.facts_where(
            "clips.source = ? AND clips.face = ? AND frames", facts.source, facts.clip.face
        )
        names = Counter(self.correction(own).speaker for own in track)
        return None if None in names or not names else names.most_common(1)[0][0]

    def _followed_names(self) -> dict[str, str]:
        if not any(correction.speaker for _, correction in self.corrected.values()):
            return {}
        query = "SELECT DISTINCT follows FROM tracks WHERE follows IS NOT NULL"
        leaders = {name: self._store.facts_of(name) for name in self._store.database.column(query)}
        names = {name: facts and self.renamed_track(facts) for name, facts in leaders.items()}
        return {leader: name for leader, name in names.items() if name}

    # The split

    def split(self, facts: ClipFacts) -> str:
        return self._split(facts, self.speaker(facts), self.correction(facts))

    def _split(self, facts: ClipFacts, speaker: str, correction: Correction) -> str:
        placement = self.placement(speaker)
        if chosen := correction.split or placement.moved_to:
            return chosen
        if facts.clip.released_split is not None:
            return facts.clip.released_split
        if placement.is_spare_val and facts.fixed_split == "train":
            return placement.home
        return facts.fixed_split or placement.home

    # Names

    def _name(self, facts: ClipFacts, split: str) -> str:
        """Where a name holds the split, it changes with it. LRW has one stem in several splits."""
        recorded, layout = facts.clip.name, self._layout
        if not facts.clip.frames or (name := layout.name_in_split(recorded, split)) == recorded:
            return recorded
        others = {layout.name_in_split(recorded, other) for other in (*SPLITS, split)} - {recorded}
        if any(map(self._store.facts_of, others)):
            return f"{name}{_MOVED_FROM}{recorded.split('/')[1]}"
        return name

    def find(self, name: str) -> ClipFacts | None:
        """The clip that a user means: by its name in any split, with accents in either form."""
        if exact := self._store.facts_of(name):
            return exact
        names = [unicodedata.normalize(form, name) for form in ("NFC", "NFD")]
        if self._layout.is_by_word:
            stem, _, origin = name.rpartition(_MOVED_FROM)
            names += [self._layout.name_in_split(stem, origin)] * bool(stem)
            names += [self._layout.name_in_split(name, split) for split in SPLITS]
        return next(filter(None, map(self._store.facts_of, names)), None)

    def _match(self, name: str, correction: Correction) -> None:
        if facts := self.find(name):
            self.row_names.setdefault(facts.id, []).append(name)
        if not (facts and facts.clip.frames):
            self.unmatched.append(name)
            return
        self.corrected[facts.id] = facts, self.correction(facts).overruled_by(correction)


def recorded_text(facts: ClipFacts, said: Transcript) -> str:
    """A clip's label before any correction: its own, or the one given for a whole recording."""
    return facts.given_transcript if _is_given_whole(facts, said) else said.text


def _is_given_whole(facts: ClipFacts, said: Transcript) -> bool:
    return facts.clip.end is None and bool(facts.given_transcript or said.given)


def _label_to_align(facts: ClipFacts, said: Transcript, corrected: str | None) -> Transcript | None:
    """The clip's label, unless it is the one that a worker has aligned."""
    if corrected:
        return Transcript(corrected, labelled_by=CORRECTED, is_verbatim=True)
    if _is_given_whole(facts, said):
        given, is_verbatim = facts.given_transcript, bool(facts.is_verbatim)
        is_aligned = (said.given, said.is_verbatim) == (given, is_verbatim)
        return None if is_aligned else Transcript(given, is_verbatim=is_verbatim)
    if said.heard and said.score is None:  # as releases up to 0.3 recorded it
        return Transcript(said.text, labelled_by=said.labelled_by)
    return None


def timed_words(facts: ClipFacts, decision: Decision) -> tuple[TimedWord, ...]:
    """The times of the words that were decided on, if the clip has any."""
    words, seconds = _timed(facts, decision.label), round(facts.clip.seconds, 3)
    if words and words[-1].start < seconds < words[-1].end:  # a sound may outlast its picture
        return (*words[:-1], replace(words[-1], end=seconds))
    return words


def _timed(facts: ClipFacts, label: Label) -> tuple[TimedWord, ...]:
    if label.words or not (recorded := facts.clip.timed_words):
        return label.words
    old = " ".join(word.text for word in recorded)
    if label.text == old:
        return recorded
    new = split_words(label.text, apart=True)
    is_like = Indel.normalized_similarity(old, " ".join(new)) >= _LEAST_LIKENESS
    return retimed(recorded, new) if is_like else ()


def note_language(store: Store) -> None:
    """Record whether labels that do not show their language count as English."""
    # A corpus without labels is not read to its end.
    first = islice(store.all_facts(), 10 * _SURVEYED_LABELS)
    texts = (recorded_text(facts, facts.clip.said) for facts in first if facts.clip.frames)
    votes = [looks_english(text) for text in islice(filter(None, texts), _SURVEYED_LABELS)]
    store.set_note(_IS_ENGLISH, sum(votes) > _ENGLISH_SHARE * len(votes))


def _are_given_apart(one: ClipFacts, other: ClipFacts) -> bool:
    """LRS3's `trainval` is cut from its `pretrain`, and both are trained on."""
    if not (one.is_split_given and other.is_split_given):
        return False
    first, second = (
        (facts.fixed_split, split_folder(facts.source.decode(errors="replace")))
        for facts in (one, other)
    )
    return first != second
