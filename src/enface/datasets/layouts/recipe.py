"""What the lip-reading recipes share: 25 fps, 16 kHz, and a crop that follows the lips."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats, Image
from enface.core.errors import InputError
from enface.core.tables import read_text
from enface.datasets.example import Example
from enface.datasets.layouts.base import Layout, ListContext, ListParts, Watch
from enface.datasets.sounds import SAMPLE_RATE
from enface.face.render.settings import RECIPE_CENTRING
from enface.face.render.views import FPS
from enface.face.tracking.motion import Motion
from enface.media.encoding import write_sound
from enface.media.writer import VideoWriter
from enface.text.tokenizer import Tokenizer

SAMPLES_PER_FRAME = SAMPLE_RATE // FPS
UNKNOWN_PIECES = "the tokenizer turns parts of the words of {clips} into <unk>, such as {names}"


@dataclass(frozen=True)
class Recipe(Layout):
    """Any `outputs` that are asked for go in `_extras/`, beside the recipe's own files."""

    fps = FPS
    centring = RECIPE_CENTRING
    outputs_prefix = "_extras"

    def wanted_name(self, example: Example) -> str:
        # The recipes split their lists at commas, tabs, colons and line breaks, and never quote.
        if not (name := example.name).isprintable():
            name = "".join(letter if letter.isprintable() else "_" for letter in name)
        return name.replace(",", "_").replace(":", "_").replace("\\", "_").strip()

    def write(self, clip: Clip, motion: Motion, example: Example, root: Path, watch: Watch) -> None:
        """Write one clip's files under `root`, showing each mouth view to `watch`."""

        def mouths() -> Iterator[Image]:
            for frame, views in clip.views(motion, "mouth", faces_only=True):
                watch(frame, views.pixels["mouth"])
                yield views.pixels["mouth"]

        self.write_clip(clip, mouths(), example, root)

    @classmethod
    def is_mouths(cls, file: str) -> bool:
        is_aside = file.startswith((f"{cls.outputs_prefix}/", "_audio/"))
        return file.endswith((".mp4", ".npz")) and not is_aside

    @abstractmethod
    def write_clip(self, clip: Clip, mouths: Iterator[Image], example: Example, root: Path) -> None:
        """Write one clip in the recipe's own form."""


@dataclass(frozen=True)
class SentenceRecipe(Recipe):
    """A recipe whose labels are sentences, which a SentencePiece model cuts into pieces."""

    def spelled(self, label: str) -> str:
        """A lower-case label as the tokenizer takes it."""
        return label

    @abstractmethod
    def train_tokenizer(self, labels: Sequence[str]) -> Tokenizer:
        """A new tokenizer for `spelled` labels."""

    @abstractmethod
    def read_tokenizer(self, path: Path) -> Tokenizer:
        """The tokenizer of a .model file."""


def sound_blocks(clip: Clip) -> Iterator[Floats]:
    """Mono sound with exactly 640 samples a frame; silence if the clip has none."""
    length = len(clip.times) * SAMPLES_PER_FRAME
    if clip._speech is not None:
        return clip._speech.blocks(rate=SAMPLE_RATE, mono=True, length=length)
    return (np.zeros((1, SAMPLES_PER_FRAME), np.float32) for _ in clip.times)


def write_mp4_and_wav(clip: Clip, mouths: Iterator[Image], mp4: Path, wav: Path) -> None:
    """The mouth as a silent colour video, and the sound beside it."""
    assert clip.video is not None
    mp4.parent.mkdir(parents=True, exist_ok=True)
    with VideoWriter(mp4, (96, 96), clip.video.rate) as writer:
        for mouth in mouths:
            writer.write(mouth)
    write_sound(wav, sound_blocks(clip), rate=SAMPLE_RATE, layout="mono")


def labelled(
    clips: Sequence[Example], context: ListContext, parts: ListParts
) -> Iterator[tuple[Example, str]]:
    """The clips for a recipe's manifests, with their words in lower case and without punctuation.

    Where others have a transcript, a clip without one is left out: it would train on no words.
    """
    fate = "left out of the recipe's manifests" if context.has_labels else "listed with no words"
    for clip in clips:
        if not (label := " ".join(clip.words)):
            parts.notices[f"there is no transcript for {{clips}}, {fate}"].append(clip.name)
        if label or not context.has_labels:
            yield clip, label


def list_lines(path: Path) -> list[str]:
    """The lines of one of a recipe's lists."""
    text = read_text(path)
    return text.removesuffix("\n").split("\n") if text else []


def list_rows(path: Path, separator: str, *, fields: int, skip: int = 0) -> Iterator[list[str]]:
    """The rows of a recipe's manifest, which has no header."""
    for number, line in enumerate(list_lines(path)[skip:], skip + 1):
        if len(cells := line.split(separator)) == fields:
            yield cells
        elif line.strip():
            raise InputError(f"{path}, line {number}: expected {fields} fields, not {len(cells)}")


def listed_count(text: str) -> int:
    """A manifest's number of frames, or 0 if it gives none."""
    return int(text) if text.isdecimal() else 0
