"""Finding and reading the clips and sounds that enhancers are trained and measured on."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from enface.arrays import Floats
from enface.enhancement.sight import Sight, blind
from enface.enhancement.spectrum import MODEL_RATE
from enface.errors import InputError
from enface.files import PathLike, existing_folder
from enface.frontal.clip import Clip
from enface.frontal.motion import Motion
from enface.media.audio import Sound
from enface.media.video import Video
from enface.progress import Progress, silent
from enface.tables import read_table

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts"}
SOUND_SUFFIXES = {".wav", ".flac", ".opus", ".ogg", ".mp3", ".m4a"}

_SHORTEST = MODEL_RATE // 2

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recording:
    """A clip's clean 16 kHz sound, which starts with its first frame, and its picture."""

    samples: Floats
    sight: Sight


def find_files(folder: PathLike, suffixes: set[str]) -> list[Path]:
    """The files with those suffixes in a folder and below it, hidden ones aside, in order."""
    folder = existing_folder(folder)
    found = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    if not found:
        raise InputError(f"{folder}: holds no {', '.join(sorted(suffixes))} file")
    return found


def clips_of_part(folder: PathLike, split: PathLike, part: str) -> list[Path]:
    """The videos that a table with the columns `clip` and `split` puts in `part`.

    A clip is named by its path in the folder, with or without the suffix.
    """
    videos = {}
    for path in find_files(folder, VIDEO_SUFFIXES):
        name = path.relative_to(folder)
        videos[name.as_posix().lower()] = videos[name.with_suffix("").as_posix().lower()] = path
    parts: dict[Path, str] = {}
    for row in read_table(split, [("clip", "file"), "split"]):
        video, its_part = videos.get(row["clip"].replace("\\", "/").lower()), row["split"].lower()
        if video is None and its_part == part.lower():
            raise InputError(f"{row.where}: {folder} has no video named {row['clip']!r}")
        if video is not None and parts.setdefault(video, its_part) != its_part:
            raise InputError(f"{row.where}: {row['clip']} is already in {parts[video]!r}")
    if chosen := sorted(video for video, its_part in parts.items() if its_part == part.lower()):
        return chosen
    raise InputError(f"{split}: no clip's split is {part!r}")


def read_sounds(paths: Sequence[Path], progress: Progress = silent) -> list[Floats]:
    """Each file as 16 kHz mono. Those that are damaged, silent or very short are left out."""
    sounds = []
    for done, path in enumerate(paths, 1):
        try:
            sounds.append(audible(Sound(path).read_mono(MODEL_RATE), path))
        except InputError as error:
            logger.warning("%s; left out", error)
        progress("reading sounds", done, len(paths))
    return sounds


def read_recordings(
    paths: Sequence[Path],
    watch: Callable[[Clip, Motion], Sight] | None,
    *,
    method: str,
    progress: Progress = silent,
) -> list[Recording]:
    """Each clip's sound and what `watch` takes from its largest face. Bad clips are left out."""
    recordings = []
    for done, path in enumerate(paths, 1):
        try:
            samples = read_clip_sound(path)
            if watch is None:
                recordings.append(Recording(samples, blind(0)))
            else:
                with Clip(path, method=method) as clip:
                    sight = watch(clip, clip.fit(clip.choose()))
                if sight.seen.mean() < 0.5:
                    raise InputError(f"{path}: the lips cannot be followed in most of it")
                recordings.append(Recording(samples, sight))
        except InputError as error:
            logger.warning("%s; left out", error)
        progress("reading clips", done, len(paths))
    return recordings


def read_clip_sound(path: Path) -> Floats:
    """A video's sound as 16 kHz mono, from its first frame on."""
    return audible(Sound(path).read_mono(MODEL_RATE, start=Video(path).start), path)


def audible(samples: Floats, path: Path) -> Floats:
    """Refuse sound from which nothing can be learned or measured."""
    if len(samples) < _SHORTEST or not 0 < np.abs(samples).max() < np.inf:
        raise InputError(f"{path}: its sound is silent, or shorter than half a second")
    return samples
