"""A clip's fingerprint, by which a copy of it is known after re-encoding, trimming or cropping.

It is how the sound's spectrum and the mouth view's brightness change from moment to moment. Slow
changes are taken out, and with them the level, the equalizer and the light.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d

from enface.core.arrays import Floats, Image
from enface.face.tracking.tracks import Poses
from enface.media.audio import Sound

RATE = 50  # values a second
CHANNELS = 8  # bands of the sound, and rows of the mouth
_SOUND_RATE = 8000  # Hz
_HOP_SAMPLES = _SOUND_RATE // RATE
_BAND_EDGES = np.geomspace(200, 3800, CHANNELS + 1)  # Hz
_NOISE_FLOOR = 1e-4  # of the mean power. A codec replaces what is quieter.
_LOUDNESS_REMOVED = 0.75  # as all speech has much the same rhythm
_SOUND_SIGMAS = (1.0, 6.0)  # frames. What lies between these two smoothings is kept.
_MOUTH_SIGMAS = (1.5, 8.0)
_LEAST_CHANGE = 0.1  # in nepers or grey levels. A signal with less is silence or a still.
_MOUTH_BOX = np.s_[16:80, 24:72]  # of the mouth view


@dataclass(frozen=True)
class Fingerprint:
    """Over t moments, `sound` and `mouth` are (t, 8), and `pose` is yaw and pitch in degrees.

    A signal that never changes is all zero.
    """

    sound: Floats
    mouth: Floats
    pose: Floats

    def __len__(self) -> int:
        return len(self.pose)

    @classmethod
    def of(cls, poses: Poses, mouth_rows: Floats, sound: Sound | None) -> Self:
        """`mouth_rows` has those of each frame."""
        times = np.arange(max(round(float(poses.time[-1]) * RATE) + 2, 2)) / RATE

        def resampled(values: Floats) -> Floats:
            columns = values[poses.found].T
            return np.column_stack([np.interp(times, poses.time[poses.found], c) for c in columns])

        mouth = _changes(resampled(mouth_rows), *_MOUTH_SIGMAS)
        heard = _changes(_spectrum(sound, len(times)), *_SOUND_SIGMAS) if sound else 0 * mouth
        return cls(heard, mouth, resampled(poses.angles[:, :2]))

    def to_bytes(self) -> bytes:
        table = np.hstack([self.sound, self.mouth, self.pose])
        return np.clip(table.round(), -127, 127).astype(np.int8).tobytes()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        table = np.frombuffer(stored, np.int8).reshape(-1, 2 * CHANNELS + 2).astype(np.float32)
        return cls(*np.split(table, [CHANNELS, 2 * CHANNELS], axis=1))


def fingerprint_name(clip: str) -> str:
    """Its name among a recording's attachments."""
    return f"/fingerprint/{clip}"


def mouth_rows(mouth: Image) -> Floats:
    """The brightness of a mouth view, from above the lips to below them."""
    green = mouth[_MOUTH_BOX][..., 1].astype(np.float32)
    return cv2.resize(green, (1, CHANNELS), interpolation=cv2.INTER_AREA)[:, 0]


def _spectrum(sound: Sound, count: int) -> Floats:
    """The logarithm of the power in each band."""
    frequencies = np.fft.rfftfreq(2 * _HOP_SAMPLES, 1 / _SOUND_RATE)
    bands = np.digitize(frequencies, _BAND_EDGES)[:, None] == np.arange(1, CHANNELS + 1)
    taper = np.hanning(2 * _HOP_SAMPLES)
    powers = np.concatenate(
        [np.abs(np.fft.rfft(frames * taper)) ** 2 @ bands for frames in _frames(sound, count)]
    )
    levels = np.log(powers + _NOISE_FLOOR * powers.mean() + 1e-12)
    return levels - _LOUDNESS_REMOVED * levels.mean(axis=1, keepdims=True)


def _frames(sound: Sound, count: int) -> Iterator[Floats]:
    """Windows that overlap by half, some at a time."""
    held = np.zeros(_HOP_SAMPLES, np.float32)
    for block in sound.blocks(rate=_SOUND_RATE, mono=True, length=count * _HOP_SAMPLES):
        held = np.concatenate([held, np.nan_to_num(block[0], posinf=0, neginf=0)])
        if len(held) >= 2 * _HOP_SAMPLES:
            frames = sliding_window_view(held, 2 * _HOP_SAMPLES)[::_HOP_SAMPLES]
            held = held[len(frames) * _HOP_SAMPLES :]
            yield frames


def _changes(signal: Floats, fine: float, coarse: float) -> Floats:
    """Scaled to fill a byte."""
    changes = gaussian_filter1d(signal, fine, axis=0) - gaussian_filter1d(signal, coarse, axis=0)
    peak = np.abs(changes).max()
    return changes * (127 / peak if peak > _LEAST_CHANGE else 0)
