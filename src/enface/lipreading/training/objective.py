"""What training minimizes, and how a model is scored on held-out clips."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from enface.core.arrays import Image
from enface.datasets.example import Example
from enface.learning.loop import Batch
from enface.lipreading.decoding import decode, word_errors
from enface.lipreading.network import LipReader
from enface.lipreading.training.batches import IGNORED

_SMOOTHING = 0.1
# Early on every word is wrong, and only the loss shows progress.
_TIE_BREAK = 0.02


def loss(model: LipReader, batch: Batch) -> Tensor:
    """The loss of a mixed batch: against each clip's labels, and those of the clip mixed in."""
    share, clips = batch["share"], batch["clips"]
    hidden = model(clips)
    labels = {name: value for name, value in batch.items() if name not in ("share", "clips")}
    others = {name: value.roll(1, 0) for name, value in labels.items()}
    return share * _loss(model, hidden, labels) + (1 - share) * _loss(model, hidden, others)


def _loss(model: LipReader, hidden: Tensor, labels: Batch) -> Tensor:
    total = torch.zeros((), device=hidden.device)
    if model.word_head is not None:
        total += _cross_entropy(model.word_scores(hidden, labels["spans"]), labels["words"])
    if model.sentence_head is not None:
        scores, counts = model.unit_scores(hidden), labels["unit_counts"]
        total += functional.ctc_loss(
            scores.transpose(0, 1), labels["units"], labels["lengths"], counts,
            reduction="sum", zero_infinity=True,
        ) / counts.sum().clamp(min=1) * 0.5  # fmt: skip
        # Timings name one of CTC's paths. That spares it the search, and makes words last.
        total += _cross_entropy(scores, labels["frame_units"])
    return total


def _cross_entropy(scores: Tensor, labels: Tensor) -> Tensor:
    total = functional.cross_entropy(
        scores.flatten(0, 1), labels.flatten(), reduction="sum", label_smoothing=_SMOOTHING
    )
    return total / (labels != IGNORED).sum().clamp(min=1)


def validation_score(
    model: LipReader, clips: Sequence[Example], read: Callable[[Example], Image]
) -> float:
    """The share of words that are wrong, plus a little of the loss."""
    errors, surprise = 0, 0.0
    for clip in clips:
        if model.sentence_head is None:
            (chances,) = model.word_probabilities(read(clip))
            right = np.array(model.words) == clip.words[0]
            errors += not right[chances.argmax()]
            surprise -= np.log(chances[right].sum() + 1e-12)
            continue
        chances = model.unit_probabilities(read(clip))
        errors += word_errors(clip.words, [w.text for w in decode(chances, model.vocabulary)])
        units = torch.tensor(model.vocabulary.encode(clip.words), dtype=torch.long)
        surprise += functional.ctc_loss(
            torch.as_tensor(chances + 1e-12).log(), units, torch.tensor(len(chances)),
            torch.tensor(len(units)),
            reduction="sum", zero_infinity=True,
        ).item()  # fmt: skip
    return (errors + _TIE_BREAK * surprise) / sum(len(clip.words) for clip in clips)
