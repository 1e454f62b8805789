"""Training batches: read from disk, paced at random, augmented and mixed in pairs (mixup)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from enface.core.arrays import Floats, Image, Ints
from enface.core.errors import InputError
from enface.datasets.example import Example
from enface.datasets.mouths import read_mouths
from enface.datasets.timings import check_within
from enface.learning.loop import epoch_indices
from enface.lipreading.framing import MAX_WINDOW
from enface.lipreading.network import LipReader
from enface.lipreading.training.augment import augmented
from enface.lipreading.vocabulary import BLANK
from enface.lipreading.windows import take_frames

IGNORED = -100
_CACHED_FRAMES = 100_000  # 0.9 GB
_SPEED_RANGE = (0.75, 1.15)
_MIXUP_ALPHA = 0.2
# Of the timed windows, which are not centred on a word, to learn silence.
_RANDOM_WINDOW_SHARE = 0.15


@dataclass
class _Drawn:
    """`units` is for CTC; `frame_units` has a unit a frame, and `spans` a mask a word."""

    clip: Floats
    units: Sequence[int]
    frame_units: Ints
    spans: Floats
    words: Sequence[int]


def read_views(example: Example) -> Image:
    """A prepared clip's grey (t, 96, 96) views, which must hold its timed words."""
    views = read_mouths(example.path)
    check_within(example.name, example.timed, len(views))
    return views


def cached_reader(typical_frames: int) -> Callable[[Example], Image]:
    """Reads clips, keeping the latest; a small corpus is then decoded only once."""
    return lru_cache(_CACHED_FRAMES // typical_frames)(read_views)


class Batches:
    """Draws a step's batch. With timings an example is one window of a clip, else all of it.

    In the first `guided_steps`, frames get the labels of a flat start in place of timings.
    """

    def __init__(
        self,
        model: LipReader,
        clips: Sequence[Example],
        read: Callable[[Example], Image],
        *,
        size: int,
        seed: int,
        guided_steps: int = 0,
    ) -> None:
        self._model, self._clips, self._read, self._size, self._seed = (
            model,
            clips,
            read,
            size,
            seed,
        )
        self._guided_steps = guided_steps
        self._classes = {word: number for number, word in enumerate(model.words)}

    def __call__(self, step: int, rng: np.random.Generator) -> dict[str, Any]:
        chosen = epoch_indices(step, items=len(self._clips), batch_size=self._size, seed=self._seed)
        examples = [self._draw(self._clips[index], rng) for index in chosen]
        if step < self._guided_steps:
            for example in examples:
                example.frame_units = flat_start_alignment(example.clip, example.units)
        clips, spans = _padded([e.clip for e in examples]), _padded([e.spans for e in examples])
        share = np.float32(max(drawn := rng.beta(_MIXUP_ALPHA, _MIXUP_ALPHA), 1 - drawn))
        lengths = np.array([len(e.clip) for e in examples])
        return {
            "clips": share * clips + (1 - share) * np.roll(clips, 1, axis=0),
            "share": share,
            "lengths": lengths,
            "units": _padded([np.array(e.units, int) for e in examples]),
            "unit_counts": np.array([len(e.units) for e in examples]),
            "frame_units": _padded([e.frame_units for e in examples], IGNORED),
            "spans": spans,
            "words": _padded([np.array(e.words, int) for e in examples], IGNORED),
        }

    def _draw(self, example: Example, rng: np.random.Generator) -> _Drawn:
        views, pace = self._read(example), rng.uniform(*_SPEED_RANGE)
        if len(views) > MAX_WINDOW:
            raise InputError(
                f"{example.path}: has {len(views)} frames, past the limit of {MAX_WINDOW}; "
                "cut it into sentences"
            )
        if example.timed:
            return self._window(example, views, pace, rng)
        # A word lies in the middle of its clip, so the ends can go; a sentence needs them.
        first, last = rng.integers(0, len(views) // 6 + 1, 2) if self._classes else (0, 0)
        numbers = np.arange(first, len(views) - last - 0.5, pace)
        return _Drawn(
            augmented(take_frames(views, numbers), self._model.framing, rng),
            self._model.vocabulary.encode(example.words),
            np.full(len(numbers), IGNORED),
            np.ones((1, len(numbers)), np.float32),
            [self._classes.get(example.words[0], IGNORED)],
        )

    def _window(
        self, example: Example, views: Image, pace: float, rng: np.random.Generator
    ) -> _Drawn:
        length, vocabulary = self._model.window, self._model.vocabulary
        middle = example.timed[rng.integers(len(example.timed))].middle + rng.uniform(-3, 3)
        if rng.random() < _RANDOM_WINDOW_SHARE:
            middle = rng.uniform(0, len(views))
        numbers = middle + pace * (np.arange(length) - length // 2)
        frame_units, spans, words = np.full(length, BLANK), [np.zeros(length)], [IGNORED]
        for word in example.timed:
            if len(inside := np.flatnonzero(span := word.covers(np.rint(numbers)))):
                unit = vocabulary.numbers[word.text]
                if inside[0] and frame_units[inside[0] - 1] == unit:
                    frame_units[inside[0] - 1] = BLANK  # CTC needs one between repeats
                frame_units[span] = unit
                if not (span[0] or span[-1]):
                    spans.append(span.astype(float))
                    words.append(self._classes[word.text])
        units = frame_units[np.diff(frame_units, prepend=BLANK) != 0]
        clip = augmented(take_frames(views, numbers), self._model.framing, rng)
        return _Drawn(clip, units[units != BLANK], frame_units, np.array(spans, np.float32), words)


def flat_start_alignment(clip: Floats, units: Sequence[int]) -> Ints:
    """A unit for each frame, spread evenly over the time in which the lips move most.

    This is the flat start of speech recognizers. Without it CTC spends many epochs on the
    language alone, before it looks at the lips.
    """
    change = np.square(np.diff(clip, axis=0, prepend=clip[:1])).mean(axis=(1, 2))
    change = np.minimum(change, np.quantile(change, 0.85))  # a masked frame is no movement
    moved = np.cumsum(np.maximum(change - np.quantile(change, 0.25), 0))
    first, last = np.searchsorted(moved, moved[-1] * np.array([0.05, 0.95]))
    result = np.full(len(clip), BLANK)
    result[first:last] = np.take(
        units, np.arange(last - first) * len(units) // max(last - first, 1)
    )
    return result


def _padded(arrays: Sequence[np.ndarray], fill: int = 0) -> np.ndarray:
    """Stack arrays of one rank and different sizes."""
    shape = np.max([array.shape for array in arrays], axis=0)
    result = np.full((len(arrays), *np.maximum(shape, 1)), fill, arrays[0].dtype)
    for row, array in zip(result, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return result
