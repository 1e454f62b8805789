"""Writing a video with its sound in step with the lips."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from enface.clip import Clip
from enface.media.retiming import Retiming
from enface.media.rewriting import NewSound, rewrite
from enface.timeline.sync.hearing import listen
from enface.timeline.sync.matching import Matching
from enface.timeline.sync.predictor import LipPredictor
from enface.timeline.sync.spectrum import FRAME_RATE

_SURE_EVIDENCE_NATS = 10.0  # that a sound track needs to be given an offset of its own
_APART_SECONDS = 0.1  # two offsets that differ by less count as the same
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
    video, heard = clip._require_file(), clip._matching(predictor)
    result, measured = heard.offset(max_offset)
    if forced and result.offset is not None and _are_apart(forced, measured, clip.seconds):
        logger.warning("%s: the lips put the offset at %+.2f s", clip.name, result.offset)
    common, is_recorder = forced or measured, heard.sound.path != video.path
    sounds = []
    for sound in [heard.sound] if is_recorder else video.sounds():
        matching, retiming = clip._matching(predictor, sound=sound), common
        if not forced:
            own_result, own = matching.offset(max_offset)
            if own_result.evidence > _SURE_EVIDENCE_NATS and _are_apart(own, common, clip.seconds):
                message = "%s: sound track %d has its own offset, %+.2f s"
                logger.info(message, clip.name, sound.track, own_result.offset)
                retiming = own
        end = float(retiming.picture_time(len(matching.signals.heard) / FRAME_RATE))
        seconds = clip.seconds if is_recorder else max(clip.seconds, end)
        for span in _lost_speech(matching, predictor, retiming.cut_out(seconds)):
            message = "%s: the speech from %.2f to %.2f s of the sound has no picture, and is cut"
            logger.warning(message, clip.name, *span)
        sounds.append(NewSound(sound, retiming.blocks(sound, seconds)))
    rewrite(video, target, sounds=sounds)


def _are_apart(one: Retiming, other: Retiming, seconds: float) -> bool:
    """Whether they differ through most of the picture."""
    times = np.linspace(0, seconds, 101)
    return bool(np.median(np.abs(one.sound_time(times) - other.sound_time(times))) > _APART_SECONDS)


def _lost_speech(
    matching: Matching, predictor: LipPredictor, cut_out: Iterable[tuple[float, float]]
) -> Iterator[tuple[float, float]]:
    """The first and last moment of speech in each stretch of sound that is cut out."""
    sound, prediction, first = matching.sound, matching.signals.prediction, 0.0
    if sound.zero - sound.start > _NOTABLE_SPEECH_SECONDS:  # it starts before the first frame
        first = sound.start - sound.zero
        prediction = listen(sound.from_time(sound.start), predictor).prediction
    spoken = first + np.flatnonzero(prediction.audible_speech() > 0.5) / FRAME_RATE
    for start, end in cut_out:
        lost = spoken[(start <= spoken) & (spoken < end)]
        if len(lost) / FRAME_RATE > _NOTABLE_SPEECH_SECONDS:
            yield lost[0], lost[-1] + 1 / FRAME_RATE
