"""Restoring picture and video files."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from numpy.typing import ArrayLike

from enface.clip import Clip, open_clip
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, check_targets
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file, reserved_folder
from enface.core.threads import serial_libraries
from enface.datasets.listing import VIDEO_SUFFIXES
from enface.face.render.settings import ViewSettings
from enface.face.tracking.choice import FacesChoice, parse_faces
from enface.hallucination.alignment.hints import parse_hint
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.imaging.blur import Blur, make_camera
from enface.hallucination.priors.solvers import Solver
from enface.hallucination.restore import Restoration, RestoredFace, make_settings, restore
from enface.hallucination.video.restoring import VideoJob, restore_video
from enface.media.image import can_write, is_animation, is_image, read_image, write_image
from enface.media.lens import checked_fov
from enface.media.rewriting import VIDEO_FORMATS

logger = logging.getLogger(__name__)


# A face of which more of the gallery's detail was held back gets a notice.
_NOTED_DOUBT = 0.5
_VIDEO_NAME = f"a video's name must end in one of {', '.join(VIDEO_FORMATS)}"
_PICTURE_NAME = "a picture's name must end in .png, .jpg or the like"


@dataclass(frozen=True)
class RestoredFile:
    """What became of one picture. It was written to `target`, unless `error` says why not.

    `faces`, `noise` and `mismatch` are those of its `Restoration`. A video has `faces` only:
    one for each person and shot.
    """

    source: Path
    target: Path
    error: InputError | None = None
    faces: Sequence[RestoredFace] = ()
    noise: float = 0.0
    mismatch: float = 0.0

    @property
    def result(self) -> Restoration | InputError:
        """The error, or the restoration. Its picture is read back, so that a batch holds none."""
        if self.error is not None:
            return self.error
        image = read_image(self.target, keep_grey=True, keep_alpha=True)
        return Restoration(image, list(self.faces), self.noise, self.mismatch)


@serial_libraries()
def hallucinate_each(
    images: PathLike | Clip | Sequence[PathLike | Clip],
    gallery: Gallery | PathLike | None,
    output: PathLike,
    *,
    scale: int,
    face: FacesChoice = "all",
    punch_in: bool = False,
    solver: Solver = "patches",
    blur: Blur = None,
    noise_level: float | None = None,
    box: ArrayLike | None = None,
    points: ArrayLike | None = None,
    lam: float | None = None,
    mu: float | None = None,
    fps: float | Fraction | None = None,
    fov: float | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    on_done: Callable[[RestoredFile], None] | None = None,
) -> list[RestoredFile]:
    """Restore pictures or videos, and write the results. A bad one does not stop the others.

    Parameters
    ----------
    images
        One or more pictures, videos, folders of frames or `Clip`s.
    gallery : Gallery, path or None
        A video needs none: each person's own close-ups in it are used, with any gallery's photos.
    output
        A file, or a folder in which the results get the inputs' names. A video may be written in
        any format that `sync` writes, and .mkv is lossless.
    scale, solver, blur, noise_level, box, points, lam, mu
        As in `hallucinate`.
    face : str or int
        Whom to restore in a video: `all`, `largest`, `left`, `right`, `speaking` or a number.
    punch_in : bool
        Write a steady crop around that person, enlarged to the video's own size. Shots in which
        they are large, or absent, stay as they are.
    fps
        The frame rate of a folder of frames, by default 25.
    fov : float, optional
        A video's horizontal field of view in degrees, as in `frontalize`.
    on_done
        Is called with each `RestoredFile` as soon as it is finished.
    """
    camera, settings = make_camera(scale, blur), make_settings(solver, noise_level, lam, mu)
    given = [images] if isinstance(images, str | os.PathLike | Clip) else list(images)
    hint, fov = parse_hint(box, points), checked_fov(fov)
    sources = [Path(image.name if isinstance(image, Clip) else image) for image in given]
    targets, face = _targets(sources, Path(output)), parse_faces(face)
    if punch_in and face == "all":
        raise UsageError("`punch_in=True` frames one person; say whom with `face`")
    if picture := next((source for source in sources if not _moves(source)), None):
        if gallery is None:
            raise UsageError(f"{picture}: a picture needs a `gallery`")
        if face != "all":
            raise UsageError(f"{picture}: `face` is for video; in a picture, give `box`")
    is_one_file = targets == [Path(output)]
    with reserved_file(output, overwrite=True) if is_one_file else reserved_folder(output):
        check_targets(targets, overwrite=overwrite, sources=sources)
        gallery = Gallery.load(gallery) if isinstance(gallery, str | os.PathLike) else gallery
        job, files = VideoJob(gallery, camera, settings, hint, face, punch_in), []
        for image, source, target in zip(given, sources, targets, strict=True):
            try:
                if _moves(source):
                    with open_clip(
                        image, settings=ViewSettings(), fps=fps, fov=fov, progress=progress
                    ) as clip:
                        faces = restore_video(clip, target, job, progress)
                    file = RestoredFile(source, target, None, faces)
                else:
                    assert gallery is not None
                    file = _written(
                        restore(source, gallery, camera, settings, hint), source, target
                    )
            except InputError as error:
                # Its traceback would keep the picture in memory.
                file = RestoredFile(source, target, type(error)(str(error)))
            files.append(file)
            if on_done:
                on_done(files[-1])
            progress("restoring", len(files), len(sources))
    return files


def _written(restoration: Restoration, source: Path, target: Path) -> RestoredFile:
    write_image(target, restoration.image)
    for number, face in enumerate(restoration.faces, 1):
        if face.doubt > _NOTED_DOUBT:
            message = "%s: face %d matches the gallery poorly, so it gets little detail"
            logger.info(message, source, number)
    return RestoredFile(
        source, target, None, restoration.faces, restoration.noise, restoration.mismatch
    )


def _targets(sources: list[Path], output: Path) -> list[Path]:
    is_video = output.suffix.lower() in VIDEO_FORMATS
    if (is_image(output) or is_video) and not output.is_dir():
        if len(sources) > 1:
            raise UsageError(f"{output}: for several pictures, `output` must be a folder")
        if is_video != _moves(sources[0]):
            kind = _PICTURE_NAME if is_video else _VIDEO_NAME
            raise UsageError(f"{output}: {kind}")
        return [output]
    if output.suffix and not output.is_dir() and len(sources) == 1:
        kind = _VIDEO_NAME if _moves(sources[0]) else _PICTURE_NAME
        raise UsageError(f"{output}: {kind}")
    taken: dict[str, Path] = {}
    targets = [output / _result_name(source) for source in sources]
    for source, target in zip(sources, targets, strict=True):
        if (other := taken.setdefault(target.name.casefold(), source)) is not source:
            raise InputError(f"{other} and {source} would both be written to {target}")
    return targets


def _moves(source: Path) -> bool:
    return source.suffix.lower() in VIDEO_SUFFIXES or source.is_dir() or is_animation(source)


def _result_name(source: Path) -> str:
    if _moves(source):
        is_kept = source.suffix.lower() in (".mp4", ".mov", ".mkv")
        return source.name if is_kept else f"{source.name}.mp4"
    return source.name if can_write(source) else f"{source.name}.png"
