"""The names of splits, and the one rule for what is trained on and what is scored."""

import hashlib
import os
from collections.abc import Mapping, Sequence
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
_HELD_OUT_EVERY = 10


def split_name(text: str) -> str:
    """A split's usual name, such as `val` for `Dev`."""
    plain = "".join(c if c.isalnum() else "_" for c in text.lower())
    return _USUAL_NAMES.get(plain, plain)


def split_folder(file: str) -> str:
    """The first folder on a file's path that is named for a split, in lower case."""
    return next((name for name in file.lower().split("/")[:-1] if name in _USUAL_NAMES), "")


def split_of_path(file: str) -> str:
    """The split that a folder on a file's path is named for, if one is."""
    return _USUAL_NAMES.get(split_folder(file), "")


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


def check_shares(count: int, *, val: float, test: float) -> None:
    """Refuse to share out so many recordings, if a split would get none."""
    if count < splits_wanted(val=val, test=test):
        raise InputError(
            f"{count} recordings without a split are too few to keep some for training, "
            f"beside the shares of `val` and `test`"
        )


def splits_wanted(*, val: float, test: float) -> int:
    return 1 + (val > 0) + (test > 0)


def share_out(
    sizes: Mapping[str, float], placed: Mapping[str, str], *, val: float, test: float
) -> dict[str, str]:
    """A split for each group, so that `val` and `test` come near their shares of the total size.

    Groups that are already `placed` stay where they are.
    """
    splits, total = dict(placed), sum(sizes.values())
    free = sorted(sizes.keys() - placed.keys(), key=_shuffled)
    if free and "train" not in placed.values():
        splits[max(free, key=sizes.__getitem__)] = "train"
    lacking = {
        split: share * total - sum(sizes[group] for group in placed if placed[group] == split)
        for split, share in (("test", test), ("val", val))
        if share
    }

    def place(group: str, split: str) -> None:
        splits[group] = split
        lacking[split] -= sizes[group]

    # From opposite ends, so that changing one share leaves the other's groups.
    orders = {"test": free, "val": free[::-1]}
    for split in [split for split in lacking if split not in placed.values()]:
        if left := [group for group in orders[split] if group not in splits]:
            place(min(left, key=lambda group: max(sizes[group] - lacking[split], 0)), split)
    for split in lacking:
        for group in orders[split]:
            if group not in splits and sizes[group] < 2 * lacking[split]:
                place(group, split)
    return dict.fromkeys(free, "train") | splits


def _shuffled(name: str) -> bytes:
    """An order that looks random, and is the same in every run."""
    return hashlib.sha256(os.fsencode(name)).digest()
