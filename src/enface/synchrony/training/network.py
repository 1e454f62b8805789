"""The lip predictor as it is trained. `timeline.sync.predictor` runs it in NumPy."""

import torch
from torch import Tensor, nn

from enface.face.lips.measures import LIP_MEASURES
from enface.learning.layers import ConvBlock
from enface.learning.store import StoredModel
from enface.timeline.sync.predictor import ARCHITECTURE, DILATIONS, DIRECTIONS, OUTPUTS
from enface.timeline.sync.spectrum import FEATURES


class LipPredictorNetwork(StoredModel):
    """From sound to the lip measures, and the log odds of speech and of two voices at once.

    `directions` are the mixtures of the measures that sound tells best.
    """

    architecture = ARCHITECTURE
    directions: Tensor

    def __init__(self, *, width: int = 160) -> None:
        super().__init__(width=width)
        self.hear = nn.Linear(FEATURES, width)
        self.blocks = nn.Sequential(*(ConvBlock(width, dilation) for dilation in DILATIONS))
        self.norm, self.out = nn.LayerNorm(width), nn.Linear(width, OUTPUTS)
        self.register_buffer("directions", torch.zeros(LIP_MEASURES, DIRECTIONS))

    def forward(self, features: Tensor) -> Tensor:
        """(batch, frames, 160) to (batch, frames, 10)."""
        return self.out(self.norm(self.blocks(self.hear(features)))).float()
