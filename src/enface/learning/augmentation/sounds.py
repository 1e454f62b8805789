"""Many voices and noises from few: random speeds, pitches, rooms and microphones."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
import scipy.ndimage
from numpy.typing import NDArray

from enface.core.arrays import Floats, Ints, Mask
from enface.datasets.audiovisual import TrainingClip
from enface.datasets.sounds import SAMPLE_RATE
from enface.learning.augmentation.pitch import pitch_marks, shift_pitch
from enface.timeline.sync.spectrum import FRAME_RATE, HOP

WINDOW_FRAMES = 150
LENGTH = WINDOW_FRAMES * HOP
_HERTZ = scipy.fft.rfftfreq(LENGTH, 1 / SAMPLE_RATE)
_ROOM_COUNT = 256
_REVERBERANT_SHARE = 0.4  # of the voices
_SECONDS = np.arange(LENGTH, dtype=np.float32) / SAMPLE_RATE


@dataclass(frozen=True)
class Voice:
    """Clean speech at 16 kHz with its (frames, measures) lips at 50 frames a second.

    A filmed voice has real lips and `pitch_marks`; the lips of the others are predicted.
    """

    samples: Floats
    lips: Floats
    pitch_marks: tuple[Ints, Mask] | None = None


def filmed_voice(clip: TrainingClip) -> Voice:
    """A clip with its lips on the sound's clock, about their mean."""
    lips = clip.bridged_features(FRAME_RATE, len(clip.samples) // HOP + 1)
    return Voice(clip.samples, lips - lips.mean(axis=0), pitch_marks(clip.samples))


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def wander(rng: np.random.Generator, length: int, turns: int) -> Floats:
    """A random curve of about unit size."""
    knots = rng.standard_normal(turns + 1)
    return np.interp(np.linspace(0, turns, length), np.arange(turns + 1), knots).astype(np.float32)


def at_frames(track: Floats, frames: Floats) -> Floats:
    """A track between its frames; it holds still past its ends."""
    frames = np.clip(frames, 0, len(track) - 1)
    before = frames.astype(np.intp)
    after = np.minimum(before + 1, len(track) - 1)
    return track[before] + (frames - before)[:, None] * (track[after] - track[before])


def at_unit_power(samples: Floats) -> Floats:
    return samples / np.sqrt(np.mean(samples**2) + np.float32(1e-12))


class Augmenter:
    """Plays recordings at other speeds, through a bank of random equalizers and rooms."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._equalizers = [_equalizer(rng) for _ in range(256)]
        self._rooms = [_room(rng) for _ in range(_ROOM_COUNT)]

    def play(
        self, rng: np.random.Generator, samples: Floats, *, colour: float, echo: float
    ) -> Floats:
        """Stretch `samples` to one window. `echo` is the chance of a room."""
        spectrum = np.zeros(len(_HERTZ), np.complex64)
        found = scipy.fft.rfft(samples)[: len(_HERTZ)]
        spectrum[: len(found)] = found
        spectrum *= np.exp(np.float32(colour) * self._equalizers[rng.integers(256)])
        if rng.random() < echo:
            spectrum *= self._rooms[rng.integers(_ROOM_COUNT)]
        return at_unit_power(scipy.fft.irfft(spectrum, LENGTH))

    def voice(self, rng: np.random.Generator, voice: Voice) -> tuple[Floats, Floats]:
        """One window of a new voice made from `voice`, and the frame of it that each one shows."""
        samples, speed = voice.samples, log_uniform(rng, 0.82, 1.22)
        if voice.pitch_marks and rng.random() < 0.75:
            height = rng.random()  # a higher pitch goes with a shorter vocal tract
            speed = (0.92 + 0.27 * height) * log_uniform(rng, 0.93, 1.07)
            tune = 0.1 * wander(rng, len(voice.pitch_marks[0]), len(samples) // 5000 + 1)
            factors = 0.9 * 2.4**height / speed * np.exp(tune)
            samples = shift_pitch(samples, *voice.pitch_marks, factors)
        elif voice.pitch_marks:
            speed = speed**0.6
        span = scipy.fft.next_fast_len(round(LENGTH * speed), real=False)
        spare = len(samples) - span
        start = rng.integers(min(spare, 0) - LENGTH // 8, max(spare, 0) + LENGTH // 8)
        piece = np.zeros(span, np.float32)
        inside = samples[max(start, 0) : max(start + span, 0)]
        piece[max(-start, 0) :][: len(inside)] = inside
        played = self.play(rng, piece, colour=rng.uniform(0, 1.2), echo=_REVERBERANT_SHARE)
        return played, start / HOP + np.arange(WINDOW_FRAMES) * span / LENGTH

    def noise(self, rng: np.random.Generator, recording: Floats) -> Floats:
        """One window of a new noise made from `recording`."""
        span = scipy.fft.next_fast_len(round(LENGTH * log_uniform(rng, 0.65, 1.5)), real=False)
        start = rng.integers(len(recording))
        piece = recording.take(np.arange(start, start + span), mode="wrap")
        piece = piece[::-1] if rng.random() < 0.2 else piece
        return self.play(rng, piece, colour=rng.uniform(0, 2), echo=0.2)

    def made_up_noise(self, rng: np.random.Generator) -> Floats:
        """Hiss, knocks, hum or notes, of which the recordings have too few."""
        samples = rng.standard_normal(LENGTH, np.float32)
        kind = rng.integers(4)
        if kind == 0:
            samples *= np.exp(rng.random() * wander(rng, LENGTH, int(rng.integers(1, 30))))
        elif kind == 1:
            samples *= _strikes(rng, int(rng.integers(2, 25)), log_uniform(rng, 0.005, 0.2))
        else:
            samples = 0.02 * samples + sum(_tone(rng, held=kind == 2) for _ in range(3))
        return self.play(rng, samples, colour=rng.uniform(1, 3), echo=0.4)


def burst(rng: np.random.Generator) -> Floats:
    """A gate over a window's frames that leaves one short utterance, or the start or end of one."""
    centre, half = rng.uniform(0.1, 0.9) * WINDOW_FRAMES, rng.uniform(0.6, 1.1) * FRAME_RATE
    inside = np.abs(np.arange(WINDOW_FRAMES) - centre) < half
    return scipy.ndimage.uniform_filter1d(inside.astype(np.float32), 3)


def _equalizer(rng: np.random.Generator) -> Floats:
    """The natural logarithm of a smooth random gain."""
    octaves = np.log2(_HERTZ + 60)
    knots = np.linspace(octaves[0], octaves[-1], 9)
    curve = 0.4 * rng.standard_normal(9) + rng.normal(-0.05, 0.17) * (knots - 9)
    return np.interp(octaves, knots, curve).astype(np.float32)


def _room(rng: np.random.Generator) -> NDArray[np.complex64]:
    """Direct sound, a few early reflections, and a tail in which high frequencies die first."""
    decay_seconds, hiss = log_uniform(rng, 0.15, 1.0), scipy.fft.rfft(rng.standard_normal(LENGTH))
    is_low = 1 / (1 + (_HERTZ / 2000) ** 2)
    response = scipy.fft.irfft(hiss * is_low) * 1e-3 ** (_SECONDS / decay_seconds)
    high_seconds = decay_seconds * rng.uniform(0.4, 1)
    response += scipy.fft.irfft(hiss * (1 - is_low)) * 1e-3 ** (_SECONDS / high_seconds)
    response[: rng.integers(30, 300)] = 0
    response[rng.integers(20, 600, 6)] += rng.normal(0, 0.25, 6) * np.linalg.norm(response)
    response *= log_uniform(rng, 0.1, 1.2) / np.linalg.norm(response)
    response[0] = 1
    return scipy.fft.rfft(response).astype(np.complex64)


def _strikes(rng: np.random.Generator, count: int, decay_seconds: float) -> Floats:
    starts = np.sort(np.append(rng.integers(LENGTH, size=count), 0))
    latest = np.repeat(_SECONDS[starts], np.diff(starts, append=LENGTH))
    return np.exp(np.maximum((latest - _SECONDS) / np.float32(decay_seconds), -20))


def _tone(rng: np.random.Generator, *, held: bool) -> Floats:
    """One held note, or a tune of struck ones, from a random wave shape."""
    notes = 1 if held else rng.choice([3, 5, 8, 12])
    hertz = log_uniform(rng, 50, 1200) * 2 ** (rng.integers(-5, 6, notes) / 12)
    partials = np.arange(1, min(int(7500 / hertz.max()), 30) + 1)
    levels = rng.standard_normal(len(partials)) / partials ** rng.uniform(0.5, 2)
    wave = scipy.fft.irfft(np.append(0, levels), 4096).astype(np.float32) * 2048
    since = _SECONDS[: LENGTH // notes]
    phases = (hertz[:, None] * 4096 * since).astype(np.intp) & 4095
    return (wave[phases] * np.exp(-since * np.float32(0 if held else rng.uniform(0, 8)))).ravel()


def band_limit(rng: np.random.Generator, hertz: Floats) -> Floats:
    """The gain at each frequency of a telephone, a small microphone or a low sample rate."""
    is_telephone = rng.random() < 0.45
    low = rng.uniform(200, 400) if is_telephone else log_uniform(rng, 30, 400)
    high = rng.uniform(3200, 4000) if is_telephone else rng.uniform(3800, 7500)
    below, above = (low / (hertz + 1)) ** rng.uniform(4, 12), (hertz / high) ** rng.uniform(12, 80)
    return (1 / np.sqrt((1 + below) * (1 + above))).astype(np.float32)


def band_limited(rng: np.random.Generator, samples: Floats) -> Floats:
    """One window through a random `band_limit`."""
    return scipy.fft.irfft(scipy.fft.rfft(samples) * band_limit(rng, _HERTZ), LENGTH)
