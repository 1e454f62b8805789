"""`enface.sync` and `enface.speakers`."""

import logging
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, check_targets, existing_file
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file, reserved_folder, staged_folder
from enface.face.render.settings import Method, ViewSettings
from enface.face.tracking.scan import Scan
from enface.face.voice.offset import MAX_OFFSET, Synchrony, find_offset
from enface.face.voice.predictor import LipPredictor, load_predictor
from enface.face.voice.spectrum import FRAME_RATE
from enface.face.voice.timeline import Timeline
from enface.face.voice.turns import Turn, offset_and_turns
from enface.media.image import is_image
from enface.media.remux import VIDEO_FORMATS, Remux
from enface.media.video import Video
from enface.synchrony.listening import everyones_lips, listen, open_sound, timeline_of
from enface.synchrony.tables import write_faces, write_rttm, write_turns

_LARGEST_MAX_OFFSET = 24 * 3600
_SPEAKER_FILES = ("speakers.csv", "speakers.rttm", "faces.csv", "timeline.png")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Speakers:
    """Who speaks when.

    `seen` has the start and end of each time that a face is in view, by its number.
    """

    turns: list[Turn]
    seen: dict[int, list[tuple[float, float]]]
    synchrony: Synchrony
    files: list[Path]


def sync(
    video: PathLike,
    output: PathLike | None = None,
    *,
    audio: PathLike | None = None,
    max_offset: float = MAX_OFFSET,
    method: Method = "dynamic",
    model: LipPredictor | PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Synchrony:
    """Tell whether the lips in a video say its sound, and how late that is.

    Parameters
    ----------
    output : path, optional
        A video to write with the offset removed. Its picture is copied. Unless lips and sound
        match at one steady offset, this raises `InputError` and writes nothing.
    audio : path, optional
        A separate recorder's sound, to use in place of the video's own. Its offset counts from
        the first frame.
    max_offset : float
        How many seconds to search, both ways.
    model : path, optional
        A file of `enface train sync`.
    """
    picture, predictor = _open(video, max_offset), load_predictor(model)
    (sound, start), views = open_sound(picture, audio), ViewSettings.of(method)
    if output is not None and Path(output).suffix.lower() not in VIDEO_FORMATS:
        raise UsageError(
            f"{output}: the result's name must end in one of {', '.join(VIDEO_FORMATS)}"
        )
    sources = [picture.path, sound.path]
    with reserved_file(output, overwrite=overwrite, sources=sources) if output else nullcontext():
        remux = Remux(picture, Path(output), sound, keeps_all=True) if output else None
        with Scan(video, progress=progress) as scan:
            timeline = _timeline(scan, views, predictor, audio)
        result, _ = find_offset(timeline, max_offset)
        if remux:
            offset = _removable_offset(result, video)
            heard = 0 if audio else len(timeline.heard) / FRAME_RATE - offset
            length = round(max(timeline.seconds, heard) * sound.rate)
            remux.write(sound.blocks(start=start + offset, length=length), delay=0)
    return result


def speakers(
    video: PathLike,
    output: PathLike | None = None,
    *,
    audio: PathLike | None = None,
    max_offset: float = MAX_OFFSET,
    method: Method = "dynamic",
    model: LipPredictor | PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Speakers:
    """Find who speaks when, by matching each face's lips to the sound.

    The folder `output` gets speakers.csv, speakers.rttm, faces.csv and timeline.png. The other
    options are those of `sync`.
    """
    picture, predictor = _open(video, max_offset), load_predictor(model)
    (sound, _), views = open_sound(picture, audio), ViewSettings.of(method)
    files = [Path(output, name) for name in _SPEAKER_FILES] if output else []
    with reserved_folder(output) if output else nullcontext():
        check_targets(files, overwrite=overwrite, sources=[picture.path, sound.path])
        with Scan(video, progress=progress) as scan:
            timeline = _timeline(scan, views, predictor, audio)
        synchrony, turns = offset_and_turns(timeline, max_offset)
        period = float(1 / picture.rate)
        seen = {number: person.spans(period) for number, person in enumerate(scan.people, 1)}
        result = Speakers(turns, seen, synchrony, files)
        if output:
            from enface.synchrony.chart import draw_timeline

            portraits = {number: person.portrait for number, person in enumerate(scan.people, 1)}
            with staged_folder(Path(output)) as scratch:
                table, rttm, faces, chart = (scratch / name for name in _SPEAKER_FILES)
                write_turns(table, result.turns)
                write_rttm(rttm, result.turns, picture.path.stem)
                write_faces(faces, seen)
                draw_timeline(chart, result.turns, seen, portraits, timeline.seconds)
    return result


def _open(video: PathLike, max_offset: float) -> Video:
    if not 0 < max_offset <= _LARGEST_MAX_OFFSET:
        raise UsageError(
            f"`max_offset` must be above 0 and at most {_LARGEST_MAX_OFFSET} seconds, "
            f"not {max_offset}"
        )
    if is_image(existing_file(video)):
        raise InputError(f"{video}: is a photo, and matching lips to sound needs a video")
    return Video(video)


def _timeline(
    scan: Scan, views: ViewSettings, predictor: LipPredictor, audio: PathLike | None
) -> Timeline:
    video = scan.footage.video
    if video and video.damage:
        logger.warning("%s: %s", video.path, video.damage)
    if not scan.people:
        logger.warning("%s: no face found", scan.footage.name)
    return timeline_of(scan, everyones_lips(scan, views), listen(scan, predictor, audio), predictor)


def _removable_offset(result: Synchrony, video: PathLike) -> float:
    if result.offset is not None and result.course == "steady":
        return result.offset
    if result.verdict == "match":
        offsets = [stretch.offset for stretch in result.stretches]
        cause = f"its offset {result.course}, between {min(offsets):+.2f} and {max(offsets):+.2f} s"
    elif result.verdict == "mismatch":
        cause = "its lips do not say its sound; if they are far apart, raise `max_offset`"
    else:
        cause = f"{result.speech:.1f} s of speech with lips in view do not show its offset"
    raise InputError(f"{video}: nothing was written, since {cause}")
