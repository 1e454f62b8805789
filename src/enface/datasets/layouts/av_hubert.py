"""The layout of facebookresearch/av_hubert."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from enface.arrays import Floats, Image
from enface.datasets.example import Example
from enface.datasets.layouts import recipe
from enface.datasets.layouts.base import Lists
from enface.datasets.sounds import SAMPLE_RATE
from enface.datasets.splits import split_name
from enface.errors import InputError
from enface.frontal.clip import Clip
from enface.media.audio import Sound

# The recipe's name for the manifests of all data, whatever its hours.
_MANIFESTS = "433h_data"


@dataclass(frozen=True)
class AvHubert(recipe.Recipe):
    """The dictionary lists the units of `tokenizer`, or without one, the transcripts' words."""

    tokenizer: Path | None

    name = "av-hubert"
    centring = 1

    def __post_init__(self) -> None:
        if self.tokenizer is not None:
            recipe.load_tokenizer(self.tokenizer)

    def write_clip(self, clip: Clip, mouths: Iterator[Image], example: Example, root: Path) -> None:
        recipe.write_mp4_and_wav(clip, mouths, *_paths(root, example))

    def lists(self, examples: Sequence[Example], root: Path) -> Lists:
        splits = recipe.by_split(examples)
        for split, clips in splits.items():
            stem = f"{_MANIFESTS}/{'valid' if split == 'val' else split}"
            yield f"{stem}.tsv", _manifest(clips, root)
            yield f"{stem}.wrd", (clip.transcript.lower() for clip in clips)
        clips = [clip for split in splits.values() for clip in split]
        yield "file.list", (clip.name for clip in clips)
        yield "label.list", (clip.transcript.lower() for clip in clips)
        yield "nframes.video", (str(clip.frames) for clip in clips)
        yield "nframes.audio", (str(clip.frames * recipe.SAMPLES_PER_FRAME) for clip in clips)
        yield f"{_MANIFESTS}/dict.wrd.txt", self._dictionary(clips)

    def notices(self, examples: Sequence[Example]) -> Iterator[str]:
        return recipe.transcript_notices(examples)

    @classmethod
    def read(cls, root: Path) -> Iterator[Example]:
        # LRS3's 433h_data includes the clips of its 30h_data.
        sets = [*root.glob("train.wrd"), *sorted(root.glob("*/train.wrd"), reverse=True)]
        for labels in sorted(sets[0].parent.glob("*.wrd")) if sets else ():
            rows = list(recipe.list_rows(labels.with_suffix(".tsv"), "\t", fields=5, skip=1))
            texts = recipe.list_lines(labels)
            if len(rows) != len(texts):
                raise InputError(f"{labels}: has {len(texts)} lines for {len(rows)} clips")
            for (name, _, _, frames, _), text in zip(rows, texts, strict=True):
                yield Example(
                    root,
                    f"video/{name}.mp4",
                    name=name,
                    split=split_name(labels.stem),
                    transcript=text,
                    frames=recipe.listed_count(frames),
                )

    @classmethod
    def read_sound(cls, example: Example) -> Floats:
        _, wav = _paths(example.folder, example)
        return Sound(wav).read_mono(SAMPLE_RATE)

    def _dictionary(self, clips: Sequence[Example]) -> Iterator[str]:
        units = Counter(word for clip in clips for word in clip.transcript.lower().split())
        if self.tokenizer is not None:
            pieces = recipe.load_tokenizer(self.tokenizer)
            # fairseq adds the special symbols itself, and refuses them twice.
            plain = (
                k for k in range(len(pieces)) if not (pieces.is_control(k) or pieces.is_unknown(k))
            )
            units = Counter(map(pieces.id_to_piece, plain))
        yield from (f"{unit} {count}" for unit, count in units.most_common())


def _manifest(clips: Sequence[Example], root: Path) -> Iterator[str]:
    yield "/"
    for clip in clips:
        samples = clip.frames * recipe.SAMPLES_PER_FRAME
        yield "\t".join(map(str, (clip.name, *_paths(root, clip), clip.frames, samples)))


def _paths(root: Path, example: Example) -> tuple[Path, Path]:
    return root / "video" / f"{example.name}.mp4", root / "audio" / f"{example.name}.wav"
