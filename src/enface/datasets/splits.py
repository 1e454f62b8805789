"""The names of splits, and the one rule for what is trained on and what is scored."""

from collections.abc import Sequence
from typing import TypeVar

from enface.datasets.example import Example
from enface.errors import InputError
from enface.files import PathLike
from enface.spelling import option

Item = TypeVar("Item")

SPLITS = ("train", "val", "test")
_USUAL_NAMES = {
    **dict.fromkeys(["train", "training", "trainval", "pretrain"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    "test": "test",
}
_HELD_OUT_EVERY = 10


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
    raise InputError(
        f"{folder}: has no video in the {wanted} split; "
        f"see {option('transcripts')} and {option('split')}"
    )
