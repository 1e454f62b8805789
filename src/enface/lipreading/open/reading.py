"""From the encoder's output for one utterance to timed words."""

import math
from collections.abc import Iterator, Sequence

from torch import Tensor

from enface.core.arrays import Floats
from enface.face.render.views import FPS
from enface.lipreading.decoding import Word
from enface.lipreading.open.alignment import token_frames
from enface.lipreading.open.decoder import Decoder
from enface.lipreading.open.search import beam_search, greedy_search

_NEW_WORD = "\u2581"
# CTC marks a moment in a token, so a word is taken to last until the next, or so many frames more.
_TAIL_FRAMES = 5


def timed_words(
    encoded: Tensor, scores: Floats, decoder: Decoder, units: Sequence[str], *, greedy: bool
) -> Iterator[Word]:
    """Decode an utterance, given its CTC `scores`. A confidence is its tokens' geometric mean."""
    found = greedy_search(scores) if greedy else beam_search(decoder, encoded, scores)
    pieces, frames = (
        [units[token - 1] for token in found.tokens],
        token_frames(scores, found.tokens),
    )
    firsts = [k for k, piece in enumerate(pieces) if k == 0 or piece.startswith(_NEW_WORD)]
    for first, stop in zip(firsts, [*firsts[1:], len(pieces)], strict=False):
        following = frames[stop].start if stop < len(pieces) else len(scores)
        start, end = frames[first].start, min(frames[stop - 1].stop + _TAIL_FRAMES, following)
        if text := "".join(pieces[first:stop]).replace(_NEW_WORD, "").lower():
            confidence = math.exp(sum(found.steps[first:stop]) / (stop - first))
            yield Word(text, start / FPS, max(end, start + 1) / FPS, min(confidence, 1.0))
