"""The second step: cutting a recording into the utterances that someone is seen saying."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import chain, count, pairwise
from string import ascii_lowercase
from typing import Self

import numpy as np

from enface.clip import Clip, open_clip
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike
from enface.core.progress import Progress, silent
from enface.core.threads import serial_libraries
from enface.corpus.causes import SHORTEST_SECONDS, Cause
from enface.face.tracking.motion import BRIDGED_SECONDS
from enface.face.tracking.people import Person
from enface.media.audio import Sound
from enface.media.retiming import Retiming
from enface.timeline.sync.offset import Synchrony
from enface.timeline.utterances import Utterance

_LEAST_LONGEST_SECONDS = 4.0


@dataclass(frozen=True, slots=True)
class Segment:
    """A stretch of a video's picture, and who speaks in it. By default, all of the video.

    Attributes
    ----------
    start, end : float
        In seconds since the first frame.
    face : int or None
        The number that the option `face` takes.
    offset, drift : float
        How late its sound is at `start`, and how much later in each second after that.
    sync : float or None
        The probability that this face says that sound.
    cause : Cause or None
        Why it is no clip to train on, whatever its `sync`.
    part : str
        Its name among the video's segments, if there are several.
    """

    start: float = 0.0
    end: float = math.inf
    face: int | None = None
    offset: float = 0.0
    drift: float = 0.0
    sync: float | None = None
    cause: Cause | None = None
    part: str = ""

    @property
    def is_whole(self) -> bool:
        return self.end == math.inf

    @property
    def heard(self) -> tuple[float, float]:
        """When its sound starts and ends."""
        start = self.start + self.offset
        return start, start + (self.end - self.start) * (1 + self.drift)

    def sound(self, whole: Sound) -> Sound:
        """Its part of the video's sound, in step with its first frame."""
        return whole.from_time(whole.zero + self.heard[0], drift=self.drift)

    def frames(self, clip: Clip) -> range:
        first, stop = np.searchsorted(clip.times, [self.start - 1e-3, self.end - 1e-3]).tolist()
        first = min(first, len(clip.times) - 1)
        return range(first, max(stop, first))

    def _excerpt(self, clip: Clip, sound: Sound | None) -> AbstractContextManager[Clip]:
        """Its frames as a clip of their own, with its own `sound`, for a `with` block."""
        return nullcontext(clip) if self.is_whole else clip._excerpt(self.frames(clip), sound)

    def between(self, clip: Clip, start: float, end: float) -> Self:
        """The same speaker, in the whole frames from `start` to `end`."""
        frames = replace(self, start=start, end=end).frames(clip)
        start, end = (
            float(clip.times[k]) if k < len(clip.times) else clip.seconds
            for k in (frames.start, frames.stop)
        )
        offset = self.offset + self.drift * (start - self.start)
        return replace(self, start=start, end=end, offset=offset)


@serial_libraries()
def segment(
    video: PathLike | Clip,
    *,
    longest: float = 20.0,
    unbroken: Sequence[tuple[float, float]] = (),
    audio_track: int | None = None,
    progress: Progress = silent,
) -> list[Segment]:
    """Cut a video's speech into utterances, and find who is seen saying each, as `prepare` does.

    A segment crosses no cut, and begins and ends in a pause where there is one. Those to train on
    have no `cause`, and a high `sync`.

    Parameters
    ----------
    longest : float
        In seconds.
    unbroken : pairs of seconds
        Stretches of the sound, such as subtitles, that are cut only if they must be.
    """
    if not longest >= _LEAST_LONGEST_SECONDS:
        raise UsageError(f"`longest` must be {_LEAST_LONGEST_SECONDS} s or more, not {longest}")
    with open_clip(video, audio_track=audio_track, progress=progress) as clip:
        clip._require_motion("segmenting")
        if not clip._sounds:
            raise InputError(f"{clip.name}: has no sound, which segmenting needs")
        timeline = clip.timeline
        said, retiming = timeline.utterances(longest=longest, unbroken=unbroken), timeline.retiming
        in_view = [
            person.spans(float(1 / clip.rate), bridged=BRIDGED_SECONDS) for person in clip.people
        ]
        return [
            piece
            for number, utterance in enumerate(said, 1)
            for piece in _in_view(clip, _seen(utterance, retiming, f"{number:05}"), in_view)
        ]


def own_synchrony(clip: Clip, person: Person) -> Synchrony:
    """How one person's lips match all of a clip's sound. It is quicker than the timeline."""
    return clip._using(replace(clip.settings, warp="3d"))._matching(only=person).offset()[0]


def _seen(said: Utterance, retiming: Retiming, part: str) -> Segment:
    lag = retiming.piece_at(sum(said.shot) / 2).lag  # a jump ends a shot
    start, end = (
        (time - said.delay) / (1 + retiming.drift) - lag for time in (said.start, said.end)
    )
    start, end = max(start, said.shot[0]), min(end, said.shot[1])
    offset = said.delay + (1 + retiming.drift) * (start + lag) - start
    cause = Cause.OVERLAPPED if said.is_overlapped else None
    return Segment(start, end, said.face, offset, retiming.drift, said.sync, cause, part)


def _in_view(
    clip: Clip, whole: Segment, in_view: Sequence[Sequence[tuple[float, float]]]
) -> Iterator[Segment]:
    """Each piece of an utterance in which its face is in view, and the rest."""
    if whole.face is None:
        yield replace(whole.between(clip, whole.start, whole.end), sync=None, cause=Cause.NO_FACE)
        return
    shown = [(max(a, whole.start), min(b, whole.end)) for a, b in in_view[whole.face - 1]]
    longest = max(shown, key=lambda span: span[1] - span[0])
    own = replace(whole, part=f"face-{whole.face}/{whole.part}")
    if whole.cause or longest[1] - longest[0] < SHORTEST_SECONDS:
        cause = whole.cause or (Cause.TOO_SHORT if longest[1] > longest[0] else Cause.OUT_OF_VIEW)
        yield replace(own, cause=cause).between(clip, whole.start, whole.end)
        return
    usable = [span for span in shown if span[1] - span[0] >= SHORTEST_SECONDS]
    # The longest piece keeps the utterance's name.
    letters = chain(ascii_lowercase, (f"z{number}" for number in count(1)))
    for number, span in enumerate(pairwise([whole.start, *chain(*usable), whole.end])):
        if span == longest:
            yield own.between(clip, *span)
        elif number % 2:
            yield replace(own, part=own.part + next(letters)).between(clip, *span)
        elif span[1] - span[0] > SHORTEST_SECONDS:
            unseen = Segment(cause=Cause.OUT_OF_VIEW, part=whole.part + next(letters))
            yield unseen.between(clip, *span)
