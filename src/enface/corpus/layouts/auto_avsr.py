"""The layout of mpc001/auto_avsr."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from enface.arrays import Image
from enface.corpus.layouts.base import Finished, write_lines
from enface.corpus.layouts.recipe import Recipe, by_split, load_tokenizer, write_mp4_and_wav
from enface.corpus.records import Entry
from enface.errors import InputError
from enface.files import existing_file
from enface.frontal.clip import Clip

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class AutoAvsr(Recipe):
    """`dataset` is the set's name. `tokenizer` is NAME.model, with NAME_units.txt beside it."""

    dataset: str
    tokenizer: Path | None

    def __post_init__(self) -> None:
        self._encoder()

    def write_clip(self, clip: Clip, mouths: Iterator[Image], entry: Entry, root: Path) -> None:
        folder = root / self.dataset / f"{self.dataset}_video_seg16s"
        write_mp4_and_wav(clip, mouths, folder / f"{entry.name}.mp4", folder / f"{entry.name}.wav")

    def finish(self, finished: Finished, root: Path) -> None:
        name, encode = self.dataset, self._encoder()
        if self.tokenizer is None:
            logger.warning(
                "the manifests have no token ids; to add them, run again with --tokenizer"
            )
        for split, clips in by_split(finished).items():
            rows = (
                f"{name},{name}_video_seg16s/{entry.name}.mp4,{frames},{encode(entry.transcript.upper())}"
                for entry, frames in clips
            )
            write_lines(root / "labels" / f"{name}_{split}_transcript_lengths_seg16s.csv", rows)
            for entry, _ in clips:
                path = root / name / f"{name}_text_seg16s" / f"{entry.name}.txt"
                text = entry.transcript.upper()
                if text and not (path.exists() and path.read_bytes() == f"{text}\n".encode()):
                    write_lines(path, [text])

    def _encoder(self) -> Callable[[str], str]:
        """Text to ids, which are those of the units file and not SentencePiece's own."""
        if self.tokenizer is None:
            return lambda text: ""
        pieces = load_tokenizer(self.tokenizer)
        units = existing_file(self.tokenizer.with_name(f"{self.tokenizer.stem}_units.txt"))
        rows = [line.split() for line in units.read_text("utf-8-sig", "replace").splitlines()]
        ids = {row[0]: row[-1] for row in rows if row}
        if "<unk>" not in ids or not all(map(str.isdecimal, ids.values())):
            raise InputError(
                f"{units}: expected a unit and its number on each line, <unk> among them"
            )
        return lambda text: " ".join(
            ids.get(p, ids["<unk>"]) for p in pieces.encode(text, out_type=str)
        )
