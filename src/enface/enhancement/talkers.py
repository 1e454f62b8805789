"""Whose voice to keep: the lips of one person in a video, or of each."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from enface.clip import Clip
from enface.enhancement.enhancer import Enhancer
from enface.face.lips.features import VisualFeatures, no_features
from enface.face.tracking.choice import FaceChoice
from enface.face.tracking.people import Person
from enface.face.voice.course import NEAR_FRAMES
from enface.face.voice.spectrum import FRAME_RATE

_NOTABLY_UNSEEN = 0.1

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Talker:
    """A person's number and lips, and the stretches in which others are seen to speak."""

    face: int | None
    visual: VisualFeatures
    others_turns: tuple[tuple[float, float], ...] = ()


def chosen_talker(enhancer: Enhancer, clip: Clip, face: FaceChoice) -> Talker:
    """Follow one person's lips. Without a face, there are no features."""
    if not clip.people and face in ("largest", "left", "right", "speaking", 1):
        clip.log_notices()
        logger.warning("%s: no face found; cleaning by sound alone", clip.name)
        return Talker(None, no_features(enhancer.features))
    ((number, person),) = clip.faces(face).items()
    clip.log_notices(face)
    visual = _watched(enhancer, clip, person)
    if (unseen := 1 - visual.seen.mean()) > _NOTABLY_UNSEEN:
        message = "%s: the lips cannot be followed in %.0f%% of it; there, sound alone is used"
        logger.warning(message, clip.name, 100 * unseen)
    return Talker(number, visual)


def every_talker(enhancer: Enhancer, clip: Clip) -> Iterator[Talker]:
    """Each person in turn."""
    clip.log_notices()
    turns = clip.steady().matching().turns()
    for face, person in enumerate(clip.people, 1):
        others = tuple((turn.start, turn.end) for turn in turns if turn.face not in (None, face))
        yield Talker(face, _watched(enhancer, clip, person), others)


def _watched(enhancer: Enhancer, clip: Clip, person: Person) -> VisualFeatures:
    """A person's features, on the sound's clock if that drifts, jumps or is far off.

    The enhancer finds a steady offset near zero for itself, and more surely in a mixture.
    """
    visual = enhancer.watch(clip, clip.fit(person))
    _, retiming = clip.steady().matching().offset()
    if retiming.is_steady and abs(retiming.offset_at(0)) * FRAME_RATE <= NEAR_FRAMES:
        return visual
    heard = retiming.has_sound(visual.time)
    time = retiming.sound_time(visual.time[heard])
    return VisualFeatures(time, visual.features[heard], visual.seen[heard])
