"""Which clips a video gives: all of it, a person each, pieces between words, or utterances."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from enface.clip import Clip
from enface.face.render.views import FPS
from enface.face.voice.utterances import Utterance
from enface.text.cues import Cue
from enface.text.words import WORD_WINDOW, TimedWord, split_words

_SHORTEST_SECONDS = 0.8
# A subtitle is a clip's if the first share of it lies inside, and not if less than the second.
_WHOLLY, _HARDLY = 0.7, 0.2


@dataclass(frozen=True)
class Take:
    """Some frames of one face, whose sound is `offset` seconds late.

    `part` names it among the others of its video, if there are any. One with a `cause` is not made.
    `timed` counts from its first frame.
    """

    frames: range
    face: int | None
    part: str = ""
    offset: float = 0.0
    sync: float | None = None
    cause: str = ""
    transcript: str = ""
    timed: tuple[TimedWord, ...] = ()
    labelled_by: str = ""


def span(clip: Clip, frames: range) -> tuple[float, float]:
    """The start and end of some frames, in seconds."""
    start, end = (
        clip.times[k] if k < len(clip.times) else clip.scan.seconds
        for k in (frames.start, frames.stop)
    )
    return float(start), float(end)


def of_utterances(clip: Clip, utterances: Sequence[Utterance]) -> Iterator[Take]:
    """A take for each utterance, as far as its face is in view, and one for the rest."""
    assert clip.video is not None
    in_view = [person.spans(float(1 / clip.video.rate), bridged=0) for person in clip.people]
    for number, said in enumerate(utterances, 1):
        wanted = (
            max(said.start - said.offset, said.shot[0]),
            min(said.end - said.offset, said.shot[1]),
        )
        whole = Take(_frames(clip, *wanted), said.face, f"{number:05}", said.offset, said.sync)
        if said.face is None:
            yield replace(whole, sync=None, cause="off screen: no usable face is in view")
            continue
        shown = (
            (max(start, wanted[0]), min(end, wanted[1])) for start, end in in_view[said.face - 1]
        )
        start, end = max(shown, key=lambda span: span[1] - span[0])
        for side, (low, high) in zip("ab", [(wanted[0], start), (end, wanted[1])], strict=True):
            if end > start and high - low > _SHORTEST_SECONDS:
                cause = "off screen: the face is out of view"
                yield Take(_frames(clip, low, high), None, whole.part + side, cause=cause)
        take = replace(whole, part=f"face-{said.face}/{whole.part}")
        if said.is_overlapped:
            yield replace(take, cause="overlapped: two voices at once")
        elif end - start < _SHORTEST_SECONDS:
            yield replace(take, cause=f"too short: under {_SHORTEST_SECONDS} s")
        else:
            yield replace(take, frames=_frames(clip, start, end))


def between_words(clip: Clip, take: Take, cues: Sequence[Cue], longest: float) -> list[Take]:
    """A long take in pieces of at most `longest` seconds, if the cues allow it."""
    groups: list[list[Cue]] = []
    for cue in cues:
        if not groups or cue.end - groups[-1][0].start > longest - 2 / FPS:
            groups.append([])
        groups[-1].append(cue)
    pieces = [_frames(clip, group[0].start, group[-1].end) for group in groups]
    return [
        with_cues(clip, replace(take, frames=frames, part=f"{take.part}/{k:02}".lstrip("/")), group)
        for k, (frames, group) in enumerate(zip(pieces, groups, strict=True))
        if len(frames)
    ]


def with_cues(clip: Clip, take: Take, cues: Sequence[Cue]) -> Take:
    """The take with the words of the cues that lie in it."""
    start, end = (time + take.offset for time in span(clip, take.frames))
    own = []
    for cue in cues:
        inside = min(cue.end, end) - max(cue.start, start)
        if inside <= 0:
            continue
        share, words = inside / (cue.end - cue.start), split_words(cue.text)
        # A subtitle stays up after its last word, so it may also hold the whole take.
        holds_take = inside > 0.9 * (end - start) and share > 0.4
        if share > (0.5 if len(words) == 1 else _WHOLLY) or holds_take:
            own.append(cue)
        elif len(words) > 1 and share > _HARDLY and inside > 0.5:
            return replace(take, cause="unlabelled: a subtitle runs across its edge")
    take = replace(take, transcript=" ".join(cue.text for cue in own), labelled_by="subtitles")
    each = [(split_words(cue.text), cue) for cue in own if split_words(cue.text)]
    if any(len(words) > 1 for words, _ in each):
        return take
    timed = (
        TimedWord(word, round(max(cue.start - start, 0), 3), round(min(cue.end, end) - start, 3))
        for (word,), cue in each
    )
    return replace(take, timed=tuple(word for word in timed if word.start < word.end))


def by_word(take: Take) -> Iterator[Take]:
    """A take for each word with the frames around it, at 25 a second."""
    if not take.timed or len(take.frames) < WORD_WINDOW:
        yield replace(take, cause="unlabelled: this layout needs word times, and 1.2 s around each")
        return
    for number, word in enumerate(take.timed):
        first = int(np.clip(word.window()[0], 0, len(take.frames) - WORD_WINDOW))
        timed = TimedWord(
            word.text, max(round(word.start - first / FPS, 3), 0), round(word.end - first / FPS, 3)
        )
        frames, part = take.frames[first : first + WORD_WINDOW], f"{take.part}-{number:02}"
        yield replace(take, frames=frames, part=part, transcript=word.text, timed=(timed,))


def _frames(clip: Clip, start: float, end: float) -> range:
    first, stop = np.searchsorted(clip.times, [start - 1e-3, end - 1e-3]).tolist()
    first = min(first, len(clip.times) - 1)
    return range(first, max(stop, first))
