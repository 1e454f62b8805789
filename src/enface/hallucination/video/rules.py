"""The tuned values of restoring video."""

import math
from dataclasses import dataclass

from enface.core.rules import switchable


@dataclass(frozen=True)
class VideoRules:
    """`scripts/tune.py video` scores these on validation clips that are shrunk and compressed."""

    reach_frames: int = switchable(3, off=0)
    """How many frames before and after are fused with a frame."""
    tolerated_miss: float = switchable(15.0, off=math.inf)
    """A neighbour that misses the input by this variance, in grey levels, counts half as much."""
    compression_factor: float = switchable(1.1, off=0.0)
    """A file's compression error over that of compressing it again, with less detail to harm."""


VIDEO = VideoRules()
