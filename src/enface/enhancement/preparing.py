"""What is done once for a recording before it is parted: finding and learning its talkers."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats
from enface.core.progress import Progress, silent
from enface.enhancement.enhancer import Enhancer
from enface.enhancement.solos import gather_solos, solo_frames
from enface.enhancement.spectrum import MODEL_RATE
from enface.enhancement.talkers import Talker, in_step
from enface.face.lips.features import VisualFeatures, no_features
from enface.face.lips.measures import LIP_MEASURES
from enface.face.tracking.choice import FacesChoice
from enface.media.downmix import mixed_down
from enface.timeline.sync.offset import find_offset
from enface.timeline.sync.predictor import Prediction, load_predictor
from enface.timeline.sync.signals import Signals
from enface.timeline.turns import Turn, find_turns

NO_FACE = 1
"""The number of the talker who stands for all speech where there is no picture."""
_NOTABLY_UNSEEN = 0.1

logger = logging.getLogger(__name__)


class Prepared(NamedTuple):
    """An `enhancer` for one recording, its `talkers` by face, and the `only` one that is wanted."""

    enhancer: Enhancer
    talkers: dict[int, Talker]
    only: int | None
    has_face: bool = True


def by_sound_alone(enhancer: Enhancer) -> Prepared:
    return Prepared(enhancer, {NO_FACE: Talker(no_features(enhancer.features))}, NO_FACE, False)


def prepare_clip(
    enhancer: Enhancer, clip: Clip, face: FacesChoice, *, learn: bool, progress: Progress = silent
) -> Prepared:
    """For one person or for `all`."""
    if not clip.people and face in ("largest", "left", "right", "speaking", 1):
        clip.log_notices()
        logger.warning("%s: no face found; cleaning by sound alone", clip.name)
        return by_sound_alone(enhancer)
    wanted, matching = clip.faces(face), clip.steady().matching()
    clip.log_notices(face)
    (_, retiming), turns = matching.offset(), matching.turns()

    def talker(number: int) -> Talker:
        visual = enhancer.watch(clip, clip.people[number - 1])
        return in_step(number, visual, matching.in_view[number], retiming, turns)

    talkers = {number: talker(number) for number in wanted}
    if learn and enhancer.features == LIP_MEASURES:
        everyone = {number: talker(number) for number in {t.face for t in turns if t.face}}
        blocks = (block[0] for block in matching.sound.blocks(rate=MODEL_RATE, mono=True))
        enhancer, faces = _learned(
            enhancer, blocks, matching.signals.prediction, turns, everyone, talkers, progress
        )
        talkers |= {number: everyone[number] for number in faces}
    if face == "all":
        return Prepared(enhancer, talkers, None)
    (only,) = wanted
    if (unseen := 1 - talkers[only].visual.seen.sum() / len(clip.times)) > _NOTABLY_UNSEEN:
        message = "%s: the lips cannot be followed in %.0f%% of it; there, sound alone is used"
        logger.warning(message, clip.name, 100 * unseen)
    return Prepared(enhancer, talkers, only)


def prepare_samples(
    enhancer: Enhancer, channels: Floats, rate: int, lips: VisualFeatures, *, learn: bool
) -> tuple[Enhancer, Talker]:
    """For one person's lip measures, and sound in memory that starts with them."""
    from scipy.signal import resample_poly  # which is slow to import

    if not channels.size:
        return enhancer, Talker(lips)
    (mono,) = np.hstack(list(mixed_down([np.nan_to_num(channels, posinf=0, neginf=0)])))
    mono, predictor = resample_poly(mono, MODEL_RATE, rate), load_predictor()
    heard = predictor.predict([mono])
    timeline = Signals(heard, {1: lips}, predictor.directions, seconds=float(lips.time[-1]))
    _, retiming = find_offset(timeline)
    turns = find_turns(timeline, retiming, {1: [(0, timeline.seconds)]})
    talkers = {1: in_step(1, lips, (), retiming, turns)}
    if learn:
        enhancer, _ = _learned(enhancer, [mono], heard, turns, talkers, talkers, silent)
    return enhancer, talkers[1]


def _learned(
    enhancer: Enhancer,
    blocks: Iterable[Floats],
    heard: Prediction,
    turns: Sequence[Turn],
    everyone: Mapping[int, Talker],
    wanted: Mapping[int, Talker],
    progress: Progress,
) -> tuple[Enhancer, set[int]]:
    """The enhancer after learning, if the recording allows that, and the faces that it learned."""
    from enface.enhancement.mask.enhancer import MaskEnhancer

    lips = {face: talker.visual for face, talker in everyone.items()}
    frames = solo_frames(heard, turns, lips)
    if not (isinstance(enhancer, MaskEnhancer) and frames.keys() & wanted.keys()):
        return enhancer, set()
    solos = gather_solos(blocks, frames, lips)
    tuned = enhancer.having_learned(solos, progress)
    return tuned, solos.keys() & everyone.keys() if tuned.learned else set()
