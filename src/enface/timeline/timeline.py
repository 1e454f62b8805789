"""The timeline of who speaks, which every task reads."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from enface.core.arrays import Floats, Ints
from enface.face.lips.features import VisualFeatures
from enface.media.retiming import Retiming
from enface.timeline.active_speaker import active_speaker
from enface.timeline.activity import overlapped_speech
from enface.timeline.diarization import diarize
from enface.timeline.face_tracks import face_tracks, on_sound_clock
from enface.timeline.ownership import Faces, Spans
from enface.timeline.rules import OWNERS, UTTERANCES
from enface.timeline.second_speaker import second_faces
from enface.timeline.speakers import assign_speakers
from enface.timeline.steps import STEP_SECONDS, Embed, by_frame, heard_steps
from enface.timeline.sync.agreement import STEP_FRAMES
from enface.timeline.sync.offset import Synchrony
from enface.timeline.sync.signals import Signals
from enface.timeline.sync.spectrum import FRAME_RATE
from enface.timeline.turns import Turn, turn_frames
from enface.timeline.utterances import Span, Utterance, held_together, joined, speech_spans

_TELLING_SECONDS = 3.0
"""In less speech, a face may take its own offset from a chance match with another voice."""


class Timeline:
    """Who speaks when in a recording, by lips and by voice. `Clip.timeline` gives it.

    Arrays have a row for every 20 ms of the sound. Times count from the first frame.

    Attributes
    ----------
    times : ndarray, shape (frames,)
        In seconds.
    speech : ndarray, shape (frames,)
        Voice activity: the probability that anyone speaks.
    overlap : ndarray, shape (frames,)
        The probability that two voices are heard at once, if anyone speaks.
    synchrony : Synchrony
        Whether the lips say the sound, and at what offset.
    speakers : list of Speaker
        Those who are seen come first.
    probabilities : ndarray, shape (frames, speakers)
        That each of them is speaking. Where two talk at once, a row adds up to more than 1.
    """

    def __init__(
        self,
        signals: Signals,
        lips: Mapping[int, VisualFeatures],
        in_view: Spans,
        offset: tuple[Synchrony, Retiming],
        embed: Embed,
        max_offset: float | None = None,
    ) -> None:
        prediction, (self.synchrony, self.retiming) = signals.prediction, offset
        self.times = np.arange(len(prediction.speech)) / FRAME_RATE
        self.speech, self.overlap = prediction.speech, overlapped_speech(prediction)
        self._in_view, self._cuts, self._seconds = in_view, signals.cuts, signals.seconds
        self._steps = steps = heard_steps(prediction, self.overlap, embed)
        self._tracks = tracks = face_tracks(signals, lips, self.retiming, self.overlap, max_offset)
        self._faces = faces = Faces.of(tracks, in_view)
        self._voices = voices = diarize(steps, tracks, faces)
        main = voices.chances @ (voices.owners > 0.5)
        second = second_faces(steps.overlap, main, tracks, faces)
        self._assignment = assign_speakers(voices, faces, second, steps)
        self.speakers = self._assignment.speakers
        self.probabilities = self._by_frame(self._assignment.either) * self.speech[:, None]

    def __repr__(self) -> str:
        names = ", ".join(speaker.name for speaker in self.speakers) or "nobody"
        return f"<Timeline: {len(self.turns)} turns in {self.times[-1]:.1f} s, by {names}>"

    @property
    def offset(self) -> float | None:
        """How many seconds late the sound is; None unless the lips match it."""
        return self.synchrony.offset

    @cached_property
    def turns(self) -> list[Turn]:
        """Everyone's turns, in order. Those of two who talk at once overlap."""
        found = (turn for place in range(len(self.speakers)) for turn in self._turns_of(place))
        return sorted(found, key=lambda turn: turn.start)

    def main_face(self) -> int | None:
        """The face of the person who speaks most, of those who are seen to speak."""
        seconds = self.probabilities.sum(axis=0)
        seen = [place for place, speaker in enumerate(self.speakers) if speaker.faces]
        return self.speakers[max(seen, key=seconds.__getitem__)].face if seen else None

    def place_of(self, face: int) -> int | None:
        """The place in `speakers` of a face's owner; None if they are never heard."""
        return next((k for k, speaker in enumerate(self.speakers) if face in speaker.faces), None)

    def main_speakers(self) -> Floats:
        """(frames, speakers): whose the main voice is, if anyone speaks. Each row adds up to 1."""
        return self._by_frame(self._assignment.main)

    def may_speak(self, face: int) -> Floats:
        """For each frame, the probability that a face's owner is talking, if anyone is."""
        if (place := self.place_of(face)) is not None:
            return self._by_frame(self._assignment.either[:, [place]])[:, 0]
        owners = self._voices.likely_owners[:, np.equal(self._faces.numbers, face)].sum(axis=1)
        return self._by_frame(self._voices.chances @ owners[:, None])[:, 0]

    def lip_motion(self, face: int) -> tuple[Floats, Floats]:
        """For each frame, from 0 to 1: a face's lips are seen, and they move as in speech."""
        both = np.zeros((len(self._steps.speech), 2))
        for track in self._tracks:
            if track.face == face:
                both[track.steps] += np.column_stack(
                    [*map(track.expected, (track.seen, track.moving))]
                )
        seen, moving = self._by_frame(both.clip(0, 1)).T
        return seen, moving

    def in_step(self, face: int, features: VisualFeatures) -> VisualFeatures:
        """A face's features at the times when they are heard, allowing for its own offset too."""
        return on_sound_clock(features, self.retiming, self._delay(face))

    def utterances(self, *, longest: float, unbroken: Sequence[Span] = ()) -> list[Utterance]:
        """All speech that has a picture, cut at pauses, at changes of speaker and at cuts.

        Spans of the sound that are to stay `unbroken` are cut only if they must be.
        """
        activity, main, found = held_together(self.speech, FRAME_RATE, unbroken), self._main, []
        spoken = np.flatnonzero(self.speech > 0.5)
        last = np.flatnonzero(np.diff(main[spoken]))
        changes = ((spoken[last] + spoken[last + 1] + 1) / 2 / FRAME_RATE).tolist()
        jumps = [piece.start for piece in self.retiming.pieces[1:] if piece.start < self._seconds]
        for shot in pairwise(sorted({0.0, *self._cuts, *jumps, self._seconds})):
            start, end = self.retiming.sound_time(np.array([shot[0], shot[1] - 1e-6])).tolist()
            edges = [max(start, 0.0), *(change for change in changes if start < change < end), end]
            for within in pairwise(edges):
                spans = speech_spans(activity, FRAME_RATE, within, longest=longest)
                found += [self._utterance(span, shot) for span in spans]
        return list(joined(found, longest))

    @cached_property
    def _main(self) -> Ints:
        return (
            self.main_speakers().argmax(axis=1) if self.speakers else np.zeros(len(self.times), int)
        )

    def _by_frame(self, values: Floats) -> Floats:
        return by_frame(values, len(self.times))

    def _utterance(self, span: Span, shot: Span) -> Utterance:
        frames = slice(*(round(time * FRAME_RATE) for time in span))
        steps = slice(*(round(time / STEP_SECONDS) for time in span))
        face, sync, delay = active_speaker(steps, self._steps.speech, self._voices, self._tracks)
        place = np.bincount(self._main[frames], self.speech[frames]).argmax()
        overlapped = (self.overlap[frames] == 1) @ self.speech[frames] / FRAME_RATE
        is_overlapped = bool(overlapped > UTTERANCES.overlap_seconds)
        return Utterance(*span, shot, self.speakers[place].name, face, delay, sync, is_overlapped)

    def _delay(self, face: int) -> float:
        """Of a face's speech after its lips, beyond the recording's offset."""
        delays, seconds = [], []
        for track, says in zip(self._tracks, self._voices.says.T, strict=True):
            if track.face == face:
                said = self._voices.chances @ says
                delays.append(track.delay_seconds(said))
                seconds.append(
                    (said * self._steps.speech)[track.steps] @ track.expected(track.seen)
                )
        if sum(seconds) * STEP_SECONDS < _TELLING_SECONDS:
            return 0.0
        return float(np.quantile(delays, 0.5, weights=seconds, method="inverted_cdf"))

    def _turns_of(self, place: int) -> Iterator[Turn]:
        speaker, is_speech = self.speakers[place], self.speech > 0.5
        is_second = self._by_frame(self._assignment.second[:, [place]])[:, 0] > 0.5
        speaks = is_speech & (is_second | (self._main == place))
        delay = self._delay(speaker.face) if speaker.face else 0.0
        for first, stop in turn_frames(speaks, is_speech, FRAME_RATE):
            start, end = first / FRAME_RATE, stop / FRAME_RATE
            offset = start - float(self.retiming.picture_time(start)) + delay
            is_unsure = not speaker.faces and self._may_be_in_view(place, first, stop)
            yield Turn(start, end, speaker.face, round(offset, 3), is_unsure, speaker=speaker.name)

    def _may_be_in_view(self, place: int, first: int, stop: int) -> bool:
        """Whether the evidence leaves it open, or someone who has no voice yet hides their lips."""
        owners = self._voices.likely_owners[self._assignment.of_voice == place]
        if owners.max(initial=0) > OWNERS.unsure_chance:
            return True
        start, end = self.retiming.picture_time(np.array([first, stop]) / FRAME_RATE)
        seconds = np.zeros(len(self._steps.speech))
        seconds[first // STEP_FRAMES : stop // STEP_FRAMES + 1] = STEP_SECONDS
        for face, spans in self._in_view.items():
            shown = sum(max(min(b, end) - max(a, start), 0) for a, b in spans)
            if shown and self.place_of(face) is None:
                own = (track for track in self._tracks if track.face == face)
                seen = sum(seconds[track.steps] @ track.expected(track.seen) for track in own)
                if shown - seen > (end - start) / 3:
                    return True
        return False
