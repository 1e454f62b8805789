"""A punch-in: a crop around one person that stays still unless they would leave it."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from enface.core.arrays import Floats
from enface.hallucination.gallery.heads import FACE_CENTRE
from enface.hallucination.video.appearances import Appearance

# In shares of the crop: the face's height at most, where its centre lies from the top, the room
# that it gets on the side to which it looks, and how far it may stray.
_LARGEST_FACE, _FROM_TOP, _LOOKING_ROOM, _SLACK = 0.75, 0.4, 0.15, 0.12
_FOLLOWING_SECONDS = 0.6


def crop_corners(
    faces: Sequence[Appearance], shape: tuple[int, ...], scale: int, rate: float
) -> dict[int, Floats]:
    """The crop's left and top in each frame of the shots in which the face is small enough.

    The crop is as many times smaller than the picture as it is then enlarged.
    """
    picture = np.array(shape[1::-1])
    size, corners = picture / scale, dict[int, Floats]()
    for face in sorted(faces, key=lambda face: len(face.poses)):  # in a shot, the longest counts
        if face.height > _LARGEST_FACE * size[1]:
            continue
        poses = list(face.poses.values())
        seen = np.array([pose.apply(FACE_CENTRE)[:2] for pose in poses]) + 0.5
        centres = np.column_stack([np.interp(face.shot, list(face.poses), axis) for axis in seen.T])
        held = np.clip(np.median(seen, axis=0), centres - _SLACK * size, centres + _SLACK * size)
        path = gaussian_filter1d(held, _FOLLOWING_SECONDS * rate, axis=0, mode="nearest")
        looks = np.sin(np.radians(np.median([pose.angles[0] for pose in poses])))
        own = path - size * [0.5 - _LOOKING_ROOM * looks, _FROM_TOP]
        corners |= dict(zip(face.shot, np.clip(own, 0, picture - size), strict=True))
    return corners
