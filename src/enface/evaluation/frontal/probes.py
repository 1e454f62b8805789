"""Two tests of how much speech some mouth views hold, which need no trained reader.

They work on a few hundred real clips. Views are grey, (t, 96, 96), at 25 frames a second.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.signal import stft
from skimage.feature import hog
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import PredefinedSplit

from enface.core.arrays import Floats, Image, Ints, Mask
from enface.datasets.layouts.recipe import SAMPLES_PER_FRAME
from enface.datasets.sounds import SAMPLE_RATE

WORD_FRAMES = 15
_MOUTH = np.s_[:, 24:72, 20:76]
_LAGS = range(-2, 3)  # frames
_FOLDS = 5
_BANDS_HZ = [100, 400, 800, 1500, 2500, 4000, 8000]
_WORD_PENALTY = 0.1
_SOUND_PENALTY_A_FRAME = 1.0


def word_features(views: Image) -> Floats:
    """HOG of the middle frames, less the clip's mean."""
    each = np.array([hog(view, 8, (8, 8), (2, 2)) for view in views[_MOUTH]], np.float32)
    first = (len(views) - WORD_FRAMES) // 2
    return (each[first : first + WORD_FRAMES] - each.mean(axis=0)).ravel()


def words_right(features: Floats, words: Sequence[str]) -> Mask:
    """Whether kernel ridge regression on all other clips names each one's word."""
    features = features / (np.linalg.norm(features, axis=1, keepdims=True) + 1e-9)
    _, truth = np.unique(words, return_inverse=True)
    targets = np.eye(truth.max() + 1)[truth]
    inverse = np.linalg.inv(rbf_kernel(features, gamma=0.5) + _WORD_PENALTY * np.eye(len(truth)))
    left_out = targets - inverse @ targets / np.diag(inverse)[:, None]
    return left_out.argmax(axis=1) == truth


def lagged_pictures(views: Image) -> Floats:
    """(t, 840): a 12x14 picture at five lags, less the clip's mean and at unit power."""
    small = [cv2.resize(view, (14, 12), interpolation=cv2.INTER_AREA) for view in views[_MOUTH]]
    moving = np.reshape(small, (len(views), -1)).astype(np.float32)
    moving -= moving.mean(axis=0)
    moving /= moving.std() + 1e-6
    return np.hstack(
        [moving[(np.arange(len(views)) + lag).clip(0, len(views) - 1)] for lag in _LAGS]
    )


def band_energies(samples: Floats, frames: int) -> Floats:
    """(t, 6) log energies, each standardized over the clip."""
    padded = np.pad(samples, (0, max((frames + 1) * SAMPLES_PER_FRAME - len(samples), 0)))
    hertz, _, spectrum = stft(padded, SAMPLE_RATE, "hann", SAMPLES_PER_FRAME, 0, boundary=None)
    starts = np.searchsorted(hertz, _BANDS_HZ[:-1])
    logs = np.log(np.add.reduceat(np.abs(spectrum[:, :frames]) ** 2, starts).T + 1e-10)
    return (logs - logs.mean(axis=0)) / (logs.std(axis=0) + 1e-6)


def sound_correlations(
    pictures: Sequence[Floats], bands: Sequence[Floats], people: Ints, seed: int = 0
) -> Floats:
    """For each clip, how well ridge regression on other people's clips predicts its bands."""
    found = np.zeros(len(pictures))
    folds = np.random.default_rng(seed).permutation(people.max() + 1)[people] % _FOLDS
    for training, test in PredefinedSplit(folds).split():
        x, y = (np.vstack([each[k] for k in training]) for each in (pictures, bands))
        model = Ridge(_SOUND_PENALTY_A_FRAME * len(x)).fit(x, y)
        for k in test:
            guess = model.predict(pictures[k])
            found[k] = np.mean(bands[k] * (guess - guess.mean(axis=0)) / (guess.std(axis=0) + 1e-9))
    return found
