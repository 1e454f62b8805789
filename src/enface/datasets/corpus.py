"""`enface.Corpus`: a prepared corpus as a sequence of arrays."""

import copy
import gc
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np

from enface.core.arrays import Floats, Image
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.datasets.clip_info import ClipInfo, clip_info
from enface.datasets.example import Example
from enface.datasets.layouts.recipe import SAMPLES_PER_FRAME
from enface.datasets.manifest import finished_rows
from enface.datasets.mouths import read_mouths
from enface.datasets.prepared import open_corpus
from enface.datasets.record import spare_poses_file
from enface.datasets.splits import split_name
from enface.datasets.timings import TIMINGS, read_word_times
from enface.face.render.views import FPS
from enface.media.audio import NoSoundError
from enface.media.video import Video, nearest_frames
from enface.text.words import TimedWord

if TYPE_CHECKING:
    import torch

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
    crop : uint8 ndarray, shape (t, size, size, 3)
        RGB. It is empty unless it is asked for. Then `mouths` is empty if the corpus has none.
    """

    name: str
    mouths: Image
    sound: Floats
    text: str
    speaker: str
    pose: Floats
    confidence: Floats
    crop: Image

    def __repr__(self) -> str:
        return f"CorpusExample({self.name!r}, {len(self.pose)} frames, text={self.text!r})"


class CorpusBatch(NamedTuple):
    """Several examples as torch tensors, each padded with zeros to the longest.

    The fields are those of `CorpusExample`, with the batch first. `lengths` are in frames.
    """

    name: list[str]
    mouths: "torch.Tensor"
    sound: "torch.Tensor"
    text: list[str]
    speaker: list[str]
    pose: "torch.Tensor"
    confidence: "torch.Tensor"
    crop: "torch.Tensor"
    lengths: "torch.Tensor"

    def __repr__(self) -> str:
        return f"CorpusBatch({len(self.name)} examples of up to {self.pose.shape[1]} frames)"


class Corpus(Sequence[CorpusExample]):
    """A prepared corpus in any layout, as a sequence of clips in order of name.

    Each clip is read from disk when it is asked for, by its number or its name. A torch DataLoader
    takes a corpus, also with workers.

    Parameters
    ----------
    path
        The corpus's folder.
    split
        Use only the clips of this split. Clips without a split count as `train`.
    crop
        Give each example its `crop` too, which is the unwarped square around the whole head.

    Attributes
    ----------
    clips : list of ClipInfo
        What the manifest says of each clip. Reading it decodes nothing.
    """

    def __init__(self, path: PathLike, *, split: str | None = None, crop: bool = False) -> None:
        corpus = open_corpus(path)
        wanted = None if split is None else split_name(split)
        self._root, self._layout, self._has_crop = corpus.root, corpus.layout, crop
        self._examples = [e for e in corpus.examples if wanted in (None, e.split or "train")]
        if not self._examples:
            raise InputError(f"{path}: has no clip in the {wanted} split")
        if crop and not self._crop_path(self._examples[0]).exists():
            raise InputError(f"{path}: has no crops; prepare it with `outputs='crop'`")
        first = self._examples[0]
        if not crop and not first.path.exists() and self._crop_path(first).exists():
            raise InputError(f"{path}: has crops and no mouth views; give `crop=True`")
        rows = {row["clip"].removeprefix("./"): row for row in finished_rows(corpus.root)}
        self.clips = [clip_info(e, rows.get(e.name.removeprefix("./"))) for e in self._examples]

    def __repr__(self) -> str:
        return f"Corpus({str(self._root)!r}, {len(self)} clip{'s' * (len(self) != 1)})"

    def __len__(self) -> int:
        return len(self._examples)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._numbers

    @overload
    def __getitem__(self, index: int | str) -> CorpusExample: ...

    @overload
    def __getitem__(self, index: slice) -> list[CorpusExample]: ...

    def __getitem__(self, index: int | str | slice) -> CorpusExample | list[CorpusExample]:
        if isinstance(index, slice):
            return [self._read(number) for number in range(len(self))[index]]
        return self._read(self._number(index))

    @cached_property
    def lengths(self) -> list[int]:
        """Each clip's frames, for batching by length. Only a clip that no list gives is decoded."""
        return [
            clip.frames or (self._layout.fps and example.frames) or len(read_mouths(example.path))
            for clip, example in zip(self.clips, self._examples, strict=True)
        ]

    def word_times(self, index: int | str) -> tuple[TimedWord, ...]:
        """A clip's words, in seconds since its first frame; none if they are not timed."""
        return self._word_times.get(self.clips[self._number(index)].name, ())

    def filter(self, is_wanted: Callable[[ClipInfo], bool]) -> "Corpus":
        """The clips for whose `ClipInfo` a function is true, as a corpus of their own."""
        part, wanted = copy.copy(self), list(map(is_wanted, self.clips))
        part._examples = list(compress(self._examples, wanted))
        part.clips = list(compress(self.clips, wanted))
        for cached in ("lengths", "_numbers"):
            vars(part).pop(cached, None)
        return part

    @staticmethod
    def collate(examples: Sequence[CorpusExample]) -> CorpusBatch:
        """For a DataLoader's `collate_fn`."""
        import torch
        from torch.nn.utils.rnn import pad_sequence

        columns: list[Any] = [
            list(values)
            if isinstance(values[0], str)
            else pad_sequence(list(map(torch.from_numpy, values)), batch_first=True)
            for values in zip(*examples, strict=True)
        ]
        return CorpusBatch._make([*columns, torch.tensor([len(e.pose) for e in examples])])

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {clip.name: number for number, clip in enumerate(self.clips)}

    @cached_property
    def _word_times(self) -> dict[str, tuple[TimedWord, ...]]:
        return read_word_times(path) if (path := self._root / TIMINGS).exists() else {}

    def _number(self, index: int | str) -> int:
        return self._numbers[index] if isinstance(index, str) else index

    def _crop_path(self, example: Example) -> Path:
        return self._layout.outputs_folder(example) / "crop.mp4"

    def _read(self, number: int) -> CorpusExample:
        example, clip = self._examples[number], self.clips[number]
        crop = mouths = np.zeros((0, 0, 0), np.uint8)
        if self._has_crop:
            crop = np.array([frame.pixels for frame in Video(self._crop_path(example), fps=FPS)])
        if example.path.exists() or not self._has_crop:
            mouths = read_mouths(example.path)
        frames = len(mouths) or len(crop)
        sound, poses = self._sound(example, frames), self._poses(example, frames)
        return CorpusExample(
            clip.name, mouths, sound, clip.text, clip.speaker, poses[:, 1:], poses[:, 0], crop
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
