"""The layout of facebookresearch/av_hubert."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from enface.arrays import Image
from enface.corpus.layouts.base import Finished, write_lines
from enface.corpus.layouts.recipe import (
    SAMPLES_PER_FRAME,
    Recipe,
    by_split,
    load_tokenizer,
    write_mp4_and_wav,
)
from enface.corpus.records import Entry
from enface.frontal.clip import Clip

# The recipe's name for the manifests of all data, whatever its hours.
_MANIFESTS = "433h_data"


@dataclass(frozen=True)
class AvHubert(Recipe):
    """The dictionary lists the units of `tokenizer`, or without one, the transcripts' words."""

    tokenizer: Path | None

    centring_frames: ClassVar[int] = 1

    def __post_init__(self) -> None:
        if self.tokenizer is not None:
            load_tokenizer(self.tokenizer)

    def write_clip(self, clip: Clip, mouths: Iterator[Image], entry: Entry, root: Path) -> None:
        write_mp4_and_wav(clip, mouths, *_paths(root, entry))

    def finish(self, finished: Finished, root: Path) -> None:
        splits = by_split(finished)
        for split, clips in splits.items():
            stem = root / _MANIFESTS / ("valid" if split == "val" else split)
            rows = [(e.name, *_paths(root, e), n, n * SAMPLES_PER_FRAME) for e, n in clips]
            write_lines(
                stem.with_suffix(".tsv"), ["/", *("\t".join(map(str, row)) for row in rows)]
            )
            write_lines(stem.with_suffix(".wrd"), (entry.transcript.lower() for entry, _ in clips))

        clips = [clip for split in splits.values() for clip in split]
        write_lines(root / "file.list", (entry.name for entry, _ in clips))
        write_lines(root / "label.list", (entry.transcript.lower() for entry, _ in clips))
        write_lines(root / "nframes.video", (str(frames) for _, frames in clips))
        write_lines(
            root / "nframes.audio", (str(frames * SAMPLES_PER_FRAME) for _, frames in clips)
        )

        units = Counter(word for entry, _ in clips for word in entry.transcript.lower().split())
        if self.tokenizer is not None:
            pieces = load_tokenizer(self.tokenizer)
            # fairseq adds the special symbols itself, and refuses them twice.
            plain = (
                k for k in range(len(pieces)) if not (pieces.is_control(k) or pieces.is_unknown(k))
            )
            units = Counter(map(pieces.id_to_piece, plain))
        write_lines(
            root / _MANIFESTS / "dict.wrd.txt", (f"{u} {n}" for u, n in units.most_common())
        )


def _paths(root: Path, entry: Entry) -> tuple[Path, Path]:
    return root / "video" / f"{entry.name}.mp4", root / "audio" / f"{entry.name}.wav"
