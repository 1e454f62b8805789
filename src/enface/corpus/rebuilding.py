"""Cutting the clips of a published manifest again, from other downloads of its sources."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from enface.clip import Clip
from enface.core.errors import InputError
from enface.corpus.causes import Cause
from enface.corpus.clips import DOUBTFUL_SYNC, RELEASED, usual_box
from enface.corpus.labels import Labelled, by_word
from enface.corpus.loudness import is_other_sound
from enface.corpus.segments import Segment, own_synchrony
from enface.datasets.example import Example
from enface.datasets.layouts.base import Layout
from enface.datasets.provenance import provenance
from enface.datasets.released import ReleasedClip, ReleasedSource
from enface.media.audio import Sound
from enface.text.transcripts import Transcript

_SAME_CUT_SECONDS = 0.2  # two downloads of one video may differ by a few frames
_LEAST_OVERLAP = 0.3  # of two boxes of one face: their intersection over their union
_CLEAR_LEAD_NATS = 4.0  # of another face's evidence that it speaks
_LEAST_ID_LETTERS = 6  # a shorter id may be in a file's name by chance


def match_sources(
    released: Sequence[ReleasedSource], videos: Sequence[Example]
) -> tuple[list[Example], dict[str, str]]:
    """The videos that the manifest names, each with its clips, and what to say of those missing.

    A source is known by its path, by that path with another suffix, or by its id or address.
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
        if not fits and (source.id or source.url):
            by_id = _by_id(videos, released) if by_id is None else by_id
            fits = by_id[source.id] or by_id[source.url]
        if own := next((video for video in fits if video.file not in found), None):
            found[own.file] = replace(own, released=source, split=_split_of(source))
        else:
            origin = source.url or source.id
            missing[source.file] = "is missing" + f"; the manifest has it from {origin}" * bool(
                origin
            )
    return sorted(found.values(), key=lambda video: video.file), missing


def _split_of(source: ReleasedSource) -> str:
    """Each clip has its own. The recording's only keeps a recipe from making a val split anew."""
    splits = {clip.split or "" for clip in source.clips}
    return splits.pop() if len(splits) == 1 else "val" * ("val" in splits)


def _by_id(
    videos: Sequence[Example], released: Sequence[ReleasedSource]
) -> dict[str, list[Example]]:
    """By the .info.json beside each video, or by an id within its name, as yt-dlp puts it."""
    ids = {source.id for source in released if len(source.id) >= _LEAST_ID_LETTERS}
    lengths, by_id = set(map(len, ids)), defaultdict(list)
    for video in videos:
        stem = PurePosixPath(video.file).stem
        parts = {stem[k : k + length] for length in lengths for k in range(len(stem))}
        for name in {*provenance(video.path), *(parts & ids)} - {""}:
            by_id[name].append(video)
    return by_id


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def released_clips(
    clip: Clip, example: Example, layout: Layout, sound: Sound | None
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
            offset, drift = row.correction or (0.0, 0.0)
            sync = (row.sync or 0.0) if row.correction else None  # it marks a corrected segment
            segment = Segment(*row.span, None, offset, drift, sync, part=row.name)
            segment = segment.between(clip, *row.span)
        is_other = is_other_sound(row.loudness, sound and segment.sound(sound))
        face = None if is_other else _face_of(clip, segment, row, sound)
        segment = replace(segment, face=face, cause=None if face else Cause.NOT_AS_RELEASED)
        labelled = Labelled(segment, Transcript(row.text, row.words, RELEASED, row.language))
        named = replace(example, name=row.name, transcript=row.text, split=row.split or "")
        flat = replace(named, name=row.name.replace("/", "_"))
        if not layout.is_by_word or not row.text or row.name.startswith(f"{row.text.upper()}/"):
            yield labelled, layout.wanted_name(named), row
        elif segment.is_whole and len(row.text.split()) == 1:
            yield labelled, layout.wanted_name(flat), row
        else:
            for word in by_word(clip, labelled._replace(segment=replace(segment, part="w"))):
                text = "" if word.segment.cause else word.said.text
                yield word, layout.part_name(flat, word.segment.part, text), row


def _face_of(clip: Clip, segment: Segment, row: ReleasedClip, sound: Sound | None) -> int | None:
    """The number of the person whose face is where the manifest has it, if anyone's is."""
    period = float(1 / clip.rate)
    numbers = [
        number
        for number, person in enumerate(clip.people, 1)
        if any(start < segment.end and segment.start < end for start, end in person.spans(period))
    ]
    if not row.box:  # a manifest of release 0.3
        return row.face if row.face in numbers else numbers[0] if len(numbers) == 1 else None
    with segment._excerpt(clip, sound and segment.sound(sound)) as part:
        people = {number: part.people[number - 1] for number in numbers}
        overlaps = {
            number: _overlap(usual_box(poses, clip.shape), row.box)
            for number, person in people.items()
            if (poses := part.fit(person).poses).found.any()
        }
        best = max(overlaps, key=overlaps.__getitem__, default=None)
        if best is None or overlaps[best] < _LEAST_OVERLAP:
            return None
        # In a mirrored picture, someone else may be where the speaker was.
        if len(overlaps) > 1 and sound and (row.sync or 0) >= DOUBTFUL_SYNC:
            evidence = {number: own_synchrony(part, people[number]).evidence for number in overlaps}
            return best if max(evidence.values()) - evidence[best] < _CLEAR_LEAD_NATS else None
    return best


def _overlap(one: Sequence[float], other: Sequence[float]) -> float:
    boxes = np.array([one, other])
    shared = np.maximum(boxes[:, 2:].min(axis=0) - boxes[:, :2].max(axis=0), 0).prod()
    return float(shared / ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum() - shared))
