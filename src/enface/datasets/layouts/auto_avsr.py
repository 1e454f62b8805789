"""The layout of mpc001/auto_avsr."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from enface.clip import Clip
from enface.core.arrays import Floats, Image
from enface.datasets.example import Example
from enface.datasets.layouts import recipe
from enface.datasets.layouts.base import Lists
from enface.datasets.sounds import SAMPLE_RATE
from enface.datasets.splits import split_name
from enface.face.render.settings import AUTO_AVSR_ZOOM
from enface.media.audio import Sound
from enface.text.tokenizer import Units, train_pieces

# Where the recipe looks for its tokenizer, in its own folder.
_TOKENIZER, _PIECES = "spm/unigram/unigram5000", 5000
# Its loaders assert that no clip has more frames.
_MOST_FRAMES = {"train": 1600, "val": 1000}


@dataclass(frozen=True)
class AutoAvsr(recipe.Recipe):
    """`dataset` is the set's name. `tokenizer` is NAME.model, with NAME_units.txt beside it."""

    dataset: str
    tokenizer: Path | None

    name = "auto-avsr"
    zoom = AUTO_AVSR_ZOOM
    longest_seconds = 16.0

    def __post_init__(self) -> None:
        if self.tokenizer is not None:
            Units.load(self.tokenizer)

    def write_clip(self, clip: Clip, mouths: Iterator[Image], example: Example, root: Path) -> None:
        video = root / self.dataset / self._video(example)
        recipe.write_mp4_and_wav(clip, mouths, video, video.with_suffix(".wav"))

    def lists(self, examples: Sequence[Example], root: Path) -> Lists:
        dataset, splits = self.dataset, recipe.by_split(list(filter(_fits, examples)))
        texts = [recipe.label(clip).upper() for clip in splits["train"] + splits["val"]]

        @cache
        def trained() -> bytes:
            return train_pieces(texts, _PIECES)

        @cache
        def units() -> Units:
            return Units.load(self.tokenizer) if self.tokenizer else Units.of(trained())

        def unit_lines() -> Iterator[str]:
            yield from (f"{name} {number}" for number, name in enumerate(units().names, 1))

        def ids(clip: Example) -> str:
            can_encode = clip.words and (self.tokenizer or any(texts))
            return " ".join(map(str, units().encode(recipe.label(clip)))) if can_encode else ""

        for split, clips in splits.items():
            rows = (f"{dataset},{self._video(clip)},{clip.frames},{ids(clip)}" for clip in clips)
            yield f"labels/{dataset}_{split}_transcript_lengths_seg16s.csv", rows
        for clip in examples:
            if clip.words:
                yield f"{dataset}/{_text_of(self._video(clip))}", [recipe.label(clip).upper()]
        if self.tokenizer is None and any(texts):
            yield f"{_TOKENIZER}.model", trained
            yield f"{_TOKENIZER}_units.txt", unit_lines()

    def notices(self, examples: Sequence[Example]) -> Iterator[str]:
        if self.tokenizer is None and any(example.words for example in examples):
            yield (
                f"the token ids are those of a new tokenizer, {_TOKENIZER}.model; to fine-tune a "
                f"published model, run again with its own as `tokenizer`"
            )
        if long := sum(not _fits(example) for example in examples):
            yield (
                f"{long} clips are longer than the recipe takes, and are left out of its "
                "manifests; "
                f"give word times, or use `segment=True`"
            )
        yield from recipe.transcript_notices(examples)
        if self.tokenizer:
            yield from recipe.unknown_notices(examples, Units.load(self.tokenizer).has_unknown)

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


def _fits(clip: Example) -> bool:
    return clip.frames <= _MOST_FRAMES.get(clip.split or "train", clip.frames)


def _text_of(video: str) -> str:
    return video.replace("_video_seg", "_text_seg", 1).rpartition(".")[0] + ".txt"
