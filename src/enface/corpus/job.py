"""The work on one video, as a worker does it."""

import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from traceback import format_exception

import numpy as np
from scipy.special import expit

from enface.clip import Clip, notices
from enface.core.errors import InputError, SetupError
from enface.core.files import DISK_FULL
from enface.corpus.pictures import Strip, playable
from enface.corpus.planning import Planner
from enface.corpus.results import PLAYABLE_FOLDER, ClipResult, Delivery
from enface.corpus.takes import Take, span
from enface.datasets.example import Example
from enface.face.geometry.rigid import rotation_from_angles, turn_degrees
from enface.face.lips.features import follow_lips
from enface.face.render.settings import ViewSettings
from enface.face.shape.model import FaceModel, as_model
from enface.face.tracking.motion import Motion
from enface.face.voice.offset import find_offset
from enface.face.voice.predictor import load_predictor
from enface.face.voice.spectrum import RATE
from enface.media.audio import NoSoundError, Sound
from enface.synchrony.listening import timeline_of

_FILES = "files"


@dataclass(frozen=True)
class Job:
    """What all clips of a run share. Paths are absolute, since workers may be elsewhere."""

    scratch: Path
    planner: Planner
    views: ViewSettings
    fps: Fraction | None
    face_model: Path | None
    """That of `views`, which is too large to be sent with every clip."""
    face_model_digest: str
    threads: int = 1

    def __call__(self, example: Example) -> Delivery:
        """Prepare one video. Only what would fail all, such as a full disk, raises."""
        if not (self.scratch.is_dir() and example.folder.is_dir()):
            raise SetupError(
                f"a worker does not see {example.folder} and {self.scratch.parents[1]}"
            )
        scratch = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            example.path.open("rb").close()
            return self._prepare(example, scratch)
        except Exception as error:
            shutil.rmtree(scratch, ignore_errors=True)
            if isinstance(error, SetupError):
                raise
            if isinstance(error, OSError) and error.errno in DISK_FULL:
                raise OSError(error.errno, error.strerror) from None
            return _failure(error, example.path)

    def _prepare(self, example: Example, scratch: Path) -> Delivery:
        views = replace(self.views, face_model=_face_model(self.face_model, self.face_model_digest))
        root, clips, thumbnails = scratch / _FILES, [], {}
        with Clip(example.path, settings=views, fps=self.fps, threads=self.threads) as clip:
            takes, sound = self.planner.plan(clip, example, scratch / "sound")
            remarks = notices(
                clip,
                None if self.planner.segment or self.planner.face == "all" else self.planner.face,
            )
            if self.planner.layout.fps and clip.video and not clip.video.has_sound:
                remarks.append("has no sound; silence was written")
            for take in takes:
                result = self._described(clip, take, example)
                if not take.cause:
                    named = replace(example, name=result.name or example.name)
                    start = span(clip, take.frames)[0] + take.offset
                    own = sound and sound._replace(start=sound.start + start)
                    with clip.excerpt(take.frames, own if result.span else clip.sound) as part:
                        result, thumbnails[result.name] = self._make(
                            part, take, named, result, scratch / "take"
                        )
                    _move_files(scratch / "take", root, result.files)
                clips.append(replace(result, notice="; ".join(remarks)))
        files = {name: size for clip in clips for name, size in clip.files.items()}
        whole = ClipResult(files=files, parts=tuple(clips)) if takes[0].part else clips[0]
        return Delivery(whole, f"{scratch.name}/{_FILES}", thumbnails)

    def _described(self, clip: Clip, take: Take, example: Example) -> ClipResult:
        """What is known of a take before it is made."""
        layout, is_excerpt = (
            self.planner.layout,
            self.planner.segment or len(take.frames) < len(clip.times),
        )
        word = (
            take.transcript if layout.is_by_word and self.planner.segment and not take.cause else ""
        )
        return ClipResult(
            cause=take.cause,
            is_left_out=bool(take.cause),
            name=layout.part_name(example, take.part, word) if take.part else "",
            span=tuple(round(time, 3) for time in span(clip, take.frames)) if is_excerpt else (),
            face=take.face,
            offset=None if take.sync is None else round(take.offset, 3),
            sync=None if take.sync is None else round(take.sync, 3),
            transcript=take.transcript,
            timed=take.timed,
            labelled_by=take.labelled_by if take.transcript else "",
        )

    def _make(
        self, clip: Clip, take: Take, example: Example, known: ClipResult, root: Path
    ) -> tuple[ClipResult, bytes]:
        assert take.face is not None
        motion = clip.fit(clip.people[take.face - 1])
        poses, strip = motion.poses, Strip(motion.poses)
        angles = poses.angles[poses.found].astype(float)
        result = replace(
            known if self.planner.segment else _with_synchrony(known, clip, motion),
            frames=len(poses),
            found=round(float(poses.found.mean()), 3),
            confidence=round(float(poses.confidence.mean()), 3),
            angles=tuple(np.median(angles, axis=0).round(1).tolist()),
            turn=round(float(turn_degrees(rotation_from_angles(angles)).max()), 1),
        )
        played = root / PLAYABLE_FOLDER / f"{example.name}.mp4" if result.is_doubtful else None
        with playable(clip, played, strip.watch) as watch:
            self.planner.layout.write(clip, motion, example, root, watch)
        files = sorted(path for path in root.rglob("*") if path.is_file())
        sizes = {path.relative_to(root).as_posix(): path.stat().st_size for path in files}
        return replace(result, files=sizes), strip.jpeg()


def _with_synchrony(result: ClipResult, clip: Clip, motion: Motion) -> ClipResult:
    """With the clip's offset, which is not corrected, and the probability that it is in sync."""
    try:
        sound = Sound(clip.sound.path) if clip.sound else None
    except NoSoundError:
        return result
    if sound is None or clip.sound is None:
        return result
    predictor, length = load_predictor(), round(clip.scan.seconds * RATE)
    blocks = sound.blocks(rate=RATE, layout="mono", start=clip.sound.start, length=length)
    heard = predictor.predict(block[0] for block in blocks)
    found, _ = find_offset(timeline_of(clip.scan, {1: follow_lips(motion)}, heard, predictor))
    if not found.is_telling:
        return result
    offset = None if found.offset is None else round(found.offset, 3)
    return replace(result, offset=offset, sync=round(float(expit(found.evidence)), 3))


def _move_files(source: Path, target: Path, names: Iterable[str]) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)
    shutil.rmtree(source)


def _failure(error: Exception, source: Path) -> Delivery:
    if isinstance(error, InputError):
        return Delivery(ClipResult(str(error).removeprefix(f"{source}: ")))
    if isinstance(error, OSError) and error.strerror:
        return Delivery(ClipResult(error.strerror, is_final=False))
    cause = " ".join(f"{type(error).__name__}: {error}".split())
    return Delivery(ClipResult(cause, is_final=False), traceback="".join(format_exception(error)))


@lru_cache(maxsize=2)
def _face_model(path: Path | None, digest: str) -> FaceModel:
    """Loaded once a worker. The digest keeps a cluster's old workers from using a stale copy."""
    return as_model(path)
