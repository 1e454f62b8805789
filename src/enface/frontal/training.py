"""`enface train face-model`: from videos and photos to a model file."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from enface.core.arrays import Floats
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.progress import Progress, silent
from enface.core.staging import reserved_file
from enface.core.threads import serial_libraries
from enface.datasets.example import Example
from enface.datasets.people import read_people
from enface.face.landmarks.mesh import FaceMesh
from enface.face.shape.dynamic import STEP_SECONDS
from enface.face.shape.learn import LandmarkSequence, learn_model
from enface.face.shape.model import FaceModel, shipped_model
from enface.face.tracking.choice import choose_person
from enface.face.tracking.people import join_tracklets
from enface.face.tracking.tracker import FaceTracker
from enface.face.tracking.tracklet import Tracklet
from enface.media.frame import Frame
from enface.media.image import is_image, read_image
from enface.media.video import Video

MAX_FRAMES = 50_000
# More of one video adds little, and all frames are held in memory.
_FRAMES_PER_VIDEO = 250
_FRAMES_PER_SAMPLE = 20

logger = logging.getLogger(__name__)


@serial_libraries()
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

    Parameters
    ----------
    data : path
        A folder with a subfolder for each person, or a table with the columns `file` and `person`.
        The first 10 s of each video are used.
    identity_modes, expression_modes : int
        How many principal components of identity and of expression to keep.
    """
    with reserved_file(output, overwrite=overwrite, sources=[Path(data)]):
        examples = read_people(Path(data), "videos or photos")
        sequences: list[LandmarkSequence] = []
        frames = 0
        for done, example in enumerate(examples):
            progress("finding landmarks", done, len(examples))
            found = _sequences(example)
            if not found:
                logger.warning("%s: no face found; left out", example.path)
            sequences += found
            frames += sum(len(sequence.points) for sequence in found)
            if frames > MAX_FRAMES:
                raise InputError(f"{data}: holds more than {MAX_FRAMES} frames; list fewer files")
        if not sequences:
            raise InputError(f"{data}: no face found in any file")
        model = learn_model(
            sequences, identity_modes=identity_modes, expression_modes=expression_modes
        )
        model.save(output)
    return model


def _sequences(example: Example) -> list[LandmarkSequence]:
    """The largest face's unbroken runs of frames."""
    points: dict[Tracklet, list[Floats]] = defaultdict(list)
    samples: dict[Tracklet, list[FaceMesh]] = defaultdict(list)
    for seen in FaceTracker(shipped_model().appearance).follow(_frames(example.path)):
        if len(points[seen.tracklet]) % _FRAMES_PER_SAMPLE == 0:
            samples[seen.tracklet].append(seen.mesh)
        points[seen.tracklet].append(seen.mesh.points)
    if not points:
        return []
    person = choose_person(join_tracklets(points), "largest", name=str(example.path))
    return [
        LandmarkSequence(example.person, np.array(points[tracklet]), samples[tracklet])
        for tracklet in person.tracklets
    ]


def _frames(path: Path) -> Iterable[Frame]:
    if is_image(path):
        return [Frame(0, 0.0, read_image(path))]
    return itertools.islice(Video(path, fps=1 / STEP_SECONDS), _FRAMES_PER_VIDEO)
