"""Adapting an open lip reader to a corpus, by training adapters in its last blocks alone.

All before them is frozen, so it runs once a clip, and its output waits in a temporary file.
"""

import base64
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint as recomputed

from enface.core.arrays import Ints
from enface.core.devices import choose_device
from enface.core.progress import Progress
from enface.core.spool import Spool
from enface.datasets.example import Example
from enface.datasets.mouths import read_mouths
from enface.learning import loop
from enface.learning.checkpoint import Check
from enface.lipreading.open.network import Adapters, OpenReader
from enface.lipreading.open.search import CTC_WEIGHT
from enface.text.tokenizer import Units, load_pieces

ADAPTED_BLOCKS = 4
_LABEL_SMOOTHING = 0.1


def adapt(
    model: OpenReader,
    training: Sequence[Example],
    validation: Sequence[Example],
    plan: loop.Plan,
    *,
    batch_size: int,
    checkpoint: Path,
    data_identity: str,
    device: str,
    progress: Progress,
) -> list[Check]:
    """Train the model's adapters, which it gets if it has none."""
    model.requires_grad_(False)
    if not model.settings["adapters"]:
        model.settings["adapters"] = count = min(ADAPTED_BLOCKS, len(model.blocks))
        model.adapters = Adapters(width=model.settings["width"], count=count)
    model.adapters.requires_grad_(True)
    model.to(target := choose_device(device))
    units = Units(load_pieces(base64.b64decode(model.notes["tokenizer"])), model.units)
    clips = [*training, *validation]
    tokens = [torch.tensor(units.encode(" ".join(clip.words)), device=target) for clip in clips]

    with closing(Spool(np.dtype([("frame", np.float32, model.settings["width"])]))) as frozen:
        rows: list[Ints] = []
        for clip in clips:
            with torch.no_grad():
                frames = model.unadapted(read_mouths(clip.path)).cpu().numpy()
            rows.append(len(frozen) + np.arange(len(frames)))
            frozen.append(np.ascontiguousarray(frames).view(frozen.dtype))
            progress("reading clips", len(rows), len(clips))

        def clip_loss(number: int) -> Tensor:
            frames = torch.tensor(frozen.read(rows[number])["frame"], device=target)
            return _loss(model, frames, tokens[number])

        def mean_loss(numbers: Sequence[int]) -> Tensor:
            # Each clip is computed again for its gradient, so memory holds one at a time.
            losses = [recomputed(clip_loss, number, use_reentrant=False) for number in numbers]
            return torch.stack(losses).sum() / sum(len(tokens[number]) + 1 for number in numbers)

        def draw(step: int, _: np.random.Generator) -> dict[str, Ints]:
            return {
                "clips": loop.epoch_indices(
                    step, items=len(training), batch_size=batch_size, seed=plan.seed
                )
            }

        checks = loop.train(
            model.adapters,
            plan,
            draw_batch=draw,
            loss=lambda batch: mean_loss(batch["clips"].tolist()),
            validate=lambda: float(mean_loss(range(len(training), len(clips)))),
            checkpoint=checkpoint,
            data_identity=data_identity,
            device=device,
            progress=progress,
        )
    model.cpu()
    return checks


def _loss(model: OpenReader, unadapted: Tensor, tokens: Tensor) -> Tensor:
    """CTC's and the decoder's, summed over one sentence's tokens."""
    encoded, end = model.encode(unadapted), tokens.new_tensor([model.end])
    by_frame = functional.ctc_loss(
        model.frame_scores(encoded),
        tokens,
        torch.tensor(len(encoded)),
        torch.tensor(len(tokens)),
        reduction="sum",
        zero_infinity=True,
    )
    following = model.decoder(torch.cat([end, tokens])[None], model.decoder.start(encoded))[0]
    by_token = functional.cross_entropy(
        following, torch.cat([tokens, end]), reduction="sum", label_smoothing=_LABEL_SMOOTHING
    )
    return CTC_WEIGHT * by_frame + (1 - CTC_WEIGHT) * by_token
