"""English speech as letters, by wav2vec 2.0 (Baevski et al., 2020).

It has no model of the language, so unlike Whisper it invents nothing: a second witness to a label.
"""

from functools import cache
from typing import Any

from enface.core.arrays import Floats
from enface.core.errors import SetupError
from enface.text.hub import WAV2VEC, faster_precision, pretrained
from enface.timeline.sync.spectrum import RATE

_LEAST_SAMPLES = RATE // 10


def can_spell() -> bool:
    """Whether the model is at hand. It is not on a machine that is offline with Whisper alone."""
    return _loaded() is not None


def spelled(samples: Floats) -> str:
    """What is heard in at most half a minute of 16 kHz sound, in lower case."""
    if len(samples) < _LEAST_SAMPLES or (loaded := _loaded()) is None:
        return ""
    processor, model = loaded
    with faster_precision():
        logits = model(processor(samples, sampling_rate=RATE, return_tensors="pt").input_values)[0]
    return str(processor.decode(logits[0].argmax(-1))).lower()


@cache
def _loaded() -> tuple[Any, Any] | None:
    try:
        processor = pretrained("Wav2Vec2Processor", WAV2VEC)
        return processor, pretrained("Wav2Vec2ForCTC", WAV2VEC).requires_grad_(False)
    except SetupError:
        return None
