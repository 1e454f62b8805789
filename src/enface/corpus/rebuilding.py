"""Cutting the clips of a published manifest again, from other downloads of its sources."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from enface.clip import Clip
from enface.core.errors import InputError
from enface.corpus.causes import Cause
from enface.corpus.clips import RELEASED, usual_box
from enface.corpus.labels import Labelled, by_word
from enface.corpus.segments import Segment
from enface.datasets.example import Example
from enface.datasets.layouts.base import Layout
from enface.datasets.provenance import provenance
from enface.datasets.released import ReleasedClip, ReleasedSource
from enface.text.transcripts import Transcript

_SAME_CUT_SECONDS = 0.2  # two downloads of one video may differ by a few frames
_LEAST_OVERLAP = 0.3  # of two boxes of one face: their intersection over their union
_LEAST_ID_LETTERS = 6  # a shorter id may be in a file's name by chance


def match_sources(
    released: Sequence[ReleasedSource], videos: Sequence[Example]
) -> tuple[list[Example], dict[str, str]]:
    """The videos that the manifest names, each with its clips, and what to say of those missing.

    A source is known by its path, by that path with another suffix, or by its id.
    """
    by_file, by_stem = {_composed(video.file): video for video in videos}, defaultdict(list)
    for file, video in by_file.items():
        by_stem[file.rpartition(".")[0]].append(video)
    by_id: dict[str, list[Example]] | None = None
    found: dict[str, Example] = {}
    missing = {}
    for source in released:
        file = _composed(source.file)
        fits = [by_file[file]] if file in by_file else by_stem[file.rpartition(".")[0]]
        if not fits and source.id:
            by_id = _by_id(videos, released) if by_id is None else by_id
            fits = by_id[source.id]
        if own := next((video for video in fits if video.file not in found), None):
            found[own.file] = replace(own, released=source)
        else:
            origin = source.url or source.id
            missing[source.file] = "is missing" + f"; the manifest has it from {origin}" * bool(
                origin
            )
    return sorted(found.values(), key=lambda video: video.file), missing


def _by_id(
    videos: Sequence[Example], released: Sequence[ReleasedSource]
) -> dict[str, list[Example]]:
    """By the .info.json beside each video, or by an id within its name, as yt-dlp puts it."""
    ids = {source.id for source in released if len(source.id) >= _LEAST_ID_LETTERS}
    lengths, by_id = set(map(len, ids)), defaultdict(list)
    for video in videos:
        stem = PurePosixPath(video.file).stem
        parts = {stem[k : k + length] for length in lengths for k in range(len(stem))}
        for name in {provenance(video.path).id} | (parts & ids):
            by_id[name].append(video)
    return by_id


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def released_clips(
    clip: Clip, example: Example, layout: Layout
) -> Iterator[tuple[Labelled, str, ReleasedClip]]:
    """Each clip to cut, its name in this layout, and its row of the manifest."""
    source = example.released
    assert source is not None
    if source.seconds is not None and abs(clip.seconds - source.seconds) > _SAME_CUT_SECONDS:
        raise InputError(
            f"is another cut: it lasts {clip.seconds:.2f} s, and the manifest's "
            f"{source.seconds:.2f} s"
        )
    for row in source.clips:
        segment = Segment(part=row.name)
        if row.span:
            offset, drift, sync = row.correction or (0.0, 0.0, None)
            segment = Segment(*row.span, None, offset, drift, sync, part=row.name)
            segment = segment.between(clip, *row.span)
        face = _face_of(clip, segment, row)
        segment = replace(segment, face=face, cause=None if face else Cause.NOT_AS_RELEASED)
        said = Transcript(row.text, row.words, RELEASED, row.language)
        named = replace(example, name=row.name, transcript=row.text, split=row.split or "")
        if layout.is_by_word and len(row.text.split()) > 1:
            stem = replace(named, name=row.name.replace("/", "_"))
            for word in by_word(clip, Labelled(replace(segment, part="w"), said)):
                text = "" if word.segment.cause else word.said.text
                yield word, layout.part_name(stem, word.segment.part, text), row
        elif layout.is_by_word and not row.name.startswith(f"{row.text.upper()}/"):
            stem = replace(named, name=row.name.replace("/", "_") if row.text else row.name)
            yield Labelled(segment, said), layout.wanted_name(stem), row
        else:
            yield Labelled(segment, said), layout.wanted_name(named), row


def _face_of(clip: Clip, segment: Segment, row: ReleasedClip) -> int | None:
    """The number of the person whose face is where the manifest has it, if anyone's is."""
    period = float(1 / clip.rate)
    numbers = [
        number
        for number, person in enumerate(clip.people, 1)
        if any(start < segment.end and segment.start < end for start, end in person.spans(period))
    ]
    if not row.box:  # a manifest of release 0.3
        return row.face if row.face in numbers else numbers[0] if len(numbers) == 1 else None
    whole = nullcontext(clip) if segment.is_whole else clip._excerpt(segment.frames(clip), None)
    with whole as part:
        poses = {number: part.fit(part.people[number - 1]).poses for number in numbers}
    overlaps = {
        number: _overlap(usual_box(own, clip.shape), row.box)
        for number, own in poses.items()
        if own.found.any()
    }
    best = max(overlaps, key=overlaps.__getitem__, default=None)
    return best if best and overlaps[best] >= _LEAST_OVERLAP else None


def _overlap(one: Sequence[float], other: Sequence[float]) -> float:
    boxes = np.array([one, other])
    shared = np.maximum(boxes[:, 2:].min(axis=0) - boxes[:, :2].max(axis=0), 0).prod()
    return float(shared / ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum() - shared))
