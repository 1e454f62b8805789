"""`enface.transcribe`: a recording's words and their times, by Whisper."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from enface.clip import Clip, open_clip
from enface.core.arrays import Floats
from enface.core.errors import UsageError
from enface.core.files import PathLike
from enface.core.progress import Progress, counted, silent
from enface.core.threads import serial_libraries
from enface.corpus.segments import Segment
from enface.media.audio import Sound, required_tracks, silence
from enface.media.container import has_picture
from enface.media.encoding import write_sound
from enface.text.recognition.choice import DEFAULT_WHISPER, WhisperChoice
from enface.text.recognition.transcriber import Transcriber
from enface.text.transcripts import Transcript
from enface.timeline.sync.hearing import listen, speaking_track
from enface.timeline.sync.spectrum import RATE


@serial_libraries()
def transcribe(
    source: PathLike | Clip,
    segments: Sequence[Segment | tuple[float, float]] = (Segment(),),
    *,
    whisper: PathLike = DEFAULT_WHISPER,
    language: str | None = None,
    device: str = "auto",
    audio_track: int | None = None,
    progress: Progress = silent,
) -> list[Transcript]:
    """A transcript for each segment of a video or a sound file; by default, one of all of it.

    This needs the `transcribe` extra.

    Parameters
    ----------
    segments : Segments, or pairs of seconds
        The stretches to transcribe. The times of each one's words count from its start.
    whisper : str or path
        A size, a name on the model hub, or a folder.
    language : str, optional
        Each segment's language is found from its speech. This one is preferred in case of doubt.
    device : str
        Where the models run. By default, on a GPU if there is one.
    """
    if any(isinstance(own, int | float) for own in segments):
        raise UsageError("`segments` is a list of pairs, such as [(0.0, 2.0)]")
    stretches = [own if isinstance(own, Segment) else Segment(*own) for own in segments]
    if not all(0 <= own.start <= own.end for own in stretches):
        raise UsageError("each of `segments` must start at 0 or later, before it ends")
    choice = WhisperChoice.of(whisper, language, device)
    if isinstance(source, Clip) or has_picture(source):
        with open_clip(source, audio_track=audio_track, progress=progress) as clip:
            sound = clip._speech or clip._require_sound()[0]
    else:
        sound = listen(speaking_track(required_tracks(source, audio_track))).sound
    with seekable(sound) as copy:
        answers = Transcriber(choice).hear(samples_of(copy, segment) for segment in stretches)
        each = counted(answers, progress, "transcribing", len(segments))
        return [heard.transcript(choice.label) for heard in each]


def samples_of(sound: Sound, segment: Segment) -> Iterator[Floats]:
    """A segment's part of a `seekable` sound, as blocks of 16 kHz samples."""
    length = None if segment.is_whole else round((segment.end - segment.start) * RATE)
    return (block[0] for block in segment.sound(sound).blocks(rate=RATE, mono=True, length=length))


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
