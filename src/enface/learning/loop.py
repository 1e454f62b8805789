"""The training loop of every torch model in enface.

A step's batch and its random numbers depend only on the seed and the step's number, so a run
that resumes from its checkpoint gives the weights that it would have given without the break,
as far as torch's own kernels are deterministic.
"""

import logging
import math
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from enface.core.arrays import Ints
from enface.core.devices import choose_device
from enface.core.errors import InputError, UsageError
from enface.core.progress import Progress, silent
from enface.core.threads import map_ahead
from enface.learning.checkpoint import Check, TrainingState
from enface.learning.store import StoredModel

logger = logging.getLogger(__name__)

Batch = dict[str, Tensor]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How to train. The rate rises over the first `warmup` of the steps, then falls to zero.

    Every `check_every` steps the model is validated and the checkpoint written. Training stops
    after `patience` checks without a better score. `bf16` computes the loss under autocast.
    """

    steps: int
    learning_rate: float = 1e-3
    weight_decay: float = 0.01
    warmup: float = 0.03
    max_gradient_norm: float = 5.0
    check_every: int = 200
    patience: int | None = None
    bf16: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.steps, self.check_every) < 1:
            raise UsageError("training needs at least one step")
        if not self.learning_rate > 0:
            raise UsageError(f"`learning_rate` must be above 0, not {self.learning_rate}")

    def rate_at(self, step: int) -> float:
        rise = (step + 1) / max(self.warmup * self.steps, 1)
        return self.learning_rate * min(rise, 1.0) * (1 - step / self.steps)


def epoch_indices(step: int, *, items: int, batch_size: int, seed: int) -> Ints:
    """Which items make up a step's batch, so that each epoch visits all once, in a new order."""
    epoch, place = divmod(step, math.ceil(items / batch_size))
    return _order(items, epoch, seed)[place * batch_size : (place + 1) * batch_size].copy()


@lru_cache(maxsize=2)
def _order(items: int, epoch: int, seed: int) -> Ints:
    return np.random.default_rng([seed, epoch, items]).permutation(items)


def adamw(model: nn.Module, plan: Plan) -> Optimizer:
    """AdamW on what is not frozen, with no decay of biases and gains."""
    free = [parameter for parameter in model.parameters() if parameter.requires_grad]
    groups = [
        {"params": [p for p in free if p.ndim > 1], "weight_decay": plan.weight_decay},
        {"params": [p for p in free if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=plan.learning_rate, betas=(0.9, 0.98), fused=True)


def train(
    model: StoredModel,
    plan: Plan,
    *,
    draw_batch: Callable[[int, np.random.Generator], Mapping[str, Any]],
    loss: Callable[[Batch], Tensor],
    validate: Callable[[], float],
    make_optimizer: Callable[[nn.Module, Plan], Optimizer] = adamw,
    checkpoint: Path | None = None,
    data_identity: str = "",
    device: str = "auto",
    workers: int = 0,
    progress: Progress = silent,
) -> list[Check]:
    """Train `model`, and leave it on the CPU, in evaluation mode, with its best weights.

    Parameters
    ----------
    model
        Call `torch.manual_seed(plan.seed)` before building it, to fix its first weights too.
    draw_batch
        Gives named arrays or tensors for a step's number, using only the generator it is handed.
        It runs ahead on `workers` threads, so it may read from disk.
    loss
        Takes that batch as tensors on the device, and returns a scalar.
    validate
        Returns a score, lower being better. The model is on the device, in evaluation mode, and
        gradients are off.
    checkpoint
        Written at each check, and resumed from if it exists. The caller deletes it once the model
        is saved. One made with another model, plan or `data_identity` is refused.
    """
    target = choose_device(device)
    identity = {"settings": model.settings, "plan": asdict(plan), "data": data_identity}
    state = TrainingState(model.to(target), make_optimizer(model, plan), identity)
    if checkpoint and checkpoint.exists():
        state.restore(checkpoint)
        logger.info("%s: resuming after step %d of %d", checkpoint, state.step, plan.steps)

    def draw(step: int) -> Batch:
        drawn = draw_batch(step, np.random.default_rng([plan.seed, step]))
        return {name: torch.as_tensor(value).to(target) for name, value in drawn.items()}

    steps = range(state.step, plan.steps)
    losses: list[float] = []
    with closing(map_ahead(draw, steps, workers=workers)) as batches:
        for step, batch in zip(steps, batches, strict=True):
            if plan.patience is not None and state.checks_since_best >= plan.patience:
                logger.info("stopping: no better score in %d checks", plan.patience)
                break
            torch.manual_seed(plan.seed * plan.steps + step)
            model.train()
            with torch.autocast(target.type, torch.bfloat16, enabled=plan.bf16):
                value = loss(batch)
            if _descend(state, value, plan, step):
                losses.append(value.item())
            progress("training", step + 1, plan.steps)
            if (step + 1) % plan.check_every == 0 or step + 1 == plan.steps:
                state.record(_check(model, validate, step + 1, losses))
                losses.clear()
                if checkpoint:
                    state.save(checkpoint)
    model.load_state_dict(state.best_weights)
    model.cpu().eval()
    return state.checks


def _descend(state: TrainingState, loss: Tensor, plan: Plan, step: int) -> bool:
    """Take one step, unless the gradient is not finite and would ruin the weights."""
    state.optimizer.zero_grad()
    loss.backward()
    norm = nn.utils.clip_grad_norm_(state.model.parameters(), plan.max_gradient_norm)
    if not (norm + loss).isfinite():
        return False
    for group in state.optimizer.param_groups:
        group["lr"] = plan.rate_at(step)
    state.optimizer.step()
    return True


def _check(
    model: nn.Module, validate: Callable[[], float], step: int, losses: list[float]
) -> Check:
    model.eval()
    with torch.no_grad():
        score = float(validate())
    if not losses or not math.isfinite(score):
        raise InputError(f"training diverged by step {step}: the loss is not a finite number")
    check = Check(step, float(np.mean(losses)), score)
    logger.info("step %d: loss %.4g, validation %.4g", step, check.loss, check.score)
    return check
