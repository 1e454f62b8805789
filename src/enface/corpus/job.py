"""The work on one recording: segmenting it, labelling the segments, and writing their clips."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

from enface import __version__
from enface.clip import Clip
from enface.core.processes import map_on_cores
from enface.corpus.causes import UNLABELLED
from enface.corpus.checking import heard_name
from enface.corpus.clip_writer import ClipWriter, Wanted, Written, in_batches
from enface.corpus.clips import (
    CorpusClip,
    Thresholds,
)
from enface.corpus.labels import Labelled, Labeller, by_word
from enface.corpus.people.descriptors import describe_face
from enface.corpus.people.fingerprints import fingerprint_name
from enface.corpus.pictures import portrait, portrait_name
from enface.corpus.rebuilding import released_clips
from enface.corpus.runner.work import Parts, Product
from enface.corpus.segments import Segment
from enface.corpus.transcription import seekable
from enface.datasets.example import Example
from enface.datasets.layouts.base import Layout
from enface.datasets.layouts.recipe import Recipe
from enface.datasets.outputs import WITH_LANDMARKS
from enface.datasets.provenance import Provenance, provenance
from enface.face.render.settings import ViewSettings
from enface.face.shape.model import FaceModel
from enface.face.tracking.choice import FacesChoice
from enface.face.tracking.piece_scan import load_kernels
from enface.face.tracking.stride import SPEECH_RATE_HZ
from enface.frontal.outputs.crop import CropSettings
from enface.media.audio import Sound
from enface.text.cues import TimedText, given_text, read_timed_text
from enface.text.recognition.choice import WhisperChoice
from enface.text.recognition.transcriber import Transcriber
from enface.text.transcripts import Transcript

Planned = tuple[Labelled, CorpusClip]
"""A segment, and its facts before it is written."""


@dataclass(frozen=True)
class Job:
    """What all recordings of a run share. Paths are absolute, since workers may be elsewhere."""

    layout: Layout
    face: FacesChoice
    segment: bool
    whisper: WhisperChoice | None
    language_names: frozenset[str]
    """What the name of a subtitle file may call the language that is wanted."""
    audio_track: int | None
    thresholds: Thresholds
    views: ViewSettings
    fps: Fraction | None
    face_model: Path | None
    """That of `views`, which is too large to be sent with every recording."""
    face_model_digest: str
    fov: float | None = None
    crop: CropSettings = field(default_factory=CropSettings)
    is_rebuilding: bool = False
    prefers_speaker: bool = False
    """Whether `face` counts only where nobody is seen to speak."""
    bytes_a_core: int | None = None
    """A recording gets a core for each so many bytes, so that a long one does not end last."""
    pieces_root: Path | None = None
    """Where long recordings are tracked into, a piece at a time, before they are cut."""
    tracked_pieces: Path | None = None
    """The folder of this recording's pieces, once they are tracked."""

    def __call__(self, example: Example, root: Path) -> Product | Parts:
        """Write a recording's clips under `root`. The facts are its `CorpusClip`s."""
        with ExitStack() as stack:
            clip = stack.enter_context(self._opened(example))
            if parts := self._parts(clip, example):
                return parts
            if example.released:
                sound = stack.enter_context(seekable(clip._speech)) if clip._speech else None
                return self._cut(clip, example, self._released(clip, example, sound), sound, root)
            face = self._face(clip)
            wholes = [
                Segment(face=number, part=f"face-{number}" * (self.face == "all"))
                for number in clip.faces(face)
            ]
            text = self._timed_text(example, clip)
            speech = clip._speech if self.segment or self.whisper or text.cues else None
            sound = stack.enter_context(seekable(speech)) if speech else None
            labeller = Labeller(clip, example, text, sound, self._transcriber(example, sound))
            labelled = self._labelled(labeller, wholes)
            notice = self._notice(labeller, labelled, face)
            planned = [
                (own, CorpusClip.of(self._name(example, *own[:2]), own.segment, own.said, notice))
                for own in labelled
            ]
            return self._cut(clip, example, planned, sound, root)

    def _opened(self, example: Example) -> Clip:
        model = _face_model(self.face_model, self.face_model_digest) if self.face_model else None
        clip = Clip(
            example.path,
            settings=replace(self.views, face_model=model),
            fps=self.fps,
            fov=self.fov,
            audio_track=self.audio_track,
            threads=self._cores(example),
        )
        clip._expect_views(self.layout.outputs)
        if WITH_LANDMARKS.isdisjoint(self.layout.outputs):
            clip._expect_landmarks(SPEECH_RATE_HZ)
        if self.tracked_pieces:
            clip._expect_pieces_in(self.tracked_pieces)
        return clip

    def _cores(self, example: Example) -> int:
        return max(example.path.stat().st_size // self.bytes_a_core, 1) if self.bytes_a_core else 1

    def _parts(self, clip: Clip, example: Example) -> Parts | None:
        """The tracking of a long recording's pieces."""
        if self.pieces_root is None or self.tracked_pieces:
            return None
        source = example.path.stat()
        made_of = __version__, example.file, source.st_size, source.st_mtime_ns
        folder = self.pieces_root / hashlib.sha256(ascii(made_of).encode()).hexdigest()[:32]
        steps = clip._pieces_to_track(folder)
        return None if steps is None else Parts(steps, replace(self, tracked_pieces=folder), folder)

    def _face(self, clip: Clip) -> FacesChoice:
        if self.prefers_speaker and not self.segment:
            return clip._speaking_face() or self.face
        return self.face

    def _released(self, clip: Clip, example: Example, sound: Sound | None) -> list[Planned]:
        notice = "; ".join(filter(None, [*clip.notices(), self._sound_notice(clip)]))
        return [
            (
                own,
                CorpusClip.of(name, own.segment, own.said, notice)._replace(
                    released_speaker=row.speaker, released_split=row.split
                ),
            )
            for own, name, row in released_clips(clip, example, self.layout, sound)
        ]

    def _transcriber(self, example: Example, sound: Sound | None) -> Transcriber | None:
        # A word clip has other words around its own, so its label cannot be checked.
        is_word_clip = self.layout.is_by_word and example.transcript and not self.segment
        if not (self.whisper and sound) or is_word_clip:
            return None
        return Transcriber(self.whisper, threads=self._cores(example))

    def _labelled(self, labeller: Labeller, wholes: list[Segment]) -> list[Labelled]:
        layout, clip = self.layout, labeller.clip
        if self.segment:
            utterances = labeller.utterances(layout.longest_seconds)
            if layout.is_by_word:
                return [word for utterance in utterances for word in by_word(clip, utterance)]
            return utterances
        is_cut = isinstance(layout, Recipe) and not layout.is_by_word
        if is_cut and clip.seconds > layout.longest_seconds:
            return labeller.pieces(wholes, layout.longest_seconds)
        return labeller.whole(wholes)

    def _cut(
        self,
        clip: Clip,
        example: Example,
        planned: list[Planned],
        sound: Sound | None,
        root: Path,
    ) -> Product:
        """Write the segments that can be trained on, or could be once they have words."""
        sound, released = sound or clip._speech, example.released
        origin = Provenance(released.id, released.url) if released else provenance(example.path)
        seconds = round(clip.seconds, 3)
        clips = [
            plain._replace(source_seconds=seconds, source_id=origin.id, source_url=origin.url)
            for _, plain in planned
        ]
        wanted = {
            place: (own.segment, clips[place])
            for place, (own, _) in enumerate(planned)
            if self._is_written(own.segment)
        }
        results = self._write_all(clip, example, list(wanted.values()), sound, root)
        attachments, by_face = dict[str, bytes](), defaultdict(list)
        for place, (made, jpeg, fingerprint) in zip(wanted, results, strict=True):
            (piece, _, heard), _ = planned[place]
            attachments[made.name if piece.part else ""] = jpeg
            attachments[fingerprint_name(made.name)] = fingerprint.to_bytes()
            if heard:
                attachments[heard_name(made.name)] = heard.to_bytes()
            by_face[made.face or 1].append((piece, made))
            clips[place] = made
        for face, written in by_face.items():
            attachments[portrait_name(face)] = portrait(clip, face)
            attachments |= describe_face(clip, face, written, sound)
        return Product(clips, attachments)

    def _is_written(self, segment: Segment) -> bool:
        return not segment.cause or (segment.cause in UNLABELLED and not self.layout.is_by_word)

    def _write_all(
        self, clip: Clip, example: Example, wanted: list[Wanted], sound: Sound | None, root: Path
    ) -> Iterable[Written]:
        """With cores to spare, each takes a batch, and opens the tracked pieces for itself."""
        batches = in_batches(wanted, self._cores(example))
        if len(batches) < 2 or not (self.tracked_pieces and clip._pieces):
            return [self._writer(clip, example, *own, sound, root) for own in wanted]
        write = partial(replace(self, bytes_a_core=None)._write_batch, example, sound, root)
        return chain.from_iterable(
            map_on_cores(write, batches, cores=len(batches), warm_up=_warm_up)
        )

    def _write_batch(
        self, example: Example, sound: Sound | None, root: Path, batch: list[Wanted]
    ) -> list[Written]:
        with self._opened(example) as clip:
            return [self._writer(clip, example, *own, sound, root) for own in batch]

    @property
    def _writer(self) -> ClipWriter:
        return ClipWriter(self.layout, self.crop, self.holds, checks_sync=not self.segment)

    def _timed_text(self, example: Example, clip: Clip) -> TimedText:
        if self.segment and example.cues:
            return given_text(example.path, example.cues)
        # Looking into a folder of very many clips takes time, and short ones seldom have cues.
        if self.segment or self.whisper or clip.seconds > self.layout.longest_seconds:
            return read_timed_text(example.path, clip.seconds, self.language_names)
        return TimedText([])

    def _notice(self, labeller: Labeller, labelled: list[Labelled], face: FacesChoice) -> str:
        clip, text = labeller.clip, labeller.text
        notices = [*clip.notices(face), self._sound_notice(clip), text.notice]
        if face != self.face:
            notices.append(f"{len(clip.people)} faces found; following face {face}, who speaks")
        is_placed = text.cues or labeller.transcriber or len(labelled) == 1
        if self.segment and labeller.example.transcript and not is_placed:
            notices.append("passed over its transcript, which has no times")
        if any(heard and heard.costs is None and said.words for _, said, heard in labelled):
            notices.append("its word times are Whisper's own, for want of an aligner")
        return "; ".join(filter(None, notices))

    def _sound_notice(self, clip: Clip) -> str:
        is_silent = self.layout.fps and not clip._sounds
        return "has no sound; silence was written" if is_silent else clip._sound_notice

    def _name(self, example: Example, piece: Segment, said: Transcript) -> str:
        word = said.text if self.layout.is_by_word and self.segment and not piece.cause else ""
        return self.layout.part_name(example, piece.part, word) if piece.part else example.name

    def holds(self, clip: CorpusClip) -> bool:
        """Whether a clip's files wait aside until the lists are published.

        A word clip's always do: its folder is its split, which is not known until its speaker is.
        """
        return bool(clip.cause or self.thresholds.failed_by(clip) or self.layout.is_by_word)


def _warm_up() -> None:
    """A helper imports this module to call it."""
    load_kernels()


@lru_cache(maxsize=2)
def _face_model(path: Path, digest: str) -> FaceModel:
    """Loaded once a worker. The digest keeps a cluster's old workers from using a stale copy."""
    return FaceModel.load(path)
