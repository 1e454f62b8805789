"""Labelling segments by the times of a text's cues, without listening."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from enface.clip import Clip
from enface.corpus.segments import Segment
from enface.face.render.views import FPS
from enface.text.transcripts import Transcript
from enface.text.words import Cue, TimedWord, split_words
from enface.timeline.timeline import Timeline

SpeechClock = Callable[[float], float]
"""Gives the seconds of speech before a time."""
# A cue is a segment's if the first share of its speech lies inside, and not under the second.
_WHOLLY = 0.7
_HARDLY = 0.2
_SILENCE_WEIGHT = 0.01  # so that a cue without any speech still has a place


def speech_clock(timeline: Timeline) -> SpeechClock:
    """By it, a cue loses nothing if it begins before its words or stays up after them."""
    weights = np.where(timeline.speech > 0.5, 1, _SILENCE_WEIGHT)
    seconds = np.cumsum(weights * np.diff(timeline.times, prepend=timeline.times[:1]))
    return lambda time: float(np.interp(time, timeline.times, seconds))


def from_cues(
    segment: Segment, cues: Sequence[Cue], labelled_by: str, clock: SpeechClock = float
) -> Transcript | None:
    """The words of the cues that lie in a segment. None if one runs across its edge."""
    start, end = segment.heard
    own = []
    for cue in cues:
        if cue.end <= start or end <= cue.start or not cue.text:
            continue
        inside = clock(min(cue.end, end)) - clock(max(cue.start, start))
        share = inside / max(clock(cue.end) - clock(cue.start), 1e-9)
        words = split_words(cue.text)
        # A subtitle stays up after its last word, so it may also hold the whole segment.
        holds_segment = inside > 0.9 * (clock(end) - clock(start)) and share > 0.4
        if share > (0.5 if len(words) == 1 else _WHOLLY) or holds_segment:
            own.append(cue)
        elif len(words) > 1 and share > _HARDLY and inside > 0.5:
            return None
    text = " ".join(cue.text for cue in own)
    each = [(split_words(cue.text), cue) for cue in own if split_words(cue.text)]
    if any(len(words) > 1 for words, _ in each):
        return Transcript(text, (), labelled_by)

    def since_start(time: float) -> float:
        return round((min(max(time, start), end) - start) / (1 + segment.drift), 3)

    timed = (TimedWord(word, since_start(cue.start), since_start(cue.end)) for (word,), cue in each)
    return Transcript(text, tuple(w for w in timed if w.start < w.end), labelled_by if text else "")


def in_pieces(
    clip: Clip, spans: Sequence[Cue], longest: float
) -> Iterator[tuple[Segment, list[Cue]]]:
    """A long video in pieces of at most `longest` seconds, cut between these spans."""
    groups: list[list[Cue]] = []
    for span in spans:
        if not groups or span.end - groups[-1][0].start > longest - 2 / FPS:
            groups.append([])
        groups[-1].append(span)
    for number, group in enumerate(groups):
        piece = Segment(part=f"{number:02}").between(clip, group[0].start, group[-1].end)
        if piece.end > piece.start:
            yield piece, group
