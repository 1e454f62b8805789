"""The layout of facebookresearch/av_hubert."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from enface.clip import Clip
from enface.core.arrays import Floats, Image
from enface.core.errors import InputError
from enface.datasets.example import Example
from enface.datasets.layouts import recipe
from enface.datasets.layouts.base import Lists
from enface.datasets.sounds import SAMPLE_RATE
from enface.datasets.splits import split_name
from enface.face.render.settings import AV_HUBERT_ZOOM
from enface.media.audio import Sound
from enface.text.tokenizer import load_pieces, plain_pieces, train_pieces

# The recipe's name for the manifests of all data, whatever its hours.
_MANIFESTS = "433h_data"
_TOKENIZER, _PIECES = "spm1000/spm_unigram1000.model", 1000
_FAIRSEQ_IDS = {"bos_id": 0, "pad_id": 1, "eos_id": 2, "unk_id": 3}


@dataclass(frozen=True)
class AvHubert(recipe.Recipe):
    """The dictionary lists the units of `tokenizer`, or of one trained on the transcripts."""

    tokenizer: Path | None

    name = "av-hubert"
    centring = 1
    zoom = AV_HUBERT_ZOOM
    longest_seconds = 15.0

    def __post_init__(self) -> None:
        if self.tokenizer is not None:
            load_pieces(self.tokenizer)

    def write_clip(self, clip: Clip, mouths: Iterator[Image], example: Example, root: Path) -> None:
        recipe.write_mp4_and_wav(clip, mouths, *_paths(root, example))

    def lists(self, examples: Sequence[Example], root: Path) -> Lists:
        splits = recipe.by_split(examples)
        for split, clips in splits.items():
            stem = f"{_MANIFESTS}/{'valid' if split == 'val' else split}"
            yield f"{stem}.tsv", _manifest(clips, root)
            yield f"{stem}.wrd", map(recipe.label, clips)
        clips = [clip for split in splits.values() for clip in split]
        yield "file.list", (clip.name for clip in clips)
        yield "label.list", map(recipe.label, clips)
        yield "nframes.video", (str(clip.frames) for clip in clips)
        yield "nframes.audio", (str(clip.frames * recipe.SAMPLES_PER_FRAME) for clip in clips)
        texts = [recipe.label(clip) for clip in splits["train"] + splits["val"]]

        @cache
        def trained() -> bytes:
            return train_pieces(texts, _PIECES, **_FAIRSEQ_IDS)

        def dictionary() -> Iterator[str]:
            # fairseq adds the special symbols itself, and refuses them twice.
            if self.tokenizer or any(texts):
                pieces = load_pieces(self.tokenizer or trained())
                yield from (f"{piece} 1" for piece in plain_pieces(pieces))

        yield f"{_MANIFESTS}/dict.wrd.txt", dictionary()
        if self.tokenizer is None and any(texts):
            yield _TOKENIZER, trained

    def notices(self, examples: Sequence[Example]) -> Iterator[str]:
        yield from recipe.transcript_notices(examples)
        if self.tokenizer:
            pieces = load_pieces(self.tokenizer)
            yield from recipe.unknown_notices(
                examples, lambda label: pieces.unk_id() in pieces.encode(label)
            )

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


def _manifest(clips: Sequence[Example], root: Path) -> Iterator[str]:
    yield "/"
    for clip in clips:
        samples = clip.frames * recipe.SAMPLES_PER_FRAME
        yield "\t".join(map(str, (clip.name, *_paths(root, clip), clip.frames, samples)))


def _paths(root: Path, example: Example) -> tuple[Path, Path]:
    return root / "video" / f"{example.name}.mp4", root / "audio" / f"{example.name}.wav"
