"""The layout of facebookresearch/av_hubert."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from enface.clip import Clip
from enface.core.arrays import Floats, Image
from enface.core.errors import InputError
from enface.datasets.example import Example
from enface.datasets.layouts import recipe
from enface.datasets.layouts.base import ListContext, ListParts
from enface.datasets.sounds import SAMPLE_RATE
from enface.datasets.splits import SPLITS, split_name
from enface.face.render.settings import AV_HUBERT_ZOOM
from enface.media.audio import Sound
from enface.text.tokenizer import Tokenizer, load_pieces, plain_pieces, train_pieces

# The recipe's name for the manifests of all data, whatever its hours.
_MANIFESTS = "433h_data"
_PIECES = 1000
_CLIP_LISTS = ("file.list", "label.list", "nframes.video", "nframes.audio")
_FAIRSEQ_IDS = {"bos_id": 0, "pad_id": 1, "eos_id": 2, "unk_id": 3}


@dataclass(frozen=True)
class AvHubert(recipe.SentenceRecipe):
    """The dictionary lists the tokenizer's pieces."""

    name = "av-hubert"
    centring = 1
    zoom = AV_HUBERT_ZOOM
    longest_seconds = 15.0
    tokenizer_file = "spm1000/spm_unigram1000.model"

    def write_clip(self, clip: Clip, mouths: Iterator[Image], example: Example, root: Path) -> None:
        recipe.write_mp4_and_wav(clip, mouths, *map(Path, _paths(root, example)))

    def train_tokenizer(self, labels: Sequence[str]) -> Tokenizer:
        model = train_pieces(labels, _PIECES, **_FAIRSEQ_IDS)
        return Tokenizer(model, tuple(plain_pieces(load_pieces(model))))

    def read_tokenizer(self, path: Path) -> Tokenizer:
        names = plain_pieces(load_pieces(path))
        return Tokenizer(path.read_bytes(), tuple(names))

    def list_parts(self, clips: Sequence[Example], context: ListContext) -> ListParts:
        parts, pieces = ListParts(), context.tokenizer and context.tokenizer.pieces
        for clip, label in recipe.labelled(clips, context, parts):
            stem = _stem(clip.split or "train")
            lengths = str(clip.frames), str(clip.frames * recipe.SAMPLES_PER_FRAME)
            row = (clip.name, *_paths(context.root, clip), *lengths)
            parts.lines[f"{stem}.tsv"].append("\t".join(row))
            parts.lines[f"{stem}.wrd"].append(label)
            for name, line in zip(_CLIP_LISTS, (clip.name, label, *lengths), strict=True):
                parts.lines[name].append(line)
            if pieces and pieces.unk_id() in pieces.encode(label):
                parts.notices[recipe.UNKNOWN_PIECES].append(clip.name)
        return parts

    def fixed_lists(self, tokenizer: Tokenizer | None, *, is_trained: bool) -> dict[str, bytes]:
        names = [f"{_stem(split)}.{suffix}" for split in SPLITS for suffix in ("tsv", "wrd")]
        lists = dict.fromkeys([*names, *_CLIP_LISTS], b"")
        # fairseq adds the special symbols itself, and refuses them twice.
        dictionary = "".join(f"{piece} 1\n" for piece in (tokenizer.names if tokenizer else ()))
        lists[f"{_MANIFESTS}/dict.wrd.txt"] = dictionary.encode()
        if tokenizer and is_trained:
            lists[self.tokenizer_file] = tokenizer.model
        return lists

    def joined(self, name: str, parts: Iterable[bytes]) -> Iterable[bytes]:
        """A manifest's first line is the folder that its paths start from."""
        return chain([b"/\n"], parts) if name.endswith(".tsv") else parts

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


def _stem(split: str) -> str:
    return f"{_MANIFESTS}/{'valid' if split == 'val' else split}"


def _paths(root: Path, example: Example) -> tuple[str, str]:
    """Those of the video and the sound, as text: Paths would take most of the time of a list."""
    return f"{root}/video/{example.name}.mp4", f"{root}/audio/{example.name}.wav"
