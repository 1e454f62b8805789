"""The open-vocabulary lip reader: ResNet-18, a Conformer, a CTC head and a decoder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import torch
from torch import Tensor, nn

from enface.core.arrays import Floats, Image
from enface.face.render.settings import AUTO_AVSR_ZOOM, RECIPE_CENTRING, ViewSettings
from enface.face.render.views import FPS
from enface.learning.store import StoredModel
from enface.lipreading.decoding import Word
from enface.lipreading.framing import Framing, shows_face
from enface.lipreading.layers import ACTIVATIONS, STEM_FRAMES, ResidualBlock, Stem
from enface.lipreading.network import DESIGNS
from enface.lipreading.open.attention import layer_norm, sinusoids
from enface.lipreading.open.conformer import ConformerBlock
from enface.lipreading.open.decoder import Decoder
from enface.lipreading.open.reading import timed_words
from enface.lipreading.reader import Reader

_CHANNELS = (64, 64, 64, 128, 128, 256, 256, 512, 512)
_FRAMES_AT_ONCE = 32
_ADAPTER_SHARE = 8


class Adapters(StoredModel):
    """A narrow layer before each of the last Conformer blocks (Houlsby et al., 2019).

    They change nothing until they are trained.
    """

    architecture = "adapters"

    def __init__(self, *, width: int, count: int) -> None:
        super().__init__(width=width, count=count)
        narrow, self.layers = width // _ADAPTER_SHARE, nn.ModuleList()
        for _ in range(count):
            self.layers.append(
                nn.Sequential(nn.Linear(width, narrow), nn.SiLU(), out := nn.Linear(narrow, width))
            )
            nn.init.zeros_(out.weight)
            nn.init.zeros_(out.bias)


class OpenReader(Reader):
    """Class 0 is the blank, the `units` follow, and the last class starts and ends a sentence."""

    architecture = "open lip reader"

    def __init__(
        self,
        *,
        units: Sequence[str],
        width: int,
        heads: int,
        hidden: int,
        kernel: int,
        blocks: int,
        decoder_blocks: int,
        adapters: int = 0,
    ) -> None:
        super().__init__(
            units=list(units), width=width, heads=heads, hidden=hidden, kernel=kernel,
            blocks=blocks, decoder_blocks=decoder_blocks, adapters=adapters,
        )  # fmt: skip
        if not (adapters <= blocks <= 64 and decoder_blocks <= 64):
            raise ValueError("the numbers of blocks are out of range")
        self.units, self.end = list(units), len(units) + 1
        self.framing = Framing(**DESIGNS["full"]["framing"])
        self.views = ViewSettings(False, "similarity", RECIPE_CENTRING, zoom=AUTO_AVSR_ZOOM)
        swish = ACTIVATIONS["swish"]
        self.stem = Stem(_CHANNELS[0], swish)
        self.trunk = nn.Sequential(*(ResidualBlock(*pair, swish) for pair in pairwise(_CHANNELS)))
        self.widen = nn.Linear(_CHANNELS[-1], width)
        self.blocks = nn.ModuleList(
            ConformerBlock(width, heads, hidden, kernel) for _ in range(blocks)
        )
        self.adapters, self.norm = Adapters(width=width, count=adapters), layer_norm(width)
        self.frame_head = nn.Linear(width, self.end + 1)
        self.decoder = Decoder(self.end + 1, width, heads, hidden, decoder_blocks)

    def read(
        self, mouths: Iterable[Image], utterances: Iterable[range], *, grammar: bool, greedy: bool
    ) -> Iterator[Word]:
        remaining, done = iter(mouths), 0
        for frames in utterances:
            views = np.array(list(islice(remaining, frames.start - done, frames.stop - done)))
            shift, done = frames.start / FPS, frames.stop
            for word in self._words(views, greedy) if shows_face(views).any() else ():
                start, end = round(word.start + shift, 3), round(word.end + shift, 3)
                yield replace(word, start=start, end=end)

    @torch.inference_mode()
    def _words(self, views: Image, greedy: bool) -> list[Word]:
        encoded = self.encode(self.unadapted(views))
        scores = self.frame_scores(encoded).cpu().numpy()
        return list(timed_words(encoded, scores, self.decoder, self.units, greedy=greedy))

    @torch.no_grad()
    def frame_features(self, mouths: Image) -> Floats:
        return self.features(mouths).cpu().numpy() * shows_face(mouths)[:, None]

    def features(self, views: Image) -> Tensor:
        """The trunk's (t, 512) features of grey (t, 96, 96) views, a few frames at a time."""
        crops = self.framing.normalize(self.framing.cut(views))
        clip, reach, parts = (
            torch.as_tensor(crops, device=self.widen.weight.device),
            STEM_FRAMES // 2,
            [],
        )
        for start in range(0, len(clip), _FRAMES_AT_ONCE):
            first = max(start - reach, 0)
            stem = self.stem(clip[None, first : start + _FRAMES_AT_ONCE + reach])
            parts.append(self.trunk(stem[start - first :][:_FRAMES_AT_ONCE]).mean(dim=(2, 3)))
        return torch.cat(parts)

    def unadapted(self, views: Image) -> Tensor:
        """The (t, width) output of all that lies before the first adapter."""
        x = self.widen(self.features(views)) * self.widen.out_features**0.5
        return self._through(x, ((block, None) for block in self.blocks[: self._first_adapted]))

    def encode(self, unadapted: Tensor) -> Tensor:
        """The rest of the encoder."""
        blocks = zip(self.blocks[self._first_adapted :], self.adapters.layers, strict=True)
        return self.norm(self._through(unadapted, blocks))

    def frame_scores(self, encoded: Tensor) -> Tensor:
        """CTC's (t, classes) log probabilities."""
        return self.frame_head(encoded).float().log_softmax(dim=-1)

    @property
    def _first_adapted(self) -> int:
        return len(self.blocks) - len(self.adapters.layers)

    def _through(self, x: Tensor, blocks: Iterable[tuple[nn.Module, nn.Module | None]]) -> Tensor:
        distances = sinusoids(torch.arange(1 - len(x), len(x), device=x.device), x.shape[1])
        for block, adapter in blocks:
            x = block(x if adapter is None else x + adapter(x), distances)
        return x
