"""Enrolment audio: the stretches of a recording in which the timeline has one speaker alone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import maximum_filter1d

from enface.core.arrays import Floats, Ints, Mask, evenly_spread
from enface.enhancement.enhancer import Lips
from enface.face.lips.features import VisualFeatures
from enface.timeline.sync.spectrum import FRAME_RATE, HOP
from enface.timeline.timeline import Timeline
from enface.timeline.turns import runs

_MOST_VOICES = 4
_LEAST_SPEECH_SECONDS = 5.0
_MOST_SECONDS = 120
_SHORTEST_RUN_FRAMES = FRAME_RATE
_PIECE_FRAMES = 5 * FRAME_RATE
_MARGIN_FRAMES = 15  # from anyone else's speech
_PAUSE_FRAMES = 40  # kept on each side of a voice's speech, since real overlap has pauses too
_SURE_CHANCE = 0.9
_WORTH_SECONDS = 1.5
"""Less overlapped speech than this is not worth a minute's work."""


@dataclass(frozen=True)
class Enrolment:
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
        """Split it into a training part, and a held-out part of this `share` from its middle."""
        frames = np.arange(len(self.lips.seen))
        is_out = np.abs(frames - len(frames) / 2) < max(share * len(frames), least_frames) / 2
        most, rest = (
            type(self)(self.samples[own.repeat(HOP)], self.lips.at(frames[own]), self.listening)
            for own in (~is_out, is_out)
        )
        return most, rest


def enrolment_frames(timeline: Timeline) -> dict[int, Ints]:
    """The frames in which each voice is alone, if learning them is possible and worth it.

    The key is the speaker's face, or for someone who is never seen a number below zero.
    """
    is_speech, main = timeline.speech > 0.5, timeline.main_speakers()
    if np.sum(is_speech & (timeline.overlap > 0.5)) < _WORTH_SECONDS * FRAME_RATE:
        return {}
    found = {}
    for place, speaker in enumerate(timeline.speakers):
        is_alone = is_speech & (main[:, place] > _SURE_CHANCE) & (timeline.overlap == 0)
        is_clear = ~_near(is_speech & ~is_alone, _MARGIN_FRAMES) & _near(is_alone, _PAUSE_FRAMES)
        frames = _long_runs(is_clear)
        if is_speech[frames].sum() >= _LEAST_SPEECH_SECONDS * FRAME_RATE:
            found[speaker.face or -1 - place] = frames
    chosen = sorted(sorted(found, key=lambda voice: -len(found[voice]))[:_MOST_VOICES])
    return {voice: found[voice] for voice in chosen} if len(chosen) > 1 else {}


def gather_enrolments(
    blocks: Iterable[Floats], frames: Mapping[int, Ints], lips: Mapping[int, VisualFeatures]
) -> dict[int, Enrolment]:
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
        face: Enrolment(
            samples[face], lips_in(face, own), lips_in(face, np.setdiff1d(everyone, own))
        )
        for face, own in frames.items()
    }


def _near(is_on: Mask, frames: int) -> Mask:
    return maximum_filter1d(is_on, 2 * frames + 1)


def _long_runs(is_clear: Mask) -> Ints:
    """The frames of all runs that are long enough.

    If there are too many, pieces are chosen evenly from all through the recording.
    """
    long = [np.arange(a, b) for a, b in runs(is_clear) if b - a >= _SHORTEST_RUN_FRAMES]
    frames = np.concatenate([np.zeros(0, int), *long])
    pieces = np.split(frames, range(_PIECE_FRAMES, len(frames), _PIECE_FRAMES))
    kept = evenly_spread(len(pieces), _MOST_SECONDS * FRAME_RATE // _PIECE_FRAMES)
    return np.concatenate([pieces[k] for k in kept])
