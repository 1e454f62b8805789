"""The sound in steps of 0.1 s, which is how finely speakers are told apart."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from enface.core.arrays import Floats, Ints
from enface.timeline.embedding import HOP_FRAMES
from enface.timeline.rules import VOICES
from enface.timeline.sync.agreement import STEP_FRAMES, by_step, excerpt
from enface.timeline.sync.predictor import Prediction
from enface.timeline.sync.spectrum import FRAME_RATE

STEP_SECONDS = STEP_FRAMES / FRAME_RATE
Embed = Callable[[Ints], Floats]
"""Gives the speaker embeddings of the sound around some frames, as `embed_windows` does."""
_LEAST_WEIGHT = 0.25


@dataclass(frozen=True)
class Steps:
    """What is heard in each step.

    `speech` and `overlap` are probabilities. `vectors` are the speaker embeddings, and `voiced` is
    the weight of each: 0 in silence, and low where two voices mix.
    """

    speech: Floats
    overlap: Floats
    vectors: Floats
    voiced: Floats


def heard_steps(prediction: Prediction, overlap: Floats, embed: Embed) -> Steps:
    """Only every other step gets an embedding of its own. Those between take the mean of two."""
    voiced = _step_means(
        prediction.audible_speech() * (1 - overlap * (1 - VOICES.overlapped_weight))
    )
    voiced[voiced < _LEAST_WEIGHT] = 0
    centres, stride = _centres(len(voiced)), HOP_FRAMES // STEP_FRAMES
    is_needed = maximum_filter1d(voiced, 2 * stride - 1) > 0
    is_needed[0] = True  # so that there is one
    windows = centres[::stride][is_needed[::stride]]
    columns = [np.interp(centres, windows, column) for column in embed(windows).T]
    vectors = np.stack(columns, axis=1, dtype=np.float32)
    return Steps(_step_means(prediction.speech), _step_means(overlap), vectors, voiced)


def by_frame(values: Floats, frames: int) -> Floats:
    """(frames, columns) from (steps, columns)."""
    columns = [np.interp(np.arange(frames), _centres(len(values)), column) for column in values.T]
    return np.reshape(columns, (values.shape[1], frames)).T.astype(np.float32)


def _centres(steps: int) -> Ints:
    return STEP_FRAMES * np.arange(steps) + STEP_FRAMES // 2


def _step_means(values: Floats) -> Floats:
    whole_steps = -(-len(values) // STEP_FRAMES) * STEP_FRAMES
    return by_step(excerpt(values, 0, whole_steps)) / STEP_FRAMES
