"""`enface.transcribe`: a recording's words and their times, by Whisper."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from enface.clip import Clip, open_clip
from enface.core.arrays import Floats
from enface.core.files import PathLike
from enface.core.progress import Progress, counted, silent
from enface.corpus.segments import Segment
from enface.face.voice.hearing import listen, speaking_track
from enface.face.voice.spectrum import RATE
from enface.media.audio import Sound, required_tracks, silence
from enface.media.container import has_picture
from enface.media.encoding import write_sound
from enface.text.whisper import DEFAULT_WHISPER, WINDOW_SECONDS, WhisperChoice, load_whisper
from enface.text.words import TimedWord

_LANGUAGE_SEGMENTS = 6
_LEAST_SAMPLES = RATE // 100  # less is what rounding leaves at the end


@dataclass(frozen=True, slots=True)
class Transcript:
    """What is said in a segment. `words` count from its start, and are empty if they are not timed.

    `labelled_by` is `subtitles`, or `model:` and Whisper's name.
    """

    text: str = ""
    words: tuple[TimedWord, ...] = ()
    labelled_by: str = ""


def transcribe(
    source: PathLike | Clip,
    segments: Sequence[Segment] = (Segment(),),
    *,
    whisper: PathLike = DEFAULT_WHISPER,
    language: str | None = None,
    audio_track: int | None = None,
    progress: Progress = silent,
) -> list[Transcript]:
    """A transcript for each segment of a video or a sound file; by default, one of all of it.

    `whisper` is a size, a name on the model hub, or a folder. Without `language`, it is detected
    once for the recording. This needs the `transcribe` extra.
    """
    choice = WhisperChoice.of(whisper, language)
    if isinstance(source, Clip) or has_picture(source):
        with open_clip(source, audio_track=audio_track, progress=progress) as clip:
            sound = clip.speech or clip.require_sound()[0]
    else:
        sound = listen(speaking_track(required_tracks(source, audio_track))).sound
    with seekable(sound) as copy:
        heard = transcripts(copy, segments, choice)
        return list(counted(heard, progress, "transcribing", len(segments)))


def transcripts(
    sound: Sound, segments: Sequence[Segment], choice: WhisperChoice
) -> Iterator[Transcript]:
    """`transcribe`, for a `seekable` sound."""
    if not segments:
        return
    whisper = load_whisper(choice.name)
    surest = sorted(segments, key=lambda s: -min(s.end - s.start, WINDOW_SECONDS) * (s.sync or 1))
    language = choice.language or whisper.language(
        np.concatenate([_window(sound, segment, 0) for segment in surest[:_LANGUAGE_SEGMENTS]])
    )
    for segment in segments:
        found, start = [], 0.0
        while len(samples := _window(sound, segment, start)):
            words, step = whisper.words(samples, language), len(samples) / RATE
            if step == WINDOW_SECONDS and len(words) > 1 and words[-1].start > step / 2:
                step, words = words[-1].start, words[:-1]  # the last may have been cut off
            found += [
                TimedWord(w.text, round(start + w.start, 3), round(start + w.end, 3)) for w in words
            ]
            start += step
        yield Transcript(" ".join(word.text for word in found), tuple(found), choice.label)


@contextmanager
def seekable(sound: Sound) -> Iterator[Sound]:
    """A temporary copy from the sound's zero on, in which any moment is found at once."""
    mono = sound.channels > 2 or sound.channel is not None
    with tempfile.TemporaryDirectory() as folder:
        path, layout = Path(folder, "sound.flac"), "mono" if mono else sound.layout
        # A sound that ends before the first frame must still give a file.
        blocks = chain(sound.blocks(mono=mono), silence(1 if mono else sound.channels, 1))
        write_sound(path, blocks, rate=sound.rate, layout=layout)
        yield Sound(path)


def _window(sound: Sound, segment: Segment, start: float) -> Floats:
    """As much of a segment as Whisper hears at once, from `start` seconds into it."""
    own, left = segment.sound(sound), segment.end - segment.start - start
    length, parts = round(min(left, WINDOW_SECONDS) * RATE), [np.zeros(0, np.float32)]
    if length >= _LEAST_SAMPLES:
        for block in own.blocks(rate=RATE, mono=True, start=own.zero + start * (1 + own.drift)):
            parts.append(block[0, :length])
            if (length := length - block.shape[1]) <= 0:
                break
    samples = np.concatenate(parts)
    return samples if len(samples) >= _LEAST_SAMPLES else samples[:0]
