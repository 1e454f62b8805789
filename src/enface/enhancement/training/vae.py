"""Training a VAE on the frames of clean clips."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from enface.core.progress import Progress, silent
from enface.datasets.audiovisual import TrainingClip
from enface.enhancement.spectrum import MODEL_RATE, power_of
from enface.enhancement.vae.network import STFT, SpeechVae, relative_power
from enface.learning.loop import Batch, Plan, epoch_indices, train

PLAN = Plan(steps=8000, learning_rate=3e-3, check_every=500, patience=10, max_gradient_norm=100)
BATCH_SIZE = 128

# Frames trained without their lips, so that the model has a prior for a face that is not seen.
_HIDDEN_SHARE = 0.1


def train_vae(
    vae: SpeechVae,
    training: Sequence[TrainingClip],
    validation: Sequence[TrainingClip],
    plan: Plan,
    *,
    checkpoint: Path | None = None,
    data_identity: str = "",
    device: str = "auto",
    progress: Progress = silent,
) -> SpeechVae:
    """Train `vae`, or resume its training from `checkpoint`."""
    frames, exam = _frames(training), _frames(validation)

    def draw_batch(step: int, rng: np.random.Generator) -> Batch:
        count = len(frames["power"])
        rows = epoch_indices(step, items=count, batch_size=BATCH_SIZE, seed=plan.seed)
        rows = np.resize(rows, BATCH_SIZE)  # batch normalization cannot take a lone frame
        batch = {name: values[rows] for name, values in frames.items()}
        return batch | {"seen": batch["seen"] & torch.tensor(rng.random(len(rows)) > _HIDDEN_SHARE)}

    def loss(batch: Batch) -> torch.Tensor:
        lips = vae.embed(batch["features"].float()) * batch["seen"][:, None]
        return vae.loss(batch["power"], lips)

    def validate() -> float:
        where = next(vae.parameters()).device
        return loss({name: values.to(where) for name, values in exam.items()}).item()

    train(
        vae,
        plan,
        draw_batch=draw_batch,
        loss=loss,
        validate=validate,
        checkpoint=checkpoint,
        data_identity=data_identity,
        device=device,
        progress=progress,
    )
    return vae


def _frames(clips: Sequence[TrainingClip]) -> Batch:
    """Every STFT frame, with the visual features of its moment."""
    rows = []
    for clip in clips:
        power = relative_power(torch.from_numpy(power_of(STFT.analyse(clip.samples))))
        features, seen = clip.visual.at(np.arange(len(power)) * STFT.hop / MODEL_RATE)
        rows.append((power, torch.from_numpy(features).half(), torch.from_numpy(seen)))
    columns = map(torch.cat, zip(*rows, strict=True))
    return dict(zip(("power", "features", "seen"), columns, strict=True))
