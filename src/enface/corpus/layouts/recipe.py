"""What the lip-reading recipes share: 25 fps, 16 kHz, and a crop that follows the lips."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from enface.arrays import Floats, Image
from enface.corpus.layouts.base import Finished, Layout, Watch
from enface.corpus.records import Entry
from enface.errors import InputError
from enface.files import existing_file
from enface.frontal.clip import Clip
from enface.frontal.motion import Motion
from enface.frontal.outputs import file_names, write_outputs
from enface.media.audio import NoSoundError, Sound, write_sound
from enface.media.writer import VideoWriter

SAMPLE_RATE, SAMPLES_PER_FRAME = 16000, 640
EXTRAS_FOLDER = "_extras"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe(Layout):
    """Any `outputs` that are asked for go in `_extras/`, beside the recipe's own files."""

    fps: ClassVar[int | None] = 25
    centring_frames: ClassVar[int] = 13
    """The crop is centred on the lips' mean position over this many frames."""

    def wanted_name(self, source: str, split: str, transcript: str) -> str:
        # The recipes split their lists at commas, tabs, colons and line breaks, and never quote.
        name = super().wanted_name(source, split, transcript)
        return "".join(c if c.isprintable() and c not in ",:" else "_" for c in name).strip()

    def write(self, clip: Clip, motion: Motion, entry: Entry, root: Path, watch: Watch) -> None:
        def mouths() -> Iterator[Image]:
            centres = smoothed_centres(motion.mouth_centres, self.centring_frames)
            for frame, views in clip.views(motion, ["mouth"], mouth_centres=centres):
                watch(frame, views.pixels["mouth"])
                yield views.pixels["mouth"]

        self.write_clip(clip, mouths(), entry, root)
        if self.outputs:
            names = file_names(self.outputs, photo=False)
            write_outputs(clip, motion, root / EXTRAS_FOLDER / entry.name, names)

    def write_clip(self, clip: Clip, mouths: Iterator[Image], entry: Entry, root: Path) -> None:
        """Write one clip in the recipe's own form."""
        raise NotImplementedError


def smoothed_centres(centres: Floats, frames: int) -> Floats:
    """A centred moving mean of (t, 2) positions, narrower near the ends. Gaps are interpolated."""
    ticks, known = np.arange(len(centres)), np.flatnonzero(np.isfinite(centres[:, 0]))
    whole = np.column_stack([np.interp(ticks, known, axis) for axis in centres[known].T])
    sums = np.vstack([np.zeros(2), whole.cumsum(axis=0)])
    reach = np.minimum(np.minimum(ticks, ticks[::-1]), frames // 2)
    return (sums[ticks + reach + 1] - sums[ticks - reach]) / (2 * reach + 1)[:, None]


def sound_blocks(clip: Clip) -> Iterator[Floats]:
    """Mono sound with exactly 640 samples a frame; silence if the clip has none."""
    assert clip.video is not None
    try:
        sound = Sound(clip.video.path)
    except NoSoundError:
        return (np.zeros((1, SAMPLES_PER_FRAME), np.float32) for _ in clip.times)
    length = len(clip.times) * SAMPLES_PER_FRAME
    return sound.blocks(rate=SAMPLE_RATE, layout="mono", start=clip.video.start, length=length)


def write_mp4_and_wav(clip: Clip, mouths: Iterator[Image], mp4: Path, wav: Path) -> None:
    """The mouth as a silent colour video, and the sound beside it."""
    assert clip.video is not None
    mp4.parent.mkdir(parents=True, exist_ok=True)
    with VideoWriter(mp4, (96, 96), clip.video.rate) as writer:
        for mouth in mouths:
            writer.write(mouth)
    write_sound(wav, sound_blocks(clip), rate=SAMPLE_RATE, layout="mono")


def by_split(finished: Finished) -> dict[str, list[tuple[Entry, int]]]:
    """Clips and their frame counts for a recipe's manifests; those with no split go in `train`.

    Where others have a transcript, a clip without one is left out: it would train on no words.
    """
    clips = [(e, outcome.frames) for e, outcome in finished()]
    labelled = [clip for clip in clips if clip[0].transcript]
    if len(labelled) < len(clips):
        fate = "are left out of the recipe's manifests" if labelled else "are listed with no words"
        logger.warning("%d clips have no transcript, and %s", len(clips) - len(labelled), fate)
    splits: dict[str, list[tuple[Entry, int]]] = {"train": [], "val": [], "test": []}
    for clip in labelled or clips:
        splits.setdefault(clip[0].split or "train", []).append(clip)
    return splits


def load_tokenizer(path: Path) -> Any:
    """A SentencePiece model."""
    from sentencepiece import SentencePieceProcessor

    try:
        return SentencePieceProcessor(model_proto=existing_file(path).read_bytes())
    except RuntimeError as error:
        raise InputError(f"{path}: is not a SentencePiece .model file") from error
