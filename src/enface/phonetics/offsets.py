"""Allowing for sound that is early or late, since intervals are labelled on the sound."""

import logging
from dataclasses import replace

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats
from enface.core.errors import InputError
from enface.media.retiming import Retiming
from enface.phonetics.frames import LipFrames
from enface.phonetics.rules import ALIGNMENT

logger = logging.getLogger(__name__)


def sound_offset(clip: Clip, given: float | None) -> Retiming:
    """The one that is `given`, or else what the lips show for sure, which a notice tells."""
    if given is not None and not abs(given) < clip.seconds:
        raise InputError(
            f"{clip.name}: lasts {clip.seconds:.2f} s, so `offset` cannot be {given:g} s"
        )
    if given is not None or not clip._sounds:
        return Retiming.steady(given or 0.0)
    # The timeline's own offset, without its voices, which would need a model to be downloaded.
    found, retiming = clip._steady()._matching().offset()
    if found.offset is None or found.course == "unsure":
        if found.verdict != "unknown":
            message = "%s: the lips do not match the sound at any one offset; check it with sync"
            logger.warning(message, clip.name)
        return Retiming()
    if retiming.is_steady and abs(found.offset) < ALIGNMENT.least_offset_seconds:
        return Retiming()
    late = f"is {1000 * abs(found.offset):.0f} ms {'late' if found.offset > 0 else 'early'}"
    logger.warning(
        "%s: the sound %s, and the measures allow for that; `offset=0` turns this off",
        clip.name,
        late if retiming.is_steady else f"{found.course} against the picture",
    )
    return retiming


def on_sound_clock(frames: LipFrames, retiming: Retiming) -> LipFrames:
    """Each frame at the time when it is heard. There are no measures across a jump."""
    has_sound = retiming.has_sound(frames.time)
    time = retiming.sound_time(frames.time)
    time[~has_sound] = np.interp(frames.time[~has_sound], frames.time[has_sound], time[has_sound])
    pieces = np.searchsorted([piece.start for piece in retiming.pieces], frames.time, "right")
    is_lost = ~has_sound | (np.diff(pieces, append=pieces[-1]) > 0)

    def kept(columns: dict[str, Floats]) -> dict[str, Floats]:
        return {name: np.where(is_lost, np.nan, values) for name, values in columns.items()}

    start, end = retiming.sound_time(np.array([frames.start, frames.seconds])).tolist()
    return replace(
        frames,
        time=time,
        confidence=np.where(is_lost, 0, frames.confidence),
        lengths=kept(frames.lengths),
        speeds=kept(frames.speeds),
        start=start,
        seconds=end,
    )
