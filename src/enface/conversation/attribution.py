"""Who said what: the voices are parted, and each is transcribed in its own turns."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.ndimage import uniform_filter1d

from enface.clip import Clip
from enface.core.arrays import Floats, Mask
from enface.core.progress import Progress, counted
from enface.enhancement.catalog import load_enhancer
from enface.enhancement.preparing import prepare_clip
from enface.enhancement.separation import separate
from enface.enhancement.stream import in_pieces
from enface.media.encoding import HeldSound
from enface.text.transcripts import LEAST_SAMPLES, Transcriber
from enface.text.whisper import WINDOW_SECONDS, WhisperChoice
from enface.text.words import TimedWord
from enface.timeline.sync.matching import Matching
from enface.timeline.sync.spectrum import FRAME_RATE, HOP, RATE
from enface.timeline.turns import Turn, during, joined_turns, spans_of

# Someone speaks where their voice has this share of the speech's power, over some frames.
_LEAST_SHARE, _SHARE_FRAMES = 0.12, 20
_PADDING_SECONDS = 0.2
Said = tuple[Turn, list[TimedWord]]


def who_said_what(
    clip: Clip,
    matching: Matching,
    max_offset: float | None,
    whisper: WhisperChoice,
    progress: Progress,
) -> list[Said]:
    """Each turn that has words, with those on the recording's clock."""
    with ExitStack() as stack:
        faces: list[int | None] = [*range(1, len(clip.people) + 1), None]
        voices = {face: stack.enter_context(closing(HeldSound(1))) for face in faces}
        powers, doubts = _parted(clip, matching, voices, progress)
        turns = list(_turns(matching, max_offset, powers, doubts))
        listeners = {face: Transcriber(whisper) for face in faces}
        said = []
        for face, turn in counted(turns, progress, "transcribing", len(turns)):
            start, end = max(turn.start - _PADDING_SECONDS, 0), turn.end + _PADDING_SECONDS
            heard = listeners[face](partial(_window, voices[face], start, end))
            words = [TimedWord(w.text, start + w.start, start + w.end) for w in heard.words]
            said.append((replace(turn, text=heard.text), words))
    return sorted((pair for pair in said if pair[1]), key=lambda pair: pair[0].start)


def _parted(
    clip: Clip, matching: Matching, voices: Mapping[int | None, HeldSound], progress: Progress
) -> tuple[dict[int | None, Floats], dict[int, Mask]]:
    """Fill the `voices`, where None is no one's. Gives each frame's powers and doubts."""
    blocks = matching.sound.blocks(rate=RATE, mono=True)
    powers: dict[int | None, list[Floats]] = {face: [np.zeros(0)] for face in voices}
    doubts = {face: [np.zeros(0, bool)] for face in voices if face}

    def add(face: int | None, samples: Floats) -> None:
        voices[face].add(samples)
        powers[face].append(np.add.reduceat(samples[0] ** 2, np.arange(0, samples.shape[1], HOP)))

    if not clip.people:
        for piece in in_pieces(blocks, lambda samples, _: samples, size=60 * RATE, margin=0):
            add(None, piece)
    else:
        prepared = prepare_clip(load_enhancer(), clip, "all", learn=True, progress=progress)
        pieces = separate(prepared.enhancer, blocks, prepared.talkers, rate=RATE)
        for parts in counted(pieces, progress, "parting the voices", None):
            add(None, parts.others)
            for face, own in parts.kept.items():
                add(face, own)
                doubts[face].append(parts.unsure[face][::HOP])
    return (
        {face: np.concatenate(own) for face, own in powers.items()},
        {face: np.concatenate(own) for face, own in doubts.items()},
    )


def _turns(
    matching: Matching,
    max_offset: float | None,
    powers: Mapping[int | None, Floats],
    doubts: Mapping[int, Mask],
) -> Iterator[tuple[int | None, Turn]]:
    """Each turn, and whose parted voice holds it. In doubt, the lips decide."""
    by_lips, (_, retiming) = matching.turns(max_offset), matching.offset(max_offset)
    count = len(powers[None])
    speech = np.resize(matching.signals.prediction.audible_speech(), count) > 0.5
    smooth = {face: uniform_filter1d(own, _SHARE_FRAMES) for face, own in powers.items()}
    total = sum(smooth.values())
    is_off_screen = during([t for t in by_lips if not (t.face or t.is_unsure)], count)
    for face, own in smooth.items():
        is_sure = is_off_screen
        if face:
            is_sure = ~doubts[face] | during([t for t in by_lips if t.face == face], count)
        pieces = [Turn(*span, face) for span in spans_of(speech & (own > _LEAST_SHARE * total), 0)]
        for turn in joined_turns(pieces):
            turn = replace(turn, offset=turn.start - float(retiming.picture_time(turn.start)))
            frames = slice(round(turn.start * FRAME_RATE), round(turn.end * FRAME_RATE))
            yield (
                face,
                turn if is_sure[frames].mean() > 0.5 else replace(turn, face=None, is_unsure=True),
            )


def _window(voice: HeldSound, start: float, end: float, later: float) -> Floats:
    first = round((start + later) * RATE)
    samples = voice.read(first, min(round(end * RATE), first + WINDOW_SECONDS * RATE))[0]
    return samples if len(samples) >= LEAST_SAMPLES else samples[:0]
