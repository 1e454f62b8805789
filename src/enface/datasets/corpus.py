"""`enface.Corpus`: a prepared corpus as a sequence of arrays."""

import gc
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, overload

import numpy as np

from enface.core.arrays import Floats, Image
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.datasets.example import Example
from enface.datasets.layouts.recipe import SAMPLES_PER_FRAME
from enface.datasets.manifest import finished_rows
from enface.datasets.mouths import read_mouths
from enface.datasets.prepared import open_corpus
from enface.datasets.record import spare_poses_file
from enface.datasets.splits import split_name
from enface.face.render.views import FPS
from enface.media.audio import NoSoundError
from enface.media.video import nearest_frames

_POSE_COLUMNS = ("confidence", "yaw", "pitch", "roll")

# FFmpeg's resamplers have threads, and wait for the garbage collector. A data loader's worker
# inherits the garbage but not the threads, and would hang for ever if it collected one.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=gc.freeze)


class CorpusExample(NamedTuple):
    """One clip of t frames, at 25 a second.

    Attributes
    ----------
    mouths : uint8 ndarray, shape (t, 96, 96)
    sound : float32 ndarray, shape (640 * t,)
        Mono at 16 kHz; silence if the clip has none.
    pose, confidence : float32 ndarray, shapes (t, 3) and (t,)
        Yaw, pitch and roll in degrees, and the trust in each frame. They are NaN in a corpus of
        another tool, or of release 0.2 without the output `pose`.
    """

    name: str
    mouths: Image
    sound: Floats
    text: str
    speaker: str
    pose: Floats
    confidence: Floats


class Corpus(Sequence[CorpusExample]):
    """The clips of a prepared corpus in any layout, or those of one `split`, by name.

    Each is read from disk when it is asked for. A torch DataLoader takes it, with workers too.
    Clips without a split count as `train`.
    """

    def __init__(self, path: PathLike, *, split: str | None = None) -> None:
        corpus = open_corpus(path)
        wanted = None if split is None else split_name(split)
        self._layout = corpus.layout
        self._examples = [e for e in corpus.examples if wanted in (None, e.split or "train")]
        if not self._examples:
            raise InputError(f"{path}: has no clip in the {wanted} split")
        self._speakers = {
            row["clip"].removeprefix("./"): row["speaker"].removeprefix("./")
            for row in finished_rows(corpus.root)
        }

    def __len__(self) -> int:
        return len(self._examples)

    @overload
    def __getitem__(self, index: int) -> CorpusExample: ...

    @overload
    def __getitem__(self, index: slice) -> list[CorpusExample]: ...

    def __getitem__(self, index: int | slice) -> CorpusExample | list[CorpusExample]:
        if isinstance(index, slice):
            return list(map(self._read, self._examples[index]))
        return self._read(self._examples[index])

    def _read(self, example: Example) -> CorpusExample:
        name, mouths = example.name.removeprefix("./"), read_mouths(example.path)
        sound, poses = self._sound(example, len(mouths)), self._poses(example, len(mouths))
        speaker = self._speakers.get(name, "")
        return CorpusExample(
            name, mouths, sound, example.transcript, speaker, poses[:, 1:], poses[:, 0]
        )

    def _sound(self, example: Example, frames: int) -> Floats:
        sound = np.zeros(frames * SAMPLES_PER_FRAME, np.float32)
        with suppress(NoSoundError):
            heard = self._layout.read_sound(example)[: len(sound)]
            sound[: len(heard)] = heard
        return sound

    def _poses(self, example: Example, frames: int) -> Floats:
        """The `_POSE_COLUMNS` of the frame that is nearest to each tick."""
        path = self._layout.outputs_folder(example) / "pose.csv"
        path = path if path.exists() else example.folder / spare_poses_file(example.name)
        if not path.exists():
            return np.full((frames, len(_POSE_COLUMNS)), np.nan, np.float32)
        table = np.genfromtxt(path, delimiter=",", names=True, ndmin=1)
        rows = table[nearest_frames(table["time"], frames, FPS)]
        return np.column_stack([rows[name] for name in _POSE_COLUMNS]).astype(np.float32)
