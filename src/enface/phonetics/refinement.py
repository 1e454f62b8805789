"""Better lips on a turned head, where the network misplaces the far corner of the mouth.

It looks a second time, at the frontal view, and the near corner counts more than the far one. For
the width it looks a third time, at the near half beside its mirror image. The
shares were set on synthetic turns of GRID speakers 1 to 5, 16 and 23.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats, Image, ramp
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.finder import networks
from enface.face.landmarks.indices import LIPS, lip_width
from enface.face.lips.measures import NOSE_BASE
from enface.face.render.views import View
from enface.face.tracking.motion import Motion
from enface.face.tracking.tracks import Track

_YAW_FADES_IN = (10.0, 22.0)
_SECOND_LOOK_SHARE, _NEAR_CORNER_SHARE, _NEAR_HALF_SHARE = 0.5, 0.7, 0.4
_MIDLINE, _CORNERS = [2, 164, 200, 199, 152], [61, 291]


def refined_blocks(clip: Clip, motion: Motion) -> Iterator[Track]:
    """The track in pieces, with the lips refined in the frames that are turned."""
    if not (np.abs(motion.poses.angles[:, 0]) > _YAW_FADES_IN[0]).any():
        yield from motion.blocks()
        return
    view = View.on(motion.usual_shape, "face")
    crop = Crop.around(view.project(motion.usual_shape))
    faces = (views.pixels["face"] for _, views in clip.views(motion, "face", faces_only=True))
    for block in motion.blocks():
        points, yaws = block.landmarks.copy(), np.nan_to_num(block.angles[:, 0])
        for own, yaw, face in zip(points, yaws, islice(faces, len(block)), strict=True):
            if not (share := float(ramp(abs(yaw), *_YAW_FADES_IN))):
                continue
            _favour_near_corner(own, np.sign(yaw) * share)
            if (second := networks.mesh.look(face, crop)).presence > 0.5:
                seen = second.points[:, :2] / view.zoom
                seen += (own[NOSE_BASE, :2] - seen[NOSE_BASE]).mean(axis=0)
                own[LIPS, :2] += share * _SECOND_LOOK_SHARE * (seen[LIPS] - own[LIPS, :2])
            if (third := networks.mesh.look(_near_half_twice(face, yaw), crop)).presence > 0.5:
                growth = lip_width(third.points) / view.zoom / lip_width(own) - 1
                from_middle = own[LIPS, 0] - own[_CORNERS, 0].mean()
                own[LIPS, 0] += share * _NEAR_HALF_SHARE * growth * from_middle
        yield replace(block, landmarks=points)


def _near_half_twice(face: Image, yaw: float) -> Image:
    left = (face if yaw > 0 else face[:, ::-1])[:, : face.shape[1] // 2]
    return np.hstack([left, left[:, ::-1]])


def _favour_near_corner(points: Floats, side: float) -> None:
    """With `side` at 1 the picture's left is near, and at -1 its right."""
    left, right = np.abs(points[_CORNERS, 0] - points[_MIDLINE, 0].mean())
    widening = side * (2 * _NEAR_CORNER_SHARE - 1) * (left - right)
    points[_CORNERS, 0] += np.array([-0.5, 0.5]) * widening
