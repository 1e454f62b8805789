"""Whose voice to keep: what is known of each person in a video, on the sound's clock."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from enface.core.arrays import Floats, Mask
from enface.face.lips.features import VisualFeatures
from enface.media.retiming import Retiming
from enface.timeline.turns import Turn

# In less speech, a face may take its own offset from a chance match with a rival.
_TELLING_SECONDS = 6
Spans = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Talker:
    """A person's lips, the `turns` in which those say the sound, and the times `in_view`."""

    visual: VisualFeatures
    turns: Spans = ()
    in_view: Spans = ()

    def seconds_from_turn(self, seconds: Floats) -> Floats:
        return _distances(self.turns, seconds)

    def is_in_view(self, seconds: Floats) -> Mask:
        return _distances(self.in_view, seconds) == 0


def in_step(
    face: int, visual: VisualFeatures, in_view: Spans, retiming: Retiming, turns: Sequence[Turn]
) -> Talker:
    """A face of the picture, moved by the sound's offset and by its own."""
    own = [turn for turn in turns if turn.face == face]
    delays = [
        turn.offset - retiming.offset_at(float(retiming.picture_time(turn.start))) for turn in own
    ]
    is_telling = sum(turn.end - turn.start for turn in own) > _TELLING_SECONDS
    delay, heard = np.median(delays) if is_telling else 0, retiming.has_sound(visual.time)
    time = retiming.sound_time(visual.time[heard]) + delay
    return Talker(
        VisualFeatures(time, visual.features[heard], visual.seen[heard]),
        [(turn.start, turn.end) for turn in own],
        retiming.sound_time(np.reshape(in_view, (-1, 2))).tolist(),
    )


def _distances(spans: Spans, seconds: Floats) -> Floats:
    """From each time to the nearest of some spans, which are in order."""
    starts, ends = np.array([(-np.inf, -np.inf), *spans, (np.inf, np.inf)]).T
    later = np.searchsorted(starts, seconds, "right")
    return np.minimum(np.maximum(seconds - ends[later - 1], 0), starts[later] - seconds)
