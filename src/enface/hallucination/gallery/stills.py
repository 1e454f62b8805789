"""Picking a gallery's photos out of a video: sharp and varied frames of each person."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats, Ints, Picture, evenly_spread
from enface.face.geometry.framing import FACE_HEIGHT_MM
from enface.face.geometry.sampling import sample_affine
from enface.face.landmarks.crop import Crop
from enface.face.tracking.motion import Motion
from enface.face.tracking.people import Person
from enface.media.frame import Frame

_STILLS_PER_SHOT = 24
_SHOTS_PER_PERSON = 8
_CANDIDATES_PER_PERSON = 400  # frames
_ENOUGH_FRAMES = 50  # a longer shot is no better as a source
_CLOSE_SHARE = 0.7  # of the face's largest height in the shot
_CLEAR_SHARE = 0.6  # of the highest confidence in the shot
_SHARPER_SHARE = 0.7  # of the candidates
_SIDE = 192  # pixels
# The differences that make two frames notably different: degrees of yaw and pitch, and millimetres
# of lip opening and width.
_NOTABLE = np.array([8.0, 8.0, 3.0, 4.0])
_NEXT_TO_NOTHING = 0.05  # in units of `_NOTABLE`


class CloseUp(NamedTuple):
    """A `face`, by its number, in the frames of one `shot`."""

    face: int
    shot: range


class _Candidate(NamedTuple):
    close_up: CloseUp
    points: Floats
    traits: Floats


def pick_stills(
    clip: Clip,
    people: Mapping[int, Person],
    shots: Sequence[range],
    smallest_face: float,
    least_confidence: float,
) -> Iterator[tuple[CloseUp, Frame, Floats]]:
    """Some frames of each person's close-ups, shot by shot, with the face's landmarks."""
    candidates: dict[int, list[_Candidate]] = defaultdict(list)
    for face, person in people.items():
        found = _candidates(face, clip.fit(person), shots, smallest_face, least_confidence)
        for number, candidate in found:
            candidates[number].append(candidate)
    scored = defaultdict(list)
    for frame in clip.frames(faces_only=True):
        for close_up, points, traits in candidates.get(frame.index, ()):
            scored[close_up].append((frame.index, traits, _sharpness(frame.picture, points)))
    chosen = {}
    for close_up, rows in scored.items():
        numbers, traits, sharpness = map(np.array, zip(*rows, strict=True))
        chosen[close_up] = set(numbers[_varied(traits / _NOTABLE, sharpness)].tolist())
    for frame in clip.frames(faces_only=True):
        for close_up, points, _ in candidates.get(frame.index, ()):
            if frame.index in chosen[close_up]:
                yield close_up, frame, points


def close_frames(
    heights: Floats, confidence: Floats, shots: Sequence[range], smallest_face: float
) -> dict[range, Ints]:
    """The shots to take stills from, and the frames of each in which the face is large.

    `heights` and `confidence` are the face's in every frame. The shots are spread over the video,
    since the largest close-ups may all be from another day. Confidence falls as the head turns, so
    it is judged within a shot: a wide shot from the side needs a close-up from the side.
    """
    usable = {}
    for shot in shots:
        trust = confidence[shot]
        own = np.where(trust > _CLEAR_SHARE * trust.max(), heights[shot], 0)
        least = max(_CLOSE_SHARE * own.max(), smallest_face)
        if len(frames := shot.start + np.flatnonzero(own >= least)):
            usable[shot] = frames

    def worth(shot: range) -> float:
        return float(np.median(heights[usable[shot]])) * min(len(usable[shot]), _ENOUGH_FRAMES)

    in_order = list(usable)
    parts = np.array_split(np.arange(len(usable)), _SHOTS_PER_PERSON)
    best = (max((in_order[k] for k in part), key=worth) for part in parts if len(part))
    return {shot: usable[shot] for shot in best}


def _candidates(
    face: int, motion: Motion, shots: Sequence[range], smallest_face: float, least_confidence: float
) -> Iterator[tuple[int, _Candidate]]:
    """Each with its frame's number."""
    poses = motion.poses
    confidence = np.where(poses.confidence > least_confidence, poses.confidence, 0)
    usable = close_frames(FACE_HEIGHT_MM * poses.scale, confidence, shots, smallest_face)
    wanted = {
        number: CloseUp(face, shot)
        for shot, own in usable.items()
        for number in own[evenly_spread(len(own), _CANDIDATES_PER_PERSON // len(usable))].tolist()
    }
    for block in motion.blocks(in_view_only=True) if wanted else ():
        traits = np.column_stack([block.angles[:, :2], block.lip_opening, block.lip_width])
        numbers = np.searchsorted(poses.time, block.time).tolist()
        for number, points, own in zip(numbers, block.image_landmarks, traits, strict=True):
            if number in wanted:
                yield number, _Candidate(wanted[number], points.copy(), own)


def _sharpness(picture: Picture, points: Floats) -> float:
    view = sample_affine(picture, Crop.around(points).to_picture(_SIDE), (_SIDE, _SIDE))
    middle = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)[
        _SIDE // 4 : -_SIDE // 4, _SIDE // 4 : -_SIDE // 4
    ]
    return float(cv2.Laplacian(middle, cv2.CV_32F).var())


def _varied(traits: Floats, sharpness: Floats) -> Ints:
    """Choose sharp and varied frames, by farthest-point sampling from the sharpest one."""
    sharp = np.argsort(-sharpness)[: max(round(_SHARPER_SHARE * len(sharpness)), 1)]
    chosen, distances = [sharp[0]], np.full(len(sharp), np.inf)
    while len(chosen) < _STILLS_PER_SHOT:
        distances = np.minimum(
            distances, np.linalg.norm(traits[sharp] - traits[chosen[-1]], axis=1)
        )
        if distances.max() < _NEXT_TO_NOTHING:
            break
        chosen.append(sharp[distances.argmax()])
    return np.array(chosen)
