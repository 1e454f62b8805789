"""The state of a training run, from which it resumes."""

import json
import logging
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from torch.optim import Optimizer

from enface.core.errors import InputError
from enface.learning.store import load_tensors, save_tensors

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Check:
    """The mean training loss since the last check, and the validation score, after `step` steps."""

    step: int
    loss: float
    score: float


@dataclass
class TrainingState:
    """Everything that changes during training. `identity` tells this run from another."""

    model: nn.Module
    optimizer: Optimizer
    identity: dict[str, Any]
    checks: list[Check] = field(default_factory=list)
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    @property
    def step(self) -> int:
        return self.checks[-1].step if self.checks else 0

    @property
    def checks_since_best(self) -> int:
        scores = [check.score for check in reversed(self.checks)]
        return scores.index(min(scores)) if scores else 0

    def record(self, check: Check) -> None:
        self.checks.append(check)
        if self.checks_since_best == 0:
            self.best_weights = {k: v.detach().clone() for k, v in self.model.state_dict().items()}

    def save(self, path: Path) -> None:
        groups = {"model": self.model.state_dict(), "best": self.best_weights}
        groups |= {f"optimizer-{k}": v for k, v in self.optimizer.state_dict()["state"].items()}
        tensors = {f"{group}/{k}": v for group, named in groups.items() for k, v in named.items()}
        facts = {"run": self.identity, "checks": [vars(check) for check in self.checks]}
        save_tensors(path, tensors, kind="checkpoint", facts=facts)

    def restore(self, path: Path) -> None:
        tensors, facts = load_tensors(path, kind="checkpoint")
        stored, identity = facts.get("run"), json.loads(json.dumps(self.identity))
        # Version 1 split the same data in other ways, so its digest of the data may differ.
        is_other_split = (
            isinstance(stored, dict) and stored | {"data": identity["data"]} == identity
        )
        if facts["format_version"] == 1 and is_other_split and stored != identity:
            logger.warning("%s: was written with other data, or another split of it", path)
        elif stored != identity:
            raise InputError(
                f"{path}: is the checkpoint of a run with other data or options; "
                "repeat that run to resume it, or delete this file to start again"
            )
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for name, tensor in tensors.items():
            group, _, key = name.partition("/")
            groups[group][key] = tensor
        try:
            self.best_weights = groups.pop("best")
            self.model.load_state_dict(groups.pop("model"))
            state = {int(name.removeprefix("optimizer-")): held for name, held in groups.items()}
            self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})
            self.checks = [Check(**check) for check in facts["checks"]]
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{path}: this checkpoint is damaged; delete it") from error


def checkpoint_of(output: Path) -> Path:
    """Where the run that trains the model `output` keeps its state."""
    return output.with_name(f"{output.name}.checkpoint")
