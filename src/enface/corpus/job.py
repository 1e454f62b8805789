"""The work on one recording: segmenting it, labelling the segments, and writing their clips."""

import hashlib
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from enface import __version__
from enface.clip import Clip
from enface.core.arrays import Image
from enface.core.staging import move_files
from enface.corpus.causes import UNLABELLED
from enface.corpus.checking import heard_name
from enface.corpus.clips import (
    HELD_FOLDER,
    PLAYABLE_FOLDER,
    CorpusClip,
    Thresholds,
)
from enface.corpus.labels import Labelled, Labeller, by_word
from enface.corpus.loudness import loudness_contour
from enface.corpus.people.descriptors import describe_face
from enface.corpus.people.fingerprints import CHANNELS, Fingerprint, fingerprint_name, mouth_rows
from enface.corpus.pictures import Strip, playable, portrait, portrait_name
from enface.corpus.quality import frames_to_measure, sharpness
from enface.corpus.rebuilding import released_clips
from enface.corpus.runner.work import Parts, Product
from enface.corpus.segments import Segment, own_synchrony
from enface.corpus.transcription import seekable
from enface.datasets.example import Example
from enface.datasets.layouts.base import Layout, Watch
from enface.datasets.layouts.recipe import Recipe
from enface.datasets.outputs import WITH_LANDMARKS, file_names
from enface.datasets.provenance import Provenance, provenance
from enface.datasets.record import spare_poses_file
from enface.face.render.settings import ViewSettings
from enface.face.shape.model import FaceModel
from enface.face.tracking.choice import FacesChoice
from enface.face.tracking.motion import Motion
from enface.face.tracking.people import Person
from enface.face.tracking.stride import SPEECH_RATE_HZ
from enface.frontal.outputs.crop import CropSettings
from enface.frontal.outputs.writing import write_outputs
from enface.media.audio import Sound
from enface.media.frame import Frame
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
    threads: int = 1
    pieces_root: Path | None = None
    """Where long recordings are tracked into, a piece at a time, before they are cut."""
    tracked_pieces: Path | None = None
    """The folder of this recording's pieces, once they are tracked."""

    def __call__(self, example: Example, root: Path) -> Product | Parts:
        """Write a recording's clips under `root`. The facts are its `CorpusClip`s."""
        model = _face_model(self.face_model, self.face_model_digest) if self.face_model else None
        with ExitStack() as stack:
            clip = stack.enter_context(
                Clip(
                    example.path,
                    settings=replace(self.views, face_model=model),
                    fps=self.fps,
                    fov=self.fov,
                    audio_track=self.audio_track,
                    threads=self.threads,
                )
            )
            clip._expect_views(self.layout.outputs)
            if WITH_LANDMARKS.isdisjoint(self.layout.outputs):
                clip._expect_landmarks(SPEECH_RATE_HZ)
            if self.tracked_pieces:
                clip._expect_pieces_in(self.tracked_pieces)
            elif parts := self._parts(clip, example):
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

    def _parts(self, clip: Clip, example: Example) -> Parts | None:
        """The tracking of a long recording's pieces."""
        if self.pieces_root is None:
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
        return Transcriber(self.whisper, threads=self.threads)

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
        clips, attachments, by_face = [], dict[str, bytes](), defaultdict(list)
        sound = sound or clip._speech
        released = example.released
        origin = Provenance(released.id, released.url) if released else provenance(example.path)
        for (piece, _, heard), plain in planned:
            made = plain._replace(
                source_seconds=round(clip.seconds, 3), source_id=origin.id, source_url=origin.url
            )
            if not piece.cause or (piece.cause in UNLABELLED and not self.layout.is_by_word):
                own, named = sound and piece.sound(sound), replace(example, name=made.name)
                with piece._excerpt(clip, own) as part:
                    made, jpeg, fingerprint = self._written(part, made, named, own, root)
                attachments[made.name if piece.part else ""] = jpeg
                attachments[fingerprint_name(made.name)] = fingerprint.to_bytes()
                if heard:
                    attachments[heard_name(made.name)] = heard.to_bytes()
                by_face[made.face or 1].append((piece, made))
            clips.append(made)
        for face, written in by_face.items():
            attachments[portrait_name(face)] = portrait(clip, face)
            attachments |= describe_face(clip, face, written, sound)
        return Product(clips, attachments)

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

    def _written(
        self, clip: Clip, made: CorpusClip, example: Example, sound: Sound | None, root: Path
    ) -> tuple[CorpusClip, bytes, Fingerprint]:
        """The clip once its files are written, its thumbnail and its fingerprint."""
        assert made.face is not None
        person = clip.people[made.face - 1]
        motion = clip.fit(person)
        made = made.tracked(motion.poses, float(clip.rate), clip.shape)
        made = made._replace(loudness=loudness_contour(sound, made.seconds))
        if not self.segment:
            made = _with_sync(made, clip, person)
        if made.is_doubtful:
            made = made._replace(playable=f"{PLAYABLE_FOLDER}/{made.name}.mp4")
        if "pose" not in self.layout.outputs:
            (poses := root / spare_poses_file(made.name)).parent.mkdir(parents=True, exist_ok=True)
            motion.poses.write_csv(poses)
        sampled = frames_to_measure(motion.poses)
        strip, rows = Strip(motion.poses), np.zeros((len(motion.poses), CHANNELS), np.float32)

        sharpnesses = []

        def keep(frame: Frame, mouth: Image) -> None:
            if frame.index in sampled:
                sharpnesses.append(sharpness(mouth))
            strip.watch(frame, mouth)
            rows[frame.index] = mouth_rows(mouth)

        with tempfile.TemporaryDirectory(dir=root) as scratch:
            with playable(clip, root / made.playable if made.playable else None, keep) as watch:
                self._write_files(clip, motion, example, Path(scratch), watch)
            made = made._replace(sharpness=round(float(np.median(sharpnesses)), 3))
            files = move_files(Path(scratch), root / HELD_FOLDER if self.holds(made) else root)
        place = "" if self.holds(made) else made.name
        made = made._replace(files="\n".join(files), place=place)
        return made, strip.jpeg(), Fingerprint.of(motion.poses, rows, sound)

    def holds(self, clip: CorpusClip) -> bool:
        """Whether a clip's files wait aside until the lists are published.

        A word clip's always do: its folder is its split, which is not known until its speaker is.
        """
        return bool(clip.cause or self.thresholds.failed_by(clip) or self.layout.is_by_word)

    def _write_files(
        self, clip: Clip, motion: Motion, example: Example, root: Path, watch: Watch | None
    ) -> None:
        if isinstance(self.layout, Recipe) and watch:
            self.layout.write(clip, motion, example, root, watch)
            clip, watch = clip._using(replace(clip.settings, centring=0)), None
        if names := file_names(self.layout.outputs, photo=False):
            folder = root / self.layout.outputs_prefix / example.name
            write_outputs(clip, motion, folder, names, self.crop, watch=watch)


def _with_sync(made: CorpusClip, clip: Clip, person: Person) -> CorpusClip:
    """With how its lips match its sound. An offset that was corrected stays as it is."""
    sync = offset = None
    if clip._sounds:
        found = own_synchrony(clip, person)
        if found.is_telling:
            sync, offset = float(expit(found.evidence)), found.offset and round(found.offset, 3)
    return made._replace(sync=sync, offset=offset if made.drift is None else made.offset)


@lru_cache(maxsize=2)
def _face_model(path: Path, digest: str) -> FaceModel:
    """Loaded once a worker. The digest keeps a cluster's old workers from using a stale copy."""
    return FaceModel.load(path)
