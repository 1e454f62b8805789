"""What the encoder and the decoder are both made of."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


def layer_norm(width: int) -> nn.LayerNorm:
    return nn.LayerNorm(width, eps=1e-12)


def feed_forward(width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(
        layer_norm(width), nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width)
    )


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """(n, width) codes, with sines and cosines in turn."""
    rates = torch.exp(
        torch.arange(0, width, 2, device=positions.device) * -(math.log(10000) / width)
    )
    angles = positions[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


class Attention(nn.Module):
    """Multi-head attention on (..., t, width), in steps that let keys and values be cached."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.norm = heads, layer_norm(width)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))

    def by_head(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(-3, -2)

    def remember(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.by_head(self.key(x)), self.by_head(self.value(x))

    def recall(
        self,
        query: Tensor,
        keys: Tensor,
        values: Tensor,
        bias: Tensor | None = None,
        *,
        causal: bool = False,
    ) -> Tensor:
        mixed = functional.scaled_dot_product_attention(query, keys, values, bias, is_causal=causal)
        return self.out(mixed.transpose(-3, -2).flatten(-2))
