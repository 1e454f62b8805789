"""The teacher: a linear map from a large speech model, which knows articulation, to the lips.

A few minutes of video are enough to fit it. It then gives lips to speech that was never filmed.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.linalg
import torch
from scipy.ndimage import gaussian_filter1d

from enface.core.arrays import Floats
from enface.core.errors import InputError
from enface.core.progress import Progress
from enface.core.storage import load_arrays, save_arrays
from enface.datasets.audiovisual import TrainingClip
from enface.text.recognition.models import WAV2VEC, pretrained, require_transcribe_extra
from enface.timeline.sync.predictor import DIRECTIONS
from enface.timeline.sync.spectrum import FRAME_RATE, HOP, RATE

# Later layers know more of the words and less of the lips.
_LAYER = 3
_FIRST_FRAME_SECONDS = 0.0125
# Lips lead the sound, so a frame's lips are read from it and from the one 80 ms later.
_FRAMES_AHEAD = 4
# What changes more slowly than this many frames is the face's or the voice's own.
_SLOW_FRAMES = 12
# Both ridges are shares of the mean variance. On the validation set, the results hardly depend on
# them.
_SOUND_RIDGE = 0.7
_LIP_RIDGE = 0.05
_PIECE_SAMPLES = 30 * RATE


class SpeechModel:
    """The first layers of wav2vec 2.0, from the model hub or from a folder."""

    def __init__(self, name: str = WAV2VEC) -> None:
        require_transcribe_extra("the teacher")
        self._model = pretrained("Wav2Vec2Model", name)
        self._model.encoder.layers = self._model.encoder.layers[:_LAYER]

    @torch.inference_mode()
    def hidden_states(self, samples: Floats) -> Floats:
        """(frames, 768), of at most half a minute of 16 kHz sound."""
        standard = (samples - samples.mean()) / (samples.std() + 1e-7)
        return self._model(torch.from_numpy(standard)[None]).last_hidden_state[0].numpy()

    def states_on_clock(self, samples: Floats) -> Floats:
        """Those of any length of sound, less their mean, a frame every `HOP` samples from 0."""
        pieces = np.array_split(
            np.arange(len(samples) // HOP + 1), -(-len(samples) // _PIECE_SAMPLES)
        )
        parts = []
        for frames in pieces:
            states = self.hidden_states(samples[frames[0] * HOP : (frames[-1] + 1) * HOP])
            places = (frames - frames[0] - _FIRST_FRAME_SECONDS * FRAME_RATE).clip(
                0, len(states) - 1
            )
            before, share = places.astype(int), (places % 1).astype(np.float32)[:, None]
            after = np.minimum(before + 1, len(states) - 1)
            parts.append((1 - share) * states[before] + share * states[after] - states.mean(axis=0))
        return np.concatenate(parts)


@dataclass(frozen=True)
class Teacher:
    """`weights` carry stacked states to lips. `directions` are their best canonical directions."""

    speech_model: SpeechModel
    weights: Floats
    directions: Floats

    def lips(self, samples: Floats) -> Floats:
        """(frames, 8) measures, about the speaker's mean, for clean 16 kHz speech."""
        return _with_future(self.speech_model.states_on_clock(samples)) @ self.weights

    def cached_lips(self, samples: Floats, cache: Path) -> Floats:
        """`lips`, kept in a folder: an hour of speech takes ten minutes of a core."""
        digest = hashlib.sha256(self.weights.round(4).tobytes() + samples.tobytes()).hexdigest()
        path = cache / f"{digest[:32]}.npz"
        with suppress(InputError):  # it is not there yet, or is damaged
            return load_arrays(path, kind="lip cache", version=1, required=["lips"])["lips"]
        lips = self.lips(samples)
        save_arrays(path, {"lips": lips}, kind="lip cache", version=1)
        return lips


def fit_teacher(
    speech_model: SpeechModel, clips: Sequence[TrainingClip], progress: Progress
) -> Teacher:
    """Ridge regression on filmed clips. A person counts by the root of their number of clips."""
    counts, moments = Counter(clip.person for clip in clips), np.zeros(())
    for done, clip in enumerate(clips, 1):
        states = _with_future(speech_model.states_on_clock(clip.samples))
        both = np.hstack([states, clip.bridged_features(FRAME_RATE, len(states))])
        both = (both - gaussian_filter1d(both, _SLOW_FRAMES, axis=0))[::2]  # as the video's frames
        moments = moments + both.T @ both / counts[clip.person] ** 0.5
        progress("fitting the teacher", done, len(clips))
    sound, lips = slice(states.shape[1]), slice(states.shape[1], None)
    moments = moments / sum(len(c.samples) / HOP / 2 / counts[c.person] ** 0.5 for c in clips)
    weights = np.linalg.solve(_ridged(moments[sound, sound], _SOUND_RIDGE), moments[sound, lips])
    explained, total = moments[lips, sound] @ weights, _ridged(moments[lips, lips], _LIP_RIDGE)
    directions = scipy.linalg.eigh((explained + explained.T) / 2, total)[1][:, ::-1]
    return Teacher(speech_model, weights.astype(np.float32), directions[:, :DIRECTIONS].copy())


def _with_future(states: Floats) -> Floats:
    ahead = np.minimum(np.arange(len(states)) + _FRAMES_AHEAD, len(states) - 1)
    return np.hstack([states, states[ahead]])


def _ridged(covariance: Floats, share: float) -> Floats:
    return covariance + share * covariance.diagonal().mean() * np.eye(len(covariance))
