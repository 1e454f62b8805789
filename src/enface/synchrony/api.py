"""`enface.sync` and `enface.speakers`."""

import logging
from dataclasses import dataclass
from pathlib import Path

from enface.clip import Clip, open_clip
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, check_suffix, check_targets
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file, reserved_folder, staged_folder
from enface.face.render.settings import Method
from enface.face.voice.matching import Matching
from enface.face.voice.offset import Synchrony
from enface.face.voice.predictor import LipPredictor, load_predictor
from enface.face.voice.turns import Turn
from enface.media.retiming import Retiming
from enface.media.rewrite import VIDEO_FORMATS, check_copy
from enface.synchrony.correction import write_in_step
from enface.synchrony.tables import write_faces, write_rttm, write_turns

_LARGEST_OFFSET = 24 * 3600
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
    video: PathLike | Clip,
    output: PathLike | None = None,
    *,
    audio: PathLike | None = None,
    audio_track: int | None = None,
    offset: float | None = None,
    max_offset: float | None = None,
    method: Method | None = None,
    model: LipPredictor | PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Synchrony:
    """Tell whether the lips in a video say its sound, and how late that is.

    Parameters
    ----------
    output : path, optional
        A video to write with the offset, drift and jumps removed. Its picture is copied. Unless
        lips and sound match, or `offset` is given, this raises `InputError` and writes nothing.
    audio : path, optional
        A separate recorder's sound, to use in place of the video's own. Its offset counts from
        the first frame.
    audio_track : int, optional
        The sound track to hear, from 1. By default the one that the lips match.
    offset : float, optional
        The seconds of lateness to remove from `output`, whatever is measured.
    max_offset : float, optional
        How many seconds to search, both ways. By default, as far as the speech supports.
    model : path, optional
        A file of `enface train sync`.
    """
    if output is not None:
        check_suffix(output, VIDEO_FORMATS)
    if offset is not None and not (output and abs(offset) <= _LARGEST_OFFSET):
        raise UsageError(f"`offset` needs an `output`, and is at most {_LARGEST_OFFSET} seconds")
    with (
        open_clip(
            video, method=method, audio=audio, audio_track=audio_track, progress=progress
        ) as clip,
        reserved_file(output, overwrite=overwrite, sources=clip.files),
    ):
        predictor = _checked(clip, max_offset, model)
        if output is not None:
            check_copy(clip.require_file(), Path(output), clip.sounds)
        result, _ = _matching(clip, predictor).offset(max_offset)
        if output is not None:
            if offset is None and result.verdict != "match":
                raise InputError(f"{clip.name}: nothing was written, since {_doubt(result)}")
            forced = None if offset is None else Retiming.steady(offset)
            write_in_step(clip, Path(output), predictor, max_offset, forced)
    return result


def speakers(
    video: PathLike | Clip,
    output: PathLike | None = None,
    *,
    audio: PathLike | None = None,
    audio_track: int | None = None,
    max_offset: float | None = None,
    method: Method | None = None,
    model: LipPredictor | PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Speakers:
    """Find who speaks when, by matching each face's lips to the sound.

    The folder `output` gets speakers.csv, speakers.rttm, faces.csv and timeline.png. The other
    options are those of `sync`.
    """
    files = [Path(output, name) for name in _SPEAKER_FILES] if output else []
    with (
        open_clip(
            video, method=method, audio=audio, audio_track=audio_track, progress=progress
        ) as clip,
        reserved_folder(output),
    ):
        check_targets(files, overwrite=overwrite, sources=clip.files)
        matching = _matching(clip, _checked(clip, max_offset, model))
        people = dict(enumerate(clip.people, 1))
        seen = {number: person.spans(float(1 / clip.rate)) for number, person in people.items()}
        result = Speakers(matching.turns(max_offset), seen, matching.offset(max_offset)[0], files)
        if output:
            from enface.synchrony.chart import draw_timeline

            portraits = {number: person.portrait for number, person in people.items()}
            with staged_folder(Path(output)) as scratch:
                table, rttm, faces, chart = (scratch / name for name in _SPEAKER_FILES)
                write_turns(table, result.turns)
                write_rttm(rttm, result.turns, Path(clip.name).stem)
                write_faces(faces, seen)
                draw_timeline(chart, result.turns, seen, portraits, clip.seconds)
    return result


def _checked(
    clip: Clip, max_offset: float | None, model: LipPredictor | PathLike | None
) -> LipPredictor:
    """Refuse, before any work, what cannot be matched."""
    if max_offset is not None and not 0 < max_offset <= _LARGEST_OFFSET:
        raise UsageError(
            f"`max_offset` must be above 0 and at most {_LARGEST_OFFSET} seconds, not {max_offset}"
        )
    clip.require_motion("matching lips to sound")
    clip.require_sound()
    return load_predictor(model)


def _matching(clip: Clip, predictor: LipPredictor) -> Matching:
    clip.log_notices()
    if not clip.people:
        logger.warning("%s: no face found", clip.name)
    return clip.matching(predictor)


def _doubt(result: Synchrony) -> str:
    cause = f"{result.speech:.1f} s of speech with lips in view do not show its offset"
    if result.verdict == "mismatch":
        cause = "its lips do not say its sound"
    return f"{cause}; if you know the offset, give it with `offset`"
