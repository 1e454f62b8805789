"""`enface.sync`."""

import logging
from pathlib import Path

from enface.clip import Clip, open_clip
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, check_suffix
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file
from enface.core.threads import serial_libraries
from enface.face.render.settings import Method
from enface.media.retiming import Retiming
from enface.media.rewriting import VIDEO_FORMATS, rehearse
from enface.synchrony.correction import write_in_step
from enface.timeline.sync.offset import Synchrony
from enface.timeline.sync.predictor import LipPredictor, load_predictor

_LARGEST_OFFSET = 24 * 3600

logger = logging.getLogger(__name__)


@serial_libraries()
def sync(
    video: PathLike | Clip,
    output: PathLike | None = None,
    *,
    audio: PathLike | None = None,
    audio_track: int | None = None,
    offset: float | None = None,
    max_offset: float | None = None,
    method: Method | None = None,
    fov: float | None = None,
    model: LipPredictor | PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Synchrony:
    """Tell whether the lips in a video say its sound, and how late that is.

    Parameters
    ----------
    video
        The video to check, as a path or a `Clip`.
    output : path, optional
        A video to write with the offset, drift and jumps removed. Its picture is copied. Unless
        lips and sound match throughout, or `offset` is given, this raises `InputError` and writes
        nothing.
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
            video, method=method, fov=fov, audio=audio, audio_track=audio_track, progress=progress
        ) as clip,
        reserved_file(output, overwrite=overwrite, sources=clip._files),
    ):
        predictor = checked_predictor(clip, max_offset, model)
        if output is not None:
            rehearse(clip._require_file(), Path(output), clip._sounds)
        log_notices(clip)
        result, _ = clip._matching(predictor).offset(max_offset)
        if output is not None:
            if offset is None and (result.verdict != "match" or result.course == "unsure"):
                raise InputError(f"{clip.name}: nothing was written, since {_doubt(result)}")
            forced = None if offset is None else Retiming.steady(offset)
            write_in_step(clip, Path(output), predictor, max_offset, forced)
    return result


def checked_predictor(
    clip: Clip, max_offset: float | None, model: LipPredictor | PathLike | None
) -> LipPredictor:
    """Refuse, before any work, what cannot be matched."""
    if max_offset is not None and not 0 < max_offset <= _LARGEST_OFFSET:
        raise UsageError(
            f"`max_offset` must be above 0 and at most {_LARGEST_OFFSET} seconds, not {max_offset}"
        )
    clip._require_motion("matching lips to sound")
    clip._require_sound()
    return load_predictor(model)


def log_notices(clip: Clip) -> None:
    """What a user should know of a clip in which all faces are matched to the sound."""
    clip._log_notices()
    if not clip.people:
        logger.warning("%s: no face found", clip.name)


def _doubt(result: Synchrony) -> str:
    cause = f"{result.speech:.1f} s of speech with lips in view do not show its offset"
    if result.verdict == "mismatch":
        cause = "its lips do not say its sound"
    elif result.course == "unsure":
        first, second = result.stretches
        cause = (
            f"no one offset is sure to fit all of it: it seems to be {first.offset:+.2f} s until "
            f"{first.end:.1f} s and {second.offset:+.2f} s from there, with too little speech to "
            "tell exactly"
        )
    return f"{cause}; if you know the offset, give it with `offset`"
