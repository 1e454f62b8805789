"""Giving a recorded voice another pitch, with its timing and so its lips unchanged (TD-PSOLA)."""

import numpy as np
import scipy.fft
import scipy.signal
from numpy.lib.stride_tricks import sliding_window_view

from enface.core.arrays import Floats, Ints, Mask, kernel
from enface.datasets.sounds import SAMPLE_RATE

_SHORTEST_PERIOD_SAMPLES = SAMPLE_RATE // 350  # a pitch of 350 Hz
_LONGEST_PERIOD_SAMPLES = SAMPLE_RATE // 65  # a pitch of 65 Hz
_HOP_SAMPLES = 160
_FRAME_SAMPLES = 640
_UNVOICED_HOP_SAMPLES = 80


def pitch_marks(samples: Floats) -> tuple[Ints, Mask]:
    """A mark on each glottal pulse, or every 5 ms where there are none, and which are pulses."""
    low_pass = scipy.signal.butter(4, [60, 900], "bandpass", fs=SAMPLE_RATE, output="sos")
    padded = scipy.signal.sosfiltfilt(low_pass, np.pad(samples, _FRAME_SAMPLES // 2)).astype(
        np.float32
    )
    window = np.hanning(_FRAME_SAMPLES).astype(np.float32)
    similarity = _autocorrelation(
        sliding_window_view(padded, _FRAME_SAMPLES)[::_HOP_SAMPLES] * window
    )
    similarity /= _autocorrelation(window)
    # Twice the true period fits as well, so shorter periods are preferred.
    preference = np.linspace(1, 0.8, _LONGEST_PERIOD_SAMPLES - _SHORTEST_PERIOD_SAMPLES)
    periods = _SHORTEST_PERIOD_SAMPLES + (
        similarity[:, _SHORTEST_PERIOD_SAMPLES:] * preference
    ).argmax(axis=1)
    periods = scipy.signal.medfilt(periods, 3) * (
        similarity[:, _SHORTEST_PERIOD_SAMPLES:].max(axis=1) > 0.55
    )
    smooth = padded[_FRAME_SAMPLES // 2 : -_FRAME_SAMPLES // 2]
    return _follow_pulses(smooth * np.sign(np.sum(smooth**3)), periods.astype(np.int64))


def _autocorrelation(frames: Floats) -> Floats:
    lags = scipy.fft.irfft(np.abs(scipy.fft.rfft(frames, 1024)) ** 2)[..., :_LONGEST_PERIOD_SAMPLES]
    return lags / (lags[..., :1] + 1e-12)


@kernel
def _follow_pulses(smooth: Floats, periods: Ints) -> tuple[Ints, Mask]:
    marks, voiced = [0], [False]
    while marks[-1] + 2 * _LONGEST_PERIOD_SAMPLES < len(smooth):
        period = periods[(marks[-1] + _HOP_SAMPLES) // _HOP_SAMPLES]
        if period:
            earliest = marks[-1] + (period * 3 // 4 if voiced[-1] else period // 4)
            marks.append(earliest + int(np.argmax(smooth[earliest : marks[-1] + period * 5 // 4])))
        else:
            marks.append(marks[-1] + _UNVOICED_HOP_SAMPLES)
        voiced.append(period > 0)
    return np.array(marks), np.array(voiced)


@kernel
def shift_pitch(samples: Floats, marks: Ints, voiced: Mask, factors: Floats) -> Floats:
    """Lay the pulses closer together by each mark's factor."""
    shifted = np.zeros_like(samples)
    hann = np.cos(np.linspace(0, np.pi / 2, 257)) ** 2
    place, nearest = 0.0, 1
    while nearest < len(marks) - 1:
        mark = marks[nearest]
        before, after = mark - marks[nearest - 1], marks[nearest + 1] - mark
        factor = factors[nearest] if voiced[nearest] else 1.0
        centre = int(place) if voiced[nearest] else mark
        gain = factor**-0.5
        for offset in range(max(-before, -centre), min(after, len(samples) - centre)):
            fade = hann[256 * abs(offset) // (before if offset < 0 else after)]
            shifted[centre + offset] += gain * fade * samples[mark + offset]
        place = (place if voiced[nearest] else mark) + after / factor
        while nearest < len(marks) - 1 and 2 * place > marks[nearest] + marks[nearest + 1]:
            nearest += 1
    return shifted
