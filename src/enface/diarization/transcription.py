"""Each turn's words: from the untouched sound, and from the separated voice where two overlap."""

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from enface.clip import Clip
from enface.core.arrays import Floats
from enface.core.progress import Progress, counted
from enface.enhancement.catalog import load_enhancer
from enface.enhancement.preparing import prepare_clip
from enface.enhancement.separation import separate
from enface.media.encoding import HeldSound
from enface.text.recognition.choice import WhisperChoice
from enface.text.recognition.transcriber import Transcriber
from enface.text.words import TimedWord
from enface.timeline.sync.spectrum import FRAME_RATE, HOP, RATE
from enface.timeline.timeline import Timeline
from enface.timeline.turns import Turn

_PADDING_SECONDS = 0.2
_FADE_FRAMES = 11
_BLOCK_SECONDS = 30
_SAME_TIME_SECONDS = 0.15


def turn_words(
    clip: Clip, timeline: Timeline, whisper: WhisperChoice, progress: Progress
) -> list[list[TimedWord]]:
    """For each turn its words as Whisper writes them, on the recording's clock."""
    assert clip._speech is not None
    turns, overlapped = timeline.turns, _overlapped(timeline)
    with ExitStack() as stack:
        untouched = stack.enter_context(closing(HeldSound(1)))
        for block in clip._speech.blocks(rate=RATE, mono=True):
            untouched.add(block)
        voices: dict[int | None, HeldSound] = {}
        if overlapped.any():
            faces = {turn.face for turn in turns if overlapped[_frames(turn)].any()}
            voices = {face: stack.enter_context(closing(HeldSound(1))) for face in faces}
            _separate(clip, timeline, untouched, voices, whisper.device, progress)
        spans = list(_padded(turns, overlapped))
        stretches = (
            _sound(untouched, voices.get(turn.face), overlapped, *span)
            for turn, span in zip(turns, spans, strict=True)
        )
        heard = Transcriber(whisper, spells_numbers=False).hear(stretches)
        words = [
            [
                TimedWord(own.token.written, own.words[0].start, own.words[-1].end).shifted(start)
                for own in said.alignment.spoken
                if own.words
            ]
            for said, (start, _) in zip(
                counted(heard, progress, "transcribing", len(turns)), spans, strict=True
            )
        ]
    return without_crosstalk(words, timeline)


def without_crosstalk(
    words: Sequence[Sequence[TimedWord]], timeline: Timeline
) -> list[list[TimedWord]]:
    """Separation leaks, so a word may be heard in two turns at once. The main voice keeps it."""
    main, names = timeline.main_speakers(), [speaker.name for speaker in timeline.speakers]
    heard: dict[str, list[tuple[float, int]]] = defaultdict(list)
    for turn, own in zip(timeline.turns, words, strict=True):
        for word in own:
            insort(heard[_letters(word)], (word.start, names.index(turn.speaker)))

    def is_leaked(word: TimedWord, speaker: int) -> bool:
        same = heard[_letters(word)]
        first, stop = (bisect(same, (word.start + k * _SAME_TIME_SECONDS,)) for k in (-1, 1))
        chances = main[min(round(word.start * FRAME_RATE), len(main) - 1)]
        return any(chances[other] > chances[speaker] for _, other in same[first:stop])

    return [
        [word for word in own if not is_leaked(word, names.index(turn.speaker))]
        for turn, own in zip(timeline.turns, words, strict=True)
    ]


def _letters(word: TimedWord) -> str:
    return "".join(filter(str.isalnum, word.text.lower()))


def _overlapped(timeline: Timeline) -> Floats:
    """For each frame, from 0 to 1: two people have a turn at once."""
    talking = np.zeros(len(timeline.times), int)
    for turn in timeline.turns:
        talking[_frames(turn)] += 1
    return uniform_filter1d(
        maximum_filter1d(1.0 * (talking > 1), 2 * _FADE_FRAMES), _FADE_FRAMES
    ).round(6)


def _frames(turn: Turn) -> slice:
    return slice(round(turn.start * FRAME_RATE), round(turn.end * FRAME_RATE))


def _padded(turns: Sequence[Turn], overlapped: Floats) -> Iterator[tuple[float, float]]:
    """Each turn with a little of the pauses around it, but none of its neighbours' speech."""
    starts, ends = (np.sort([getattr(turn, edge) for turn in turns]) for edge in ("start", "end"))
    for turn in turns:
        before = ends[: np.searchsorted(ends, turn.start, "right")].max(initial=0)
        after = starts[np.searchsorted(starts, turn.end) :].min(
            initial=len(overlapped) / FRAME_RATE
        )
        yield (
            float(max(turn.start - _PADDING_SECONDS, before)),
            float(min(turn.end + _PADDING_SECONDS, after)),
        )


def _separate(
    clip: Clip,
    timeline: Timeline,
    sound: HeldSound,
    voices: Mapping[int | None, HeldSound],
    device: str,
    progress: Progress,
) -> None:
    """Fill the `voices`. That of None gets the speech which no face owns."""
    enhancer = load_enhancer(device=device)
    prepared = prepare_clip(enhancer, clip, "all", learn=True, timeline=timeline, progress=progress)
    pieces = separate(prepared.enhancer, sound, prepared.talkers, rate=RATE)
    for parts in counted(pieces, progress, "separating the voices", None):
        for face, voice in voices.items():
            voice.add(parts.kept[face] if face else parts.others)


def _sound(
    untouched: HeldSound, voice: HeldSound | None, overlapped: Floats, start: float, end: float
) -> Iterator[Floats]:
    stop = round(end * RATE)
    for first in range(round(start * RATE), stop, _BLOCK_SECONDS * RATE):
        last = min(first + _BLOCK_SECONDS * RATE, stop)
        (samples,) = untouched.read(first, last)
        if voice is not None:
            share = overlapped.take((first + np.arange(len(samples))) // HOP, mode="clip")
            samples = samples + share.astype(np.float32) * (voice.read(first, last)[0] - samples)
        yield samples
