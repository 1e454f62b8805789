"""Running a lip reader over clips of any length, a window at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from enface.core.arrays import Floats, Image, Mask
from enface.learning.windows import blend_windows
from enface.lipreading.framing import shows_face
from enface.lipreading.vocabulary import BLANK
from enface.text.words import TimedWord

if TYPE_CHECKING:
    from enface.lipreading.network import LipReader

_FRAMES_AT_ONCE = 256


def unit_probabilities(model: "LipReader", views: Iterable[Image]) -> Floats:
    """The (t, 1 + units) probabilities of grey (96, 96) views; a frame with no face is a blank."""
    probabilities, seen = _slide(model, views, lambda clips: model.unit_scores(model(clips)).exp())
    probabilities[~seen] = np.arange(probabilities.shape[1]) == BLANK
    return probabilities


def trunk_features(model: "LipReader", views: Iterable[Image]) -> Floats:
    """The trunk's (t, channels) features of grey (96, 96) views; zeros where there is no face."""
    features, seen = _slide(model, views, model.features)
    features[~seen] = 0
    return features


@torch.no_grad()
def word_probabilities(model: "LipReader", views: Image, timed: Sequence[TimedWord] = ()) -> Floats:
    """The word head's (n, words) probabilities for (t, 96, 96) views.

    Each of `timed` is read alone, from the 29 frames around it. With none, the clip is one word.
    """
    crops = model.framing.cut(views)
    if timed:
        windows = [take_frames(crops, word.window()) for word in timed]
        spans = np.array([word.covers(word.window()) for word in timed])
    else:
        windows, spans = [crops], np.ones((1, len(crops)), bool)
    clips = _as_batch(model, windows)
    masks = torch.as_tensor(spans[:, None], device=clips.device)
    return model.word_scores(model(clips), masks)[:, 0].softmax(dim=-1).cpu().numpy()


def take_frames(views: Image, numbers: Floats) -> Image:
    """The frames nearest to these numbers; black for numbers outside the clip."""
    nearest = np.rint(numbers).astype(int)
    taken = views[np.clip(nearest, 0, len(views) - 1)]
    taken[(nearest < 0) | (nearest >= len(views))] = 0
    return taken


@torch.no_grad()
def _slide(
    model: "LipReader", views: Iterable[Image], compute: Callable[[Tensor], Tensor]
) -> tuple[Floats, Mask]:
    """Blend `compute` over windows that overlap by half, trusting their middles most."""
    offsets = model.framing.offsets()
    crops = (model.framing.cut(view[None], offsets)[0] for view in views)
    windows = _windows(crops, model.window, max(model.window // 2, 1))
    seen: list[bool] = []

    def computed() -> Iterator[tuple[int, Floats]]:
        while group := list(islice(windows, max(_FRAMES_AT_ONCE // model.window, 1))):
            batch = compute(_as_batch(model, [window for _, window in group])).cpu().numpy()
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


def _as_batch(model: "LipReader", windows: Sequence[Image]) -> Tensor:
    clips = np.array([model.framing.normalize(window) for window in windows])
    return torch.as_tensor(clips, device=next(model.parameters()).device)
