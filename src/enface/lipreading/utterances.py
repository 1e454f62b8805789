"""Cutting a long video where the lips rest, into pieces that a sentence reader can take."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from enface.core.arrays import Floats, Image, Ints
from enface.face.lips.features import follow_lips
from enface.face.render.views import FPS
from enface.face.tracking.motion import Motion

LONGEST_FRAMES = 16 * FPS
"""The published models were trained on clips of up to this length."""
# Lips rest when their measures change by less than this a frame; in speech it is about 0.4.
_AT_REST = 0.13
# Rest is left on both sides of the movement, so a pause of twice this parts two utterances.
_MARGIN_FRAMES, _SHORTEST_FRAMES = 7, 20


def find_utterances(motion: Motion, shown: Ints) -> Iterator[range]:
    """The places in `shown` of each one's frames. A short clip, always in view, is one as it is."""
    found = motion.poses.found[shown]
    if len(shown) <= LONGEST_FRAMES and found.all():
        yield range(len(shown))
        return
    visual = follow_lips(motion)
    lips = gaussian_filter1d(visual.features[shown], 0.7, axis=0)
    change = np.abs(np.diff(lips, axis=0, prepend=lips[:1])).mean(axis=1)
    activity = gaussian_filter1d(np.nan_to_num(change) * visual.seen[shown], 3)
    is_on = maximum_filter1d(activity > _AT_REST, 2 * _MARGIN_FRAMES + 1) & found
    edges = np.flatnonzero(np.diff(is_on, prepend=False, append=False)).reshape(-1, 2).tolist()
    spoken = (range(*edge) for edge in edges if edge[1] - edge[0] >= _SHORTEST_FRAMES)
    yield from (piece for frames in spoken for piece in short_pieces(frames, activity))


def short_pieces(frames: range, activity: Floats) -> Iterator[range]:
    """The frames in pieces that are short enough, cut where `activity` is lowest."""
    while len(frames) > LONGEST_FRAMES:
        allowed = frames[LONGEST_FRAMES // 2 : min(LONGEST_FRAMES, len(frames) - _SHORTEST_FRAMES)]
        cut = allowed[activity[allowed.start : allowed.stop].argmin()]
        yield range(frames.start, cut)
        frames = range(cut, frames.stop)
    yield frames


def picture_activity(views: Iterable[Image]) -> Floats:
    """How much views change, where there are no landmarks to go by."""
    changes = [np.abs(b - a.astype(np.int16)).mean() for a, b in pairwise(views)]
    return gaussian_filter1d(np.array([0.0, *changes]), 3)
