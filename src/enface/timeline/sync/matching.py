"""One sound against the lips of everyone in a video."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from enface.face.lips.features import VisualFeatures
from enface.media.retiming import Retiming
from enface.timeline.sync.hearing import Heard
from enface.timeline.sync.offset import Synchrony, find_offset
from enface.timeline.sync.predictor import LipPredictor
from enface.timeline.sync.signals import Signals


class Matching:
    """The `sound`, and its `signals` with each face's `lips`. Each answer is worked out once."""

    def __init__(
        self,
        heard: Heard,
        lips: Mapping[int, VisualFeatures],
        predictor: LipPredictor,
        *,
        seconds: float,
        cuts: Iterable[float],
    ) -> None:
        self.sound, self.lips = heard.sound, lips
        directions = predictor.directions
        self.signals = Signals(heard.prediction, lips, directions, seconds=seconds, cuts=cuts)
        self._offsets: dict[float | None, tuple[Synchrony, Retiming]] = {}

    def offset(self, max_offset: float | None = None) -> tuple[Synchrony, Retiming]:
        """Whether the lips say the sound, and how to bring it in step."""
        if max_offset not in self._offsets:
            result, retiming = find_offset(self.signals, max_offset)
            self._offsets[max_offset] = replace(result, audio_track=self.sound.track), retiming
        return self._offsets[max_offset]
