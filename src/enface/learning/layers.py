"""Layers that several networks use."""

from torch import Tensor, nn
from torch.nn import functional


class ConvBlock(nn.Module):
    """Mixes each channel over time, then the channels of each frame."""

    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.over_time = nn.Conv2d(
            width, width, (1, 5), padding=(0, 2 * dilation), dilation=(1, dilation), groups=width
        )
        self.norm = nn.LayerNorm(width)
        self.widen, self.narrow = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        nn.init.zeros_(self.narrow.weight)

    def forward(self, x: Tensor) -> Tensor:
        # As a picture one row high, which the CPU convolves without reordering memory.
        mixed = x + self.over_time(x[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0]
        return x + self.narrow(functional.silu(self.widen(self.norm(mixed))))
