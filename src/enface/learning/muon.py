"""Muon (Jordan et al., 2024), which needs fewer steps than Adam on networks of dense layers.

`torch.optim.Muon` came after the oldest torch that we support, and takes matrices only.
"""

from typing import Any

import torch
from torch import Tensor, nn

from enface.learning.loop import Plan

_SMALLEST_SIDE = 32


def orthogonalized(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near one, by Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    x = (matrix / (matrix.norm() + 1e-12)).contiguous()
    for _ in range(5):
        gram = x @ x.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        x = torch.addmm(x, polynomial, x, beta=3.4445)
    return x


class Muon(torch.optim.Optimizer):
    """Orthogonalized momentum for matrices and Adam for the rest, under one learning rate."""

    def __init__(self, model: nn.Module, plan: Plan) -> None:
        free = [parameter for parameter in model.parameters() if parameter.requires_grad]
        super().__init__(free, {"lr": plan.learning_rate, "weight_decay": plan.weight_decay})
        self._precision = torch.bfloat16 if plan.bf16 else torch.float32

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weights in group["params"]:
            if weights.grad is None:
                continue
            if weights.ndim == 2 and min(weights.shape) >= _SMALLEST_SIDE:
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                direction = self._muon(self.state[weights], weights.grad)
            else:
                direction = self._adam(self.state[weights], weights.grad)
            weights.add_(direction, alpha=-group["lr"])

    def _muon(self, state: dict[str, Tensor], gradient: Tensor) -> Tensor:
        if not state:
            state["mean"] = torch.zeros_like(gradient)
        ahead = gradient.lerp(state["mean"].lerp_(gradient, 0.05), 0.95)
        size_of_adams_step = 0.2 * max(gradient.shape) ** 0.5
        return orthogonalized(ahead.to(self._precision)) * size_of_adams_step

    def _adam(self, state: dict[str, Tensor], gradient: Tensor) -> Tensor:
        if not state:
            state.update(mean=torch.zeros_like(gradient), square=gradient.square())
        mean = state["mean"].lerp_(gradient, 0.1)
        return mean / (state["square"].lerp_(gradient.square(), 0.02).sqrt() + 1e-10)
