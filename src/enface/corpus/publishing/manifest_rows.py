"""The rows of manifest.csv, written so that a spreadsheet takes no name or text for a formula."""

import csv
import io
from collections.abc import Iterable

from enface.core.tables import inert
from enface.corpus.causes import Cause
from enface.corpus.clips import printable
from enface.corpus.deciding import Decision
from enface.corpus.store.facts import ClipFacts

MANIFEST_HEADER = (
    "clip,source,status,cause,split,frames,found,confidence,transcript,notice,start,end,face,"
    "speaker,offset,sync,labelled_by,code,language,text_score,duplicate_of,mended,seconds,"
    "face_size,sharpness,mean_turn,max_turn,box,loudness,drift,source_seconds,"
    "source_id,source_url\r\n"
)


def manifest_text(rows: Iterable[tuple[ClipFacts, Decision]]) -> str:
    """The rows below `MANIFEST_HEADER`."""
    text = io.StringIO()
    csv.writer(text).writerows(_cells(*row) for row in rows)
    return text.getvalue()


def _cells(facts: ClipFacts, decision: Decision) -> tuple[object, ...]:
    clip, label = facts.clip, decision.label
    if clip.failure:
        status, cause, notice = "failed", inert(clip.notice), ""
    elif decision.code:
        status, cause, notice = "left-out", Cause(decision.code).words, clip.notice
    else:
        status, cause, notice = "done", "", clip.notice
    return (
        inert(decision.name, "./"),  # the same path
        inert(printable(facts.source), "./"),
        status,
        cause,
        decision.split,
        clip.frames or None,
        clip.found,
        clip.confidence,
        inert(label.text),
        notice,
        clip.start and round(clip.start, 3),
        clip.end and round(clip.end, 3),
        clip.face,
        inert(decision.speaker, "./"),
        clip.offset,
        clip.sync and round(clip.sync, 3),
        label.labelled_by,
        decision.code,
        label.language,
        label.score,
        decision.duplicate_of and inert(decision.duplicate_of, "./"),
        label.mended or None,
        round(clip.seconds, 4) if clip.frames else None,
        clip.face_size,
        clip.sharpness,
        clip.mean_turn,
        clip.turn,
        clip.box,
        clip.loudness,
        clip.drift and round(clip.drift, 7),
        clip.source_seconds,
        inert(clip.source_id),
        clip.source_url,
    )
