"""The layout of mpc001/auto_avsr."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from enface.clip import Clip
from enface.core.arrays import Floats, Image
from enface.core.tables import unguarded
from enface.datasets.example import Example
from enface.datasets.layouts import recipe
from enface.datasets.layouts.base import ListContext, ListParts
from enface.datasets.manifest import finished_rows
from enface.datasets.sounds import SAMPLE_RATE
from enface.datasets.splits import SPLITS, split_name
from enface.face.render.settings import AUTO_AVSR_ZOOM
from enface.media.audio import Sound
from enface.text.tokenizer import UNKNOWN, Tokenizer, Units, train_pieces, units_file
from enface.text.words import split_words

_PIECES = 5000
# Its loaders assert that no clip has more frames.
_MOST_FRAMES = {"train": 1600, "val": 1000}
_TOO_LONG = (
    "the manifests leave out {clips} longer than the recipe takes; "
    "give word times, or use `segment=True`"
)


@dataclass(frozen=True)
class AutoAvsr(recipe.SentenceRecipe):
    """`dataset` is the set's name."""

    dataset: str

    name = "auto-avsr"
    zoom = AUTO_AVSR_ZOOM
    longest_seconds = 16.0
    tokenizer_file = "spm/unigram/unigram5000.model"  # as in the recipe's own folder

    def write_clip(self, clip: Clip, mouths: Iterator[Image], example: Example, root: Path) -> None:
        video = root / self.dataset / self._video(example.name)
        recipe.write_mp4_and_wav(clip, mouths, video, video.with_suffix(".wav"))

    def spelled(self, label: str) -> str:
        return label.upper()

    def train_tokenizer(self, labels: Sequence[str]) -> Tokenizer:
        model = train_pieces(labels, _PIECES)
        return Tokenizer(model, tuple(Units.of(model).names))

    def read_tokenizer(self, path: Path) -> Tokenizer:
        names = Units.load(path).names
        return Tokenizer(path.read_bytes(), tuple(names))

    def list_parts(self, clips: Sequence[Example], context: ListContext) -> ListParts:
        parts, tokenizer = ListParts(), context.tokenizer
        unknown = tokenizer.names.index(UNKNOWN) + 1 if tokenizer else None
        for clip, label in recipe.labelled(clips, context, parts):
            split = clip.split or "train"
            if label:
                parts.lines[f"{self.labels_folder}/{clip.name}.txt"].append(self.spelled(label))
            if clip.frames > _MOST_FRAMES.get(split, clip.frames):
                parts.notices[_TOO_LONG].append(clip.name)
                continue
            ids = tokenizer.units.encode(label) if tokenizer else []
            if unknown in ids:
                parts.notices[recipe.UNKNOWN_PIECES].append(clip.name)
            parts.lines[self._manifest(split)].append(
                f"{self.dataset},{self._video(clip.name)},{clip.frames},{' '.join(map(str, ids))}"
            )
        return parts

    def fixed_lists(self, tokenizer: Tokenizer | None, *, is_trained: bool) -> dict[str, bytes]:
        lists = dict.fromkeys(map(self._manifest, SPLITS), b"")
        if tokenizer and is_trained:
            units = "".join(f"{name} {k}\n" for k, name in enumerate(tokenizer.names, 1))
            lists[self.tokenizer_file] = tokenizer.model
            lists[units_file(Path(self.tokenizer_file)).as_posix()] = units.encode()
        return lists

    @property
    def labels_folder(self) -> str:
        return f"{self.dataset}/{self.dataset}_text_seg16s"

    @classmethod
    def read(cls, root: Path) -> Iterator[Example]:
        # The recipe trains on the token ids, which a label file that was edited no longer matches.
        listed = {row["clip"].removeprefix("./"): row["transcript"] for row in finished_rows(root)}
        for labels in sorted(root.glob("labels/*_transcript_lengths_seg*.csv")):
            for dataset, video, frames, _ in recipe.list_rows(labels, ",", fields=4):
                subset = labels.name.rpartition("_transcript_")[0]
                is_named = subset.startswith(f"{dataset}_")
                split = subset[len(dataset) + 1 :] if is_named else subset.rpartition("_")[2]
                name = video.partition("/")[2].removesuffix(".mp4")
                if name in listed:
                    words = " ".join(split_words(unguarded(listed[name]))).upper()
                else:
                    text = root / dataset / _text_of(video)
                    words = " ".join(recipe.list_lines(text)) if text.exists() else ""
                yield Example(
                    root,
                    f"{dataset}/{video}",
                    name=name,
                    split=split_name(split),
                    transcript=words,
                    frames=recipe.listed_count(frames),
                )

    @classmethod
    def read_sound(cls, example: Example) -> Floats:
        return Sound(example.path.with_suffix(".wav")).read_mono(SAMPLE_RATE)

    def _video(self, name: str) -> str:
        return f"{self.dataset}_video_seg16s/{name}.mp4"

    def _manifest(self, split: str) -> str:
        return f"labels/{self.dataset}_{split}_transcript_lengths_seg16s.csv"


def _text_of(video: str) -> str:
    return video.replace("_video_seg", "_text_seg", 1).rpartition(".")[0] + ".txt"
