"""`enface.measure`: videos to one table of lip measures."""

import csv
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from enface.clip import Clip, open_clip
from enface.core.choices import split_list
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, check_targets, existing_path
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file, staged_file
from enface.core.tables import inert
from enface.datasets.listing import is_frame_folder, media_paths
from enface.face.render.settings import Method, parse_method
from enface.face.tracking.choice import FaceChoice, parse_face
from enface.media.audio import Sound
from enface.phonetics.events import write_events
from enface.phonetics.eye_distances import eye_distances
from enface.phonetics.frames import LipFrames, measure_frames
from enface.phonetics.intervals import interval_columns, read_timings
from enface.text.textgrids import Interval, read_tier, textgrid_beside

Table = dict[str, np.ndarray]
_TIMES = ("time", "start", "end", "duration")

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False, eq=False)
class Measured:
    """`table` has the CSV file's columns by name, as `pandas.DataFrame` takes them.

    `failures` has the cause for each video that could not be measured.
    """

    table: Table
    files: list[Path]
    failures: dict[str, str]


def measure(
    videos: PathLike | Clip | Sequence[PathLike | Clip],
    output: PathLike | None = None,
    *,
    textgrid: PathLike | None = None,
    tier: str | None = None,
    timings: PathLike | None = None,
    at: str | Sequence[float] = (25, 50, 75),
    eye_distance: float | PathLike | None = None,
    events: bool = False,
    plot: bool = False,
    face: FaceChoice = "largest",
    method: Method | None = None,
    fps: float | Fraction | None = None,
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
    textgrid, tier
        The intervals of one video. With `tier` alone, each video's TextGrid is beside it.
    timings : path, optional
        In their place, a table of `clip`, `start`, `end` and `label`.
    at
        Where an interval's values are taken, in percent of its length.
    eye_distance : float or path, optional
        The millimetres between the pupils, or a table of them by speaker. Without it, lengths are
        those of a face of average size.
    events, plot
        Write a TextGrid of closures and gestures, or a picture, for each video. They go in a
        folder that is named as `output` is, without its suffix.
    fps : float, optional
        The rate of a folder of frames, by default 25. A video is resampled to it.
    audio_track : int, optional
        The sound track that is plotted, and that decides who is `speaking`.
    """
    given = _videos(videos)
    paths = [Path(video.name) if isinstance(video, Clip) else video for video in given]
    folder = Path(os.path.commonpath([path.absolute().parent for path in paths]))
    names = [path.absolute().relative_to(folder).as_posix() for path in paths]
    face, method, percents = parse_face(face), method and parse_method(method), _percents(at)
    extras = _extra_files(output, names, [".TextGrid"] * events + [".png"] * plot)
    labelled = _intervals(paths, names, folder, textgrid, tier, timings)
    distances = eye_distances(eye_distance, paths)
    tables, failures, written = [], {}, []
    with ExitStack() as stack:
        if output is not None:
            tables_read = [
                Path(p) for p in (textgrid, timings, eye_distance) if isinstance(p, str | Path)
            ]
            grids = [textgrid_beside(path) for path in paths] if tier and not textgrid else []
            sources = [*paths, *grids, *filter(Path.exists, tables_read)]
            stack.enter_context(reserved_file(output, overwrite=overwrite, sources=sources))
            check_targets([p for own in extras for p in own], overwrite=overwrite, sources=sources)
        for number, (video, path) in enumerate(zip(given, paths, strict=True)):
            intervals = labelled[number] if labelled else []
            shown = silent if len(paths) > 1 else progress
            try:
                with open_clip(
                    video, method=method, fps=fps, audio_track=audio_track, progress=shown
                ) as clip:
                    clip.expect_views(["face"])
                    frames = measure_frames(clip, clip.follow(face), distances[number])
                    sound = clip.speech if plot else None
                table = _rows(path, frames, intervals, percents) if labelled else frames.columns()
            except InputError as error:
                if len(paths) == 1:
                    raise
                logger.warning("%s; left out", error)
                failures[str(path)] = str(error).removeprefix(f"{path}: ")
                continue
            tables.append({"file": np.full(len(table["confidence"]), str(path), object), **table})
            for extra in extras[number]:
                _write_extra(extra, frames, sound, intervals, path.name)
                written.append(extra)
            progress("videos", number + 1, len(paths))
        if not tables:
            raise InputError("none of the videos could be measured")
        whole = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        if output is not None:
            _write_table(Path(output), whole)
    return Measured(whole, [Path(output), *written] if output else [], failures)


def _videos(given: PathLike | Clip | Sequence[PathLike | Clip]) -> list[Path | Clip]:
    found: list[Path | Clip] = []
    for video in [given] if isinstance(given, str | os.PathLike | Clip) else given:
        if isinstance(video, Clip):
            found.append(video)
        elif Path(video).is_dir() and not is_frame_folder(video):
            found += media_paths(video)
        else:
            found.append(existing_path(video))
    if found:
        return list(dict.fromkeys(found))
    raise UsageError("give one video or more")


def _percents(points: str | Sequence[float]) -> list[float]:
    refusal = UsageError("`at` must be percentages from 0 to 100, such as 25,50,75")
    try:
        percents = [float(p) for p in (split_list(points) if isinstance(points, str) else points)]
    except ValueError as error:
        raise refusal from error
    if not all(0 <= percent <= 100 for percent in percents):
        raise refusal
    return percents


def _extra_files(
    output: PathLike | None, names: list[str], suffixes: list[str]
) -> list[list[Path]]:
    if output is None:
        if suffixes:
            raise UsageError("`events` and `plot` need an `output`")
        return [[] for _ in names]
    if Path(output).suffix.lower() != ".csv":
        raise UsageError(f"{output}: the table's name must end in .csv")
    stems = [str(Path(name).with_suffix("")) for name in names]
    stems = stems if len({stem.casefold() for stem in stems}) == len(stems) else names
    return [
        [Path(output).with_suffix("") / (stem + suffix) for suffix in suffixes] for stem in stems
    ]


def _intervals(
    paths: list[Path],
    names: list[str],
    folder: Path,
    textgrid: PathLike | None,
    tier: str | None,
    timings: PathLike | None,
) -> list[list[Interval]]:
    """Each video's intervals, if the rows are to be those. They are read before any work."""
    if timings is not None:
        if textgrid or tier:
            raise UsageError("give `timings` or a TextGrid, not both")
        return list(read_timings(timings, names, folder).values())
    if textgrid is not None:
        if len(paths) > 1:
            raise UsageError(
                "`textgrid` goes with one video; for several, put a TextGrid beside "
                "each "
                "and give `tier`"
            )
        return [read_tier(Path(textgrid), tier)]
    return [read_tier(textgrid_beside(path), tier) for path in paths] if tier else []


def _rows(path: Path, frames: LipFrames, intervals: list[Interval], points: list[float]) -> Table:
    if not intervals:
        raise InputError(f"{path}: has no labelled interval")
    if (last := max(intervals, key=lambda interval: interval.start)).start > frames.seconds:
        raise InputError(
            f"{path}: lasts {frames.seconds:.2f} s, but its interval {last.label!r} starts at "
            f"{last.start:g}; times must be this video's, in seconds"
        )
    return interval_columns(frames, intervals, points)


def _write_extra(
    path: Path, frames: LipFrames, sound: Sound | None, intervals: list[Interval], title: str
) -> None:
    with staged_file(path) as partial:
        if path.suffix == ".png":
            from enface.phonetics.plot import draw

            draw(partial, frames, sound, intervals, title)
        else:
            write_events(partial, frames)


def _write_table(path: Path, table: Table) -> None:
    def cells(name: str) -> Iterator[str]:
        if name in ("file", "label"):
            return (inert(text, "./" if name == "file" else "'") for text in table[name])
        digits = 6 if name in _TIMES else 3
        return (f"{v:z.{digits}f}" if np.isfinite(v) else "" for v in table[name])

    with (
        staged_file(path) as partial,
        partial.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        rows = csv.writer(file)
        rows.writerow(table)
        rows.writerows(zip(*map(cells, table), strict=True))
