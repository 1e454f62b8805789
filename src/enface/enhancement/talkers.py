"""Whose voice to keep: the lips of one person in a video, or of each."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from enface.clip import Clip, log_notices
from enface.core.files import PathLike
from enface.enhancement.enhancer import Enhancer
from enface.face.lips.features import VisualFeatures, no_features
from enface.face.tracking.choice import FaceChoice
from enface.synchrony.speaking import choose_face, who_speaks

_NOTABLY_UNSEEN = 0.1

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Talker:
    """A person's number and lips, and the stretches in which others are seen to speak."""

    face: int | None
    visual: VisualFeatures
    others_turns: tuple[tuple[float, float], ...] = ()


def chosen_talker(
    enhancer: Enhancer, clip: Clip, face: FaceChoice, audio: PathLike | None
) -> Talker:
    """Follow one person's lips. Without a face, there are no features."""
    if not clip.people and face in ("largest", "left", "right", "speaking", 1):
        log_notices(clip)
        logger.warning("%s: no face found; cleaning by sound alone", clip.name)
        return Talker(None, no_features(enhancer.features))
    person = choose_face(clip.scan, face, audio)
    log_notices(clip, face)
    visual = enhancer.watch(clip, clip.fit(person))
    if (unseen := 1 - visual.seen.mean()) > _NOTABLY_UNSEEN:
        message = "%s: the lips cannot be followed in %.0f%% of it; there, sound alone is used"
        logger.warning(message, clip.name, 100 * unseen)
    return Talker(clip.people.index(person) + 1, visual)


def every_talker(enhancer: Enhancer, clip: Clip, audio: PathLike | None) -> Iterator[Talker]:
    """Each person in turn."""
    log_notices(clip)
    _, turns = who_speaks(clip.scan, audio)
    for face, person in enumerate(clip.people, 1):
        others = tuple((turn.start, turn.end) for turn in turns if turn.face not in (None, face))
        yield Talker(face, enhancer.watch(clip, clip.fit(person)), others)
