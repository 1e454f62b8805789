"""`enface train face-model`: from videos and photos to a model file."""

import itertools
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from enface.errors import InputError
from enface.files import PathLike, check_targets, existing_file
from enface.landmarks.finder import find_faces, networks
from enface.landmarks.mesh import Sighting
from enface.media.image import is_image, read_image
from enface.media.listing import list_media
from enface.media.video import Video
from enface.progress import Progress, silent
from enface.shape.dynamic import STEP_SECONDS
from enface.shape.learn import Recording, learn_model
from enface.shape.model import FaceModel
from enface.tables import read_table

MAX_FRAMES = 50_000
# More of one video adds little, and all frames are held in memory.
_FRAMES_PER_VIDEO = 250
_FRAMES_PER_SAMPLE = 20

logger = logging.getLogger(__name__)


def train_face_model(
    data: PathLike,
    output: PathLike,
    *,
    identity_modes: int = 30,
    expression_modes: int = 16,
    overwrite: bool = False,
    progress: Progress = silent,
) -> FaceModel:
    """Learn a face model from videos and photos that each show one person, and save it.

    `data` is a folder with one subfolder a person, or a table with the columns `file` and
    `person`. The first 10 s of each video are used.
    """
    check_targets([Path(output)], overwrite=overwrite, sources=[Path(data)])
    sources = _sources(Path(data))
    recordings: list[Recording] = []
    frames = 0
    for done, (person, path) in enumerate(sources):
        progress("finding landmarks", done, len(sources))
        found = list(_recordings(person, path))
        if not found:
            logger.warning("%s: no face found; left out", path)
        recordings += found
        frames += sum(len(recording.points) for recording in found)
        if frames > MAX_FRAMES:
            raise InputError(f"{data}: holds more than {MAX_FRAMES} frames; list fewer files")
    if not recordings:
        raise InputError(f"{data}: no face found in any file")
    model = learn_model(
        recordings, identity_modes=identity_modes, expression_modes=expression_modes
    )
    model.save(output)
    return model


def _sources(data: Path) -> list[tuple[str, Path]]:
    if data.is_dir():
        names = list_media(data, "videos or photos")
        sources = [(name.split("/")[0], data / name) for name in names if "/" in name]
    else:
        rows = read_table(data, ["file", ("person", "speaker")])
        if nameless := next((row for row in rows if not row["person"]), None):
            raise InputError(f"{nameless.where}: the person is missing")
        sources = [(r["person"].casefold(), existing_file(r.path("file"))) for r in rows]
    if not sources:
        raise InputError(f"{data}: no videos or photos; give each person a subfolder or a row")
    return sources


def _recordings(person: str, path: Path) -> Iterator[Recording]:
    """The largest face's unbroken runs of frames."""
    if is_image(path):
        yield from (_recording(person, [face]) for face in find_faces(read_image(path))[:1])
        return
    run: list[Sighting] = []
    for frame in itertools.islice(Video(path, fps=1 / STEP_SECONDS), _FRAMES_PER_VIDEO):
        if run:
            face = networks.mesh.settle(frame.picture, run[-1].next_crop)
        else:
            face = next(iter(find_faces(frame.picture)), None)
        if face is not None:
            run.append(face)
        elif run:
            yield _recording(person, run)
            run = []
    if run:
        yield _recording(person, run)


def _recording(person: str, run: list[Sighting]) -> Recording:
    return Recording(person, np.array([face.points for face in run]), run[::_FRAMES_PER_SAMPLE])
