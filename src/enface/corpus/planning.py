"""Deciding on a video's takes, and finding the words of each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats
from enface.core.errors import InputError
from enface.corpus import takes
from enface.corpus.takes import Take
from enface.datasets.example import Example
from enface.datasets.layouts.base import Layout
from enface.datasets.layouts.folders import Folders
from enface.face.tracking.choice import FaceChoice
from enface.face.voice.predictor import load_predictor
from enface.face.voice.spectrum import RATE
from enface.face.voice.utterances import find_utterances
from enface.media.audio import Sound, Soundtrack, write_sound
from enface.synchrony.listening import everyones_lips, listen, timeline_of
from enface.text.cues import Cue, cue_files, read_cues
from enface.text.whisper import WINDOW_SECONDS, load_whisper

_LANGUAGE_TAKES = 6


@dataclass(frozen=True)
class Planner:
    """`whisper` is the model that transcribes, if one does."""

    layout: Layout
    face: FaceChoice | Literal["all"]
    segment: bool
    whisper: str | None
    language: str | None

    def plan(
        self, clip: Clip, example: Example, scratch: Path
    ) -> tuple[list[Take], Soundtrack | None]:
        """The takes in order, and the sound to cut theirs from. `scratch` is a file's name."""
        everyone = clip.people if self.face == "all" else [clip.choose(self.face)]
        clip.choose()  # refuses a video without a face
        is_long = clip.scan.seconds > self.layout.longest_seconds
        # Looking into a folder of very many clips takes time, and short ones seldom have cues.
        wants_cues = self.segment or self.whisper or is_long
        cues = read_cues(example.path, cue_files(example.path)) if wants_cues else []
        sound = _seekable(clip.sound, scratch) if clip.sound and wants_cues else clip.sound
        if self.segment:
            found = self._utterances(clip, cues)
        else:
            numbers = (clip.people.index(person) + 1 for person in everyone)
            everything = range(len(clip.times))
            found = [Take(everything, n, f"face-{n}" * (self.face == "all")) for n in numbers]
            found = [
                part for take in found for part in self._whole(clip, take, example, cues, sound)
            ]
        if self.segment and self.whisper and sound and not cues:
            found = self._transcribed(clip, found, sound)
        if self.segment and self.layout.is_by_word:
            found = [
                word for take in found for word in ([take] if take.cause else takes.by_word(take))
            ]
        return found, sound

    def _utterances(self, clip: Clip, cues: list[Cue]) -> list[Take]:
        if clip.sound is None:
            raise InputError(f"{clip.name}: has no sound, which `segment=True` needs")
        scan, predictor = clip.scan, load_predictor()
        lips = everyones_lips(scan, replace(clip.settings, warp="3d", smoothing=True))
        timeline = timeline_of(scan, lips, listen(scan, predictor), predictor)
        unbroken = [(cue.start, cue.end) for cue in cues]
        said = find_utterances(
            timeline, scan.cuts, longest=self.layout.longest_seconds, unbroken=unbroken
        )
        found = list(takes.of_utterances(clip, said))
        if cues:
            found = [take if take.cause else takes.with_cues(clip, take, cues) for take in found]
            found = list(map(_if_labelled, found))
        return found or [Take(range(len(clip.times)), None, "00000", cause="no speech is heard")]

    def _whole(
        self, clip: Clip, take: Take, example: Example, cues: list[Cue], sound: Soundtrack | None
    ) -> list[Take]:
        """One face all through the video; in pieces, if a recipe wants that and words are timed."""
        source = "subtitles"
        if self.whisper and sound and not (cues or example.transcript):
            cues, source = list(self._heard_throughout(clip, sound)), f"model: {self.whisper}"
        is_too_long = clip.scan.seconds > self.layout.longest_seconds
        if (
            cues
            and is_too_long
            and not (isinstance(self.layout, Folders) or self.layout.is_by_word)
        ):
            pieces = takes.between_words(clip, take, cues, self.layout.longest_seconds)
        elif cues and not example.transcript:
            pieces = [replace(takes.with_cues(clip, take, cues), cause="")]
        else:
            return [take]
        return [replace(piece, labelled_by=source) for piece in pieces]

    def _heard_throughout(self, clip: Clip, sound: Soundtrack) -> Iterator[Cue]:
        assert self.whisper is not None
        whisper, language, start = load_whisper(self.whisper), self.language, 0.0
        while start < clip.scan.seconds:
            end = min(start + WINDOW_SECONDS, clip.scan.seconds)
            samples = _samples(sound, start, end)
            language = language or whisper.language(samples)
            words = whisper.words(samples, language)
            if end < clip.scan.seconds and len(words) > 1 and words[-1].start > WINDOW_SECONDS / 2:
                end, words = start + words[-1].start, words[:-1]  # the last may have been cut off
            yield from (Cue(word.text, start + word.start, start + word.end) for word in words)
            start = end

    def _transcribed(self, clip: Clip, found: list[Take], sound: Soundtrack) -> list[Take]:
        assert self.whisper is not None
        usable = [take for take in found if not take.cause]
        if not usable:
            return found

        def heard(take: Take) -> Floats:
            return _samples(sound, *(time + take.offset for time in takes.span(clip, take.frames)))

        whisper = load_whisper(self.whisper)
        surest = sorted(usable, key=lambda take: -len(take.frames) * (take.sync or 0))
        language = self.language or whisper.language(
            np.concatenate(list(map(heard, surest[:_LANGUAGE_TAKES])))
        )

        def labelled(take: Take) -> Take:
            timed = whisper.words(heard(take), language)
            text = " ".join(word.text for word in timed)
            return _if_labelled(
                replace(take, transcript=text, timed=timed, labelled_by=f"model: {self.whisper}")
            )

        return [take if take.cause else labelled(take) for take in found]


def _if_labelled(take: Take) -> Take:
    return take if take.cause or take.transcript else replace(take, cause="unlabelled: no words")


def _seekable(track: Soundtrack, path: Path) -> Soundtrack:
    """A copy from the first frame on, in which any clip's sound is found at once."""
    sound, path = Sound(track.path), path.with_suffix(".flac")
    layout = sound.layout if sound.channels <= 2 else "stereo"
    blocks = sound.blocks(layout=layout, start=track.start)
    write_sound(path, blocks, rate=sound.rate, layout=layout)
    return Soundtrack(path, 0.0)


def _samples(track: Soundtrack, start: float, end: float) -> Floats:
    length = round((end - start) * RATE)
    return Sound(track.path).read_mono(RATE, start=track.start + start, length=length)
