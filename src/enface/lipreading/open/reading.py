"""From one utterance's mouth views to timed words."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import torch

from enface.core.arrays import Image
from enface.face.render.views import FPS
from enface.lipreading.decoding import Word
from enface.lipreading.open.alignment import token_frames
from enface.lipreading.open.search import beam_search, greedy_search

if TYPE_CHECKING:
    from enface.lipreading.open.network import OpenReader

_NEW_WORD = "\u2581"
# CTC marks a moment in a token, so a word is taken to last until the next, or so many frames more.
_TAIL_FRAMES = 5


@torch.inference_mode()
def read_utterance(model: "OpenReader", views: Image, *, greedy: bool) -> Iterator[Word]:
    """The words in grey (t, 96, 96) views. A confidence is its tokens' geometric mean."""
    encoded = model.encode(model.unadapted(views))
    scores = model.frame_scores(encoded).cpu().numpy()
    found = greedy_search(scores) if greedy else beam_search(model.decoder, encoded, scores)
    pieces, frames = (
        [model.units[token - 1] for token in found.tokens],
        token_frames(scores, found.tokens),
    )
    firsts = [k for k, piece in enumerate(pieces) if k == 0 or piece.startswith(_NEW_WORD)]
    for first, stop in zip(firsts, [*firsts[1:], len(pieces)], strict=False):
        following = frames[stop].start if stop < len(pieces) else len(views)
        start, end = frames[first].start, min(frames[stop - 1].stop + _TAIL_FRAMES, following)
        if text := "".join(pieces[first:stop]).replace(_NEW_WORD, "").lower():
            confidence = math.exp(sum(found.steps[first:stop]) / (stop - first))
            yield Word(text, start / FPS, max(end, start + 1) / FPS, min(confidence, 1.0))
