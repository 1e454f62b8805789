"""The work on one clip, as a worker does it."""

import shutil
import tempfile
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from enface.arrays import Image
from enface.corpus.layouts.base import Layout
from enface.corpus.records import Entry, Outcome
from enface.errors import InputError, SetupError
from enface.files import DISK_FULL
from enface.frontal.clip import Clip
from enface.frontal.tracks import Poses
from enface.geometry.rigid import rotation_from_angles, turn_degrees
from enface.landmarks.people import FaceChoice
from enface.media.frame import Frame
from enface.shape.model import FaceModel, as_model

_THUMBNAIL_SIDE, _THUMBNAIL_FRAMES = 64, 4


@dataclass(frozen=True)
class Result:
    """A worker's answer. The outcome's files wait in `stage` for the coordinator to move them."""

    outcome: Outcome
    stage: str = ""
    thumbnail: bytes = b""


@dataclass(frozen=True)
class Job:
    """What all clips of a run share. Paths are absolute, since workers may be elsewhere."""

    folder: Path
    scratch: Path
    layout: Layout
    method: str
    face: FaceChoice
    fps: Fraction | None
    face_model: Path | None
    face_model_digest: str

    def __call__(self, entry: Entry) -> Result:
        """Prepare one clip. Only what would fail all clips, such as a full disk, raises."""
        if not (self.scratch.is_dir() and self.folder.is_dir()):
            raise SetupError(f"a worker does not see {self.folder} and {self.scratch.parents[1]}")
        source, stage = self.folder / entry.source, Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            source.open("rb").close()
            return self._prepare(source, entry, stage)
        except Exception as error:
            shutil.rmtree(stage, ignore_errors=True)
            if isinstance(error, SetupError):
                raise
            if isinstance(error, OSError) and error.errno in DISK_FULL:
                raise OSError(error.errno, error.strerror) from None
            if isinstance(error, InputError):
                return Result(Outcome(str(error).removeprefix(f"{source}: ")))
            cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
            return Result(Outcome(" ".join(cause.split()), is_final=False))

    def _prepare(self, source: Path, entry: Entry, stage: Path) -> Result:
        model = _face_model(self.face_model, self.face_model_digest)
        with Clip(source, method=self.method, fps=self.fps, face_model=model, threads=1) as clip:
            motion = clip.fit(clip.choose(self.face))
            poses, strip = motion.poses, _Strip(motion.poses)
            self.layout.write(clip, motion, entry, stage, strip.watch)
            notices = clip.notices(self.face)
            if self.layout.fps and clip.video and not clip.video.has_sound:
                notices.append("has no sound; silence was written")
        files = sorted(path for path in stage.rglob("*") if path.is_file())
        angles = poses.angles[poses.found].astype(float)
        outcome = Outcome(
            files={path.relative_to(stage).as_posix(): path.stat().st_size for path in files},
            notice="; ".join(notices),
            frames=len(poses),
            found=round(float(poses.found.mean()), 3),
            confidence=round(float(poses.confidence.mean()), 3),
            angles=tuple(np.median(angles, axis=0).round(1).tolist()),
            turn=round(float(turn_degrees(rotation_from_angles(angles)).max()), 1),
        )
        return Result(outcome, stage.name, strip.jpeg())


@lru_cache(maxsize=2)
def _face_model(path: Path | None, digest: str) -> FaceModel:
    """Loaded once a worker. The digest keeps a cluster's old workers from using a stale copy."""
    return as_model(path)


class _Strip:
    """A few mouth views spread over the clip, one of them the least trusted."""

    def __init__(self, poses: Poses) -> None:
        self._wanted = (
            (np.arange(_THUMBNAIL_FRAMES) + 0.5) / _THUMBNAIL_FRAMES * len(poses)
        ).astype(int)
        worst = poses.confidence.argmin()
        self._wanted[np.abs(self._wanted - worst).argmin()] = worst
        self._tiles: dict[int, Image] = {}

    def watch(self, frame: Frame, mouth: Image) -> None:
        if frame.index in self._wanted:
            self._tiles[frame.index] = mouth

    def jpeg(self) -> bytes:
        strip = np.hstack([self._tiles[index] for index in self._wanted.tolist()])[..., ::-1]
        size = (_THUMBNAIL_SIDE * _THUMBNAIL_FRAMES, _THUMBNAIL_SIDE)
        small = cv2.resize(strip, size, interpolation=cv2.INTER_AREA)
        return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 60])[1].tobytes()
