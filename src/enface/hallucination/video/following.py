"""Following tiny faces from frame to frame, by fitting the gallery's renders to them."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from enface.core.arrays import Floats, Ints
from enface.core.errors import NoFaceError
from enface.hallucination.alignment.hints import Hint
from enface.hallucination.alignment.locate import LARGEST_FACE, LEAST_EVIDENCE, locate
from enface.hallucination.alignment.placement import PosedPlacement
from enface.hallucination.alignment.pose import PoseFitter, gap
from enface.hallucination.alignment.screening import rank_views
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import luma

_SEARCH_BUSY_FRAMES = 50  # between searches for new faces, while a face is in view
_SEARCH_EMPTY_FRAMES = 8  # between searches while no face is in view
_SCREEN_EVERY_FRAMES = 25  # between passes over the whole gallery
_SHORTLIST_VIEWS = 32  # that such a pass keeps
_POSE_VIEWS = 8  # of the shortlist, that the pose is fitted with
_SAME_FACE_HEIGHTS = 0.4  # two poses that are closer than this are of one face


@dataclass(frozen=True)
class FollowedFace:
    """Face number `face` in one frame, and the gallery's views that are most like it."""

    face: int
    placement: PosedPlacement
    views: Ints


def follow(
    frames: Iterable[Floats], gallery: Gallery, camera: Camera, hint: Hint
) -> Iterator[list[FollowedFace]]:
    """Each tiny frame's faces. A hint marks the only face, in the first frame."""
    numbers, searched = itertools.count(1), 0
    is_marked = hint.box is not None or hint.points is not None
    faces: list[FollowedFace] = []
    for index, tiny in enumerate(frames):
        before = len(faces)
        faces = [moved for face in faces if (moved := _moved(face, tiny, camera, is_marked))]
        is_due = index - searched >= (_SEARCH_BUSY_FRAMES if faces else _SEARCH_EMPTY_FRAMES)
        if index == 0 or (not is_marked and (is_due or len(faces) < before)):
            searched = index
            with suppress(NoFaceError):
                found = cast(list[PosedPlacement], locate(tiny, gallery, camera, hint))
                new = [place for place in found if not any(_is_at(face, place) for face in faces)]
                faces += [FollowedFace(next(numbers), place, np.zeros(0, int)) for place in new]
        faces = [_screened(face, tiny, camera, index % _SCREEN_EVERY_FRAMES == 0) for face in faces]
        yield faces


def _moved(
    face: FollowedFace, tiny: Floats, camera: Camera, is_marked: bool
) -> FollowedFace | None:
    placement = face.placement
    fitter = PoseFitter(luma(tiny), placement.gallery, face.views[:_POSE_VIEWS], camera)
    fit = fitter.refine(placement.pose, steps=2, freedom=0.5)
    moved = PosedPlacement.around(placement.gallery, fit.pose, tiny.shape, fit.uncertainty)
    is_lost = fit.evidence < LEAST_EVIDENCE and not is_marked
    return None if is_lost or moved.face_height > LARGEST_FACE else replace(face, placement=moved)


def _is_at(face: FollowedFace, other: PosedPlacement) -> bool:
    return gap(face.placement.pose, other.pose) < _SAME_FACE_HEIGHTS


def _screened(face: FollowedFace, tiny: Floats, camera: Camera, is_due: bool) -> FollowedFace:
    """With its shortlist in the order of this frame, since the lips call for other photos."""
    placement = face.placement
    views = np.arange(2 * len(placement.gallery)) if is_due or not len(face.views) else face.views
    ranked = rank_views(tiny[placement.window.slices()], placement, camera, views)
    return replace(face, views=ranked[:_SHORTLIST_VIEWS])
