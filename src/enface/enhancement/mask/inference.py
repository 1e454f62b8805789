"""Sliding the mask network along a recording."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from enface.core.arrays import Floats, Mask
from enface.enhancement.mask.network import BINS, WINDOW_FRAMES, MaskNetwork
from enface.learning.windows import blend_windows

_STRIDE_FRAMES = WINDOW_FRAMES // 4
_QUICK_STRIDE_FRAMES = WINDOW_FRAMES * 2 // 3
_WINDOWS_A_BATCH = 8


class Answer(NamedTuple):
    """`Masks` for a recording: two of shape (frames, bins), and three probabilities a frame."""

    voices: Floats
    share: Floats
    talking: Floats
    mismatch: Floats
    second_voice: Floats


@torch.inference_mode()
def slide(
    network: MaskNetwork,
    power: Floats,
    lips: Floats,
    seen: Mask,
    *,
    voice: torch.Tensor | None = None,
    quick: bool = False,
) -> Answer:
    """Run the network in windows, and average them. With `quick`, they overlap less."""
    stride = _QUICK_STRIDE_FRAMES if quick else _STRIDE_FRAMES
    frames = len(power)
    length = frames + frames % 2
    size = length if length < WINDOW_FRAMES + _STRIDE_FRAMES else WINDOW_FRAMES
    starts = np.linspace(0, length - size, -((size - length) // stride) + 1).astype(np.intp)

    def computed() -> Iterator[tuple[int, Floats]]:
        for first in range(0, len(starts), _WINDOWS_A_BATCH):
            some = starts[first : first + _WINDOWS_A_BATCH]
            rows = np.minimum(some[:, None] + np.arange(size), frames - 1)
            heard, moves, known = (
                torch.from_numpy(x[rows]).float().to(network.device) for x in (power, lips, seen)
            )
            masks = network(heard, moves, known, voice)
            odds = masks.talking, masks.mismatch[:, None], masks.second_voice[:, None]
            verdicts = torch.stack(torch.broadcast_tensors(*odds), -1).sigmoid()
            answers = torch.cat([masks.voices, masks.share, verdicts], -1).cpu().numpy()
            yield from zip(some.tolist(), answers, strict=True)

    blended = blend_windows(computed(), lambda n: np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 2)
    voices, share, chances = np.split(blended[:frames], [BINS, 2 * BINS], axis=1)
    return Answer(voices, share, chances[:, 0], chances[:, 1], chances[:, 2])
