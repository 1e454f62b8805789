"""The last step: a row for each clip and each failure, and each clip's files where they belong."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Literal

from enface.core.errors import InputError
from enface.corpus.casting import Cast, Role
from enface.corpus.causes import Cause
from enface.corpus.checking import Checked, LabelCheck
from enface.corpus.clips import CorpusClip, Thresholds, held
from enface.corpus.corrections import Correction
from enface.corpus.runner.ledger import Ledger
from enface.corpus.runner.ownership import Ownership
from enface.corpus.runner.work import Failure
from enface.datasets.example import Example
from enface.datasets.speakers import Appearance
from enface.datasets.splits import validation_clips
from enface.text.spoken import looks_english
from enface.text.words import split_words

_MOST_NAMED = 20
# If this share of the first labels hold a word that only English has, so are the others English.
_ENGLISH_SHARE, _SURVEYED_LABELS = 0.3, 10_000

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Listed:
    """A row of the manifest: a `clip` with the `cause` that leaves it out, if any, or a `failure`.

    `example` is its recording, under the clip's name and with its words.
    """

    example: Example
    clip: CorpusClip | None = None
    cause: Cause | None = None
    failure: Failure | None = None
    text_score: float | None = None
    uncorrected: "Listed | None" = None
    """What it would be without its correction, if it has one, but in its new speaker's split."""

    @property
    def seconds(self) -> float:
        return self.clip.seconds if self.clip else 0.0

    @property
    def status(self) -> Literal["done", "failed", "left-out"]:
        return "failed" if self.failure else "left-out" if self.cause else "done"

    def cells(self) -> dict[str, object]:
        """By the manifest's columns."""
        example, clip = self.example, self.clip
        if self.failure:
            code, words = str(self.failure.code), self.failure.detail
        else:
            code, words = (self.cause, self.cause.words) if self.cause else ("", "")
        cells: dict[str, object] = {
            "clip": example.name,
            "source": example.file,
            "status": self.status,
            "cause": words,
            "code": code,
            "split": example.split,
            "transcript": example.transcript,
            "speaker": example.person,
        }
        if clip is None:
            return cells
        segment, tracking = clip.segment, clip.tracking
        if tracking:
            cells |= {name: getattr(tracking, name) for name in ("frames", "found", "confidence")}
        if not segment.is_whole:
            cells |= {"start": round(segment.start, 3), "end": round(segment.end, 3)}
        return cells | {
            "notice": clip.notice,
            "face": segment.face,
            "offset": clip.offset,
            "sync": segment.sync and round(segment.sync, 3),
            "labelled_by": clip.said.labelled_by,
            "language": clip.said.language,
            "text_score": self.text_score,
        }


@dataclass
class Rows:
    """The rows of a corpus. Each loop reads them from the ledger, so none are held in memory.

    `check` is None where a label is part of a clip's path, and so must stay as it is.
    """

    recordings: Sequence[Example]
    unreadable: Sequence[Listed]
    ledger: Ledger
    thresholds: Thresholds
    check: LabelCheck | None
    corrections: Mapping[str, Correction]
    cast: Cast = field(default_factory=Cast)
    _validation: frozenset[str] = frozenset()

    def __iter__(self) -> Iterator[Listed]:
        yield from self.unreadable
        for recording in self.recordings:
            record = self.ledger.get(recording.file)
            assert record is not None
            if record.failure:
                yield Listed(recording, failure=record.failure)
            for clip in map(CorpusClip.from_json, record.facts or ()):
                row = self._listed(recording, clip, Correction())
                if correction := self.corrections.get(clip.name):
                    named = self._listed(recording, clip, Correction(speaker=correction.speaker))
                    row = replace(row, example=replace(row.example, split=named.example.split))
                    row = replace(self._listed(recording, clip, correction), uncorrected=row)
                yield row

    def survey(self, corrections_path: Path) -> dict[Role, float]:
        """The seconds that are kept in each role. It also notes whether the labels are English."""
        roles: dict[Role, float] = defaultdict(float)
        idle, labels, english = set(self.corrections), 0, 0
        for row in self:
            if row.clip and row.clip.tracking:
                idle.discard(row.clip.name)
                role = _role(row.example, row.clip, self.corrections.get(row.clip.name))
                roles[role] += 0 if row.cause else row.seconds
                if row.example.transcript and labels < _SURVEYED_LABELS:
                    labels, english = labels + 1, english + looks_english(row.example.transcript)
        if idle:
            shown = ", ".join(sorted(idle)[:_MOST_NAMED]) + ", ..." * (len(idle) > _MOST_NAMED)
            logger.warning("%s: these name no clip that was written: %s", corrections_path, shown)
        if self.check:
            self.check = replace(self.check, is_english=english > _ENGLISH_SHARE * labels)
        return roles

    def ensure_validation(self) -> None:
        """No recipe trains without a validation split, so a corpus that lacks one is given one."""
        splits = (self.cast.splits.values(), (recording.split for recording in self.recordings))
        if "val" in chain(*splits) and not self.corrections:
            return
        placed = {name for name, own in self.corrections.items() if own.split not in (None, "val")}
        done = [r.example for r in self if r.status == "done" and r.example.name not in placed]
        self._validation = frozenset(validation_clips([c for c in done if c.words] or done))
        if self._validation:
            message = "there is no val split, so %d training clips make one"
            logger.warning(message, len(self._validation))

    def _listed(self, recording: Example, clip: CorpusClip, correction: Correction) -> Listed:
        segment, said, role = clip.segment, clip.said, _role(recording, clip, correction)
        label = said.text or (recording.transcript if segment.is_whole else "")
        if correction.transcript:
            label, said = correction.transcript, replace(said, labelled_by="corrections")
            clip = replace(clip, said=said)
        checked = self.check(label, said, clip.seconds) if self.check else Checked(label)
        split = "val" if clip.name in self._validation else self.cast.splits.get(role)
        are_timed = said.words and split_words(checked.text) == tuple(w.text for w in said.words)
        example = Example(
            recording.folder,
            recording.file,
            name=clip.name,
            split=correction.split or split or recording.split,
            transcript=checked.text,
            timed=said.words if are_timed else (),
            person=correction.speaker or self.cast.speakers.get(role[0], ""),
            frames=clip.tracking.frames if clip.tracking else 0,
        )
        cause = correction.cause(self.thresholds.failed_by(clip) or checked.cause)
        return Listed(example, clip, segment.cause or cause, text_score=checked.score)


def _role(recording: Example, clip: CorpusClip, correction: Correction | None) -> Role:
    face = Appearance(recording.file, clip.segment.face or 0)
    return face, (correction and correction.speaker) or ""


def settle(rows: Iterable[Listed], files: Ownership, *, overwrite: bool) -> Iterator[Listed]:
    """The rows, each once its files are held aside or in the corpus, as the thresholds now want."""
    for row in rows:
        for name in row.clip.files if row.clip else ():
            wrong, right = (name, held(name)) if row.cause else (held(name), name)
            if files.is_known(wrong):
                if (files.folder / right).exists() and not (overwrite or files.is_known(right)):
                    raise InputError(
                        f"{files.folder / right}: already exists; "
                        "use `overwrite=True` to replace it"
                    )
                files.put(row.example.file, right, files.folder / wrong)
                files.remove([wrong])
        yield row
