"""Predicting the lips from sound. The network is small, so NumPy runs it without torch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from enface.core.arrays import Floats, ramp
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.tensor_files import load_safetensors
from enface.face.lips.measures import LIP_MEASURES
from enface.timeline.sync.spectrum import FRAME_RATE, HOP, sound_features

ARCHITECTURE = "lip predictor"
DILATIONS = (1, 2, 4, 1, 2)
DIRECTIONS = 4
OUTPUTS = LIP_MEASURES + 2
SHIPPED = Path(__file__).parents[2] / "weights" / "sync.safetensors"
_PIECE_FRAMES = 60 * FRAME_RATE
# The margin holds all that a frame depends on, so pieces give what the whole would.
_MARGIN_FRAMES = 4 * FRAME_RATE
_AUDIBLE_DB = (-40.0, -20.0)  # against the seconds around


@dataclass(frozen=True)
class Prediction:
    """At 50 frames a second: (t, 8) `lips`, the probabilities of `speech` and of `overlap`, and
    the sound's `power`.
    """

    lips: Floats
    speech: Floats
    overlap: Floats
    power: Floats

    def audible_speech(self) -> Floats:
        """`speech`, but zero in the short gaps that the network hears straight through."""
        around = uniform_filter1d(self.power, 3 * FRAME_RATE).clip(0) + 1e-12
        return self.speech * ramp(10 * np.log10(self.power / around + 1e-9), *_AUDIBLE_DB)


class LipPredictor:
    """`directions` are the (8, k) mixtures of the lip measures that sound tells best."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = {name: array.astype(np.float32) for name, array in weights.items()}
        self.directions = self._weights["directions"]

    def predict(self, blocks: Iterable[Floats]) -> Prediction:
        """For 16 kHz samples, in blocks of any size. Frame k is centred on sample `k * HOP`."""
        results, held, count, lead = [], [np.zeros(0, np.float32)], 0, 0
        for block in blocks:
            held.append(np.nan_to_num(block, posinf=0, neginf=0))
            count += len(block)
            while count > (wanted := (lead + _PIECE_FRAMES + _MARGIN_FRAMES) * HOP):
                samples = np.concatenate(held) if len(held) > 1 else held[0]
                results.append(self._run(samples[:wanted])[lead : lead + _PIECE_FRAMES])
                held = [samples[(lead + _PIECE_FRAMES - _MARGIN_FRAMES) * HOP :]]
                count, lead = len(held[0]), _MARGIN_FRAMES
        outputs = np.concatenate([*results, self._run(np.concatenate(held))[lead:]])
        speech, overlap, power = outputs[:, LIP_MEASURES:].T
        return Prediction(outputs[:, :LIP_MEASURES], expit(speech), expit(overlap), power)

    def _run(self, samples: Floats) -> Floats:
        x = self._linear("hear", sound_features(samples))
        for number, dilation in enumerate(DILATIONS):
            block = f"blocks.{number}"
            mixed = x + self._over_time(f"{block}.over_time", x, dilation)
            wide = self._linear(f"{block}.widen", self._norm(f"{block}.norm", mixed))
            x = x + self._linear(f"{block}.narrow", wide * expit(wide))
        centred = np.pad(samples, (HOP // 2, HOP))[: len(x) * HOP].reshape(len(x), HOP)
        power = np.square(centred, dtype=np.float32).mean(axis=1)
        return np.column_stack([self._linear("out", self._norm("norm", x)), power])

    def _linear(self, layer: str, x: Floats) -> Floats:
        return x @ self._weights[f"{layer}.weight"].T + self._weights[f"{layer}.bias"]

    def _norm(self, layer: str, x: Floats) -> Floats:
        standard = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return standard * self._weights[f"{layer}.weight"] + self._weights[f"{layer}.bias"]

    def _over_time(self, layer: str, x: Floats, dilation: int) -> Floats:
        taps = self._weights[f"{layer}.weight"][:, 0, 0].T
        padded = np.pad(x, ((len(taps) // 2 * dilation,) * 2, (0, 0)))
        shifted = (tap * padded[k * dilation :][: len(x)] for k, tap in enumerate(taps))
        return sum(shifted, self._weights[f"{layer}.bias"])


def load_predictor(model: LipPredictor | PathLike | None = None) -> LipPredictor:
    """Open a file of `enface train sync`, or by default the one that ships."""
    if model is None:
        return _shipped()
    if isinstance(model, LipPredictor):
        return model
    weights, facts = load_safetensors(model, kind="model")
    if facts.get("architecture") != ARCHITECTURE:
        raise InputError(
            f"{model}: holds a {facts.get('architecture')} model, and this needs a {ARCHITECTURE}"
        )
    try:
        predictor = LipPredictor(weights)
        predictor.predict([]).lips @ predictor.directions
    except (KeyError, IndexError, ValueError) as error:
        raise InputError(
            f"{model}: this model is damaged: its weights do not fit together"
        ) from error
    return predictor


@cache
def _shipped() -> LipPredictor:
    return load_predictor(SHIPPED)
