"""What each model sees of a test video: with each method, still and under synthetic motion."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from enface.clip import Clip
from enface.enhancement.enhancer import Enhancer
from enface.evaluation.heads import HeadMaker, head_angles
from enface.face.lips.features import VisualFeatures, no_features
from enface.face.render.settings import Method, ViewSettings
from enface.face.tracking.tracks import Track
from enface.media.frame import Frame
from enface.media.video import Video

STILL = "still"
MOVING = "moving"
NO_PICTURE = "-"

logger = logging.getLogger(__name__)


class System(NamedTuple):
    """A row of the table."""

    model: str
    method: str = NO_PICTURE
    head: str = NO_PICTURE


def features_by_system(
    video: Path,
    enhancers: Mapping[str, Enhancer],
    methods: Sequence[Method],
    heads: HeadMaker | None,
    rng: np.random.Generator,
) -> dict[System, VisualFeatures]:
    """Every system's features of one video. With `heads`, also of its face on a turning head."""
    found = {
        System(name): no_features(0) for name, model in enhancers.items() if not model.features
    }
    if not (seeing := {name: model for name, model in enhancers.items() if model.features}):
        return found
    with Clip(video) as clip:
        found |= _watch(clip, seeing, methods, STILL)
        if heads is None:
            return found
        unsmoothed = clip._using(ViewSettings(smoothing=False))
        track = Track.join(unsmoothed.fit(clip.choose()).blocks()) if clip.people else None
    if track is None or not track.found.all():
        logger.warning("%s: left out of the moving heads: its face is not always there", video)
        return found
    head = heads([frame.pixels for frame in Video(video)], track.image_landmarks)
    pictures = head.clip(head_angles("moving", len(track), rng))
    with Clip([Frame(k, track.time[k], picture) for k, picture in enumerate(pictures)]) as clip:
        return found | dict(_watch(clip, seeing, methods, MOVING))


def _watch(
    clip: Clip, enhancers: Mapping[str, Enhancer], methods: Sequence[Method], head: str
) -> Iterator[tuple[System, VisualFeatures]]:
    for method in methods:
        for name, model in enhancers.items():
            visual = no_features(model.features)
            if clip.people:
                viewed = clip._using(model.views.with_method(method))
                visual = model.watch(viewed, clip.choose())
            yield System(name, method, head), visual
