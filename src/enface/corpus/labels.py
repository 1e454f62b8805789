"""The third step: each segment's words, from subtitles or Whisper, and cuts between them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from enface.clip import Clip
from enface.corpus.causes import Cause
from enface.corpus.checking import with_heard_text
from enface.corpus.segments import Segment
from enface.corpus.transcription import windows
from enface.face.render.views import FPS
from enface.media.audio import Sound
from enface.text.cues import TimedText
from enface.text.transcripts import Transcriber, Transcript
from enface.text.words import WORD_WINDOW, Cue, TimedWord, split_words

Labelled = tuple[Segment, Transcript]
# A subtitle is a segment's if the first share of it lies inside, and not if less than the second.
_WHOLLY, _HARDLY = 0.7, 0.2


def label_utterances(
    segments: Sequence[Segment], text: TimedText, sound: Sound, transcriber: Transcriber | None
) -> Iterator[Labelled]:
    """By the cues, or else by Whisper. If there is either, a segment without words is left out."""
    for segment in segments:
        said: Transcript | None
        if segment.cause or not (text.cues or transcriber):
            yield segment, Transcript()
            continue
        if transcriber and not text.cues:
            said = transcriber(windows(sound, segment))
        else:
            said = from_cues(segment, text.cues, text.source)
        if said is None:
            yield replace(segment, cause=Cause.SUBTITLE_ACROSS_EDGE), Transcript()
        elif said.text:
            yield segment, said
        else:
            yield replace(segment, cause=Cause.NO_WORDS), Transcript(language=said.language)


def heard(
    labelled: Iterable[Labelled], given: str, sound: Sound, transcriber: Transcriber
) -> Iterator[Labelled]:
    """With what is heard in each that has a label: its own, or the one `given` for the whole."""
    for segment, said in labelled:
        label = said.text or (given if segment.is_whole else "")
        if label and not segment.cause:
            said = with_heard_text(said, label, windows(sound, segment), transcriber)
        yield segment, said


def between_words(
    clip: Clip, whole: Segment, cues: Sequence[Cue], longest: float, labelled_by: str
) -> Iterator[Labelled]:
    """A long video in pieces of at most `longest` seconds, if the cues allow it."""
    groups: list[list[Cue]] = []
    for cue in cues:
        if not groups or cue.end - groups[-1][0].start > longest - 2 / FPS:
            groups.append([])
        groups[-1].append(cue)
    for number, group in enumerate(groups):
        piece = whole.between(clip, group[0].start, group[-1].end)
        piece = replace(piece, part=f"{whole.part}/{number:02}".lstrip("/"))
        if piece.end > piece.start:
            said = from_cues(piece, group, labelled_by)
            yield (
                (piece, said)
                if said
                else (replace(piece, cause=Cause.SUBTITLE_ACROSS_EDGE), Transcript())
            )


def from_cues(segment: Segment, cues: Sequence[Cue], labelled_by: str) -> Transcript | None:
    """The words of the cues that lie in a segment. None if one runs across its edge."""
    start, end = segment.heard
    own = []
    for cue in cues:
        inside = min(cue.end, end) - max(cue.start, start)
        if inside <= 0:
            continue
        share, words = inside / (cue.end - cue.start), split_words(cue.text)
        # A subtitle stays up after its last word, so it may also hold the whole segment.
        holds_segment = inside > 0.9 * (end - start) and share > 0.4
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


def by_word(clip: Clip, segment: Segment, said: Transcript) -> Iterator[Labelled]:
    """A segment for each word, with the frames around it, at 25 a second."""
    frames = len(segment.frames(clip))
    if segment.cause or not said.words or frames < WORD_WINDOW:
        yield replace(segment, cause=segment.cause or Cause.NO_WORD_TIMES), said
        return
    for number, word in enumerate(said.words):
        shift = int(np.clip(word.window()[0], 0, frames - WORD_WINDOW)) / FPS
        timed = TimedWord(
            word.text, max(round(word.start - shift, 3), 0), round(word.end - shift, 3)
        )
        start = segment.start + shift
        window = segment.between(clip, start, start + WORD_WINDOW / FPS)
        yield (
            replace(window, part=f"{segment.part}-{number:02}"),
            Transcript(word.text, (timed,), said.labelled_by, said.language),
        )
