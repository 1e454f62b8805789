"""Faces in a single picture: the detectors and the mesh network together."""

import threading
from collections.abc import Iterable
from functools import cached_property

from enface.errors import InputError
from enface.geometry.sampling import Picture
from enface.landmarks.crop import Crop
from enface.landmarks.detector import FAR, NEAR, Detector, tile_windows, whole_window
from enface.landmarks.mesh import FaceMesh, MeshNetwork

MAX_FACES = 16
# Crops whose centres are closer than this, in sides, hold the same face.
SAME_PLACE = 0.2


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
    # A detector's box frames the face loosely; one more look makes photos agree with video.
    faces = [networks.mesh.settle(picture, face.next_crop) or face for face in faces]
    return sorted(faces, key=lambda face: -face.crop.side)


def confirm(picture: Picture, crops: Iterable[Crop], known: Iterable[Crop] = ()) -> list[FaceMesh]:
    """The faces that the mesh network finds in detectors' crops, besides those already known."""
    taken, faces = list(known), []
    for crop in crops:
        if any(crop.offset(other) < SAME_PLACE for other in taken):
            continue
        face = networks.mesh.settle(picture, crop)
        if face is not None and all(face.crop.offset(other) >= SAME_PLACE for other in taken):
            faces.append(face)
            taken.append(face.crop)
        if len(taken) > MAX_FACES:
            raise TooManyFacesError
    return faces
