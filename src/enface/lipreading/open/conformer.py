"""The Conformer block (Gulati et al., 2020), on one utterance of shape (t, width)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from enface.lipreading.open.attention import Attention, feed_forward, layer_norm


class RelativeAttention(Attention):
    """Attention that knows how far apart two frames are (Dai et al., 2019)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__(width, heads)
        self.distance = nn.Linear(width, width, bias=False)
        self.content_bias = nn.Parameter(torch.zeros(heads, width // heads))
        self.distance_bias = nn.Parameter(torch.zeros(heads, width // heads))

    def forward(self, x: Tensor, distances: Tensor) -> Tensor:
        """`distances` codes how far a query is after a key, from 1 - t to t - 1."""
        x, frames = self.norm(x), torch.arange(len(x), device=x.device)
        query = self.by_head(self.query(x))
        by_distance = (query + self.distance_bias[:, None]) @ self.by_head(
            self.distance(distances)
        ).mT
        bias = by_distance[:, frames[:, None], frames[:, None] - frames + len(x) - 1]
        query = query + self.content_bias[:, None]
        return self.recall(query, *self.remember(x), bias * query.shape[-1] ** -0.5)


class ConvolutionModule(nn.Module):
    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        self.norm, self.gate = layer_norm(width), nn.Linear(width, 2 * width)
        self.over_time = nn.Conv1d(width, width, kernel, padding=kernel // 2, groups=width)
        self.batch_norm, self.out = nn.BatchNorm1d(width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        gated = functional.glu(self.gate(self.norm(x)))
        return self.out(functional.silu(self.batch_norm(self.over_time(gated.T[None]))[0].T))


class ConformerBlock(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int, kernel: int) -> None:
        super().__init__()
        self.before, self.after = feed_forward(width, hidden), feed_forward(width, hidden)
        self.attend, self.convolve = (
            RelativeAttention(width, heads),
            ConvolutionModule(width, kernel),
        )
        self.norm = layer_norm(width)

    def forward(self, x: Tensor, distances: Tensor) -> Tensor:
        x = x + self.before(x) / 2
        x = x + self.attend(x, distances)
        x = x + self.convolve(x)
        return self.norm(x + self.after(x) / 2)
