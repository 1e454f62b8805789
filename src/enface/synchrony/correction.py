"""Writing a video with its sound in step with the lips."""

import logging
from pathlib import Path

import numpy as np

from enface.clip import Clip
from enface.face.voice.matching import Matching
from enface.face.voice.predictor import LipPredictor
from enface.face.voice.spectrum import FRAME_RATE
from enface.media.retiming import Retiming
from enface.media.rewrite import NewSound, rewrite

# A track goes its own way only if the lips show so surely, in nats, that it is so far off.
_SURE_EVIDENCE, _APART_SECONDS = 10.0, 0.1
_NOTABLE_SPEECH_SECONDS = 0.2

logger = logging.getLogger(__name__)


def write_in_step(
    clip: Clip,
    target: Path,
    predictor: LipPredictor,
    max_offset: float | None,
    forced: Retiming | None,
) -> None:
    """Move every sound track as the one that is heard must be moved, or as is `forced`.

    A separate recorder's sound takes the place of the main track, and the others stay.
    """
    video, heard = clip.require_file(), clip.matching(predictor)
    result, measured = heard.offset(max_offset)
    if forced and result.offset is not None and _are_apart(forced, measured, clip.seconds):
        logger.warning("%s: the lips put the offset at %+.2f s", clip.name, result.offset)
    common, is_recorder = forced or measured, heard.sound.path != video.path
    sounds = []
    for sound in [heard.sound] if is_recorder else video.sounds():
        matching, retiming = clip.matching(predictor, sound=sound), common
        if not forced:
            own_result, own = matching.offset(max_offset)
            if own_result.evidence > _SURE_EVIDENCE and _are_apart(own, common, clip.seconds):
                message = "%s: sound track %d has its own offset, %+.2f s"
                logger.info(message, clip.name, sound.track, own_result.offset)
                retiming = own
        _warn_of_lost_speech(clip.name, matching, retiming)
        end = float(retiming.picture_time(len(matching.timeline.heard) / FRAME_RATE))
        seconds = clip.seconds if is_recorder else max(clip.seconds, end)
        sounds.append(NewSound(sound, retiming.blocks(sound, seconds)))
    rewrite(video, target, sounds=sounds)


def _are_apart(one: Retiming, other: Retiming, seconds: float) -> bool:
    """Whether they differ through most of the picture."""
    times = np.linspace(0, seconds, 101)
    return bool(np.median(np.abs(one.sound_time(times) - other.sound_time(times))) > _APART_SECONDS)


def _warn_of_lost_speech(name: str, matching: Matching, retiming: Retiming) -> None:
    audible = matching.timeline.prediction.audible_speech()
    for start, end in retiming.cut_out():
        lost = (
            audible[max(round(start * FRAME_RATE), 0) : round(end * FRAME_RATE)].sum() / FRAME_RATE
        )
        if lost > _NOTABLE_SPEECH_SECONDS:
            message = "%s: the sound from %.2f to %.2f s has no picture, and is cut with its speech"
            logger.warning(message, name, start, end)
