"""Test mixtures: a clip's clean speech with a noise or another voice."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from enface.core.arrays import Floats
from enface.datasets.cogmhear import Scene
from enface.datasets.sounds import audible, read_clip_sound
from enface.enhancement.spectrum import MODEL_RATE
from enface.media.audio import Sound

_PEAK = 0.9


def mix(target: Floats, interferer: Floats, snr: float) -> tuple[Floats, Floats]:
    """The mixture at `snr` dB over the whole clip, and the target, under one gain."""
    gain = np.sqrt(np.mean(target**2) / np.mean(interferer**2)) * 10 ** (-snr / 20)
    mixed = target + np.float32(gain) * interferer
    peak = max(np.abs(part).max() for part in (mixed, target, mixed - target))
    shared = np.float32(min(_PEAK / peak, 1))
    return mixed * shared, target * shared


def excerpt(sound: Floats, length: int, rng: np.random.Generator) -> tuple[Floats, int]:
    """A random stretch that is not silent, and its start. A short sound is repeated."""
    for offset in (rng.integers(max(len(sound) - length, 0) + 1), np.abs(sound).argmax()):
        piece = sound.take(np.arange(offset, offset + length), mode="wrap")
        if np.mean(piece**2) > 1e-3 * np.mean(sound**2):
            break
    return piece, int(offset)


def make_scenes(
    videos: Sequence[Path],
    interferers: Mapping[str, Sequence[Path]],
    snrs: Sequence[float],
    *,
    seed: int,
    audio_track: int | None = None,
) -> Iterator[Scene]:
    """Each video with one random interferer of each kind, the same one at every ratio."""
    names = (f"S{number:05d}" for number in count(1))
    for number, video in enumerate(videos):
        clean = read_clip_sound(video, audio_track)
        for kind, files in interferers.items():
            rng = np.random.default_rng([seed, number, *kind.encode()])
            file = files[int(rng.integers(len(files)))]
            sound = audible(Sound(file).read_mono(MODEL_RATE), file)
            interferer, offset = excerpt(sound, len(clean), rng)
            for snr in snrs:
                mixed, target = mix(clean, interferer, snr)
                yield Scene(next(names), video, mixed, target, kind, snr, file.stem, offset)
