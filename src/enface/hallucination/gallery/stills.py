"""Picking a gallery's photos out of a video: sharp and varied frames of each person."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import cv2
import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats, Ints, Picture, evenly_spread
from enface.face.geometry.sampling import sample_affine
from enface.face.landmarks.crop import Crop
from enface.face.tracking.motion import Motion
from enface.face.tracking.people import Person
from enface.hallucination.gallery.heads import FACE_MM
from enface.media.frame import Frame

_STILLS, _CANDIDATES = 24, 400
# Close-ups count: frames in which the face has this share of its largest size.
_CLOSE, _LEAST_CONFIDENCE = 0.7, 0.6
_SHARPER_SHARE, _SIDE = 0.7, 192
# Degrees of yaw and pitch, and millimetres of opening and width, that make a frame another one.
_NOTABLE = np.array([8.0, 8.0, 3.0, 4.0])
_NEXT_TO_NOTHING = 0.05


def pick_stills(
    clip: Clip, people: Mapping[int, Person], smallest_face: float
) -> Iterator[tuple[int, Frame, Floats]]:
    """Some frames of each person's close-ups, with that face's number and its landmarks."""
    found = {face: _candidates(clip.fit(person), smallest_face) for face, person in people.items()}
    sharpness: dict[int, list[float]] = defaultdict(list)
    for frame in clip.frames(faces_only=True):
        for face, own in found.items():
            if frame.index in own:
                sharpness[face].append(_sharpness(frame.picture, own[frame.index][0]))
    chosen = {}
    for face, sharp in sharpness.items():
        traits = np.array([own for _, own in found[face].values()]) / _NOTABLE
        chosen[face] = set(np.array(list(found[face]))[_varied(traits, np.array(sharp))].tolist())
    for frame in clip.frames(faces_only=True):
        for face, frames in chosen.items():
            if frame.index in frames:
                yield face, frame, found[face][frame.index][0]


def _candidates(motion: Motion, smallest_face: float) -> dict[int, tuple[Floats, Floats]]:
    """The landmarks and traits of some frames, by their number."""
    poses = motion.poses
    heights = np.where(poses.confidence > _LEAST_CONFIDENCE, FACE_MM * poses.scale, 0)
    usable = np.flatnonzero(heights >= max(_CLOSE * heights.max(), smallest_face))
    wanted, found = set(usable[evenly_spread(len(usable), _CANDIDATES)].tolist()), {}
    for block in motion.blocks(in_view_only=True) if wanted else ():
        traits = np.column_stack([block.angles[:, :2], block.lip_opening, block.lip_width])
        numbers = np.searchsorted(poses.time, block.time).tolist()
        for number, points, own in zip(numbers, block.image_landmarks, traits, strict=True):
            if number in wanted:
                found[number] = points.copy(), own
    return found


def _sharpness(picture: Picture, points: Floats) -> float:
    view = sample_affine(picture, Crop.around(points).to_picture(_SIDE), (_SIDE, _SIDE))
    middle = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)[
        _SIDE // 4 : -_SIDE // 4, _SIDE // 4 : -_SIDE // 4
    ]
    return float(cv2.Laplacian(middle, cv2.CV_32F).var())


def _varied(traits: Floats, sharpness: Floats) -> Ints:
    """Of the sharper frames, the sharpest, and then each time the one least like those before."""
    sharp = np.argsort(-sharpness)[: max(round(_SHARPER_SHARE * len(sharpness)), 1)]
    chosen, distances = [sharp[0]], np.full(len(sharp), np.inf)
    while len(chosen) < _STILLS:
        distances = np.minimum(
            distances, np.linalg.norm(traits[sharp] - traits[chosen[-1]], axis=1)
        )
        if distances.max() < _NEXT_TO_NOTHING:
            break
        chosen.append(sharp[distances.argmax()])
    return np.array(chosen)
