"""From a video, or from its mouth views, to words or to features."""

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from enface.arrays import Floats, Image
from enface.datasets.mouths import FPS, check_views, grey
from enface.errors import InputError, UsageError
from enface.files import PathLike, existing_file
from enface.frontal.clip import Clip
from enface.learning.extra import require_speech_extra
from enface.lipreading.decoding import Word, decode
from enface.media.image import is_image
from enface.progress import Progress, silent
from enface.render.settings import Method
from enface.spelling import option
from enface.tracking.choice import FaceChoice, parse_face
from enface.tracking.motion import Motion

if TYPE_CHECKING:
    from enface.lipreading.network import LipReader

ModelChoice: TypeAlias = "LipReader | PathLike | None"

_WEIGHTS = Path(__file__).parent.parent / "weights"
SHIPPED = {
    "dynamic": _WEIGHTS / "lipread.safetensors",
    "similarity": _WEIGHTS / "lipread-2d.safetensors",
}
LOW_CONFIDENCE = 0.65
_LONGEST_WORD_CLIP = 3 * FPS

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    """The words read from one clip, in order."""

    words: tuple[Word, ...]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def confidence(self) -> float:
        """The mean of the words' confidences; 0 if none was read."""
        return sum(word.confidence for word in self.words) / max(len(self.words), 1)


def load_reader(model: ModelChoice = None, *, labels: PathLike | None = None) -> "LipReader":
    """Open a model of `enface train lipread`, or by default the shipped one.

    A published LRW checkpoint (.pth, .pth.tar) does not name its words, so it needs `labels`:
    a text file with a word on each line, in the order of its classes.
    """
    require_speech_extra("lip reading")
    from enface.learning.store import load_model
    from enface.lipreading import network, published

    if isinstance(model, str | os.PathLike) and published.is_checkpoint(model):
        if labels is None:
            raise UsageError(
                f"{existing_file(model)}: a published checkpoint does not name its words; "
                f"give {option('labels')}, such as 500WordsSortedList.txt"
            )
        return published.load_published(model, published.read_labels(labels))
    if labels is not None:
        raise UsageError(
            f"{option('labels')} is for a published checkpoint (.pth); other models know their "
            "words"
        )
    if model is None:
        return _shipped()
    return model if isinstance(model, network.LipReader) else load_model(model, network.LipReader)


@cache
def _shipped() -> "LipReader":
    return load_reader(SHIPPED["dynamic"])


def lipread(
    video: PathLike,
    *,
    model: ModelChoice = None,
    face: FaceChoice = "largest",
    method: Method | None = None,
    grammar: bool = True,
    progress: Progress = silent,
) -> Reading:
    """Read the words spoken in a video from its picture alone, in flat memory.

    The shipped model knows the 51 words of the GRID corpus, and one speaker.

    Parameters
    ----------
    model : path, or the result of `load_reader`, optional
    face : str or int
        `largest`, `left`, `right` or a number from 1.
    method : str, optional
        The mouth views are made as the model's training views were. This replaces their smoothing
        and warp.
    grammar : bool
        Whether to hold the words to the model's grammar, if it has one.
    """
    face, reader = parse_face(face), load_reader(model)
    if is_image(existing_file(video)):
        raise InputError(f"{video}: is a photo, and lip reading needs a video")
    with Clip(video, settings=reader.views.with_method(method), fps=FPS, progress=progress) as clip:
        reading = _read(reader, grey_mouths(clip, clip.follow(face)), grammar, name=str(video))
    if not reading.words:
        logger.warning("%s: saw none of the words that the model knows", video)
    elif reading.confidence < LOW_CONFIDENCE:
        logger.warning(
            "%s: low confidence (%.2f): the model may not know this speaker or these words",
            video,
            reading.confidence,
        )
    return reading


def lipread_mouths(mouths: Image, *, model: ModelChoice = None, grammar: bool = True) -> Reading:
    """`lipread` for grey uint8 (t, 96, 96) mouth views at 25 frames a second."""
    check_views(mouths := np.asarray(mouths), name="mouths")
    return _read(load_reader(model), mouths, grammar, name="mouths")


def mouth_features(mouths: Image, *, model: ModelChoice = None) -> Floats:
    """The frozen trunk's features of grey uint8 (t, 96, 96) mouth views at 25 frames a second.

    Returns
    -------
    ndarray of float32, shape (t, 128) with the shipped model
        Row k describes frame k. It is zero for a black frame, which shows no face.
    """
    check_views(mouths := np.asarray(mouths), name="mouths")
    reader = load_reader(model)
    from enface.lipreading.inference import trunk_features

    return trunk_features(reader, mouths)


def grey_mouths(clip: Clip, motion: Motion) -> Iterator[Image]:
    """A person's grey mouth view in each frame."""
    for _, views in clip.views(motion, "mouth", faces_only=True):
        yield grey(views.pixels["mouth"])


def _read(reader: "LipReader", mouths: Iterable[Image], grammar: bool, *, name: str) -> Reading:
    from enface.lipreading.inference import unit_probabilities, word_probabilities

    if reader.sentence_head is not None:
        chances = unit_probabilities(reader, mouths)
        return Reading(tuple(decode(chances, reader.vocabulary, grammar=grammar)))
    views = np.array(list(islice(mouths, _LONGEST_WORD_CLIP + 1)))
    if len(views) > _LONGEST_WORD_CLIP:
        raise InputError(
            f"{name}: lasts over {_LONGEST_WORD_CLIP // FPS} s, and this model reads one word a "
            "clip; cut about a second around the word"
        )
    (chances,) = word_probabilities(reader, views)
    word = Word(reader.words[chances.argmax()], 0.0, len(views) / FPS, float(chances.max()))
    return Reading((word,))
