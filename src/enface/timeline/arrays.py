"""A timeline of sound and lips that are in memory."""

from collections.abc import Iterable, Mapping
from functools import partial

from enface.core.arrays import Floats
from enface.face.lips.features import VisualFeatures
from enface.timeline.embedding import embed_windows
from enface.timeline.sync.offset import find_offset
from enface.timeline.sync.predictor import LipPredictor, load_predictor
from enface.timeline.sync.signals import Signals
from enface.timeline.timeline import Timeline


def timeline_of_arrays(
    samples: Floats,
    lips: Mapping[int, VisualFeatures],
    *,
    seconds: float,
    cuts: Iterable[float] = (),
    predictor: LipPredictor | None = None,
) -> Timeline:
    """The samples are 16 kHz mono from the first frame on. Every face is in view throughout."""
    predictor = load_predictor(predictor)
    signals = Signals(
        predictor.predict([samples]), lips, predictor.directions, seconds=seconds, cuts=cuts
    )
    in_view = {face: [(0.0, seconds)] for face in lips}
    return Timeline(signals, lips, in_view, find_offset(signals), partial(embed_windows, [samples]))
