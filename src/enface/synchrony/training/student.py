"""Training the lip predictor to give, for noisy sound, the teacher's lips for the clean voice."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from enface.core.arrays import Floats
from enface.core.progress import Progress
from enface.learning.augmentation.sounds import WINDOW_FRAMES
from enface.learning.loop import Batch, Plan, train
from enface.learning.muon import Muon
from enface.synchrony.training.network import LipPredictorNetwork
from enface.synchrony.training.scenes import SceneMaker

PLAN = Plan(steps=2000, learning_rate=5e-3, weight_decay=0.05, check_every=200)
BATCH_SIZE = 24
_VALIDATION_BATCHES = 8
_SLOW_FRAMES = 8
# The lips' quick changes count most, because matching lips to sound uses only those.
_QUICK_LOSS_WEIGHT = 6.0
_WHOLE_LOSS_WEIGHT = 1.0  # the slow changes are needed to train the enhancer
_DETECTION_LOSS_WEIGHT = 0.5  # of speech, and of overlapped speech


@dataclass(frozen=True)
class Lesson:
    """Scenes to train and to validate on, and the teacher's canonical directions."""

    training: SceneMaker
    validation: SceneMaker
    directions: Floats


def train_student(
    lesson: Lesson,
    plan: Plan,
    *,
    checkpoint: Path,
    data_identity: str,
    device: str,
    progress: Progress,
) -> LipPredictorNetwork:
    """Train a new network, or resume from `checkpoint`."""
    torch.manual_seed(plan.seed)
    network = LipPredictorNetwork()
    network.directions.copy_(torch.from_numpy(lesson.directions))
    exam = lesson.validation.batch(np.random.default_rng(0), _VALIDATION_BATCHES * BATCH_SIZE)
    identity = np.eye(WINDOW_FRAMES, dtype=np.float32)
    high_pass = torch.from_numpy(identity - gaussian_filter1d(identity, _SLOW_FRAMES, axis=0))

    def loss(batch: Batch) -> Tensor:
        predicted = network(batch["features"])
        miss = predicted[..., :-2] - batch["lips"]
        quick = high_pass.to(miss.device) @ miss @ network.directions
        return (
            _QUICK_LOSS_WEIGHT * quick.square().mean()
            + _WHOLE_LOSS_WEIGHT * miss.var(dim=1).mean()
            + _DETECTION_LOSS_WEIGHT * cross_entropy(predicted[..., -2], batch["speech"])
            + _DETECTION_LOSS_WEIGHT * cross_entropy(predicted[..., -1], batch["overlap"])
        )

    def validate() -> float:
        where = network.directions.device
        return loss({name: torch.as_tensor(v, device=where) for name, v in exam.items()}).item()

    train(
        network,
        plan,
        draw_batch=lambda step, rng: lesson.training.batch(rng, BATCH_SIZE),
        loss=loss,
        validate=validate,
        make_optimizer=Muon,
        checkpoint=checkpoint,
        data_identity=data_identity,
        device=device,
        progress=progress,
    )
    return network
