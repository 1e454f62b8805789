"""The lip reader: a 3D convolution, ResNet-18 on each frame, a multi-scale TCN, and two heads."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from enface.core.arrays import Floats, Image
from enface.core.errors import InputError
from enface.face.render.settings import Method, ViewSettings
from enface.face.render.views import FPS, VIEW_SIZE
from enface.lipreading.decoding import Word, decode
from enface.lipreading.framing import MAX_WINDOW, Framing
from enface.lipreading.layers import ACTIVATIONS, ResidualBlock, Stem, TemporalBlock
from enface.lipreading.reader import Reader
from enface.lipreading.vocabulary import BLANK, Vocabulary
from enface.lipreading.windows import slide, take_frames
from enface.text.words import TimedWord

_LONGEST_WORD_CLIP = 3 * FPS
DESIGNS: dict[str, dict[str, Any]] = {
    "small": {
        "width": 0.25,
        "levels": 2,
        "activation": "relu",
        "framing": {"height": 32, "width": 48, "zoom": 0.75, "motion_only": True},
    },
    "full": {
        "width": 1.0,
        "levels": 4,
        "activation": "swish",
        "framing": {"height": 88, "width": 88, "zoom": 1.0, "motion_only": False},
    },
}


class LipReader(Reader):
    """The network of Martinez et al. (2020), with a second head for whole sentences.

    Parameters
    ----------
    width : float
        The share of the published network's channels.
    levels : int
        Of the TCN; each doubles the dilation.
    window : int
        How many frames it was trained to see at once.
    words : list of str
        The classes of the isolated-word head; none for no such head.
    units, spelled, grammar
        The `Vocabulary` of the sentence (CTC) head; no units for no such head.
    method : str
        That of the views that it expects. `views` has the whole record.
    """

    architecture = "lip reader"

    def __init__(
        self,
        *,
        width: float,
        levels: int,
        activation: str,
        framing: dict[str, Any],
        window: int,
        words: Sequence[str] = (),
        units: Sequence[str] = (),
        spelled: bool = False,
        grammar: Sequence[Sequence[str]] = (),
        method: Method = "dynamic",
    ) -> None:
        super().__init__(
            width=width, levels=levels, activation=activation, framing=framing, window=window,
            words=list(words), units=list(units), spelled=spelled,
            grammar=[list(slot) for slot in grammar], method=method,
        )  # fmt: skip
        self.framing, self.window = Framing(**framing), window
        self.views = ViewSettings.of(method)
        sides = (self.framing.height, self.framing.width)
        if not (
            0 < window <= MAX_WINDOW and levels <= 8 and 0 < min(sides) <= max(sides) <= VIEW_SIZE
        ):
            raise ValueError("the window, the levels or the framing is out of range")
        self.words, self.vocabulary = list(words), Vocabulary(units, spelled, grammar)

        activate, base = ACTIVATIONS[activation], round(64 * width)
        channels = [base * factor for factor in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
        self.stem = Stem(base, activate)
        self.trunk = nn.Sequential(*(ResidualBlock(*pair, activate) for pair in pairwise(channels)))
        hidden = 12 * base
        self.temporal = nn.Sequential(
            *(
                TemporalBlock(hidden if level else channels[-1], hidden, 2**level, activate)
                for level in range(levels)
            )
        )
        self.word_head = nn.Linear(hidden, len(words)) if words else None
        self.sentence_head = nn.Linear(hidden, len(units) + 1) if units else None

    def read(
        self, mouths: Iterable[Image], utterances: Iterable[range], *, grammar: bool, greedy: bool
    ) -> Iterator[Word]:
        if self.sentence_head is not None:
            yield from decode(self.unit_probabilities(mouths), self.vocabulary, grammar=grammar)
            return
        views = np.array(list(islice(mouths, _LONGEST_WORD_CLIP + 1)))
        if len(views) > _LONGEST_WORD_CLIP:
            raise InputError(
                f"lasts over {_LONGEST_WORD_CLIP // FPS} s, and this model reads one word a clip; "
                "cut about a second around the word"
            )
        (chances,) = self.word_probabilities(views)
        yield Word(self.words[chances.argmax()], 0.0, len(views) / FPS, float(chances.max()))

    def frame_features(self, mouths: Image) -> Floats:
        features, seen = slide(
            lambda crops: self.features(self._batch(crops)), mouths, self.framing, self.window
        )
        features[~seen] = 0
        return features

    def unit_probabilities(self, views: Iterable[Image]) -> Floats:
        """The (t, 1 + units) probabilities of grey (96, 96) views. With no face, it is a blank."""
        probabilities, seen = slide(
            lambda crops: self.unit_scores(self(self._batch(crops))).exp(),
            views,
            self.framing,
            self.window,
        )
        probabilities[~seen] = np.arange(probabilities.shape[1]) == BLANK
        return probabilities

    @torch.no_grad()
    def word_probabilities(self, views: Image, timed: Sequence[TimedWord] = ()) -> Floats:
        """The word head's (n, words) probabilities for (t, 96, 96) views.

        Each of `timed` is read alone, from the 29 frames around it. With none, the clip is a word.
        """
        crops = self.framing.cut(views)
        if timed:
            windows = [take_frames(crops, word.window()) for word in timed]
            spans = np.array([word.covers(word.window()) for word in timed])
        else:
            windows, spans = [crops], np.ones((1, len(crops)), bool)
        clips = self._batch(windows)
        masks = torch.as_tensor(spans[:, None], device=clips.device)
        return self.word_scores(self(clips), masks)[:, 0].softmax(dim=-1).cpu().numpy()

    def features(self, clips: Tensor) -> Tensor:
        """The trunk's (batch, t, 512 * width) features of normalized (batch, t, h, w) clips."""
        return self.trunk(self.stem(clips)).mean(dim=(2, 3)).unflatten(0, clips.shape[:2])

    def forward(self, clips: Tensor) -> Tensor:
        """The TCN's (batch, t, 768 * width) output, which both heads read."""
        return self.temporal(self.features(clips)[:, None].movedim(-1, 1)).movedim(1, -1)[:, 0]

    def word_scores(self, hidden: Tensor, spans: Tensor) -> Tensor:
        """Logits (batch, n, words) from the mean of `hidden` over each of (batch, n, t) masks."""
        assert self.word_head is not None
        weights = spans / spans.sum(dim=-1, keepdim=True).clamp(min=1)
        return self.word_head(weights.to(hidden.dtype) @ hidden).float()

    def unit_scores(self, hidden: Tensor) -> Tensor:
        """Log probabilities (batch, t, 1 + units) of the blank and of each unit."""
        assert self.sentence_head is not None
        return self.sentence_head(hidden).float().log_softmax(dim=-1)

    def _batch(self, crops: Sequence[Image]) -> Tensor:
        clips = np.array([self.framing.normalize(window) for window in crops])
        return torch.as_tensor(clips, device=next(self.parameters()).device)
