"""`enface.transcribe`: a recording's words and their times, by Whisper."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from enface.clip import Clip, open_clip
from enface.core.arrays import Floats
from enface.core.files import PathLike
from enface.core.progress import Progress, counted, silent
from enface.core.threads import serial_libraries
from enface.corpus.segments import Segment
from enface.media.audio import Sound, required_tracks, silence
from enface.media.container import has_picture
from enface.media.encoding import write_sound
from enface.text.transcripts import LEAST_SAMPLES, Transcriber, Transcript, Windows
from enface.text.whisper import DEFAULT_WHISPER, WINDOW_SECONDS, WhisperChoice
from enface.timeline.sync.hearing import listen, speaking_track
from enface.timeline.sync.spectrum import RATE


@serial_libraries()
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

    `whisper` is a size, a name on the model hub, or a folder. Each segment's language is found
    from its speech, and `language` settles a doubt. This needs the `transcribe` extra.
    """
    choice = WhisperChoice.of(whisper, language)
    if isinstance(source, Clip) or has_picture(source):
        with open_clip(source, audio_track=audio_track, progress=progress) as clip:
            sound = clip.speech or clip.require_sound()[0]
    else:
        sound = listen(speaking_track(required_tracks(source, audio_track))).sound
    with seekable(sound) as copy:
        transcriber = Transcriber(choice)
        each = counted(segments, progress, "transcribing", len(segments))
        return [transcriber(windows(copy, segment)) for segment in each]


def windows(sound: Sound, segment: Segment) -> Windows:
    """A segment's part of a `seekable` sound, for a `Transcriber`."""
    return partial(_window, sound, segment)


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
    if length >= LEAST_SAMPLES:
        for block in own.blocks(rate=RATE, mono=True, start=own.zero + start * (1 + own.drift)):
            parts.append(block[0, :length])
            if (length := length - block.shape[1]) <= 0:
                break
    samples = np.concatenate(parts)
    return samples if len(samples) >= LEAST_SAMPLES else samples[:0]
