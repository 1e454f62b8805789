"""The work on one clip, as a worker does it."""

import shutil
import tempfile
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from traceback import format_exception

import cv2
import numpy as np

from enface.arrays import Image
from enface.corpus.results import ClipResult, Delivery
from enface.datasets.example import Example
from enface.datasets.layouts.base import Layout
from enface.errors import InputError, SetupError
from enface.files import DISK_FULL
from enface.frontal.clip import Clip, notices
from enface.geometry.rigid import rotation_from_angles, turn_degrees
from enface.media.frame import Frame
from enface.render.settings import ViewSettings
from enface.shape.model import FaceModel, as_model
from enface.spelling import use_command_line_spelling
from enface.tracking.choice import FaceChoice
from enface.tracking.tracks import Poses

_THUMBNAIL_SIDE, _THUMBNAIL_FRAMES = 64, 4


@dataclass(frozen=True)
class Job:
    """What all clips of a run share. Paths are absolute, since workers may be elsewhere."""

    scratch: Path
    layout: Layout
    views: ViewSettings
    face: FaceChoice
    fps: Fraction | None
    face_model: Path | None
    """That of `views`, which is too large to be sent with every clip."""
    face_model_digest: str
    on_command_line: bool

    def __call__(self, example: Example) -> Delivery:
        """Prepare one clip. Only what would fail all clips, such as a full disk, raises."""
        if self.on_command_line:
            use_command_line_spelling()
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
        with Clip(example.path, settings=views, fps=self.fps, threads=1) as clip:
            motion = clip.fit(clip.choose(self.face))
            poses, strip = motion.poses, _Strip(motion.poses)
            self.layout.write(clip, motion, example, scratch, strip.watch)
            remarks = notices(clip, self.face)
            if self.layout.fps and clip.video and not clip.video.has_sound:
                remarks.append("has no sound; silence was written")
        files = sorted(path for path in scratch.rglob("*") if path.is_file())
        angles = poses.angles[poses.found].astype(float)
        result = ClipResult(
            files={path.relative_to(scratch).as_posix(): path.stat().st_size for path in files},
            notice="; ".join(remarks),
            frames=len(poses),
            found=round(float(poses.found.mean()), 3),
            confidence=round(float(poses.confidence.mean()), 3),
            angles=tuple(np.median(angles, axis=0).round(1).tolist()),
            turn=round(float(turn_degrees(rotation_from_angles(angles)).max()), 1),
        )
        return Delivery(result, scratch.name, strip.jpeg())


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
