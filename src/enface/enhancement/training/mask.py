"""Training the mask network: first the predictor of lips, then the network on fresh mixtures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from enface.arrays import Floats
from enface.datasets.audiovisual import TrainingClip
from enface.enhancement.mask.network import FRAME_RATE, STFT, MaskNetwork
from enface.enhancement.training.lip_predictor import (
    LipPredictor,
    predictor_batch,
    sketch_lips,
    sketch_residuals,
)
from enface.enhancement.training.loss import mask_loss
from enface.enhancement.training.mixing import Mixer
from enface.enhancement.training.pitch import pitch_marks
from enface.enhancement.training.sounds import Augmenter, Voice
from enface.learning.loop import Batch, Plan, train
from enface.learning.muon import Muon
from enface.progress import Progress, silent

PLAN = Plan(steps=12_050, learning_rate=3e-3, weight_decay=0.05, warmup=0.01, check_every=100)
FINE_TUNING = replace(PLAN, steps=1000, learning_rate=PLAN.learning_rate / 5)
BATCH_SIZE = 32

# The steps on sketched lips, and those that the predictor gets. A short run has fewer.
_SKETCHED_STEPS, _PREDICTOR_STEPS = 1300, 600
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
    predictor = train_predictor(filmed, held_out, plan, progress)
    mixer = real_mixer(filmed, training, predictor, plan.seed)
    sketches = mixer if start_from else _sketch_mixer(filmed, training, plan.seed)
    examiner, rng = real_mixer(held_out, validation, predictor, 0), np.random.default_rng(0)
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


def filmed_voice(clip: TrainingClip) -> Voice:
    """A clip with its lips on the sound's clock, bridged where they were not seen."""
    seconds = np.arange(len(clip.samples) // STFT.hop + 1) / FRAME_RATE
    time, measures = clip.visual.time[clip.visual.seen], clip.visual.features[clip.visual.seen]
    lips = np.stack([np.interp(seconds, time, m) for m in measures.T], axis=1, dtype=np.float32)
    return Voice(clip.samples, lips - lips.mean(axis=0), pitch_marks(clip.samples))


def train_predictor(
    filmed: Sequence[Voice], held_out: Sequence[Voice], plan: Plan, progress: Progress = silent
) -> LipPredictor:
    """Learn how lips go with sound, from the filmed voices."""
    torch.manual_seed(plan.seed)
    predictor, rng = LipPredictor(), np.random.default_rng(plan.seed)
    augmenter = Augmenter(rng)
    exam = {
        k: torch.from_numpy(v) for k, v in predictor_batch(rng, augmenter, held_out, 64).items()
    }
    train(
        predictor,
        replace(plan, steps=min(_PREDICTOR_STEPS, plan.steps), learning_rate=5e-3),
        draw_batch=lambda step, rng: predictor_batch(rng, augmenter, filmed, 16),
        loss=lambda batch: predictor.error(**batch),
        validate=lambda: predictor.error(**exam).item(),
        make_optimizer=Muon,
        device="cpu",
        progress=lambda stage, done, total: progress("learning to predict lips", done, total),
    )
    return predictor


def real_mixer(
    filmed: Sequence[Voice], material: Material, predictor: LipPredictor, seed: int
) -> Mixer:
    """Mixes filmed voices, and speech with predicted lips."""
    misses = [voice.lips - predictor.predict(voice.samples)[: len(voice.lips)] for voice in filmed]
    residuals = np.concatenate([miss - miss.mean(axis=0) for miss in misses])
    unfilmed = [Voice(samples, predictor.predict(samples)) for samples in material.speech]
    return Mixer(filmed, unfilmed, material.noises, residuals, seed=seed)


def _sketch_mixer(filmed: Sequence[Voice], material: Material, seed: int) -> Mixer:
    return Mixer(
        [replace(voice, lips=sketch_lips(voice.samples)) for voice in filmed],
        [Voice(samples, sketch_lips(samples)) for samples in material.speech],
        material.noises,
        sketch_residuals(np.random.default_rng(seed)),
        seed=seed,
    )
