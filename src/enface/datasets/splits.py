"""The names of splits, and the one rule for what is trained on and what is scored."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.datasets.example import Example

Item = TypeVar("Item")

SPLITS = ("train", "val", "test")
_USUAL_NAMES = {
    **dict.fromkeys(["train", "training", "trainval", "pretrain"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    "test": "test",
}
_HELD_OUT_EVERY, _RECIPE_VAL_SHARE = 10, 0.02


def split_name(text: str) -> str:
    """A split's usual name, such as `val` for `Dev`."""
    plain = "".join(c if c.isalnum() else "_" for c in text.lower())
    return _USUAL_NAMES.get(plain, plain)


def split_of_path(file: str) -> str:
    """The split that a folder on a file's path is named for, if one is."""
    named = (_USUAL_NAMES.get(folder) for folder in file.lower().split("/")[:-1])
    return next(filter(None, named), "")


def is_for_training(example: Example) -> bool:
    """Whether a trainer may read it: to learn from it, or to validate."""
    return example.split in ("", "train", "val")


def training_and_validation(
    examples: Sequence[Example], folder: PathLike
) -> tuple[list[Example], list[Example]]:
    """Clips of `train` and of no split are trained on. Without `val`, every tenth validates."""
    examples = with_training_split(examples)
    training = [example for example in examples if example.split in ("", "train")]
    validation = [example for example in examples if example.split == "val"]
    if not training:
        raise InputError(f"{folder}: has no usable clip in the train split")
    return (training, validation) if validation else hold_out(training, folder)


def hold_out(items: Sequence[Item], folder: PathLike) -> tuple[list[Item], list[Item]]:
    """Nine tenths of the items, and every tenth."""
    if len(items) < 2:
        raise InputError(f"{folder}: needs two usable files or more, to train and to validate on")
    training = [item for number, item in enumerate(items) if number % _HELD_OUT_EVERY]
    return training, list(items[::_HELD_OUT_EVERY])


def to_score(examples: Sequence[Example], split: str | None, folder: PathLike) -> list[Example]:
    """The examples of a split, by default `test`; all of them if none has a split."""
    if split is None and not any(example.split for example in examples):
        return list(examples)
    wanted = split_name(split or "test")
    if found := [example for example in examples if example.split == wanted]:
        return found
    raise InputError(f"{folder}: has no video in the {wanted} split; see `transcripts` and `split`")


def with_training_split(examples: Sequence[Example]) -> list[Example]:
    """Where nothing else is trained on, the folder `dev` is, as in VoxCeleb2."""
    if any(example.split in ("", "train") for example in examples):
        return list(examples)
    return [
        replace(example, split="train")
        if example.split == "val" and "dev" in example.file.lower().split("/")[:-1]
        else example
        for example in examples
    ]


def with_shares(examples: Sequence[Example], *, val: float, test: float) -> list[Example]:
    """Share out the recordings that have no split among `val`, `test` and `train`."""
    free = sorted((example.file for example in examples if not example.split), key=_shuffled)
    tested, validated = (max(round(share * len(free)), share > 0) for share in (test, val))
    if tested + validated >= len(free):
        raise InputError(
            f"{len(free)} recordings without a split are too few to keep some for training, "
            f"beside the shares of `val` and `test`"
        )
    # From opposite ends, so that changing one share leaves the other's recordings.
    splits = dict.fromkeys(free[:tested], "test") | dict.fromkeys(free[::-1][:validated], "val")
    return [replace(e, split=e.split or splits.get(e.file, "train")) for e in examples]


def validation_clips(clips: Sequence[Example]) -> set[str]:
    """The names of some training clips to validate on, if there is no `val` split.

    They are whole folders if there are many, and else whole recordings if there are two.
    """
    training = [clip for clip in clips if clip.split in ("", "train")]
    if any(clip.split == "val" for clip in clips):
        return set()
    folders = [clip.file.rpartition("/")[0] for clip in training]
    for keys in (folders, [clip.file for clip in training], [clip.name for clip in training]):
        groups = sorted(set(keys), key=_shuffled)
        if len(groups) > 1 and (keys is not folders or len(groups) >= _HELD_OUT_EVERY):
            chosen = set(groups[: max(round(_RECIPE_VAL_SHARE * len(groups)), 1)])
            return {clip.name for clip, key in zip(training, keys, strict=True) if key in chosen}
    return set()


def _shuffled(name: str) -> bytes:
    """An order that looks random, and is the same in every run."""
    return hashlib.sha256(os.fsencode(name)).digest()
