"""Training the mask network on fresh mixtures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from enface.core.arrays import Floats
from enface.core.progress import Progress, silent
from enface.datasets.audiovisual import TrainingClip
from enface.enhancement.mask.network import STFT, MaskNetwork
from enface.enhancement.training.loss import mask_loss
from enface.enhancement.training.mixing import Mixer
from enface.enhancement.training.sketch import sketch_lips, sketch_residuals
from enface.learning.augmentation.sounds import Voice, filmed_voice
from enface.learning.loop import Batch, Plan, train
from enface.learning.muon import Muon
from enface.timeline.sync.predictor import load_predictor

PLAN = Plan(steps=12_050, learning_rate=3e-3, weight_decay=0.05, warmup=0.01, check_every=100)
FINE_TUNING = replace(PLAN, steps=1000, learning_rate=PLAN.learning_rate / 5)
BATCH_SIZE = 32

_SKETCHED_STEPS = 1300  # a short run has fewer
_KEPT_SILENCE_FRAMES = 10
_VALIDATION_BATCHES = 6


@dataclass(frozen=True)
class Material:
    """Filmed clips, speech without a picture, and noises, all at 16 kHz."""

    clips: Sequence[TrainingClip]
    speech: Sequence[Floats]
    noises: Sequence[Floats]


def train_mask(
    training: Material,
    validation: Material,
    plan: Plan,
    *,
    start_from: MaskNetwork | None = None,
    checkpoint: Path | None = None,
    data_identity: str = "",
    device: str = "auto",
    progress: Progress = silent,
) -> MaskNetwork:
    """Train a new network or fine-tune `start_from`, resuming from `checkpoint`."""
    filmed, held_out = ([filmed_voice(c) for c in part.clips] for part in (training, validation))
    mixer = real_mixer(filmed, training, plan.seed, progress)
    sketches = mixer if start_from else _sketch_mixer(filmed, training, plan.seed)
    examiner, rng = real_mixer(held_out, validation, 0, progress), np.random.default_rng(0)
    exams = [examiner.batch(step, rng, BATCH_SIZE) for step in range(_VALIDATION_BATCHES)]
    torch.manual_seed(plan.seed)
    network = start_from or MaskNetwork()

    def draw_batch(step: int, rng: np.random.Generator) -> dict[str, Floats]:
        is_early = step < min(_SKETCHED_STEPS, plan.steps / 3)
        return (sketches if is_early else mixer).batch(step, rng, BATCH_SIZE)

    def loss(batch: Batch) -> torch.Tensor:
        return mask_loss(network(batch["power"], batch["lips"], batch["seen"]), batch)

    def validate() -> float:
        where = network.out.weight.device
        with torch.autocast(where.type, torch.bfloat16, enabled=plan.bf16):
            batches = ({k: torch.as_tensor(v, device=where) for k, v in e.items()} for e in exams)
            return float(np.mean([loss(batch).item() for batch in batches]))

    train(
        network,
        plan,
        draw_batch=draw_batch,
        loss=loss,
        validate=validate,
        make_optimizer=Muon,
        checkpoint=checkpoint,
        data_identity=data_identity,
        device=device,
        progress=progress,
    )
    return network


def real_mixer(filmed: Sequence[Voice], material: Material, seed: int, progress: Progress) -> Mixer:
    """Mixes filmed voices, and speech with the lips that the lip predictor gives it."""
    predictor = load_predictor()
    misses = [voice.lips - predictor.predict([voice.samples]).lips for voice in filmed]
    residuals = np.concatenate([miss - miss.mean(axis=0) for miss in misses])
    unfilmed = []
    for done, samples in enumerate(material.speech, 1):
        prediction = predictor.predict([samples])
        spoken = np.flatnonzero(prediction.speech > 0.5)
        first, last = spoken[[0, -1]] if len(spoken) else (0, len(prediction.lips))
        first, last = max(first - _KEPT_SILENCE_FRAMES, 0), last + _KEPT_SILENCE_FRAMES
        unfilmed.append(
            Voice(samples[first * STFT.hop : last * STFT.hop], prediction.lips[first:last])
        )
        progress("giving lips to the speech", done, len(material.speech))
    return Mixer(filmed, unfilmed, material.noises, residuals, seed=seed)


def _sketch_mixer(filmed: Sequence[Voice], material: Material, seed: int) -> Mixer:
    return Mixer(
        [replace(voice, lips=sketch_lips(voice.samples)) for voice in filmed],
        [Voice(samples, sketch_lips(samples)) for samples in material.speech],
        material.noises,
        sketch_residuals(np.random.default_rng(seed)),
        seed=seed,
    )
