"""The layout of mpc001/Lipreading_using_Temporal_Convolutional_Networks, made for LRW."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats, Image
from enface.core.errors import InputError
from enface.core.storage import read_npz
from enface.datasets.example import Example
from enface.datasets.layouts.base import ListContext, ListParts
from enface.datasets.layouts.recipe import Recipe, sound_blocks
from enface.datasets.manifest import finished_rows
from enface.datasets.splits import SPLITS, split_name
from enface.face.geometry.sampling import grey
from enface.face.render.views import FPS
from enface.text.cues import sidecar
from enface.text.tokenizer import Tokenizer

_LONGEST_SECONDS = 60
_LABELS = "labels.txt"


@dataclass(frozen=True)
class Lrw(Recipe):
    """A clip's word is its one-word transcript, or else the first folder of its path."""

    name = "lrw"
    is_by_word = True

    def wanted_name(self, example: Example) -> str:
        *folders, stem = super().wanted_name(example).split("/")
        transcript, split = example.transcript, example.split
        word = transcript.upper() if len(transcript.split()) == 1 else "".join(folders[:1])
        return f"{_folder_name(word)}/{split or 'train'}/{stem}" if word else stem

    def part_name(self, example: Example, part: str, word: str) -> str:
        if not word:
            return f"{example.name}_{part}"
        stem = f"{example.name}_{part}".replace("/", "_")
        return f"{_folder_name(word.upper())}/{example.split or 'train'}/{stem}"

    def name_in_split(self, name: str, split: str) -> str:
        word, *rest = name.split("/")
        return f"{word}/{split or 'train'}/{rest[1]}" if len(rest) == 2 else name

    def name_without_split(self, name: str) -> str:
        word, *rest = name.split("/")
        return f"{word}/{rest[1]}" if len(rest) == 2 else name

    def write_clip(self, clip: Clip, mouths: Iterator[Image], example: Example, root: Path) -> None:
        assert clip.video is not None
        if "/" not in example.name:
            raise InputError(
                "has no word; put it in a folder WORD/train/, or give a one-word transcript"
            )
        if clip.times[-1] > _LONGEST_SECONDS:
            raise InputError(
                f"is longer than {_LONGEST_SECONDS} s, and this layout is for single words"
            )
        video, audio = (root / tree / f"{example.name}.npz" for tree in ("", "_audio"))
        annotation = root / "_annotations" / f"{example.name}.txt"
        for path in (video, audio, annotation):
            path.parent.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(video, data=np.array([grey(m) for m in mouths]))
        np.savez_compressed(audio, data=np.concatenate(list(sound_blocks(clip)), axis=1)[0])
        own = sidecar(clip.video.path)
        if own is not None and b"Duration:" in own.read_bytes():
            shutil.copyfile(own, annotation)
        else:
            # Training reads the word's length from line 5, and never crops into it.
            word, seconds = example.name.partition("/")[0], len(clip.times) / FPS
            lines = f"-\n-\n-\nText: {word}\nDuration: {seconds:.2f} seconds\n"
            annotation.write_text(lines, encoding="utf-8", newline="\n")

    def list_parts(self, clips: Sequence[Example], context: ListContext) -> ListParts:
        return ListParts({_LABELS: sorted({clip.name.partition("/")[0] for clip in clips})})

    def fixed_lists(self, tokenizer: Tokenizer | None, *, is_trained: bool) -> dict[str, bytes]:
        return {_LABELS: b""}

    def joined(self, name: str, parts: Iterable[bytes]) -> Iterable[bytes]:
        """Each word once."""
        return sorted({line for part in parts for line in part.splitlines(keepends=True)})

    @classmethod
    def read(cls, root: Path) -> Iterator[Example]:
        # The tree may still hold clips whose source is gone, or has since failed.
        listed = {row["clip"].removeprefix("./") for row in finished_rows(root)}
        for path in root.glob("*/*/[!.]*.npz"):
            word, split, _ = parts = path.relative_to(root).parts
            name = "/".join(parts).removesuffix(".npz")
            if name in listed or (split in SPLITS and not listed and path.name != "track.npz"):
                yield Example(root, f"{name}.npz", name=name, split=split, transcript=word)

    @classmethod
    def read_sound(cls, example: Example) -> Floats:
        path = example.folder / "_audio" / example.file
        samples = read_npz(path, expected="a clip's sound").get("data")
        if samples is None or samples.ndim != 1 or samples.dtype.kind not in "fi":
            raise InputError(f"{path}: has no samples in an array named data")
        return samples.astype(np.float32)


def _folder_name(word: str) -> str:
    return "".join(c if c.isalnum() or c in "'-" else "_" for c in word)


def word_of_path(file: str) -> str:
    """The word of a raw video in LRW's own folders, WORD/split/clip.mp4, if it is in such."""
    word, *rest = file.split("/")
    return word if len(rest) == 2 and split_name(rest[0]) in SPLITS else ""
