"""Mixing channels to mono so that none is dropped, and none cancels another.

FFmpeg leaves out what it takes for the bass channel, which on a field recorder is a microphone like
any other, and a cable that is wired the wrong way round turns its sum into silence.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from enface.core.arrays import Floats

# Two channels carry one signal if their correlation, of either sign, is larger than this.
_SAME_SIGNAL = 0.5
_FADE_SAMPLES = 256


def mixed_down(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """The mean of each block's channels. One that opposes the loudest is inverted first."""
    signs: Floats | None = None
    for block in blocks:
        if len(block) == 1:
            yield block
            continue
        before, signs = signs, _polarities(block, signs)
        mix = signs @ block
        if before is not None and (before != signs).any():  # a sudden change would click
            start = block[:, :_FADE_SAMPLES]
            mix[:_FADE_SAMPLES] += np.linspace(1, 0, start.shape[1]) * ((before - signs) @ start)
        yield mix[None] / len(block)


def _polarities(block: Floats, before: Floats | None) -> Floats:
    """1 or -1 for each channel. One that is unrelated to the loudest stays as it was."""
    signs = np.ones(len(block), np.float32) if before is None else before
    products = block @ block.T
    powers = products.diagonal()
    loudest = powers.argmax()
    is_related = products[loudest] ** 2 > _SAME_SIGNAL**2 * powers[loudest] * powers
    return np.where(is_related, np.sign(products[loudest]) * signs[loudest], signs)
