"""Processing sound of any length in overlapping pieces, in flat memory and without seams."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from enface.core.arrays import Floats


def in_pieces(
    blocks: Iterable[Floats], process: Callable[[Floats, int], Floats], *, size: int, margin: int
) -> Iterator[Floats]:
    """Apply `process(samples, position)` to (channels, samples) blocks, `size` samples at a time.

    It sees up to `margin` more samples on each side, and neighbouring results are cross-faded.
    """
    fade = np.linspace(0, 1, margin // 8, dtype=np.float32)
    held: list[Floats] = []
    count = position = lead = 0
    tail: Floats | None = None

    def finished(samples: Floats) -> Floats:
        result = process(samples, position)[:, lead:]
        if tail is not None:
            result[:, : len(fade)] = tail + fade * (result[:, : len(fade)] - tail)
        return result

    for block in blocks:
        held.append(block)
        count += block.shape[1]
        while count > lead + size + margin:
            samples = np.concatenate(held, axis=1) if len(held) > 1 else held[0]
            result = finished(samples[:, : lead + size + margin])
            tail = result[:, size : size + len(fade)]
            yield result[:, :size]
            dropped = lead + size - margin
            held, count = [samples[:, dropped:]], count - dropped
            position, lead = position + dropped, margin
    if count:
        yield finished(np.concatenate(held, axis=1))
