"""Moving sound onto the picture's clock: by an offset, by resampling, and by cutting it."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from enface.core.arrays import Floats, Mask
from enface.media.audio import Sound, Tape, silence

_FADE_SECONDS = 0.005


@dataclass(frozen=True)
class Piece:
    """The picture from `start` to `end`, in seconds. Its sound is `lag` late, once resampled."""

    start: float = -math.inf
    end: float = math.inf
    lag: float = 0.0


@dataclass(frozen=True)
class Retiming:
    """In each piece, the sound of the picture's time t lies at `(1 + drift) * (t + lag)`.

    The pieces are in order, and no two share any picture or any sound. The picture between two has
    no sound, and the sound between two is cut out.
    """

    pieces: tuple[Piece, ...] = (Piece(),)
    drift: float = 0.0

    @classmethod
    def steady(cls, offset: float) -> "Retiming":
        return cls((Piece(lag=offset),))

    @property
    def is_steady(self) -> bool:
        return len(self.pieces) == 1 and not self.drift

    def sound_time(self, picture_time: Floats | float) -> Floats:
        """When a moment of the picture is heard. Between pieces, as in the one before."""
        starts, lags = np.array([(piece.start, piece.lag) for piece in self.pieces]).T
        lag = lags[np.searchsorted(starts[1:], picture_time, "right")]
        return (1 + self.drift) * (picture_time + lag)

    def picture_time(self, sound_time: Floats | float) -> Floats:
        """When a moment of the sound is seen. What is cut out is seen at its cut."""
        starts, ends, lags = np.array([(p.start, p.end, p.lag) for p in self.pieces]).T
        time = sound_time / (1 + self.drift)
        piece = np.searchsorted((starts + lags)[1:], time, "right")
        return np.minimum(time - lags[piece], ends[piece])

    def piece_at(self, picture_time: float) -> Piece:
        """Between two pieces, the one before."""
        return next((p for p in self.pieces[::-1] if p.start <= picture_time), self.pieces[0])

    def offset_at(self, picture_time: float) -> float:
        """How many seconds late the sound of a moment of the picture is."""
        return float(self.sound_time(picture_time) - picture_time)

    def has_sound(self, picture_time: Floats) -> Mask:
        """Which moments of the picture lie in a piece."""
        edges = [edge for piece in self.pieces for edge in (piece.start, piece.end)]
        return np.searchsorted(edges, picture_time, "right") % 2 == 1

    def cut_out(self, seconds: float) -> Iterator[tuple[float, float]]:
        """The start and end of each stretch of sound that `blocks` of this length leave out."""
        used_until = -math.inf
        for piece in self.pieces:
            start, end = max(piece.start, 0), min(piece.end, seconds)
            if start < end:
                yield used_until, (1 + self.drift) * (start + piece.lag)
                used_until = (1 + self.drift) * (end + piece.lag)
        yield used_until, math.inf

    def blocks(self, sound: Sound, seconds: float) -> Iterator[Floats]:
        """So many seconds of the sound, from the first frame on and in step with the picture."""
        rate, first_lag = sound.rate, self.pieces[0].lag
        moved = sound.from_time(sound.zero + (1 + self.drift) * first_lag, drift=self.drift)
        tape, length = Tape(moved.blocks(), sound.channels), round(seconds * rate)
        written = read = 0
        for number, piece in enumerate(self.pieces):
            start, end = (round(np.clip(t * rate, 0, length)) for t in (piece.start, piece.end))
            yield from silence(sound.channels, start - written)
            skipped = max(start + round((piece.lag - first_lag) * rate) - read, 0)
            deque(tape.read(skipped), maxlen=0)
            fades = (number > 0, number < len(self.pieces) - 1)
            yield from _faded(tape.read(end - start), end - start, _FADE_SECONDS * rate, *fades)
            written, read = end, read + skipped + end - start
        yield from silence(sound.channels, length - written)


def _faded(
    blocks: Iterable[Floats], length: int, fade: float, at_start: bool, at_end: bool
) -> Iterator[Floats]:
    """So that a cut does not click."""
    done = 0
    for block in blocks:
        places = done + np.arange(block.shape[1], dtype=float)
        to_edge = np.minimum(places if at_start else fade, length - places if at_end else fade)
        yield block * np.minimum(to_edge / fade, 1).astype(np.float32)
        done += block.shape[1]
