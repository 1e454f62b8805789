"""From a video, or from its mouth views, to words or to features."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from enface.clip import Clip, open_clip
from enface.core.arrays import Floats, Image
from enface.core.errors import naming
from enface.core.files import PathLike, check_suffix
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file
from enface.core.threads import serial_libraries
from enface.datasets.mouths import check_views
from enface.face.render.settings import Method
from enface.face.render.views import FPS
from enface.face.tracking.choice import FacesChoice, parse_faces
from enface.lipreading.decoding import Word
from enface.lipreading.loading import ModelChoice, is_shipped, load_reader, on_device
from enface.lipreading.utterances import find_utterances, picture_activity, short_pieces
from enface.text.words import TimedWord
from enface.text.writing import FORMATS, write_words

LOW_CONFIDENCE = 0.65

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


@serial_libraries()
def lipread(
    video: PathLike | Clip,
    output: PathLike | None = None,
    *,
    model: ModelChoice = None,
    tokenizer: PathLike | None = None,
    face: FacesChoice = "largest",
    method: Method | None = None,
    fov: float | None = None,
    device: str = "auto",
    audio_track: int | None = None,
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
    video
        The video to read, as a path or a `Clip`.
    output : path, optional
        An .srt, .vtt or .TextGrid file to write.
    model : path, or the result of `load_reader`, optional
        By default, the shipped model.
    tokenizer
        The SentencePiece .model file of an auto_avsr checkpoint.
    face : str or int
        `largest`, `left`, `right`, `speaking`, a number from 1, or `all`.
    method : str, optional
        The mouth views are made as the model's training views were. This replaces their smoothing
        and warp.
    audio_track : int, optional
        The sound track that decides who is `speaking`.
    device : str
        Where the model runs: by default on a GPU, if there is one.
    grammar : bool
        Whether to hold the words to the model's grammar, if it has one.
    greedy : bool
        For open speech: skip the beam search, which is quicker and makes more errors.
    """
    face = parse_faces(face)
    if output is not None:
        check_suffix(output, FORMATS)
    loaded = load_reader(model, tokenizer=tokenizer)
    reader = on_device(loaded, device)
    with (
        open_clip(
            video,
            settings=reader.views,
            method=method,
            fov=fov,
            audio_track=audio_track,
            progress=progress,
        ) as clip,
        reserved_file(output, overwrite=overwrite, sources=clip._files),
    ):
        clip._require_motion("lip reading")
        chosen, readings = clip.faces(face), []
        clip._log_notices(face)
        for number, person in chosen.items():
            motion = clip.fit(person)
            utterances = find_utterances(motion, clip._frames_at(FPS))
            with naming(clip.name):
                words = reader.read(clip.mouths(motion), utterances, grammar=grammar, greedy=greedy)
                readings.append(Reading(tuple(replace(word, face=number) for word in words)))
        reading = _vetted(readings, clip.name, is_shipped=is_shipped(loaded))
        if output is not None:
            by_name = _by_name(reading.words)
            write_words(Path(output), by_name, clip.seconds, shown=by_name.keys() - {""})
    return reading


def _vetted(readings: list[Reading], video: PathLike, *, is_shipped: bool) -> Reading:
    """Merge the faces' readings, and warn of low confidence.

    The shipped model's words are mostly wrong unless it is confident, so they are then withheld.
    """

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


@serial_libraries()
def lipread_mouths(
    mouths: Image,
    *,
    model: ModelChoice = None,
    grammar: bool = True,
    greedy: bool = False,
    device: str = "auto",
) -> Reading:
    """Do what `lipread` does, for mouth views in an array.

    Parameters
    ----------
    mouths
        Grey uint8 views of shape (frames, 96, 96), at 25 frames a second.
    model, grammar, greedy, device
        As in `lipread`.
    """
    check_views(mouths := np.asarray(mouths), name="mouths")
    reader, utterances = (
        on_device(load_reader(model), device),
        short_pieces(range(len(mouths)), picture_activity(mouths)),
    )
    with naming("mouths"):
        return Reading(tuple(reader.read(mouths, utterances, grammar=grammar, greedy=greedy)))


def mouth_features(mouths: Image, *, model: ModelChoice = None) -> Floats:
    """The frozen trunk's features of grey uint8 (t, 96, 96) mouth views at 25 frames a second.

    Returns
    -------
    ndarray of float32, shape (t, 128) with the shipped model
        Row k describes frame k. It is zero for a black frame, which shows no face.
    """
    check_views(mouths := np.asarray(mouths), name="mouths")
    return load_reader(model).frame_features(mouths)


def _by_name(words: Sequence[Word]) -> dict[str, list[TimedWord]]:
    """Faces are named only if there are several."""
    faces = sorted({word.face for word in words})
    return {
        f"face {face}" * (len(faces) > 1): [
            TimedWord(w.text, w.start, w.end) for w in words if w.face == face
        ]
        for face in faces
    }
