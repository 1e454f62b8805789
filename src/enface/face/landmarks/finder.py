"""Faces in a single picture: the detectors and the mesh network together."""

import math
import threading
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from enface.core.arrays import Picture
from enface.core.errors import InputError
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.detector import (
    FAR,
    NEAR,
    Detector,
    tile_windows,
    turned_windows,
    whole_window,
)
from enface.face.landmarks.mesh import FaceMesh, MeshNetwork

MAX_FACES = 16
# Crops whose centres are closer than this, in sides, hold the same face.
SAME_PLACE = 0.2
SAME_HEAD = 0.35
"""Crops whose centres are closer than this, in sides, hold the same head."""
SURE_LOG_ODDS = 17.0
"""The network finds an upright face in one that is upside down too, but never with such odds."""
_CLEARLY_SURER = 3.0


class TooManyFacesError(InputError):
    """More faces are in view at once than enface follows."""

    def __init__(self, message: str = f"more than {MAX_FACES} faces are in view at once") -> None:
        super().__init__(message)


class _Networks(threading.local):
    """Each thread's own networks, loaded when it first needs them."""

    @cached_property
    def mesh(self) -> MeshNetwork:
        return MeshNetwork()

    @cached_property
    def near(self) -> Detector:
        return Detector(NEAR)

    @cached_property
    def far(self) -> Detector:
        return Detector(FAR)


networks = _Networks()


def find_faces(picture: Picture) -> list[FaceMesh]:
    """Every face in an RGB picture, the largest first. Tiny ones only if there is no other."""
    whole = whole_window(picture.shape)
    faces = confirm(picture, networks.far(picture, whole) + networks.near(picture, whole))
    for tiles in tile_windows(picture.shape):
        faces = faces or confirm(
            picture, [c for tile in tiles for c in networks.far(picture, tile)]
        )
    faces = faces or confirm(picture, turned_crops(picture))
    if len(faces) > MAX_FACES:
        raise TooManyFacesError
    # A detector's box frames the face loosely; one more look makes photos agree with video.
    faces = [networks.mesh.settle(picture, face.next_crop) or face for face in faces]
    return sorted(faces, key=lambda face: -face.crop.side)


def is_misread(face: FaceMesh, others: Iterable[FaceMesh]) -> bool:
    """Whether the network is surer of a face on the same head that is the other way up."""
    return any(
        other.log_odds > face.log_odds
        and face.next_crop.offset(other.next_crop) < SAME_HEAD
        and math.cos(face.next_crop.angle - other.next_crop.angle) < 0
        for other in others
    )


def turned_crops(picture: Picture) -> list[Crop]:
    """Where the detector sees faces that are not upright."""
    windows = turned_windows(whole_window(picture.shape))
    return [crop for window in windows for crop in networks.far(picture, window)]


def _right_way_up(picture: Picture, face: FaceMesh) -> FaceMesh:
    """The surest reading of a doubtful face, of those a quarter or half a turn apart."""
    if face.log_odds >= SURE_LOG_ODDS:
        return face
    around = Crop(face.crop.x, face.crop.y, 2 * face.crop.side)
    crops = [crop for window in turned_windows(around) for crop in networks.near(picture, window)]
    crops = [crop for crop in crops if crop.offset(face.crop) < 2 * SAME_PLACE]
    crops.append(replace(face.crop, angle=face.crop.angle + math.pi))
    others = filter(None, (networks.mesh.settle(picture, crop) for crop in crops))
    best = max(others, key=lambda other: other.log_odds, default=face)
    return best if best.log_odds > face.log_odds + _CLEARLY_SURER else face


def confirm(picture: Picture, crops: Iterable[Crop], known: Iterable[Crop] = ()) -> list[FaceMesh]:
    """The faces that the mesh network finds in detectors' crops, besides those already known.

    It stops when there is one more than `MAX_FACES` in all.
    """
    taken, faces = list(known), []
    for crop in crops:
        if any(crop.offset(other) < SAME_PLACE for other in taken):
            continue
        face = networks.mesh.settle(picture, crop)
        face = face and _right_way_up(picture, face)
        if face is not None and all(face.crop.offset(other) >= SAME_PLACE for other in taken):
            faces.append(face)
            taken.append(face.crop)
        if len(taken) > MAX_FACES:
            break
    return faces
