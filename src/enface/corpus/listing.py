"""The last step: a row for each clip and each failure, and each clip's files where they belong."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from enface.core.errors import InputError
from enface.corpus.causes import Cause
from enface.corpus.clips import CorpusClip, Thresholds, held
from enface.corpus.corrections import Correction
from enface.corpus.runner.ledger import Ledger
from enface.corpus.runner.ownership import Ownership
from enface.corpus.runner.work import Failure
from enface.corpus.segments import Segment
from enface.datasets.example import Example
from enface.datasets.splits import validation_clips

_MOST_NAMED = 20
_MOST_LETTERS_A_SECOND = 30  # about twice the usual pace of English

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
        }


@dataclass
class Rows:
    """The rows of a corpus. Each loop reads them from the ledger, so none are held in memory."""

    recordings: Sequence[Example]
    unreadable: Sequence[Listed]
    ledger: Ledger
    thresholds: Thresholds
    corrections: Mapping[str, Correction]
    _validation: frozenset[str] = frozenset()

    def __iter__(self) -> Iterator[Listed]:
        yield from self.unreadable
        for recording in self.recordings:
            record = self.ledger.get(recording.file)
            assert record is not None
            if record.failure:
                yield Listed(recording, failure=record.failure)
            for clip in map(CorpusClip.from_json, record.facts or ()):
                yield self._listed(recording, clip)

    def warn_of_idle_corrections(self, path: Path) -> None:
        """Name the corrected clips that have no files, or do not exist."""
        written = (row.clip.name for row in self if row.clip and not row.clip.segment.cause)
        if self.corrections and (idle := sorted(set(self.corrections).difference(written))):
            shown = ", ".join(idle[:_MOST_NAMED]) + ", ..." * (len(idle) > _MOST_NAMED)
            logger.warning("%s: these name no clip that was written: %s", path, shown)

    def done(self) -> list[Example]:
        """The clips to train on."""
        return [row.example for row in self if row.status == "done"]

    def ensure_validation(self) -> None:
        """No recipe trains without a validation split, so a corpus that lacks one is given one."""
        placed = {name for name, own in self.corrections.items() if own.split not in (None, "val")}
        done = [clip for clip in self.done() if clip.name not in placed]
        self._validation = frozenset(validation_clips([c for c in done if c.words] or done))
        if self._validation:
            message = "there is no val split, so %d training clips make one"
            logger.warning(message, len(self._validation))

    def _listed(self, recording: Example, clip: CorpusClip) -> Listed:
        example, correction = self._example(recording, clip), self.corrections.get(clip.name)
        if correction:
            example = correction.applied(example)
            if correction.transcript:
                clip = replace(clip, said=replace(clip.said, labelled_by="corrections"))
        cause = self.thresholds.failed_by(clip) or _impossible_label(example, clip.segment)
        cause = correction.cause(cause) if correction else cause
        return Listed(example, clip, clip.segment.cause or cause)

    def _example(self, recording: Example, clip: CorpusClip) -> Example:
        segment = clip.segment
        return replace(
            recording,
            name=clip.name,
            split="val" if clip.name in self._validation else recording.split,
            transcript=clip.said.text or (recording.transcript if segment.is_whole else ""),
            timed=clip.said.words,
            person=f"{recording.name}/face-{segment.face}" if segment.face and segment.part else "",
            frames=clip.tracking.frames if clip.tracking else 0,
        )


def _impossible_label(example: Example, segment: Segment) -> Cause | None:
    if segment.is_whole:
        return None
    most = _MOST_LETTERS_A_SECOND * (segment.end - segment.start)
    return Cause.TOO_MANY_WORDS if sum(map(len, example.words)) > most else None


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
