"""Speaker embeddings, and the odds that two are of one voice.

The encoder's output for short windows is projected so that it varies by 1 in every direction within
a speaker, and independently by `between_variance` among speakers. That is two-covariance PLDA
(Brümmer and de Villiers, 2010), in which a voice is known by the mean of its windows.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from enface.core.arrays import Floats, Ints, evenly_spread
from enface.core.progress import Progress, silent
from enface.core.tensor_files import load_safetensors
from enface.core.threads import map_ahead
from enface.timeline.encoder import EMBEDDING_SIZE, MEL_HOP, encode, level_gains, mel_powers
from enface.timeline.rules import VOICES
from enface.timeline.sync.predictor import load_predictor
from enface.timeline.sync.spectrum import FRAME_RATE, HOP

WINDOW_SAMPLES = 12800
"""0.8 s. Longer windows blur a change of speaker, and shorter ones know a voice less well."""
HOP_FRAMES = 10
"""0.2 s from one window's centre to the next."""
SHIPPED = Path(__file__).parents[1] / "weights" / "voices.safetensors"
_BATCH_WINDOWS = 96
_MAX_WINDOWS_A_CLIP = 16


class Projection(NamedTuple):
    """`scripts/train_voices.py` makes it."""

    mean: Floats
    directions: Floats
    between_variance: Floats


@dataclass(frozen=True)
class VoiceEmbedding:
    """The mean `vector` of some `seconds` of one person's speech. It is not of unit length."""

    vector: Floats
    seconds: float


def embed_speech(samples: Floats, speech: Floats | None = None) -> VoiceEmbedding | None:
    """That of 16 kHz samples of one speaker, or None if they hold no speech.

    `speech` is its probability at 50 frames a second, if that is known already. This takes 5 ms
    for each 0.4 s of speech, and 60 ms at most.
    """
    if speech is None:
        speech = load_predictor().predict([samples]).audible_speech()
    spoken = np.flatnonzero(speech > 0.5)
    count = min(len(spoken) // (2 * HOP_FRAMES), _MAX_WINDOWS_A_CLIP)
    if not count:
        return None
    centres = spoken[evenly_spread(len(spoken), 2 * count + 1)[1::2]]
    return VoiceEmbedding(embed_windows([samples], centres).mean(axis=0), len(spoken) / FRAME_RATE)


def pooled(embeddings: Iterable[VoiceEmbedding]) -> VoiceEmbedding:
    """That of all the speech of one or more."""
    vectors, seconds = zip(*((own.vector, own.seconds) for own in embeddings), strict=True)
    return VoiceEmbedding(np.average(vectors, axis=0, weights=seconds), sum(seconds))


def same_voice_log_odds(one: VoiceEmbedding, other: VoiceEmbedding) -> float:
    """The log likelihood ratio of one speaker against two, in different recordings."""
    return float(log_odds_of_means(one.vector, one.seconds, other.vector, other.seconds))


def log_odds_of_means(
    one: Floats,
    one_seconds: Floats | float,
    other: Floats,
    other_seconds: Floats | float,
    *,
    same_recording: bool = False,
) -> Floats:
    """`same_voice_log_odds` of (..., 64) vectors and their (...) seconds, which broadcast."""
    between = projection().between_variance
    drift = between * (VOICES.drift_in_recording if same_recording else VOICES.drift_between)
    one_variance = between + drift + mean_variance(one_seconds)
    other_variance = between + drift + mean_variance(other_seconds)

    def log_likelihood(covariance: Floats) -> Floats:
        """Of the other's vector, given the one's."""
        slope = covariance / one_variance
        return _log_normal(other - slope * one, other_variance - slope * covariance)

    alike = VOICES.shared_in_recording if same_recording else 0.0
    return VOICES.odds_scale * (log_likelihood(between) - log_likelihood(alike * between))


def voice_posterior(vector: Floats, seconds: Floats | float) -> tuple[Floats, Floats]:
    """The mean and the variance of a speaker's true vector, given that of some of their speech."""
    between = projection().between_variance
    trust = between / (between + mean_variance(seconds))
    return trust * vector, (1 - trust) * between


def mean_variance(seconds: Floats | float) -> Floats:
    """Of the mean of a speaker's windows through so many seconds of speech."""
    return VOICES.window_seconds / (np.asarray(seconds, np.float32)[..., None] + 1e-6)


def embed_windows(
    blocks: Iterable[Floats], centres: Ints, progress: Progress = silent, *, workers: int = 0
) -> Floats:
    """(windows, 64) vectors of 16 kHz samples in blocks, around some frames in rising order.

    `workers` threads share the work, and do not change the result.
    """
    mean, directions, _ = projection()
    return (encoded_windows(blocks, centres, progress, workers=workers) - mean) @ directions


def encoded_windows(
    blocks: Iterable[Floats], centres: Ints, progress: Progress = silent, *, workers: int = 0
) -> Floats:
    """The same, as the encoder gives them."""
    mels = (
        mel_powers(samples)[: WINDOW_SAMPLES // MEL_HOP] * level_gains(samples)
        for samples in _windows(blocks, centres)
    )
    starts = range(0, len(centres), _BATCH_WINDOWS)
    batches = (np.stack(list(islice(mels, _BATCH_WINDOWS))) for _ in starts)
    encoded = np.empty((len(centres), EMBEDDING_SIZE), np.float32)
    for start, batch in zip(starts, map_ahead(encode, batches, workers=workers), strict=True):
        encoded[start : start + len(batch)] = batch
        progress("embedding voices", start + len(batch), len(centres))
    return encoded


@cache
def projection() -> Projection:
    arrays, _ = load_safetensors(SHIPPED, kind="voice projection")
    return Projection(**arrays)


def _windows(blocks: Iterable[Floats], centres: Ints) -> Iterator[Floats]:
    """In flat memory. Before and after the sound there is silence."""
    remaining, silence = iter(blocks), np.zeros(WINDOW_SAMPLES, np.float32)
    held, first = silence, -WINDOW_SAMPLES
    for start in (centres * HOP - WINDOW_SAMPLES // 2).tolist():
        while first + len(held) < start + WINDOW_SAMPLES:
            passed = min(start - first, len(held))
            block = np.nan_to_num(next(remaining, silence), posinf=0, neginf=0)
            held, first = np.concatenate([held[passed:], block]), first + passed
        yield held[start - first :][:WINDOW_SAMPLES]


def _log_normal(deviation: Floats, variance: Floats) -> Floats:
    return -0.5 * (deviation**2 / variance + np.log(variance)).sum(axis=-1)
