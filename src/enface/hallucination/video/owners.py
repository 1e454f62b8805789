"""Whose photos a small face may draw on. Another person's features would be a wrong result."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from enface.core.arrays import Ints, evenly_spread
from enface.hallucination.gallery.heads import FACE_MM
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.video.appearances import Appearance, window_of
from enface.hallucination.video.rules import VIDEO
from enface.hallucination.video.transfer import Lender
from enface.media.video import Video

LEAST_LARGER = 1.5
"""A photo has detail to lend if its face is so many times as high."""
_JUDGED_FRAMES, _SHORTLIST = 3, 4


def own_photos(
    video: Video, faces: Sequence[Appearance], gallery: Gallery, camera: Camera
) -> dict[Appearance, Ints]:
    """For each face, the photos of whoever clearly fits it. There may be none."""
    judged = defaultdict(list)
    for face in faces:
        numbers = list(face.poses)
        for place in (
            evenly_spread(len(numbers), _JUDGED_FRAMES + 2)[1:-1] if len(numbers) > 4 else [0]
        ):
            judged[numbers[place]].append(face)
    misfits: dict[Appearance, dict[str, list[float]]] = {face: defaultdict(list) for face in faces}
    for frame in video:
        for face in judged.get(frame.index, ()):
            pose = face.poses[frame.index]
            window = window_of(pose, video.shape)
            seen = frame.picture[window.slices()].astype(np.float32), window, pose
            lenders = {
                person: Lender(gallery.select(photos), camera, face.height / FACE_MM)
                for person, photos in _photos_by_person(gallery, face.height).items()
                if person in misfits[face] or not misfits[face]
            }
            for person in sorted(lenders, key=lambda p: lenders[p].distance(*seen))[:_SHORTLIST]:
                misfits[face][person].append(lenders[person](*seen).misfit)
    return {
        face: np.array(
            [
                k
                for p in _fitting(misfits[face], face.height)
                for k in _photos_by_person(gallery, face.height)[p]
            ],
            int,
        )
        for face in faces
    }


def _photos_by_person(gallery: Gallery, height: float) -> dict[str, list[int]]:
    found = defaultdict(list)
    for photo in np.flatnonzero(gallery.face_heights >= LEAST_LARGER * height).tolist():
        found[gallery.people[photo]].append(photo)
    return found


def _fitting(misfits: Mapping[str, list[float]], height: float) -> list[str]:
    """Several may fit, since one person can have a name in the video and another in a gallery."""
    usual = {person: float(np.median(own)) for person, own in misfits.items()}
    foreign = float(np.interp(height, (12, 60), VIDEO.foreign_misfit))
    most = min(foreign, VIDEO.rival_misfit * min(usual.values(), default=0))
    return [person for person, misfit in usual.items() if misfit <= most]
