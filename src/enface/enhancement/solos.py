"""The stretches of a recording in which one voice is alone, by the lips and by the sound."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import maximum_filter1d

from enface.core.arrays import Floats, Ints, Mask, evenly_spread
from enface.enhancement.enhancer import Lips
from enface.face.lips.features import VisualFeatures
from enface.timeline.sync.predictor import Prediction
from enface.timeline.sync.spectrum import FRAME_RATE, HOP
from enface.timeline.turns import Turn, during, two_voices

OFF_SCREEN = 0
"""Stands for the number of a face, for all who are heard and never seen."""
_MOST_VOICES, _LEAST_SECONDS, _MOST_SECONDS = 4, 6.0, 120
_SHORTEST_FRAMES, _PIECE_FRAMES, _MARGIN_FRAMES = FRAME_RATE, 5 * FRAME_RATE, 10
# Less than this of overlap, or of speech whose speaker is not seen, is not worth a minute's work.
_WORTH_SECONDS = 1.5


@dataclass(frozen=True)
class Solo:
    """One voice's stretches end to end: 16 kHz `samples`, and the `lips` of each frame.

    `listening` has the same person's lips while another of the voices speaks.
    """

    samples: Floats
    lips: Lips
    listening: Lips

    @property
    def seconds(self) -> float:
        return len(self.lips.seen) / FRAME_RATE

    def split(self, share: float, least_frames: int) -> tuple[Self, Self]:
        """The most of it, and this share from its middle."""
        frames = np.arange(len(self.lips.seen))
        is_out = np.abs(frames - len(frames) / 2) < max(share * len(frames), least_frames) / 2
        most, rest = (
            type(self)(self.samples[own.repeat(HOP)], self.lips.at(frames[own]), self.listening)
            for own in (~is_out, is_out)
        )
        return most, rest


def solo_frames(
    heard: Prediction, turns: Sequence[Turn], lips: Mapping[int, VisualFeatures]
) -> dict[int, Ints]:
    """The frames in which each voice is alone, if learning them is possible and worth it."""
    count = len(heard.speech)
    speaks = {
        face or OFF_SCREEN: during((t for t in turns if t.face == face and not t.is_unsure), count)
        for face in {turn.face for turn in turns}
    }
    is_unsure = during((turn for turn in turns if turn.is_unsure), count)
    near = {face: maximum_filter1d(own, 2 * _MARGIN_FRAMES) for face, own in speaks.items()}
    is_mixed = (two_voices(heard.overlap) > 0.25) | (sum(near.values(), 0 * heard.speech) > 1)
    seen = {face: lips[face].at(np.arange(count) / FRAME_RATE)[1] for face in speaks.keys() & lips}
    is_seen_speaking = sum((speaks[face] & own for face, own in seen.items()), 0 * heard.speech) > 0
    is_hard = (heard.speech > 0.5) & ((two_voices(heard.overlap) > 0.5) | ~is_seen_speaking)
    found = {
        face: _long_runs(own & seen.get(face, True) & ~is_mixed & ~is_unsure)
        for face, own in speaks.items()
    }
    ranked = sorted(found, key=lambda face: -len(found[face]))[:_MOST_VOICES]
    chosen = {f: found[f] for f in sorted(ranked) if len(found[f]) >= _LEAST_SECONDS * FRAME_RATE}
    return chosen if len(chosen) > 1 and is_hard.sum() >= _WORTH_SECONDS * FRAME_RATE else {}


def gather_solos(
    blocks: Iterable[Floats], frames: Mapping[int, Ints], lips: Mapping[int, VisualFeatures]
) -> dict[int, Solo]:
    """Read those frames out of the whole sound's 16 kHz mono blocks."""
    wanted = {face: (HOP * own[:, None] + np.arange(HOP)).ravel() for face, own in frames.items()}
    samples, position = {face: np.zeros(len(own), np.float32) for face, own in wanted.items()}, 0
    for block in blocks:
        for face, own in wanted.items():
            inside = slice(*np.searchsorted(own, [position, position + len(block)]))
            samples[face][inside] = np.nan_to_num(block[own[inside] - position], posinf=0, neginf=0)
        position += len(block)

    def lips_in(face: int, numbers: Ints) -> Lips:
        if face not in lips:
            return Lips.unseen(len(numbers))
        return Lips(*lips[face].at(numbers / FRAME_RATE))

    everyone = np.sort(np.concatenate(list(frames.values())))
    return {
        face: Solo(samples[face], lips_in(face, own), lips_in(face, np.setdiff1d(everyone, own)))
        for face, own in frames.items()
    }


def _long_runs(is_solo: Mask) -> Ints:
    """The frames of all runs but the short ones. Of too many, pieces from all through."""
    edges = np.flatnonzero(np.diff(is_solo, prepend=False, append=False)).reshape(-1, 2)
    runs = [np.arange(start, stop) for start, stop in edges if stop - start >= _SHORTEST_FRAMES]
    frames = np.concatenate([np.zeros(0, int), *runs])
    pieces = np.split(frames, range(_PIECE_FRAMES, len(frames), _PIECE_FRAMES))
    kept = evenly_spread(len(pieces), _MOST_SECONDS * FRAME_RATE // _PIECE_FRAMES)
    return np.concatenate([pieces[k] for k in kept])
