"""A second look at the lips, in a mirror. The network's errors differ there."""

from collections.abc import Iterable

import cv2
import numpy as np

from enface.core.arrays import Floats, Image
from enface.core.threads import map_ahead
from enface.face.geometry.camera import unproject
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.exposure import Exposure
from enface.face.landmarks.finder import networks
from enface.face.landmarks.mesh import INPUT_SIZE, view_of
from enface.face.lips.features import VisualFeatures, trusted
from enface.face.lips.measures import LIP_MEASURES, lip_measures
from enface.face.shape.model import shipped_model
from enface.face.tracking.motion import FaceState, Motion
from enface.media.frame import Frame


def mirrored_look(view: Image, crop: Crop) -> tuple[Floats, bool]:
    """The picture's (468, 2) points by the mirror image of a `view`, and whether it has a face."""
    points, log_odds = networks.mesh.run(cv2.flip(Exposure.of_face(view).normalise(view), 1))
    restored = points[shipped_model().counterparts, :2] * [-1, 1] + [INPUT_SIZE - 0.5, -0.5]
    to_picture = crop.to_picture(INPUT_SIZE)
    return restored @ to_picture[:, :2].T + to_picture[:, 2], log_odds > 0


def lips_seen_twice(frames: Iterable[Frame], motion: Motion, *, workers: int) -> VisualFeatures:
    """`follow_lips`, from the mean of the track and a second look at each of a clip's frames."""

    def measures(item: tuple[Frame, FaceState | None]) -> Floats:
        frame, face = item
        if face is None:
            return np.full(LIP_MEASURES, np.nan, np.float32)
        crop, points = Crop.around(face.image_landmarks), face.landmarks[:, :2]
        seen, has_face = mirrored_look(view_of(frame.picture, crop), crop)
        if has_face:  # at the track's own depth
            again = unproject(np.column_stack([seen, face.landmarks[:, 2]]), face.to_picture)
            points = (points + again[:, :2]) / 2
        return lip_measures(points[None])[0]

    rows = map_ahead(measures, zip(frames, motion.states(), strict=False), workers=workers)
    return VisualFeatures(motion.poses.time, np.array(list(rows)), trusted(motion.poses))
