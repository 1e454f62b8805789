"""The layout of mpc001/Lipreading_using_Temporal_Convolutional_Networks, made for LRW."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from enface.arrays import Image
from enface.corpus.layouts.base import Finished, write_lines
from enface.corpus.layouts.recipe import Recipe, sound_blocks
from enface.corpus.records import Entry
from enface.corpus.transcripts import sidecar
from enface.errors import InputError
from enface.frontal.clip import Clip

_LONGEST_SECONDS = 60


@dataclass(frozen=True)
class Lrw(Recipe):
    """A clip's word is its one-word transcript, or else the first folder of its path."""

    def wanted_name(self, source: str, split: str, transcript: str) -> str:
        *folders, stem = super().wanted_name(source, split, transcript).split("/")
        word = transcript.upper() if len(transcript.split()) == 1 else "".join(folders[:1])
        word = "".join(c if c.isalnum() or c in "'-" else "_" for c in word)
        return f"{word}/{split or 'train'}/{stem}" if word else stem

    def write_clip(self, clip: Clip, mouths: Iterator[Image], entry: Entry, root: Path) -> None:
        assert clip.video is not None
        if "/" not in entry.name:
            raise InputError(
                "has no word; put it in a folder WORD/train/, or give a one-word transcript"
            )
        if clip.times[-1] > _LONGEST_SECONDS:
            raise InputError(
                f"is longer than {_LONGEST_SECONDS} s, and this layout is for single words"
            )
        video, audio = (root / tree / f"{entry.name}.npz" for tree in ("", "_audio"))
        annotation = root / "_annotations" / f"{entry.name}.txt"
        for path in (video, audio, annotation):
            path.parent.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(
            video, data=np.array([cv2.cvtColor(m, cv2.COLOR_RGB2GRAY) for m in mouths])
        )
        np.savez_compressed(audio, data=np.concatenate(list(sound_blocks(clip)), axis=1)[0])
        own = sidecar(clip.video.path)
        if own is not None and b"Duration:" in own.read_bytes():
            shutil.copyfile(own, annotation)
        else:
            # Training reads the word's length from line 5, and never crops into it.
            word, seconds = entry.name.partition("/")[0], len(clip.times) / 25
            write_lines(
                annotation, ["-", "-", "-", f"Text: {word}", f"Duration: {seconds:.2f} seconds"]
            )

    def finish(self, finished: Finished, root: Path) -> None:
        write_lines(root / "labels.txt", sorted({e.name.partition("/")[0] for e, _ in finished()}))
