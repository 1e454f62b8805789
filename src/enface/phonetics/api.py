"""`enface.measure`: videos to one table of lip measures."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import repeat
from pathlib import Path
from typing import Literal

import numpy as np

from enface.clip import Clip, open_clip
from enface.core.choices import split_list
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file
from enface.core.threads import serial_libraries
from enface.datasets.sounds import read_clip_sound
from enface.face.render.settings import Method, parse_method
from enface.face.tracking.choice import FaceChoice, parse_face
from enface.media.retiming import Retiming
from enface.phonetics.aligner import Aligner
from enface.phonetics.frames import LipFrames, from_rest, measure_frames
from enface.phonetics.intervals import interval_columns
from enface.phonetics.normalising import z_scores
from enface.phonetics.offsets import on_sound_clock, sound_offset
from enface.phonetics.results import Results, Take
from enface.phonetics.sheet import Mouths
from enface.phonetics.shown import Shown
from enface.phonetics.speakers import Speakers
from enface.phonetics.table import Table
from enface.phonetics.tokens import Token, read_tokens, tokens_in
from enface.phonetics.transcripts import ARPABET, read_transcript, transcript_beside
from enface.phonetics.videos import ClipList
from enface.text.textgrids import textgrid_beside

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False, eq=False)
class Measured:
    """`table` has the CSV file's columns by name, as `pandas.DataFrame` takes them.

    `failures` has the cause for each video that could not be measured.
    """

    table: Table
    files: list[Path]
    failures: dict[str, str]

    def __repr__(self) -> str:
        rows = len(next(iter(self.table.values()), ()))
        return f"Measured({rows} rows of {len(self.table)} columns, {len(self.failures)} failed)"


@serial_libraries()
def measure(
    videos: PathLike | Clip | Sequence[PathLike | Clip],
    output: PathLike | None = None,
    *,
    align: bool = False,
    dictionary: PathLike | None = None,
    textgrid: PathLike | None = None,
    tier: str | None = None,
    timings: PathLike | None = None,
    offset: float | None = None,
    speakers: PathLike | None = None,
    at: str | float | Sequence[float] = (25, 50, 75),
    eye_distance: float | PathLike | None = None,
    normalise: bool = False,
    events: bool = False,
    plot: bool = False,
    sheet: bool = False,
    figures: Literal["pdf", "svg"] | None = None,
    labels: str | Sequence[str] | None = None,
    measures: str | Sequence[str] | None = None,
    face: FaceChoice | None = None,
    method: Method | None = None,
    fps: float | Fraction | None = None,
    fov: float | None = None,
    audio_track: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Measured:
    """Measure the lips: a row a frame, or a row an interval.

    Parameters
    ----------
    videos
        Videos, folders of them, or folders of frames.
    output : path, optional
        A .csv file to write.
    align : bool
        Give a row a phone, by aligning the English .txt or .lab beside each video to its sound.
        With an `output`, the words and phones are written as TextGrids too. It needs the `align`
        extra.
    dictionary : path, optional
        More pronunciations for that: on each line, a word and its phones in ARPAbet.
    textgrid, tier
        Or else, the intervals of one video. With `tier` alone, each video's TextGrid is beside it.
    timings : path, optional
        In their place, a table of `clip`, `start`, `end` and `label`.
    offset : float, optional
        With intervals, how many seconds late the sound is on which they were labelled. By default,
        the offset that `sync` finds in each video, if it is sure. 0 takes the times as they are.
    speakers : path, optional
        A table of `clip` and `speaker`. Without it, speakers are known by folder and by face.
    at
        Where an interval's values are taken, in percent of its length.
    eye_distance : float or path, optional
        The millimetres between the pupils, or a table of them by speaker. Without it, lengths are
        those of a face of average size.
    normalise : bool
        Give each measure as a z-score within its speaker, in the table and the figures.
    events, plot
        Write a TextGrid of closures and gestures, or a picture, for each video. They go in a
        folder that is named as `output` is, without its suffix.
    sheet, figures
        Also write there a page of each token's mouth, or figures across tokens in this format.
    labels, measures : names, or a text with commas
        What the figures show. By default the commonest labels, by opening and width.
    fps : float, optional
        The rate of a folder of frames, by default 25. A video is resampled to it.
    fov : float, optional
        The horizontal field of view of the videos' lens in degrees, as in `frontalize`.
    face : str or int, optional
        As in `frontalize`. By default the largest, or with `align` the one who speaks.
    audio_track : int, optional
        The sound track that is aligned and plotted, and that decides who is `speaking`.
    """
    clips, percents = ClipList(videos), _percents(at)
    face, method = None if face is None else parse_face(face), method and parse_method(method)
    if align and (textgrid or tier or timings):
        raise UsageError("`align` makes the intervals, so give no `textgrid`, `tier` or `timings`")
    if dictionary and not align:
        raise UsageError("`dictionary` needs `align`")
    if (sheet or figures or offset) and not (align or textgrid or tier or timings):
        raise UsageError(
            "`sheet`, `figures` and `offset` need intervals: give `align`, `tier` or `timings`"
        )
    if (labels or measures) and not figures:
        raise UsageError("`labels` and `measures` choose what the figures show: give `figures` too")
    drawn = Shown.of(measures, labels, normalise)
    results = Results(
        output,
        clips.names,
        align=align,
        events=events,
        plot=plot,
        sheet=sheet,
        figures=figures,
        shown=drawn,
    )
    tokens = read_tokens(clips, textgrid, tier, timings)
    aligner = Aligner(dictionary) if align else None
    drawn.check_labels(ARPABET if align else {token.label for own in tokens for token in own})
    known = Speakers(clips, speakers, eye_distance)

    tables = (dictionary, textgrid, timings, speakers, eye_distance)
    sources = [*clips.paths, *(Path(p) for p in tables if isinstance(p, str | Path))]
    sources += [textgrid_beside(path) for path in clips.paths] if tier and not textgrid else []
    results.check(overwrite=overwrite, sources=sources)
    takes, failures, is_alone = {}, {}, len(clips.paths) == 1
    with reserved_file(output, overwrite=overwrite, sources=sources):
        for number, (video, path) in enumerate(zip(clips.given, clips.paths, strict=True)):
            shown = progress if is_alone else silent
            try:
                with open_clip(
                    video, method=method, fps=fps, fov=fov, audio_track=audio_track, progress=shown
                ) as clip:
                    own = aligner or (tokens[number] if tokens else None)
                    takes[number] = _take(
                        path, clip, face, own, offset, known.eye_distances[number], results
                    )
            except InputError as error:
                if is_alone:
                    raise
                logger.warning("%s; left out", error)
                failures[str(path)] = str(error).removeprefix(f"{path}: ")
            progress("videos", number + 1, len(clips.paths))
        if not takes:
            raise InputError("none of the videos could be measured")
        takes = _by_speaker(takes, known, normalise=normalise)
        table = in_mm = _table([_rows(take, take.frames, percents) for take in takes.values()])
        if normalise:
            table = _table([_rows(t, t.z_scores, percents) for t in takes.values() if t.z_scores])
        return Measured(table, results.write(table, in_mm, takes), failures)


def _percents(points: str | float | Sequence[float]) -> list[float]:
    refusal = UsageError("`at` must be percentages from 0 to 100, such as 25,50,75")
    try:
        percents = [float(point) for point in split_list(points)]
    except ValueError as error:
        raise refusal from error
    if not all(0 <= percent <= 100 for percent in percents):
        raise refusal
    return percents


def _take(
    path: Path,
    clip: Clip,
    face: FaceChoice | None,
    intervals: Aligner | list[Token] | None,
    offset: float | None,
    eyes_apart: float | None,
    results: Results,
) -> Take:
    clip._expect_views(["face"])
    if intervals == []:
        raise InputError(f"{path}: has no labelled interval")
    if isinstance(intervals, Aligner):
        transcript = read_transcript(transcript_beside(path), intervals.knows)
        found = intervals.align(transcript, read_clip_sound(clip))
        tokens = tokens_in(found.phones, found.words)
        aligned = {"words": found.words, "phones": found.phones}
    else:
        tokens, aligned = intervals or [], {}
    face = face or (aligned and clip._speaking_face()) or "largest"
    motion = clip.follow(face)
    retiming = sound_offset(clip, offset) if tokens else Retiming()
    for token in () if aligned else tokens:
        if token.start > max(clip.seconds, float(retiming.sound_time(clip.seconds))):
            raise InputError(
                f"{path}: lasts {clip.seconds:.2f} s, but its interval {token.label!r} starts at "
                f"{token.start:g}; times must be this video's, in seconds"
            )
    with closing(Mouths()) as mouths:
        watch = mouths.add if results.sheet else None
        frames, edges = measure_frames(clip, motion, eyes_apart, watch)
        frames = on_sound_clock(frames, retiming)
        stills = [mouths.stills(token, frames, edges) for token in tokens if results.sheet]
    sound = clip._speech if results.has_plots else None
    return Take(path, frames, tokens, clip.choose(face).look, sound, stills, retiming, aligned)


def _by_speaker(takes: dict[int, Take], known: Speakers, *, normalise: bool) -> dict[int, Take]:
    """Each with its speaker, and measured from that speaker's rest."""
    places, finished = defaultdict(list), dict(takes)
    for place, name in known.completed({k: take.look for k, take in takes.items()}).items():
        places[name].append(place)
    for name, own in places.items():
        videos = from_rest([takes[k].frames for k in own])
        scores = z_scores(videos, [takes[k].tokens for k in own]) if normalise else repeat(None)
        for place, frames, z in zip(own, videos, scores, strict=False):
            finished[place] = replace(takes[place], speaker=name, frames=frames, z_scores=z)
    return finished


def _table(parts: Sequence[Table]) -> Table:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _rows(take: Take, frames: LipFrames, percents: list[float]) -> Table:
    rows = interval_columns(frames, take.tokens, percents) if take.tokens else frames.columns()
    if take.tokens:
        middles = (rows["start"] + rows["end"]) / 2
        rows["offset"] = middles - take.retiming.picture_time(middles)
    names = {"file": str(take.path), "speaker": take.speaker}
    return {k: np.full(len(rows["confidence"]), name, object) for k, name in names.items()} | rows
