"""Fit the projection in which speaker embeddings are compared.

    python scripts/train_voices.py $ENFACE_DATA src/enface/weights/voices.safetensors

Each file of speech/train is one reader. Each is heard as it is and in a noisy room, so that rooms
and noise count as variation within a speaker.
"""

import json
import sys
from pathlib import Path

import numpy as np
import scipy.linalg
from safetensors.numpy import save_file
from scipy.signal import fftconvolve

from enface.core.tensor_files import FORMAT_VERSION
from enface.datasets.sounds import read_sounds
from enface.timeline.embedding import Projection, encoded_windows
from enface.timeline.sync.predictor import load_predictor
from enface.timeline.sync.spectrum import RATE

DIRECTIONS = 64
SHRINKAGE = 0.5  # of the covariance within speakers, towards a sphere
HOP_FRAMES = 20
NOISE_DB = (10, 30)
REVERBERATION_SECONDS = (0.15, 0.8)


def windows_of(samples, noises, rng):
    speech = load_predictor().predict([samples]).audible_speech()
    centres = HOP_FRAMES * np.flatnonzero(speech[::HOP_FRAMES] > 0.5)
    seconds = np.arange(RATE) / RATE
    tail = rng.normal(size=RATE) * 1e-3 ** (seconds / rng.uniform(*REVERBERATION_SECONDS))
    echo = fftconvolve(samples, tail / np.linalg.norm(tail))[: len(samples)]
    noise = np.resize(noises[rng.integers(len(noises))], len(samples))
    noise = noise * samples.std() / noise.std() / 10 ** (rng.uniform(*NOISE_DB) / 20)
    noisy = samples + rng.random() * echo + noise
    return np.vstack([encoded_windows([samples], centres), encoded_windows([noisy], centres[::2])])


def fit(speakers):
    means = np.array([windows.mean(axis=0) for windows in speakers])
    within = np.cov(np.vstack([windows - windows.mean(axis=0) for windows in speakers]).T)
    shrunk = within + SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
    directions = scipy.linalg.eigh(np.cov(means.T), shrunk)[1][:, ::-1][:, :DIRECTIONS]
    directions = directions / np.sqrt(np.diag(directions.T @ within @ directions))
    return Projection(means.mean(axis=0), directions, (means @ directions).var(axis=0))


def main(data, target):
    rng = np.random.default_rng(0)
    readers, noises = (
        read_sounds(sorted((data / k / "train").iterdir())) for k in ("speech", "noise")
    )
    fitted = fit([windows_of(samples, noises, rng) for samples in readers])
    facts = {"format": "enface voice projection", "format_version": FORMAT_VERSION}
    arrays = {name: np.ascontiguousarray(a, np.float32) for name, a in fitted._asdict().items()}
    save_file(arrays, target, {"enface": json.dumps(facts)})


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
