"""The parts of the network of Martinez et al. (2020).

Everything is a 2D convolution on channels-last memory, which CPUs run several times faster than
the 1D and 3D ones that they equal.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

Activation = Callable[[int], nn.Module]
ACTIVATIONS: dict[str, Activation] = {
    "relu": lambda _: nn.ReLU(inplace=True),
    "swish": lambda _: nn.SiLU(),
    "prelu": nn.PReLU,
}
STEM_FRAMES = 5
TEMPORAL_KERNELS = (3, 5, 7)


class Convolution(nn.Module):
    """A convolution that keeps the size, but for its stride.

    The weight is a matrix, (outputs, rows * columns * inputs), so that Muon can orthogonalize it.
    """

    def __init__(
        self, inputs: int, outputs: int, kernel: tuple[int, int], *, stride: int, dilation: int = 1
    ) -> None:
        super().__init__()
        self.kernel, self.stride, self.dilation = kernel, stride, dilation
        fan_in = inputs * math.prod(kernel)
        # Unlike randn, this loads no compiler when a model file is checked on the meta device.
        bound = (1.5 / fan_in) ** 0.5
        self.weight = nn.Parameter(torch.empty(outputs, fan_in).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.unflatten(1, (*self.kernel, -1)).permute(0, 3, 1, 2)
        if self.kernel == (1, 1):
            # With a stride and few channels, oneDNN's gradient overruns a buffer (its issue 6035).
            return functional.conv2d(x[..., :: self.stride, :: self.stride], weight)
        padding = [side // 2 * self.dilation for side in self.kernel]
        return functional.conv2d(x, weight, None, self.stride, padding, self.dilation)


class Normalized(nn.Module):
    """A convolution, then batch normalization."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: tuple[int, int],
        *,
        stride: int = 1,
        dilation: int = 1,
    ) -> None:
        super().__init__()
        self.convolution = Convolution(inputs, outputs, kernel, stride=stride, dilation=dilation)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.convolution(x))


class Stem(nn.Module):
    """The 5x7x7 convolution, with each frame's neighbours as its channels, then pooling."""

    def __init__(self, outputs: int, activation: Activation) -> None:
        super().__init__()
        self.filter = Normalized(STEM_FRAMES, outputs, (7, 7), stride=2)
        self.activation = activation(outputs)

    def forward(self, clips: Tensor) -> Tensor:
        """From (batch, t, height, width) to (batch * t, outputs, height / 4, width / 4)."""
        padded = functional.pad(clips, (0, 0, 0, 0, STEM_FRAMES // 2, STEM_FRAMES // 2))
        stacked = padded.unfold(1, STEM_FRAMES, 1).flatten(0, 1).contiguous().permute(0, 3, 1, 2)
        return functional.max_pool2d(self.activation(self.filter(stacked)), 3, 2, 1)


class ResidualBlock(nn.Module):
    """ResNet-18's block. One that widens also halves the picture."""

    def __init__(self, inputs: int, outputs: int, activation: Activation) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.first = Normalized(inputs, outputs, (3, 3), stride=stride)
        self.second = Normalized(outputs, outputs, (3, 3))
        self.shortcut = Normalized(inputs, outputs, (1, 1), stride=2) if stride > 1 else None
        self.inner, self.outer = activation(outputs), activation(outputs)

    def forward(self, x: Tensor) -> Tensor:
        change = self.second(self.inner(self.first(x)))
        return self.outer(change + (x if self.shortcut is None else self.shortcut(x)))


class Branches(nn.Module):
    """Convolutions over 3, 5 and 7 frames, side by side."""

    def __init__(self, inputs: int, outputs: int, dilation: int, activation: Activation) -> None:
        super().__init__()
        share = outputs // len(TEMPORAL_KERNELS)
        self.filters = nn.ModuleList(
            Normalized(inputs, share, (1, frames), dilation=dilation) for frames in TEMPORAL_KERNELS
        )
        self.activations = nn.ModuleList(activation(share) for _ in TEMPORAL_KERNELS)

    def forward(self, x: Tensor) -> Tensor:
        branches = zip(self.filters, self.activations, strict=True)
        return torch.cat([activate(convolve(x)) for convolve, activate in branches], dim=1)


class TemporalBlock(nn.Module):
    """One level of the multi-scale TCN, on (batch, channels, 1, t)."""

    def __init__(self, inputs: int, outputs: int, dilation: int, activation: Activation) -> None:
        super().__init__()
        self.first = Branches(inputs, outputs, dilation, activation)
        self.second = Branches(outputs, outputs, dilation, activation)
        self.shortcut = nn.Linear(inputs, outputs)
        self.dropout = nn.Dropout(0.2)
        self.outer = activation(outputs)

    def forward(self, x: Tensor) -> Tensor:
        change = self.dropout(self.second(self.dropout(self.first(x))))
        return self.outer(change + self.shortcut(x.movedim(1, -1)).movedim(-1, 1))
