"""Saying what was taken out of a recording, and when."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_closing, binary_opening

from enface.core.arrays import Floats, Mask
from enface.enhancement.separation import Parts

_VOICE_SHARE = 0.1  # a second is listed if this share of its power went as other voices
_SILENT_SHARE = 1e-3  # of the loudest second's power
_TICKS_A_SECOND = 10
_BRIDGED_TICKS = np.ones(7, bool)  # a shorter gap between two unsure stretches is closed
_SHORTEST_TICKS = np.ones(3, bool)  # a shorter unsure stretch is not reported


@dataclass(frozen=True)
class Removed:
    """The shares of the power from `start` to `end`, in seconds of the result."""

    start: float
    end: float
    noise: float
    other_voices: float


@dataclass(frozen=True)
class EnhanceReport:
    """The shares of a recording's power that were kept, and that were removed.

    `seconds` has them for each second, and `other_voices_at` the start and end of each stretch
    in which other voices were removed. In those that are `unsure`, this person's voice could not be
    told from another. `audio_track` is the one that was cleaned, from 1, and `path` the file that
    was written, if any.
    """

    path: Path | None
    face: int | None
    kept: float
    noise: float
    other_voices: float
    other_voices_at: list[tuple[float, float]]
    seconds: list[Removed]
    audio_track: int | None = None
    unsure: list[tuple[float, float]] = field(default_factory=list)

    def __str__(self) -> str:
        where = f"{self.path}: " if self.path else ""
        whose = f" for face {self.face}" if self.face else ""
        return (
            f"{where}kept {self.kept:.0%} of the sound's power{whose}; removed "
            f"{self.noise:.0%} as noise and {self.other_voices:.0%} as other voices"
        )


class Tally:
    """Sums the energy of each part for one face, second by second."""

    def __init__(self, rate: int, face: int) -> None:
        self._rate, self._face, self._samples = rate, face, 0
        self._unsure: list[Mask] = []
        self._energies: list[Floats] = []

    def add(self, parts: Parts) -> None:
        """Count the next piece. All but the last hold whole seconds."""
        own = parts.kept[self._face]
        three = own, parts.noise, sum(parts.kept.values(), parts.others) - own
        energy = np.array([np.square(part, dtype=float).sum(axis=0) for part in three]).T
        ticks = np.arange(0, len(energy), self._rate / _TICKS_A_SECOND).astype(int)
        self._unsure.append(parts.unsure[self._face][ticks])
        self._energies.append(np.add.reduceat(energy, np.arange(0, len(energy), self._rate)))
        self._samples += len(energy)

    def report(self, face: int | None) -> EnhanceReport:
        energies = np.concatenate([np.zeros((0, 3)), *self._energies])
        energies[:, 0] += 1e-20  # of silence, all is kept
        totals, end = energies.sum(axis=1), self._samples / self._rate
        shares = energies / totals[:, None]
        has_voices = (shares[:, 2] > _VOICE_SHARE) & (
            totals > _SILENT_SHARE * totals.max(initial=0)
        )
        edges = np.minimum(np.flatnonzero(np.diff(has_voices, prepend=False, append=False)), end)
        whole = energies.sum(axis=0) / totals.sum() if len(totals) else np.array([1.0, 0, 0])
        kept, noise, other_voices = whole.round(4).tolist()
        stretches = list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))
        seconds = [
            Removed(float(second), min(second + 1.0, end), its_noise, its_voices)
            for second, (_, its_noise, its_voices) in enumerate(shares.round(4).tolist())
        ]
        is_unsure = np.pad(np.concatenate([np.zeros(0, bool), *self._unsure]), _TICKS_A_SECOND)
        is_unsure = binary_opening(binary_closing(is_unsure, _BRIDGED_TICKS), _SHORTEST_TICKS)
        ticks = np.flatnonzero(np.diff(is_unsure, prepend=False, append=False)) - _TICKS_A_SECOND
        times = np.minimum(ticks / _TICKS_A_SECOND, round(end, 1)).tolist()
        unsure = list(zip(times[::2], times[1::2], strict=True))
        return EnhanceReport(
            None, face, kept, noise, other_voices, stretches, seconds, None, unsure
        )
