"""Cutting a long video where the lips rest, into pieces that a sentence reader can take.

Lip reading goes by the picture alone, so the lips' movement stands in for voice activity.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

from enface.core.arrays import Floats, Image, Ints
from enface.face.lips.features import follow_lips
from enface.face.render.views import FPS
from enface.face.tracking.motion import Motion
from enface.timeline.activity import lip_activity
from enface.timeline.turns import runs
from enface.timeline.utterances import Span, short_spans, speech_spans

LONGEST_FRAMES = 16 * FPS
"""The published models were trained on clips of up to this length."""
_PADDING_SECONDS = 0.28  # of rest on both sides of the movement


def find_utterances(motion: Motion, shown: Ints) -> Iterator[range]:
    """Each utterance's frames, as a range of places in `shown`.

    A short clip whose face is always in view is one utterance.
    """
    found = motion.poses.found[shown]
    if len(shown) <= LONGEST_FRAMES and found.all():
        yield range(len(shown))
        return
    activity, longest = lip_activity(follow_lips(motion), shown), LONGEST_FRAMES / FPS
    for first, stop in runs(found):
        in_view = first / FPS, stop / FPS
        spans = speech_spans(activity, FPS, in_view, longest=longest, padding=_PADDING_SECONDS)
        yield from map(_frames, spans)


def short_pieces(frames: range, activity: Floats) -> Iterator[range]:
    """The frames in pieces that are short enough, cut where `activity` is lowest."""
    whole = frames.start / FPS, frames.stop / FPS
    return map(_frames, short_spans(activity, FPS, whole, longest=LONGEST_FRAMES / FPS))


def picture_activity(views: Iterable[Image]) -> Floats:
    """How much views change, where there are no landmarks to go by."""
    changes = [np.abs(b - a.astype(np.int16)).mean() for a, b in pairwise(views)]
    return gaussian_filter1d(np.array([0.0, *changes]), 3)


def _frames(span: Span) -> range:
    return range(round(span[0] * FPS), round(span[1] * FPS))
