"""The layout of mpc001/auto_avsr."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from enface.arrays import Floats, Image
from enface.datasets.example import Example
from enface.datasets.layouts import recipe
from enface.datasets.layouts.base import Lists
from enface.datasets.sounds import SAMPLE_RATE
from enface.datasets.splits import split_name
from enface.errors import InputError
from enface.files import existing_file
from enface.frontal.clip import Clip
from enface.media.audio import Sound
from enface.spelling import option


@dataclass(frozen=True)
class AutoAvsr(recipe.Recipe):
    """`dataset` is the set's name. `tokenizer` is NAME.model, with NAME_units.txt beside it."""

    dataset: str
    tokenizer: Path | None

    name = "auto-avsr"

    def __post_init__(self) -> None:
        self._encoder()

    def write_clip(self, clip: Clip, mouths: Iterator[Image], example: Example, root: Path) -> None:
        video = root / self.dataset / self._video(example)
        recipe.write_mp4_and_wav(clip, mouths, video, video.with_suffix(".wav"))

    def lists(self, examples: Sequence[Example], root: Path) -> Lists:
        dataset, encode = self.dataset, self._encoder()
        for split, clips in recipe.by_split(examples).items():
            rows = (
                f"{dataset},{self._video(clip)},{clip.frames},{encode(clip.transcript.upper())}"
                for clip in clips
            )
            yield f"labels/{dataset}_{split}_transcript_lengths_seg16s.csv", rows
            for clip in clips:
                if clip.transcript:
                    yield f"{dataset}/{_text_of(self._video(clip))}", [clip.transcript.upper()]

    def notices(self, examples: Sequence[Example]) -> Iterator[str]:
        if self.tokenizer is None:
            yield f"the manifests have no token ids; run again with {option('tokenizer')}"
        yield from recipe.transcript_notices(examples)

    @classmethod
    def read(cls, root: Path) -> Iterator[Example]:
        for labels in sorted(root.glob("labels/*_transcript_lengths_seg*.csv")):
            for dataset, video, frames, _ in recipe.list_rows(labels, ",", fields=4):
                subset = labels.name.rpartition("_transcript_")[0]
                is_named = subset.startswith(f"{dataset}_")
                split = subset[len(dataset) + 1 :] if is_named else subset.rpartition("_")[2]
                text = root / dataset / _text_of(video)
                yield Example(
                    root,
                    f"{dataset}/{video}",
                    name=video.partition("/")[2].removesuffix(".mp4"),
                    split=split_name(split),
                    transcript=" ".join(recipe.list_lines(text)) if text.exists() else "",
                    frames=recipe.listed_count(frames),
                )

    @classmethod
    def read_sound(cls, example: Example) -> Floats:
        return Sound(example.path.with_suffix(".wav")).read_mono(SAMPLE_RATE)

    def _video(self, example: Example) -> str:
        return f"{self.dataset}_video_seg16s/{example.name}.mp4"

    def _encoder(self) -> Callable[[str], str]:
        """Text to ids, which are those of the units file and not SentencePiece's own."""
        if self.tokenizer is None:
            return lambda text: ""
        pieces = recipe.load_tokenizer(self.tokenizer)
        units = existing_file(self.tokenizer.with_name(f"{self.tokenizer.stem}_units.txt"))
        rows = [line.split() for line in recipe.list_lines(units)]
        ids = {row[0]: row[-1] for row in rows if row}
        if "<unk>" not in ids or not all(map(str.isdecimal, ids.values())):
            raise InputError(
                f"{units}: expected a unit and its number on each line, <unk> among them"
            )
        return lambda text: " ".join(
            ids.get(p, ids["<unk>"]) for p in pieces.encode(text, out_type=str)
        )


def _text_of(video: str) -> str:
    return video.replace("_video_seg", "_text_seg", 1).rpartition(".")[0] + ".txt"
