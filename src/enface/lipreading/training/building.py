"""The model that a corpus calls for: its heads, and what it takes over from an earlier model."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from enface.core.choices import parse_name
from enface.core.errors import UsageError
from enface.core.files import PathLike
from enface.datasets.example import Example
from enface.lipreading.checkpoints import is_checkpoint
from enface.lipreading.loading import load_checkpoint, load_reader
from enface.lipreading.network import DESIGNS, LipReader
from enface.lipreading.reader import Reader
from enface.lipreading.vocabulary import SPACE, find_grammar

# Past this, most words are too rare to be learned as wholes.
_MOST_WORD_UNITS = 1000


def earlier_model(
    start_from: PathLike | None, labels: PathLike | None, tokenizer: PathLike | None
) -> "Reader | None":
    """The model to fine-tune, if there is one."""
    if start_from is None and labels is None and tokenizer is None:
        return None
    if start_from is not None and is_checkpoint(start_from):
        return load_checkpoint(start_from, labels=labels, tokenizer=tokenizer, needs_words=False)
    return load_reader(
        None if start_from == "shipped" else start_from, labels=labels, tokenizer=tokenizer
    )


def choose_design(
    network: str | None, width: float | None, earlier: LipReader | None
) -> dict[str, Any]:
    """The settings of the body."""
    if earlier:
        if network or width:
            raise UsageError("`start_from` fixes the network, so leave out `network` and `width`")
        return {name: earlier.settings[name] for name in DESIGNS["full"]}
    design = DESIGNS[parse_name(network or "small", DESIGNS, parameter="network")]
    if width is not None and not 1 / 32 <= width <= 2:
        raise UsageError(f"`width` must be between 1/32 and 2, not {width}")
    return design | {"width": width or design["width"]}


def choose_heads(
    clips: Sequence[Example], units: str | None, earlier: LipReader | None
) -> dict[str, Any]:
    """The settings of the heads. An earlier model's vocabulary stays if it covers the corpus."""
    sentences, is_timed = [clip.words for clip in clips], bool(clips[0].timed)
    words = sorted({word for sentence in sentences for word in sentence})
    if units is None and not is_timed and all(len(sentence) == 1 for sentence in sentences):
        return {"words": earlier.words if earlier and set(words) <= set(earlier.words) else words}
    if is_timed and units == "letters":
        raise UsageError("`timings` are those of whole words, so they go with `units='words'`")
    spelled = units == "letters" or (not units and not is_timed and len(words) > _MOST_WORD_UNITS)
    names = sorted({*"".join(words), SPACE}) if spelled else words
    grammar = [] if spelled else find_grammar(sentences)
    if earlier and all(map(earlier.vocabulary.covers, sentences)):
        known = earlier.vocabulary
        if known.spelled == spelled or not (units or is_timed):
            names, spelled = known.units, known.spelled
            grammar = earlier.settings["grammar"] if all(map(known.allows, sentences)) else []
    return {
        "words": names if is_timed else [],
        "units": names,
        "spelled": spelled,
        "grammar": grammar,
    }


@torch.no_grad()
def take_over(model: LipReader, earlier: LipReader) -> None:
    """Copy the body of a model of the same design, and its heads' rows for the names they share."""
    for part in ("stem", "trunk", "temporal"):
        model.get_submodule(part).load_state_dict(earlier.get_submodule(part).state_dict())
    _copy_rows(model.word_head, model.words, earlier.word_head, earlier.words)
    if model.vocabulary.spelled == earlier.vocabulary.spelled:
        ours, theirs = ["", *model.vocabulary.units], ["", *earlier.vocabulary.units]
        _copy_rows(model.sentence_head, ours, earlier.sentence_head, theirs)


def _copy_rows(
    head: nn.Linear | None, names: list[str], source: nn.Linear | None, source_names: list[str]
) -> None:
    if head is None or source is None:
        return
    rows = {name: row for row, name in enumerate(source_names)}
    for row, name in enumerate(names):
        if name in rows:
            head.weight[row], head.bias[row] = source.weight[rows[name]], source.bias[rows[name]]
