"""Opening a lip reader of any kind: the shipped one, a user's, or a published one."""

import copy
import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, cast

from enface.core.devices import choose_device
from enface.core.errors import UsageError
from enface.core.files import PathLike
from enface.learning.extra import require_speech_extra
from enface.text.tokenizer import Units

if TYPE_CHECKING:
    from enface.learning.store import StoredModel
    from enface.lipreading.reader import Reader

ModelChoice: TypeAlias = "Reader | PathLike | None"

_WEIGHTS = Path(__file__).parent.parent / "weights"
SHIPPED = {
    "dynamic": _WEIGHTS / "lipread.safetensors",
    "similarity": _WEIGHTS / "lipread-2d.safetensors",
}


def load_reader(
    model: ModelChoice = None, *, labels: PathLike | None = None, tokenizer: PathLike | None = None
) -> "Reader":
    """Open a model of `enface train lipread`, a published checkpoint, or the shipped model.

    A checkpoint does not name what it reads. One of LRW needs `labels`: a text file with a word on
    each line, in the order of its classes. One of auto_avsr needs its `tokenizer`.
    """
    require_speech_extra("lip reading")
    from enface.learning.store import load_model
    from enface.lipreading.checkpoints import is_checkpoint
    from enface.lipreading.network import LipReader
    from enface.lipreading.open.network import OpenReader

    if isinstance(model, str | os.PathLike) and is_checkpoint(model):
        return load_checkpoint(model, labels=labels, tokenizer=tokenizer)
    if labels is not None or tokenizer is not None:
        given = "labels" if labels is not None else "tokenizer"
        raise UsageError(
            f"`{given}` is for a published checkpoint (.pth); other models know their words"
        )
    if model is None:
        return _shipped()
    return (
        load_model(model, LipReader, OpenReader) if isinstance(model, str | os.PathLike) else model
    )


def load_checkpoint(
    path: PathLike, *, labels: PathLike | None, tokenizer: PathLike | None, needs_words: bool = True
) -> "Reader":
    """Open a published checkpoint. Without `needs_words`, one of LRW may lack its `labels`."""
    from enface.lipreading import published
    from enface.lipreading.checkpoints import read_checkpoint
    from enface.lipreading.open.published import load_open

    kind, state = read_checkpoint(path)
    if kind == "auto-avsr":
        if tokenizer is None:
            raise UsageError(
                f"{path}: a checkpoint of auto_avsr does not name its units; give "
                f"`tokenizer`, such as unigram5000.model"
            )
        return load_open(path, state, Units.load(tokenizer))
    if labels is None and needs_words:
        raise UsageError(
            f"{path}: a published checkpoint does not name its words; give `labels`, "
            "such as 500WordsSortedList.txt"
        )
    return published.load_published(
        path, state, None if labels is None else published.read_labels(labels)
    )


def on_device(reader: "Reader", device: str) -> "Reader":
    """A copy if it has to move, since the caller may hold the reader, or share the shipped one."""
    target, network = choose_device(device), cast("StoredModel", reader)
    return reader if network.device == target else cast("Reader", copy.deepcopy(network).to(target))


def is_shipped(reader: "Reader") -> bool:
    """Whether it is the default model."""
    return bool(_shipped.cache_info().currsize) and reader is _shipped()


@cache
def _shipped() -> "Reader":
    return load_reader(SHIPPED["dynamic"])
