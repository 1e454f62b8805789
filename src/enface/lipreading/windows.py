"""Running a network over clips of any length, a window at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from enface.core.arrays import Floats, Image, Mask
from enface.learning.windows import blend_windows
from enface.lipreading.framing import Framing, shows_face

_FRAMES_AT_ONCE = 256


def take_frames(views: Image, numbers: Floats) -> Image:
    """The frames nearest to these numbers; black for numbers outside the clip."""
    nearest = np.rint(numbers).astype(int)
    taken = views[np.clip(nearest, 0, len(views) - 1)]
    taken[(nearest < 0) | (nearest >= len(views))] = 0
    return taken


@torch.no_grad()
def slide(
    compute: Callable[[Sequence[Image]], Tensor],
    views: Iterable[Image],
    framing: Framing,
    length: int,
) -> tuple[Floats, Mask]:
    """Blend `compute` over windows that overlap by half, trusting their middles most.

    Returns its values for each frame, and which frames show a face.
    """
    offsets = framing.offsets()
    crops = (framing.cut(view[None], offsets)[0] for view in views)
    windows = _windows(crops, length, max(length // 2, 1))
    seen: list[bool] = []

    def computed() -> Iterator[tuple[int, Floats]]:
        while group := list(islice(windows, max(_FRAMES_AT_ONCE // length, 1))):
            batch = compute([window for _, window in group]).cpu().numpy()
            for (start, window), values in zip(group, batch, strict=True):
                seen[start:] = shows_face(window).tolist()
                yield start, values

    return blend_windows(computed(), lambda length: np.hanning(length + 2)[1:-1]), np.array(seen)


def _windows(crops: Iterable[Image], length: int, step: int) -> Iterator[tuple[int, Image]]:
    """Each window with its first frame's number. The last one ends where the clip does."""
    held: deque[Image] = deque(maxlen=length)
    start = -length
    for start, crop in enumerate(crops, 1 - length):
        held.append(crop)
        if start >= 0 and start % step == 0:
            yield start, np.array(held)
    if start < 0 or start % step:
        yield max(start, 0), np.array(held)
