"""From a video, or from its mouth views, to words or to features."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from enface.clip import Clip, log_notices
from enface.core.arrays import Floats, Image
from enface.core.errors import InputError
from enface.core.files import PathLike, existing_path
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file
from enface.datasets.mouths import check_views
from enface.face.render.settings import Method
from enface.face.render.views import FPS, grey
from enface.face.tracking.choice import FaceChoice, parse_face, wants_everyone
from enface.face.tracking.motion import Motion
from enface.face.tracking.people import Person
from enface.lipreading.decoding import Word, decode
from enface.lipreading.framing import shows_face
from enface.lipreading.loading import ModelChoice, is_shipped, load_reader
from enface.lipreading.subtitles import check_format, write_words
from enface.lipreading.utterances import find_utterances, picture_activity, short_pieces
from enface.media.image import is_photo

if TYPE_CHECKING:
    from enface.lipreading.loading import Reader
    from enface.lipreading.network import LipReader

LOW_CONFIDENCE = 0.65
_LONGEST_WORD_CLIP = 3 * FPS

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    """The words read from one clip, in order.

    Where the shipped model is too unsure there are none, and `guess` has what it would have said.
    """

    words: tuple[Word, ...]
    guess: "Reading | None" = None

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def confidence(self) -> float:
        """The mean of the words' confidences, or else of those of the guess; 0 without any."""
        words = self.words or (self.guess.words if self.guess else ())
        return sum(word.confidence for word in words) / max(len(words), 1)


def lipread(
    video: PathLike,
    output: PathLike | None = None,
    *,
    model: ModelChoice = None,
    tokenizer: PathLike | None = None,
    face: FaceChoice | Literal["all"] = "largest",
    method: Method | None = None,
    grammar: bool = True,
    greedy: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Reading:
    """Read the words spoken in a video from its picture alone, in flat memory.

    The shipped model knows the 51 words of the GRID corpus, and one speaker. For open speech, give
    one of auto_avsr's visual checkpoints and its `tokenizer`.

    Parameters
    ----------
    output : path, optional
        An .srt, .vtt or .TextGrid file to write.
    model : path, or the result of `load_reader`, optional
    face : str or int
        `largest`, `left`, `right`, `speaking`, a number from 1, or `all`.
    method : str, optional
        The mouth views are made as the model's training views were. This replaces their smoothing
        and warp.
    grammar : bool
        Whether to hold the words to the model's grammar, if it has one.
    greedy : bool
        For open speech: skip the beam search, which is quicker and makes more errors.
    """
    one = None if wants_everyone(face) else parse_face(face, others=["all"])
    if output is not None:
        check_format(Path(output))
    if is_photo(existing_path(video)):
        raise InputError(f"{video}: is a photo, and lip reading needs a video")
    sources = [Path(video)]
    with reserved_file(output, overwrite=overwrite, sources=sources) if output else nullcontext():
        reader = load_reader(model, tokenizer=tokenizer)
        with Clip(
            video, settings=reader.views.with_method(method), fps=FPS, progress=progress
        ) as clip:
            chosen = clip.choose(one or "largest")  # this refuses a video without a face
            log_notices(clip, one)
            readings = []
            for person in [chosen] if one else clip.people:
                words = _read_person(reader, clip, person, grammar=grammar, greedy=greedy)
                number = clip.people.index(person) + 1
                readings.append(Reading(tuple(replace(word, face=number) for word in words)))
        reading = _vetted(readings, video, is_shipped=is_shipped(reader))
        if output is not None:
            write_words(Path(output), reading.words, clip.scan.seconds)
    return reading


def _vetted(readings: list[Reading], video: PathLike, *, is_shipped: bool) -> Reading:
    """Everyone's words as one reading. The shipped model's are mostly wrong unless it is sure."""

    def merged(some: Iterable[Reading]) -> tuple[Word, ...]:
        return tuple(sorted((w for reading in some for w in reading.words), key=lambda w: w.start))

    unsure = [r for r in readings if r.words and r.confidence < LOW_CONFIDENCE]
    confidence = Reading(merged(unsure)).confidence
    if is_shipped and (unsure or not merged(readings)):
        logger.warning(
            "%s: no words, for low confidence (%.2f): the shipped model knows one speaker and 51 "
            "words. For other speech, give `model` one of auto_avsr's checkpoints, or train "
            "your own",
            video,
            confidence,
        )
        return Reading(
            merged(r for r in readings if r not in unsure),
            Reading(merged(unsure)) if unsure else None,
        )
    if unsure:
        message = "%s: low confidence (%.2f): the model may not know this speaker or these words"
        logger.warning(message, video, confidence)
    elif not merged(readings):
        logger.warning("%s: saw none of the words that the model knows", video)
    return Reading(merged(readings))


def lipread_mouths(
    mouths: Image, *, model: ModelChoice = None, grammar: bool = True, greedy: bool = False
) -> Reading:
    """`lipread` for grey uint8 (t, 96, 96) mouth views at 25 frames a second."""
    check_views(mouths := np.asarray(mouths), name="mouths")
    from enface.lipreading.open.network import OpenReader
    from enface.lipreading.open.reading import read_utterance

    if not isinstance(reader := load_reader(model), OpenReader):
        return _read(reader, mouths, grammar, name="mouths")
    words: list[Word] = []
    for frames in short_pieces(range(len(mouths)), picture_activity(mouths)):
        if shows_face(views := mouths[frames.start : frames.stop]).any():
            words += _from_frame(frames.start, read_utterance(reader, views, greedy=greedy))
    return Reading(tuple(words))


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
    from enface.lipreading.open.network import OpenReader

    if isinstance(reader, OpenReader):
        return reader.requires_grad_(False).features(mouths).numpy() * shows_face(mouths)[:, None]
    return trunk_features(reader, mouths)


def grey_mouths(clip: Clip, motion: Motion) -> Iterator[Image]:
    """A person's grey mouth view in each frame."""
    for _, views in clip.views(motion, "mouth", faces_only=True):
        yield grey(views.pixels["mouth"])


def _read_person(
    reader: "Reader", clip: Clip, person: Person, *, grammar: bool, greedy: bool
) -> Iterator[Word]:
    from enface.lipreading.open.network import OpenReader
    from enface.lipreading.open.reading import read_utterance

    motion = clip.fit(person)
    if not isinstance(reader, OpenReader):
        yield from _read(reader, grey_mouths(clip, motion), grammar, name=clip.name).words
        return
    mouths, done = grey_mouths(clip, motion), 0
    for frames in find_utterances(motion):
        views = np.array(list(islice(mouths, frames.start - done, frames.stop - done)))
        yield from _from_frame(frames.start, read_utterance(reader, views, greedy=greedy))
        done = frames.stop


def _from_frame(first: int, words: Iterable[Word]) -> list[Word]:
    shift = first / FPS
    return [replace(w, start=round(w.start + shift, 3), end=round(w.end + shift, 3)) for w in words]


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
