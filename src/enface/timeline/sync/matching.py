"""One sound against the lips of everyone in a video."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from enface.face.lips.features import VisualFeatures
from enface.media.retiming import Retiming
from enface.timeline.sync.hearing import Heard
from enface.timeline.sync.offset import Synchrony, find_offset
from enface.timeline.sync.predictor import LipPredictor
from enface.timeline.sync.signals import Signals
from enface.timeline.turns import Spans, Turn, find_turns, speaking_seconds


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
        in_view: Spans,
    ) -> None:
        self.sound, self._faces, self.in_view = heard.sound, list(lips), in_view
        directions = predictor.directions
        self.signals = Signals(heard.prediction, lips, directions, seconds=seconds, cuts=cuts)
        self._offsets: dict[float | None, tuple[Synchrony, Retiming]] = {}
        self._turns: dict[float | None, list[Turn]] = {}

    def offset(self, max_offset: float | None = None) -> tuple[Synchrony, Retiming]:
        """Whether the lips say the sound, and how to bring it in step."""
        if max_offset not in self._offsets:
            result, retiming = find_offset(self.signals, max_offset)
            self._offsets[max_offset] = replace(result, audio_track=self.sound.track), retiming
        return self._offsets[max_offset]

    def turns(self, max_offset: float | None = None) -> list[Turn]:
        """Who speaks when."""
        if max_offset not in self._turns:
            _, retiming = self.offset(max_offset)
            self._turns[max_offset] = find_turns(self.signals, retiming, self.in_view)
        return list(self._turns[max_offset])

    def main_speaker(self) -> int | None:
        """The face that speaks most. A lone face counts, unless its lips deny the sound."""
        if self.offset()[0].verdict == "mismatch":
            return None
        seconds = speaking_seconds(self.turns())
        lone = self._faces[0] if len(self._faces) == 1 else None
        return max(seconds, key=seconds.__getitem__, default=lone)
