"""A punch-in: a crop around one person that stays still unless they would leave it."""

from collections.abc import Sequence

import numpy as np

from enface.core.arrays import Floats
from enface.face.geometry.framing import head_boxes, in_picture, steady_corners
from enface.hallucination.video.shot_tracks import ShotTrack

_LOOKING_ROOM = 0.15  # of the crop's width, on the side to which a face in profile looks
_FROM_TOP = 0.38  # where the head's middle lies, if there is room


def crop_corners(
    faces: Sequence[ShotTrack], shape: tuple[int, ...], scale: int, rate: float
) -> dict[int, Floats]:
    """The crop's left and top in each frame of the shots in which the whole head fits it.

    The crop is as many times smaller than the picture as it is then enlarged.
    """
    size, corners = np.array(shape[1::-1]) / scale, dict[int, Floats]()
    for face in sorted(faces, key=lambda face: len(face.poses)):  # in a shot, the longest counts
        poses = face.poses.values()
        angles = np.array([pose.angles for pose in poses])
        position = np.array([pose.translation[:2] for pose in poses])
        heads = np.full((len(face.shot), 4), np.nan)
        rows = np.array(list(face.poses)) - face.shot.start
        heads[rows] = head_boxes(angles, position, np.array([pose.scale for pose in poses]))
        heads = in_picture(heads, shape)
        if (np.nanmedian(heads[:, 2:] - heads[:, :2], axis=0) <= size).all():
            lead = _LOOKING_ROOM * np.sin(np.radians(np.median(angles[:, 0])))
            own = steady_corners(heads, size, shape, rate, place=(0.5 - lead, _FROM_TOP))
            corners |= dict(zip(face.shot, own, strict=True))
    return corners
