"""Training the mask network: first the guesser of lips, then the network on fresh mixtures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from enface.arrays import Floats
from enface.enhancement.corpus import Recording
from enface.enhancement.mask.guess import LipGuesser, guesser_batch, sketch_lips, sketch_quirks
from enface.enhancement.mask.loss import mask_loss
from enface.enhancement.mask.mixing import Mixer
from enface.enhancement.mask.network import FRAME_RATE, STFT, MaskNetwork
from enface.enhancement.mask.pitch import pitch_marks
from enface.enhancement.mask.sounds import Studio, Voice
from enface.learning.loop import Batch, Plan, train
from enface.learning.muon import Muon
from enface.progress import Progress, silent

PLAN = Plan(steps=12_050, learning_rate=3e-3, weight_decay=0.05, warmup=0.01, check_every=100)
FINE_TUNING = replace(PLAN, steps=1000, learning_rate=PLAN.learning_rate / 5)
BATCH_SIZE = 32

# The steps on sketched lips, and those that the guesser gets. A short run has fewer.
_SKETCHED_STEPS, _GUESSER_STEPS = 1300, 600
_VALIDATION_BATCHES = 6


@dataclass(frozen=True)
class Material:
    """Filmed clips, speech without a picture, and noises, all at 16 kHz."""

    clips: Sequence[Recording]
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
    guesser = train_guesser(filmed, held_out, plan, progress)
    mixer = real_mixer(filmed, training, guesser, plan.seed)
    sketches = mixer if start_from else _sketch_mixer(filmed, training, plan.seed)
    examiner, rng = real_mixer(held_out, validation, guesser, 0), np.random.default_rng(0)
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


def filmed_voice(clip: Recording) -> Voice:
    """A clip with its lips on the sound's clock, bridged where they were not seen."""
    seconds = np.arange(len(clip.samples) // STFT.hop + 1) / FRAME_RATE
    time, measures = clip.sight.time[clip.sight.seen], clip.sight.features[clip.sight.seen]
    lips = np.stack([np.interp(seconds, time, m) for m in measures.T], axis=1, dtype=np.float32)
    return Voice(clip.samples, lips - lips.mean(axis=0), pitch_marks(clip.samples))


def train_guesser(
    filmed: Sequence[Voice], held_out: Sequence[Voice], plan: Plan, progress: Progress = silent
) -> LipGuesser:
    """Learn how lips go with sound, from the filmed voices."""
    torch.manual_seed(plan.seed)
    guesser, rng = LipGuesser(), np.random.default_rng(plan.seed)
    studio = Studio(rng)
    exam = {k: torch.from_numpy(v) for k, v in guesser_batch(rng, studio, held_out, 64).items()}
    train(
        guesser,
        replace(plan, steps=min(_GUESSER_STEPS, plan.steps), learning_rate=5e-3),
        draw_batch=lambda step, rng: guesser_batch(rng, studio, filmed, 16),
        loss=lambda batch: guesser.error(**batch),
        validate=lambda: guesser.error(**exam).item(),
        make_optimizer=Muon,
        device="cpu",
        progress=lambda stage, done, total: progress("learning to guess lips", done, total),
    )
    return guesser


def real_mixer(
    filmed: Sequence[Voice], material: Material, guesser: LipGuesser, seed: int
) -> Mixer:
    """Mixes filmed voices, and speech with guessed lips."""
    misses = [voice.lips - guesser.guess(voice.samples)[: len(voice.lips)] for voice in filmed]
    quirks = np.concatenate([miss - miss.mean(axis=0) for miss in misses])
    unfilmed = [Voice(samples, guesser.guess(samples)) for samples in material.speech]
    return Mixer(filmed, unfilmed, material.noises, quirks, seed=seed)


def _sketch_mixer(filmed: Sequence[Voice], material: Material, seed: int) -> Mixer:
    return Mixer(
        [replace(voice, lips=sketch_lips(voice.samples)) for voice in filmed],
        [Voice(samples, sketch_lips(samples)) for samples in material.speech],
        material.noises,
        sketch_quirks(np.random.default_rng(seed)),
        seed=seed,
    )
