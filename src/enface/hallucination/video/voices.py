"""Whether two faces speak with the same voice, as a second cue that they are one person."""

import logging

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats
from enface.core.errors import SetupError
from enface.hallucination.gallery.stills import CloseUp
from enface.hallucination.video.shot_tracks import ShotTrack

_LEAST_SPEECH_SECONDS = 1.0

logger = logging.getLogger(__name__)


def voice_match(clip: Clip, face: ShotTrack, close_up: CloseUp) -> float:
    """From 1, if the lips of both surely say one voice, to -1, if they surely say two.

    It is 0 unless both are seen to speak, so a listener never inherits the voice that is heard.
    """
    if face.face is None or not clip._once("has voices", lambda: _has_voices(clip)):
        return 0.0
    own, other = _said(clip, face.face, face.shot), _said(clip, *close_up)
    same = np.max(own * other, initial=0)
    different = own.max(initial=0) * other.max(initial=0) - same
    return float(same - different)


def _has_voices(clip: Clip) -> bool:
    """The speaker encoder is a download, and restoring must work offline too."""
    try:
        return bool(clip._sounds and clip.timeline.speakers)
    except SetupError as error:
        logger.warning("%s: faces are matched without their voices: %s", clip.name, error)
        return False


def _said(clip: Clip, face: int, shot: range) -> Floats:
    """For each voice, the probability that a face's lips say it in a shot.

    The timeline's speakers would not do: they join all the voices of a face number, and it is that
    number which is in doubt.
    """
    # These are slow to import, and seldom needed.
    from enface.timeline.steps import STEP_SECONDS
    from enface.timeline.sync.spectrum import FRAME_RATE

    timeline = clip.timeline
    voices, speech = timeline._voices, timeline._steps.speech
    said = np.zeros(len(voices.says))
    for track, says in zip(timeline._tracks, voices.says.T, strict=True):
        middle = timeline.retiming.picture_time(np.mean(track.frames) / FRAME_RATE)
        if track.face == face and clip.times[shot[0]] <= middle <= clip.times[shot[-1]]:
            # Of a voice that is not heard here, `says` only repeats what other shots suggest.
            seen = speech[track.steps] * track.expected(track.seen)
            seconds = seen @ voices.chances[track.steps] * STEP_SECONDS
            said = np.maximum(said, says * (seconds >= _LEAST_SPEECH_SECONDS))
    return said
