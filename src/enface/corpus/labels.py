"""The third step: each segment's words, from a given text or from Whisper, aligned to its sound."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from enface.clip import Clip
from enface.corpus.causes import Cause
from enface.corpus.cue_times import from_cues, in_pieces, speech_clock
from enface.corpus.segments import Segment, segment
from enface.corpus.transcription import samples_of
from enface.datasets.example import Example
from enface.face.render.views import FPS
from enface.media.audio import Sound
from enface.text.alignment.heard import Heard, is_as_published
from enface.text.alignment.placing import share_out
from enface.text.alignment.rules import ALIGNMENT
from enface.text.cues import TimedText
from enface.text.recognition.transcriber import Transcriber, spans_of_speech
from enface.text.transcripts import Transcript
from enface.text.words import WORD_WINDOW, Cue, TimedWord
from enface.timeline.sync.predictor import load_predictor

_LONGEST_GLANCE_SECONDS = 20
_SURE_SCORE = 0.9  # with this, a label is English and right, and Whisper need not listen
_CUT_PADDING_SECONDS = 0.15


class Labelled(NamedTuple):
    """A segment, what is `said` in it, and what models `heard` if they listened."""

    segment: Segment
    said: Transcript = Transcript()
    heard: Heard | None = None


@dataclass(frozen=True)
class Labeller:
    """Labels one recording. With a `transcriber`, the sound decides, and cues' times are hints.

    A corpus's own text, which is a table's or has LRS3's form, is placed by its times if it has
    any, and is never reworded.
    """

    clip: Clip
    example: Example
    text: TimedText
    sound: Sound | None
    transcriber: Transcriber | None

    def utterances(self, longest: float) -> list[Labelled]:
        """Those of `segment`."""
        cues, given = self.text.cues, self.example.transcript
        unbroken = [(cue.start, cue.end) for cue in cues] if self._trusts_times else []
        segments = segment(self.clip, longest=longest, unbroken=unbroken)
        if not segments:
            return [Labelled(Segment(0.0, self.clip.seconds, cause=Cause.NO_SPEECH, part="00000"))]
        if len(segments) == 1 and given and not cues:
            return [self._with_label(segments[0])]
        if self._trusts_times:
            clock = speech_clock(self.clip.timeline)
            return self._aligned(
                [(s, from_cues(s, cues, self.text.source, clock)) for s in segments]
            )
        return self._by_sound(segments) if self.transcriber else list(map(Labelled, segments))

    def whole(self, faces: Sequence[Segment]) -> list[Labelled]:
        """Each face all through the video."""
        if given := self.example.transcript:
            _, said, heard = self._with_label(Segment())
            # A label that nobody has aligned is not recorded, since it may change.
            said = replace(said, given=given, is_verbatim=self.example.is_verbatim)
            said = said if heard else Transcript()
        elif self._trusts_times:
            all_of_it = Segment(0.0, self.clip.seconds)
            placed = from_cues(all_of_it, self.text.cues, self.text.source)
            _, said, heard = self._aligned([(all_of_it, placed)])[0]
        else:
            _, said, heard = self._by_sound([Segment()])[0]
        return [Labelled(face, said, heard) for face in faces]

    def pieces(self, faces: Sequence[Segment], longest: float) -> list[Labelled]:
        """The same in pieces, which are cut between cues or in pauses, if there are any."""
        if self._trusts_times:
            cues, source = self.text.cues, self.text.source
            pieces = list(in_pieces(self.clip, cues, longest))
            labelled = self._aligned([(s, from_cues(s, own, source)) for s, own in pieces])
        elif self.transcriber and self.sound and not self.example.transcript:
            speech = load_predictor().predict(samples_of(self.sound, Segment()))
            spans = spans_of_speech(speech, longest - 1, _CUT_PADDING_SECONDS)
            pieces = list(in_pieces(self.clip, [Cue("", *s) for s in spans], longest))
            labelled = self._by_sound([piece for piece, _ in pieces])
        else:
            labelled = []
        return [
            Labelled(
                replace(piece, face=face.face, part=f"{face.part}/{piece.part}".lstrip("/")),
                said,
                heard,
            )
            for face in faces
            for piece, said, heard in labelled
        ] or self.whole(faces)

    @property
    def _is_verbatim(self) -> bool:
        """Whether the recording's untimed transcript is a corpus's own."""
        return self.example.is_verbatim or is_as_published(Transcript(self.example.transcript))

    @property
    def _trusts_times(self) -> bool:
        are_hints = self.text.source == "subtitles" and self.transcriber is not None
        return bool(self.text.cues) and not are_hints

    def _hear(self, segments: Sequence[Segment]) -> list[Heard | None]:
        """Only those that can become clips are listened to."""
        if not (self.transcriber and (sound := self.sound)):
            return [None] * len(segments)
        answers = self.transcriber.hear(samples_of(sound, s) for s in segments if not s.cause)
        return [None if own.cause else next(answers) for own in segments]

    def _with_label(self, segment: Segment) -> Labelled:
        """A segment for all of which the recording's transcript is given."""
        label = Transcript(self.example.transcript, is_verbatim=self.example.is_verbatim)
        if self._is_verbatim and (letters := self._glance(segment)):
            said = letters.fit_label(label)
            if (said.score or 0) >= _SURE_SCORE:
                return Labelled(segment, said, letters)
        (heard,) = self._hear([segment])
        return Labelled(segment, heard.fit_label(label) if heard else Transcript(label.text), heard)

    def _glance(self, segment: Segment) -> Heard | None:
        """What wav2vec2 alone hears in a short segment, if it could be English."""
        seconds = min(segment.end, self.clip.seconds) - segment.start
        if not (self.transcriber and self.sound) or seconds > _LONGEST_GLANCE_SECONDS:
            return None
        if segment.cause or self.transcriber.choice.language not in (None, "en"):
            return None
        samples = np.concatenate([np.zeros(0, np.float32), *samples_of(self.sound, segment)])
        return Heard(language="en", costs=self.transcriber.letters(samples))

    def _aligned(self, placed: Sequence[tuple[Segment, Transcript | None]]) -> list[Labelled]:
        """Segments with the words that the cues' times give them, which stay as they are."""
        labelled = []
        for (own, said), heard in zip(placed, self._hear([s for s, _ in placed]), strict=True):
            if own.cause:
                labelled.append(Labelled(own))
            elif said is None or not said.text:
                cause = Cause.NO_WORDS if said else Cause.SUBTITLE_ACROSS_EDGE
                unsaid = Transcript(language=heard.language if heard else "")
                labelled.append(Labelled(replace(own, cause=cause), unsaid, heard))
            elif heard:
                fitted = heard.fit_label(replace(said, is_verbatim=True))
                labelled.append(Labelled(own, fitted, heard))
            else:
                labelled.append(Labelled(own, said))
        return labelled

    def _by_sound(self, segments: Sequence[Segment]) -> list[Labelled]:
        """Each gets the part of the text that is heard in it, or else Whisper's words."""
        cues, source, is_verbatim = self.text.cues, self.text.source, False
        if not cues and self.example.transcript:
            cues = [Cue(self.example.transcript, 0, self.clip.seconds)]
            source, is_verbatim = "", self._is_verbatim
        answers = self._hear(segments)
        shares = share_out(cues, [h or Heard() for h in answers], [s.heard[0] for s in segments])
        labelled = []
        for own, heard, share in zip(segments, answers, shares, strict=True):
            said = Transcript()
            if heard and share:
                said = heard.fit(share, source, is_verbatim=is_verbatim)
            # A translation shares names with the speech, and a paraphrase some phrases.
            is_other_text = said.mended > ALIGNMENT.most_mended * len(said.words)
            if heard and self.transcriber and (is_other_text or not said.text):
                said = heard.transcript(self.transcriber.choice.label)
            lacks_words = heard and not said.text and not own.is_whole
            piece = replace(own, cause=Cause.NO_WORDS) if lacks_words else own
            labelled.append(Labelled(piece, said, heard))
        return labelled


def by_word(clip: Clip, labelled: Labelled) -> Iterator[Labelled]:
    """A segment for each word, with the frames around it, at 25 a second."""
    segment, said, _ = labelled
    frames = len(segment.frames(clip))
    if segment.cause or not said.words or frames < WORD_WINDOW:
        yield Labelled(replace(segment, cause=segment.cause or Cause.NO_WORD_TIMES), said)
        return
    for number, word in enumerate(said.words):
        shift = int(np.clip(word.window()[0], 0, frames - WORD_WINDOW)) / FPS
        timed = TimedWord(
            word.text, max(round(word.start - shift, 3), 0), round(word.end - shift, 3), word.score
        )
        start = segment.start + shift
        window = segment.between(clip, start, start + WORD_WINDOW / FPS)
        yield Labelled(
            replace(window, part=f"{segment.part}-{number:02}"),
            Transcript(word.text, (timed,), said.labelled_by, said.language, said.score),
        )
