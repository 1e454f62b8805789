"""Choosing what to hear: which of a file's sound tracks, and which mix of its channels."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from enface.core.arrays import Floats
from enface.core.progress import Progress, silent
from enface.media.audio import Sound
from enface.media.downmix import mixed_down
from enface.timeline.sync.offset import Synchrony
from enface.timeline.sync.predictor import LipPredictor, Prediction, load_predictor
from enface.timeline.sync.spectrum import FRAME_RATE, RATE

# The main track, or the mix of all channels, is kept while it has this share of the best one's
# speech or evidence.
_GOOD_ENOUGH = 0.7
_LEAST_SPEECH_SECONDS = 0.3
# Channels whose difference has less than this share of their power are one and the same.
_SAME_CHANNELS = 0.01

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Heard:
    """A sound, and the lips that it predicts."""

    sound: Sound
    prediction: Prediction

    @property
    def speech_seconds(self) -> float:
        return float(np.sum(self.prediction.speech > 0.5) / FRAME_RATE)


def listen(
    sound: Sound,
    predictor: LipPredictor | None = None,
    *,
    seconds: float | None = None,
    progress: Progress = silent,
) -> Heard:
    """Hear a track, or its first `seconds`: as a mix, or by one channel if the mix buries that."""
    predictor, length = (
        load_predictor(predictor),
        None if seconds is None else round(seconds * RATE),
    )
    powers = np.zeros(2)  # of the channels, and of their differences

    def measured(blocks: Iterable[Floats]) -> Iterator[Floats]:
        samples = 0
        for block in blocks:
            powers[:] += np.mean(block**2), np.mean((block - block.mean(axis=0)) ** 2)
            samples += block.shape[1]
            progress("listening, seconds", samples // RATE, None)
            yield block

    def heard(source: Sound, blocks: Iterable[Floats]) -> Heard:
        return Heard(source, predictor.predict(block[0] for block in blocks))

    options = [heard(sound, mixed_down(measured(sound.blocks(rate=RATE, length=length))))]
    if powers[1] > _SAME_CHANNELS * powers[0]:
        channels = map(sound.from_channel, range(sound.channels))
        options += [heard(one, one.blocks(rate=RATE, mono=True, length=length)) for one in channels]
    return _first_good_enough(options, [option.speech_seconds for option in options])


def choose_track(
    tracks: Sequence[Heard], match: Callable[[Heard], Synchrony] | None = None
) -> tuple[Heard, str]:
    """The track that the lips `match`, or else the one with speech, and a notice that says so.

    The main track comes first, and wins a near tie.
    """
    spoken = [track for track in tracks if track.speech_seconds >= _LEAST_SPEECH_SECONDS]
    results = [match(track) for track in spoken] if match and len(spoken) > 1 else []
    if any(result.verdict == "match" for result in results):
        evidence = [result.evidence * (result.verdict == "match") for result in results]
        chosen, reason = _first_good_enough(spoken, evidence), "which the lips match"
    elif spoken:
        chosen = _first_good_enough(spoken, [track.speech_seconds for track in spoken])
        reason = "which has speech"
    else:
        chosen, reason = tracks[0], "though none has speech"
    return chosen, (
        f"using sound track {chosen.sound.track} of {len(tracks)}, {reason}; "
        "choose another with `audio_track`"
    )


def speaking_track(tracks: Sequence[Sound]) -> Sound:
    """The one of a file's tracks that has speech, where there are no lips to go by."""
    if len(tracks) == 1:
        return tracks[0]
    chosen, notice = choose_track([listen(track) for track in tracks])
    logger.info("%s: %s", chosen.sound.path, notice)
    return chosen.sound


def _first_good_enough(options: Sequence[Heard], scores: Sequence[float]) -> Heard:
    return options[0 if scores[0] >= _GOOD_ENOUGH * max(scores) else int(np.argmax(scores))]
