"""Landmarks of a face that is far from the axis of a wide lens.

The lens stretches such a face, and the network takes the stretch for a turn of up to 10 degrees.
So it looks again, at the picture that the same camera would give if it were aimed at the face.
"""

import math

import numpy as np

from enface.core.arrays import Floats, Picture
from enface.face.geometry.camera import Camera, project, unproject
from enface.face.geometry.sampling import sample_map
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.finder import networks
from enface.face.landmarks.mesh import INPUT_SIZE
from enface.face.shape.model import shipped_model

_LEAST_DEGREES = 15.0  # the stretch is 3.5% there
_SIDE = 256  # the network's crop, with room to move it


def is_off_axis(points: Floats, camera: Camera) -> bool:
    """Whether the face with these (468, 3) landmarks is stretched enough to look again."""
    if (lens := camera.lens) is None:
        return False
    x, y, _ = shipped_model().steady_centre(points)
    return math.hypot(x - lens.x, y - lens.y) > lens.focal * math.tan(math.radians(_LEAST_DEGREES))


def seen_on_axis(picture: Picture, points: Floats, camera: Camera) -> Floats:
    """Better (468, 3) landmarks in the same picture; the same ones if it shows no face."""
    matrix = camera.matrix(*shipped_model().locate(points * [1, 1, 0]))
    crop = Crop.around(unproject(points * [1, 1, 0], matrix))
    step, middle = crop.side / INPUT_SIZE, (_SIDE - 1) / 2
    to_plane = np.diag([step, step, 0, 1])
    to_plane[:2, 3] = crop.x - step * middle, crop.y - step * middle
    to_picture = matrix @ to_plane
    rows, columns = np.indices((_SIDE, _SIDE), np.float32).reshape(2, -1)
    positions = project(np.column_stack([columns, rows, 0 * rows]), to_picture)
    aimed = sample_map(picture, positions.reshape(_SIDE, _SIDE, 2), step=step, cubic=True)
    face = networks.mesh.settle(aimed, Crop(middle, middle, INPUT_SIZE, crop.angle))
    if face is None:
        return points
    return np.column_stack([project(face.points, to_picture), step * face.points[:, 2]])
