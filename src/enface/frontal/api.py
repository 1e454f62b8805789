"""One call for a file, one for arrays, and one for the measurements alone."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from enface.clip import Clip, open_clip
from enface.core.arrays import Floats, Image
from enface.core.choices import parse_names
from enface.core.errors import InputError, UsageError
from enface.core.files import (
    PathLike,
    check_targets,
    file_identity,
    remove_files,
)
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_folder, staged_folder
from enface.core.threads import serial_libraries
from enface.datasets.earlier import earlier_results
from enface.datasets.outputs import DEFAULT_OUTPUTS, OUTPUTS, WITH_LANDMARKS, Output, file_names
from enface.face.render.settings import Method
from enface.face.render.views import VIEWS, ViewName
from enface.face.shape.model import FaceModel
from enface.face.tracking.choice import FaceChoice, FacesChoice, parse_face, parse_faces
from enface.face.tracking.footage import Source, as_frames
from enface.face.tracking.stride import VIEW_RATE_HZ
from enface.face.tracking.tracks import Poses, Track
from enface.frontal.outputs.crop import CROP_MARGIN, CROP_SIZE, CropSettings
from enface.frontal.outputs.writing import carried_tracks, sound_ahead, write_outputs
from enface.media.frame import Frame
from enface.media.sequence import DEFAULT_FPS
from enface.media.video import Video


@dataclass(frozen=True)
class Written:
    """What `frontalize` wrote for one person: paths by output name, and the pose table."""

    files: dict[str, Path]
    poses: Poses


@dataclass(frozen=True, repr=False, eq=False)
class Frontalized:
    """Views as uint8 RGB arrays, (t, 96, 96, 3) and (t, 256, 256, 3), or None if not asked for.

    `filled` has for each view a (t, size, size) mask of the pixels that the camera did not see.
    """

    mouth: Image | None
    face: Image | None
    filled: dict[str, np.ndarray]
    track: Track

    def __repr__(self) -> str:
        views = [f"{name}={getattr(self, name).shape}" for name in self.filled]
        return f"Frontalized({', '.join([*views, f'track={self.track}'])})"


@serial_libraries()
def frontalize(
    source: PathLike | Clip,
    output: PathLike,
    *,
    outputs: str | Sequence[Output] = DEFAULT_OUTPUTS,
    crop_size: int = CROP_SIZE,
    crop_margin: float = CROP_MARGIN,
    method: Method | None = None,
    face: FacesChoice = "largest",
    fps: float | Fraction | None = None,
    fov: float | None = None,
    face_model: FaceModel | PathLike | None = None,
    audio_track: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Written]:
    """Write steady frontal views of a video or a photo into the folder `output`.

    Parameters
    ----------
    outputs : names, or a text with commas
        Any of `mouth`, `face`, `pose`, `track`, `crop`, `preview`, `lips` and `openface`.
    crop_size : int
        The side of `crop` in pixels. That is an unwarped, steady square around the whole head.
    crop_margin : float
        The room on each side of the head in it, as a share of the head's size.
    method : str
        `dynamic` (3D, smoothed over time; the default), `robust` (3D, each frame alone), or the 2D
        crops `similarity` and `affine`.
    face : str or int
        `largest`, `left`, `right`, a number from 1, or `all`, which writes `face-1/`, `face-2/`...
    fps : float, optional
        Resample by timestamp. By default, output frame k shows input frame k.
    fov : float, optional
        The lens's horizontal field of view in degrees. By default it is read from the file's tags.
        Without those, the camera's distance is estimated from the face.
    audio_track : int, optional
        The sound track to carry over, from 1. By default the one that the lips match.
    overwrite : bool
        Replace all earlier results in the folder, so that it holds those of one video only.

    Returns
    -------
    list of Written
        One for each person written.
    """
    wanted, face = parse_names(outputs, OUTPUTS, parameter="outputs"), parse_faces(face)
    output, crop = Path(output), CropSettings(crop_size, crop_margin)
    with (
        open_clip(
            source,
            method=method,
            face_model=face_model,
            fps=fps,
            fov=fov,
            audio_track=audio_track,
            progress=progress,
        ) as clip,
        reserved_folder(output),
        sound_ahead(clip, wanted) as sound,
    ):
        names = file_names(wanted, photo=clip.is_photo)
        clip._expect_views(wanted)
        # A caller's clip may serve other tasks, which need the lips.
        if not isinstance(source, Clip) and not _needs_lips(clip, wanted, face):
            clip._expect_landmarks(VIEW_RATE_HZ)

        def checked_folder(number: int) -> str:
            folder = f"face-{number}" if face == "all" else ""
            targets = [output / folder / name for name in names.values()]
            check_targets(targets, overwrite=overwrite, sources=clip._files)
            return folder

        checked_folder(1)
        earlier = _earlier_results(output, clip._files, overwrite=overwrite)
        chosen = {checked_folder(number): person for number, person in clip.faces(face).items()}
        clip._log_notices(face)
        written = []
        with staged_folder(output) as scratch:
            for folder, person in chosen.items():
                motion = clip.fit(person)
                write_outputs(clip, motion, scratch / folder, names, crop, sound=sound)
                files = {kind: output / folder / name for kind, name in names.items()}
                written.append(Written(files, motion.poses))
            remove_files(output, earlier)
    return written


def _needs_lips(clip: Clip, outputs: Sequence[str], face: FacesChoice) -> bool:
    """To write them, or to choose by them a face or a sound track."""
    has_choice_of_sound = len(carried_tracks(clip, outputs)) > 1
    return face == "speaking" or has_choice_of_sound or not WITH_LANDMARKS.isdisjoint(outputs)


def _earlier_results(output: Path, sources: list[Path], *, overwrite: bool) -> list[str]:
    """What must go from `output`, so that it holds one video's results."""
    own = set(map(file_identity, sources))
    earlier = [path for path in earlier_results(output) if file_identity(path) not in own]
    names = [path.relative_to(output).as_posix() for path in earlier]
    if names and not overwrite:
        raise InputError(
            f"{output}: holds earlier results, such as {names[0]}; use "
            f"`overwrite=True` to replace them all, or choose another `output`"
        )
    return names


@serial_libraries()
def frontalize_frames(
    frames: PathLike | Video | Clip | Iterable[Image],
    *,
    fps: float | Fraction | None = None,
    times: Sequence[float] | Floats | None = None,
    views: str | Sequence[ViewName] = ("mouth", "face"),
    method: Method | None = None,
    face: FaceChoice = "largest",
    fov: float | None = None,
    face_model: FaceModel | PathLike | None = None,
    progress: Progress = silent,
) -> Frontalized:
    """Frontalize a video, a photo or some pictures, and return the views as arrays.

    The result takes 50 kB a frame with the mouth view, and 260 kB more with the face view.

    Parameters
    ----------
    frames : path, Video, Clip, or uint8 RGB or grey pictures
        For one picture, pass `[picture]`.
    fps : float, optional
        Resample a video by timestamp. For pictures, their rate; by default 25.
    times : sequence of float, optional
        Each picture's time in seconds, if they are not evenly spaced.
    views : names, or a text with commas
        `mouth`, `face` or both.
    method, face, fov, face_model
        As in `frontalize`.
    """
    names, face = parse_names(views, VIEWS, parameter="views"), parse_face(face)
    source: Source | Clip = frames
    if times is not None:
        if isinstance(frames, str | os.PathLike | Video | Clip):
            raise UsageError("`times` is for pictures; a video's frames have times of their own")
        source = _at_times(frames, times)
    with open_clip(
        source, method=method, fps=fps, fov=fov, face_model=face_model, progress=progress
    ) as clip:
        clip._expect_views(names)
        motion, count = clip.follow(face), len(clip.times)
        shapes = {name: (count, VIEWS[name].size, VIEWS[name].size) for name in names}
        pixels = {name: np.empty((*shape, 3), np.uint8) for name, shape in shapes.items()}
        filled = {name: np.zeros(shape, bool) for name, shape in shapes.items()}
        for frame, rendered in clip.views(motion, views, faces_only=True):
            for name in names:
                pixels[name][frame.index] = rendered.pixels[name]
                filled[name][frame.index] = rendered.filled_share(name) > 0.5
        return Frontalized(
            pixels.get("mouth"), pixels.get("face"), filled, Track.join(motion.blocks())
        )


def _at_times(pictures: Iterable[Image], times: Sequence[float] | Floats) -> list[Frame]:
    frames = as_frames(pictures, fps=DEFAULT_FPS)
    if np.shape(times) != (len(frames),) or not np.all(np.diff(times) > 0):
        raise InputError(f"times: expected {len(frames)} rising numbers, one a frame")
    return [replace(frame, time=float(time)) for frame, time in zip(frames, times, strict=True)]


@serial_libraries()
def track(
    source: PathLike | Clip,
    *,
    method: Method | None = None,
    face: FaceChoice = "largest",
    fps: float | Fraction | None = None,
    fov: float | None = None,
    face_model: FaceModel | PathLike | None = None,
    progress: Progress = silent,
) -> Track:
    """Measure a face in a video or a photo, without rendering. The track takes 13 kB a frame."""
    face = parse_face(face)
    with open_clip(
        source, method=method, fps=fps, fov=fov, face_model=face_model, progress=progress
    ) as clip:
        return Track.join(clip.follow(face).blocks())
