"""What is done once for a recording before separation: reading its timeline, and enrolment."""

import logging
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats
from enface.core.progress import Progress, silent
from enface.enhancement.enhancer import Enhancer
from enface.enhancement.enrolment import enrolment_frames, gather_enrolments
from enface.enhancement.spectrum import MODEL_RATE
from enface.enhancement.talkers import Talker
from enface.face.lips.features import VisualFeatures, no_features
from enface.face.tracking.choice import FacesChoice
from enface.media.downmix import mixed_down
from enface.timeline.arrays import timeline_of_arrays
from enface.timeline.timeline import Timeline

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

    @property
    def faces(self) -> list[int]:
        """Those that get a result."""
        return list(self.talkers) if self.only is None else [self.only]


def by_sound_alone(enhancer: Enhancer) -> Prepared:
    return Prepared(enhancer, {NO_FACE: Talker(no_features(enhancer.features))}, NO_FACE, False)


def prepare_clip(
    enhancer: Enhancer,
    clip: Clip,
    face: FacesChoice,
    *,
    learn: bool,
    timeline: Timeline | None = None,
    progress: Progress = silent,
) -> Prepared:
    """Find the talkers of a clip, and learn their voices if that is wanted and possible.

    `face` is one person or `all`. By default the clip's own timeline is used.
    """
    if not clip.people and face in ("largest", "left", "right", "speaking", 1):
        clip._log_notices()
        logger.warning("%s: no face found; cleaning by sound alone", clip.name)
        return by_sound_alone(enhancer)
    wanted, timeline = clip.faces(face), timeline or clip.timeline
    clip._log_notices(face)

    def talker(number: int) -> Talker:
        return Talker.of(timeline, number, enhancer.watch(clip, clip.people[number - 1]))

    talkers = {number: talker(number) for number in wanted}
    enrolled = {number for number in enrolment_frames(timeline) if number > 0} if learn else set()
    if enrolled & talkers.keys() and enhancer.learner is not None:
        everyone = talkers | {number: talker(number) for number in enrolled - talkers.keys()}
        assert clip._speech is not None
        blocks = (block[0] for block in clip._speech.blocks(rate=MODEL_RATE, mono=True))
        key = ("learned voices", enhancer.learner, id(timeline), clip.settings)
        untuned = enhancer
        tuned = clip._once(key, lambda: _adapted(untuned, blocks, timeline, everyone, progress))
        enhancer, talkers = (tuned, everyone) if tuned else (enhancer, talkers)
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
    """`prepare_clip` for sound in memory, and one person's lips that start with it."""
    from scipy.signal import resample_poly  # which is slow to import

    if not channels.size:
        return enhancer, Talker(lips)
    (mono,) = np.hstack(list(mixed_down([np.nan_to_num(channels, posinf=0, neginf=0)])))
    mono = resample_poly(mono, MODEL_RATE, rate)
    timeline = timeline_of_arrays(mono, {1: lips}, seconds=float(lips.time[-1]))
    talker = Talker.of(timeline, 1, lips)
    if learn and enhancer.learner is not None and 1 in enrolment_frames(timeline):
        enhancer = _adapted(enhancer, [mono], timeline, {1: talker}, silent) or enhancer
    return enhancer, talker


def _adapted(
    enhancer: Enhancer,
    blocks: Iterable[Floats],
    timeline: Timeline,
    talkers: Mapping[int, Talker],
    progress: Progress,
) -> Enhancer | None:
    """An enhancer that has learned the recording's voices, or None if that did not help."""
    from enface.enhancement.mask.enhancer import MaskEnhancer

    assert isinstance(enhancer, MaskEnhancer)
    lips = {face: talker.visual for face, talker in talkers.items()}
    enrolments = gather_enrolments(blocks, enrolment_frames(timeline), lips)
    tuned = enhancer.having_learned(enrolments, progress)
    return tuned if tuned.learned else None
