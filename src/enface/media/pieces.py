"""Cutting a video at its keyframes, into pieces that can be decoded apart."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np

from enface.core.arrays import Floats, Ints
from enface.core.errors import InputError
from enface.media.container import lacks_show_times, open_input, picture_stream
from enface.media.frame import Frame
from enface.media.joins import can_seek
from enface.media.video import MISSING_SECONDS, Video, nearest_frames

# A shorter piece spends too much of its time on opening the file and on looking for faces.
_LEAST_FRAMES = 150
# The landmarks of a piece are held in memory while it is rendered.
_MOST_FRAMES = 3000
_SAME_SECONDS = 1e-6


class IrregularVideoError(InputError):
    """A piece does not have the frames that the file lists for it."""


@dataclass(frozen=True, eq=False)
class VideoPiece:
    """Some of the frames that a loop over `video` gives: their `numbers` and their `times`.

    They are made of the frames that the file has at `stored_times`, each shown `repeats` times.
    """

    video: Video
    numbers: range
    times: Floats
    stored_times: Floats
    repeats: Ints
    frames_in_video: int

    def __iter__(self) -> Iterator[Frame]:
        first, last = self.stored_times[[0, -1]].tolist()
        stored = self.video.between(first, last + 1)
        shown = zip(self.numbers, self.times.tolist(), strict=True)
        for time, repeats in zip(self.stored_times.tolist(), self.repeats.tolist(), strict=True):
            frame = next(stored, None)
            if (
                frame is None
                or self.video.damage
                or abs(frame.time - time) > _SAME_SECONDS
                or frame.picture.shape[:2] != self.video.shape
            ):
                raise IrregularVideoError(f"{self.video.path}: changed while it was being read")
            for number, shown_at in itertools.islice(shown, repeats):
                yield Frame(number, shown_at, frame.picture)


def cut_into_pieces(video: Video) -> list[VideoPiece]:
    """Two or more pieces, which depend on the video alone; or none, if it is read in one go.

    That is so if it is short, truncated or interlaced, has few keyframes, or has no exact times.
    """
    if (
        not video.is_file
        or video.is_interlaced
        or 0 < (video.expected_frames or 0) < 2 * _LEAST_FRAMES
    ):
        return []
    stored, keyframes = _listed_frames(video)
    if len(stored) < 2 or abs(stored[0]) > _SAME_SECONDS or not (np.diff(stored) > 0).all():
        return []
    if stored[-1] + video.period < video.claimed_seconds - MISSING_SECONDS:
        return []
    times, repeats = _shown(video, stored)
    numbers = np.append(0, repeats.cumsum())
    starts = [0]
    for key in np.searchsorted(stored, keyframes).tolist():
        if min(numbers[key] - numbers[starts[-1]], len(times) - numbers[key]) >= _LEAST_FRAMES:
            starts.append(key)
    pieces = []
    for start, stop in itertools.pairwise([*starts, len(stored)]):
        first, last = numbers[[start, stop]].tolist()
        own = stored[start:stop], repeats[start:stop]
        pieces.append(VideoPiece(video, range(first, last), times[first:last], *own, len(times)))
    is_even = len(pieces) > 1 and max(len(piece.numbers) for piece in pieces) <= _MOST_FRAMES
    return pieces if is_even else []


def _listed_frames(video: Video) -> tuple[Floats, Floats]:
    """The times of all frames and of the keyframes, without decoding. Empty if any is in doubt."""
    times, keyframes = [], []
    with open_input(video.path) as container, suppress(av.FFmpegError):
        stream = picture_stream(container)
        assert stream is not None
        if can_seek(container) and not lacks_show_times(container, stream):
            tick = stream.time_base or Fraction(0)
            for packet in container.demux(stream):
                if packet.is_discard or not packet.size:
                    continue
                if packet.pts is None or packet.is_corrupt:
                    break
                times.append(packet.pts * tick.numerator / tick.denominator - video.start)
                if packet.is_keyframe:
                    keyframes.append(times[-1])
            else:
                return np.sort(times), np.sort(keyframes)
    return np.zeros(0), np.zeros(0)


def _shown(video: Video, stored: Floats) -> tuple[Floats, Ints]:
    """The times of the frames that a loop gives, and how many of those show each stored frame."""
    if video.fps is None:
        return stored, np.ones(len(stored), int)
    count = int((stored[-1] + video.period - 0.5 / video.fps + _SAME_SECONDS) * video.fps) + 1
    shown = nearest_frames(stored, count, float(video.fps))
    times = np.arange(count) * video.fps.denominator / video.fps.numerator
    return times, np.bincount(shown, minlength=len(stored))
