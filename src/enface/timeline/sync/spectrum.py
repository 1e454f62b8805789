"""What the lip predictor hears: mel levels at 50 frames a second, whatever the sound's loudness."""

from functools import cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d

from enface.core.arrays import Floats

RATE = 16000  # samples a second
FRAME_RATE = 50  # frames a second
HOP = RATE // FRAME_RATE  # samples
_BANDS = 40
_WINDOW = 400  # samples
_FFT = 512  # samples
FEATURES = 4 * _BANDS
# Levels are relative to those of three seconds around, in spectra, of which a frame has two.
_CONTEXT = 3 * 2 * FRAME_RATE + 1


def sound_features(samples: Floats) -> Floats:
    """(frames, 160) features of 16 kHz samples. Frame k is centred on sample `k * HOP`.

    Each of its two spectra comes twice: as it is, and less each band's mean, which is mostly the
    microphone's and the room's.
    """
    frames = len(samples) // HOP + 1
    padded = np.pad(samples.astype(np.float32), (_WINDOW // 2 + HOP // 4, _WINDOW))
    pieces = sliding_window_view(padded, _WINDOW)[:: HOP // 2][: 2 * frames]
    spectra = scipy.fft.rfft(pieces * np.hanning(_WINDOW).astype(np.float32), _FFT)
    power = (spectra.real**2 + spectra.imag**2) @ _mel_filters()
    loudness = uniform_filter1d(power.mean(axis=1, dtype=float), _CONTEXT).clip(0) + 1e-12
    level = np.log(power / loudness[:, None].astype(np.float32) + 1e-4) / 3
    contrast = level - uniform_filter1d(level, _CONTEXT, axis=0)
    return np.hstack([level + 1, contrast]).reshape(frames, FEATURES)


@cache
def _mel_filters() -> Floats:
    edges = np.geomspace(60 + 700, 7400 + 700, _BANDS + 2) - 700
    hertz = scipy.fft.rfftfreq(_FFT, 1 / RATE)
    filters = [np.interp(hertz, edges[k : k + 3], [0, 1, 0]) for k in range(_BANDS)]
    return np.array(filters, np.float32).T
