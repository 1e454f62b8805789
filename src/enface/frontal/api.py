"""One call for a file, one for arrays, and one for the measurements alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from enface.arrays import Floats, Image
from enface.choices import parse_names
from enface.errors import InputError
from enface.files import PathLike, check_targets, existing_file, staged_folder
from enface.frontal.clip import Clip
from enface.frontal.outputs import DEFAULT_OUTPUTS, OUTPUTS, file_names, write_outputs
from enface.frontal.renderer import parse_method
from enface.frontal.tracks import Poses, Track
from enface.frontal.views import VIEWS
from enface.landmarks.finder import MAX_FACES
from enface.landmarks.people import FaceChoice, parse_face
from enface.media.frame import Frame
from enface.media.image import as_rgb, is_image
from enface.media.video import exact_rate
from enface.progress import Progress, silent
from enface.shape.model import FaceModel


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


def frontalize(
    source: PathLike,
    output: PathLike,
    *,
    outputs: str | Sequence[str] = DEFAULT_OUTPUTS,
    method: str = "dynamic",
    face: FaceChoice = "largest",
    fps: float | Fraction | None = None,
    face_model: FaceModel | PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Written]:
    """Write steady frontal views of a video or a photo into the folder `output`.

    Parameters
    ----------
    outputs : names, or a text with commas
        Any of `mouth`, `face`, `pose`, `track`, `preview`, `lips` and `openface`.
    method : str
        `dynamic` (3D, smoothed over time), `robust` (3D, each frame alone), or the 2D crops
        `similarity` and `affine`.
    face : str or int
        `largest`, `left`, `right`, a number from 1, or `all`, which writes `face-1/`, `face-2/`...
    fps : float, optional
        Resample by timestamp. By default, output frame k shows input frame k.

    Returns
    -------
    list of Written
        One for each person written.
    """
    wanted = parse_names(outputs, OUTPUTS, option="--outputs")
    face, method = parse_face(face, allow_all=True), parse_method(method)
    rate = None if fps is None else exact_rate(fps)
    source, output = existing_file(source), Path(output)
    names = file_names(wanted, photo=is_image(source))

    def check(subfolders: Iterable[str]) -> None:
        targets = [output / folder / name for folder in subfolders for name in names.values()]
        check_targets(targets, overwrite=overwrite, sources=[source])

    check(["face-1" if face == "all" else ""])
    with Clip(source, method=method, fps=rate, face_model=face_model, progress=progress) as clip:
        chosen = {"": clip.choose("largest" if face == "all" else face)}
        clip.announce(face)
        if face == "all":
            chosen = {f"face-{number}": person for number, person in enumerate(clip.people, 1)}
        if len(chosen) > MAX_FACES:
            raise InputError(
                f"{source}: shows {len(chosen)} people, and --face all takes up to {MAX_FACES}; "
                "choose by number"
            )
        check(chosen)
        written = []
        with staged_folder(output) as stage:
            for folder, person in chosen.items():
                motion = clip.fit(person)
                write_outputs(clip, motion, stage / folder, names)
                files = {kind: output / folder / name for kind, name in names.items()}
                written.append(Written(files, motion.poses))
    return written


def frontalize_frames(
    frames: Iterable[Image],
    *,
    fps: float | Fraction = 25,
    times: Sequence[float] | Floats | None = None,
    views: str | Sequence[str] = ("mouth", "face"),
    method: str = "dynamic",
    face: FaceChoice = "largest",
    face_model: FaceModel | PathLike | None = None,
    progress: Progress = silent,
) -> Frontalized:
    """Frontalize uint8 RGB or grey frames, taken at `fps` or at `times` in seconds, in memory.

    For one photo, pass `[photo]`. The other options are those of `frontalize`.
    """
    names, face = parse_names(views, VIEWS, option="views"), parse_face(face)
    if isinstance(frames, np.ndarray) and frames.ndim == 3 and frames.shape[2] <= 4:
        raise InputError("frames: got one picture where a list of them is expected; pass [picture]")
    pictures = [as_rgb(pixels, name=f"frame {number}") for number, pixels in enumerate(frames)]
    clock = np.arange(len(pictures)) / float(exact_rate(fps)) if times is None else np.array(times)
    if clock.shape != (len(pictures),) or not np.all(np.diff(clock) > 0):
        raise InputError(f"times: expected {len(pictures)} rising numbers, one a frame")
    timed = [Frame(number, float(clock[number]), pixels) for number, pixels in enumerate(pictures)]
    with Clip(timed, method=method, face_model=face_model, progress=progress) as clip:
        motion = clip.fit(clip.choose(face))
        shapes = {name: (len(timed), VIEWS[name].size, VIEWS[name].size) for name in names}
        pixels = {name: np.empty((*shape, 3), np.uint8) for name, shape in shapes.items()}
        filled = {name: np.zeros(shape, bool) for name, shape in shapes.items()}
        for frame, rendered in clip.views(motion, names):
            for name in names:
                pixels[name][frame.index] = rendered.pixels[name]
                filled[name][frame.index] = rendered.filled_share(name) > 0.5
        return Frontalized(
            pixels.get("mouth"), pixels.get("face"), filled, Track.join(motion.blocks())
        )


def track(
    source: PathLike,
    *,
    method: str = "dynamic",
    face: FaceChoice = "largest",
    fps: float | Fraction | None = None,
    face_model: FaceModel | PathLike | None = None,
    progress: Progress = silent,
) -> Track:
    """Measure a face in a video or a photo, without rendering. The track takes 13 kB a frame."""
    face = parse_face(face)
    with Clip(source, method=method, fps=fps, face_model=face_model, progress=progress) as clip:
        return Track.join(clip.follow(face).blocks())
