"""Sliding the mask network along a recording."""

import numpy as np
import torch

from enface.arrays import Floats, Mask
from enface.enhancement.mask.floor import picture_authority
from enface.enhancement.mask.network import BINS, WINDOW_FRAMES, MaskNetwork
from enface.enhancement.spectrum import first_bins

_STRIDE = WINDOW_FRAMES // 4
_WINDOWS_A_BATCH = 8


def mask_gain(
    network: MaskNetwork, power: Floats, lips: Floats, seen: Mask, *, only_seen: bool
) -> Floats:
    """The (frames, 288) gain for a (frames, bins) power spectrum and the lips of its frames."""
    voices, share, verdicts = slide(network, first_bins(power, BINS), lips, seen)
    talking, mismatch, company = verdicts.T
    authority = picture_authority(talking, mismatch, company, seen, only_seen=only_seen)
    return voices * (1 - authority[:, None] * (1 - share))


@torch.inference_mode()
def slide(network: MaskNetwork, power: Floats, lips: Floats, seen: Mask) -> list[Floats]:
    """Both masks and the three verdicts as (frames, ...) arrays, averaged over the windows."""
    frames = len(power)
    length = frames + frames % 2
    size = length if length < WINDOW_FRAMES + _STRIDE else WINDOW_FRAMES
    starts = np.linspace(0, length - size, -((size - length) // _STRIDE) + 1).astype(np.intp)
    # A window knows least about its ends.
    taper = np.sin(np.pi * (np.arange(size) + 0.5) / size)[:, None] ** 2
    totals = [np.zeros((length, width)) for width in (BINS, BINS, 3)]
    weights = np.zeros((length, 1))
    for first in range(0, len(starts), _WINDOWS_A_BATCH):
        some = starts[first : first + _WINDOWS_A_BATCH]
        rows = np.minimum(some[:, None] + np.arange(size), frames - 1)
        masks = network(*(torch.from_numpy(x[rows]).float() for x in (power, lips, seen)))
        odds = masks.talking, masks.mismatch[:, None], masks.company[:, None]
        verdicts = torch.stack(torch.broadcast_tensors(*odds), -1).sigmoid()
        for number, start in enumerate(some):
            weights[start : start + size] += taper
            for total, answer in zip(totals, (masks.voices, masks.share, verdicts), strict=True):
                total[start : start + size] += taper * answer[number].numpy()
    return [(total / weights)[:frames].astype(np.float32) for total in totals]
