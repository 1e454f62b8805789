"""Finding the faces in the input, from the user's box or points, or from nothing."""

import math

import numpy as np

from enface.core.arrays import Floats, Ints
from enface.core.errors import InputError, NoFaceError, UsageError
from enface.face.geometry.framing import FACE_HEIGHT_MM
from enface.face.geometry.rigid import Pose
from enface.face.landmarks.finder import TooManyFacesError, find_faces
from enface.face.shape.head import fit_face
from enface.face.shape.model import shipped_model
from enface.hallucination.alignment.hints import Hint, pose_from_points
from enface.hallucination.alignment.placement import FlatPlacement, Placement, PosedPlacement
from enface.hallucination.alignment.pose import SMALLEST_FACE, PoseFit, PoseFitter, PosePrior
from enface.hallucination.gallery.heads import BOX_ASPECT
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import Window, enlarge, luma, to_bytes
from enface.media.image import as_rgb

LARGEST_FACE = 64
"""In pixels of the input, from the forehead to the chin."""
# A picture up to this size may be a crop of one face, and is searched as one.
_LARGEST_CROP_PIXELS = 48
# In a smaller picture, a face cannot be told from anything else, so one is assumed to be there.
_SMALLEST_TO_JUDGE_PIXELS = 16
_SMALLEST_DETECTION_PIXELS = 8  # a smaller face from the landmark network is a false alarm
LEAST_EVIDENCE = 4.0  # in nats: a pose with less evidence is not a face
_AMPLE_EVIDENCE = 50.0  # in nats: with more evidence, no other pose needs to be tried
_POSE_VIEWS = 32  # how many of the gallery's views a pose is fitted with
_LARGEST_ASPECT_CHANGE = 1.2
_MARK_IT = "mark a tiny face with `box` X,Y,WIDTH,HEIGHT or `points`"


def locate(tiny: Floats, gallery: Gallery, camera: Camera, hint: Hint) -> list[Placement]:
    """A placement for each face to restore, from left to right."""
    hint.check_inside(tiny.shape)
    if gallery.is_aligned:
        if hint.points is not None:
            raise UsageError("`points` needs a gallery built without `aligned=True`; give `box`")
        return [_flat_placement(tiny, gallery, hint.box)]
    pool = np.unique(np.linspace(0, 2 * len(gallery) - 1, _POSE_VIEWS).astype(int))
    fitter = PoseFitter(luma(tiny), gallery, pool, camera)
    if hint.points is not None:
        start = pose_from_points(hint.points)
        _check_size(FACE_HEIGHT_MM * start.scale)
        fits = [fitter.refine(start, freedom=0.6)]
    elif hint.box is not None:
        corner, size = hint.box[:2], hint.box[2:]
        _check_size(height := math.sqrt(BOX_ASPECT * size.prod()))
        fits = [fitter.best(PosePrior(corner + (size - 1) / 2, height, 0.2), [])]
    else:
        fits = _find(tiny, fitter)
    fits.sort(key=lambda fit: fit.pose.translation[0])
    return [PosedPlacement.around(gallery, fit.pose, tiny.shape, fit.uncertainty) for fit in fits]


def settle(tiny: Floats, placement: Placement, camera: Camera, likeliest: Ints) -> Placement:
    """Refine a placement's pose once more, now against the views that match the face best."""
    if not isinstance(placement, PosedPlacement):
        return placement
    fitter = PoseFitter(luma(tiny), placement.gallery, likeliest[: _POSE_VIEWS // 2], camera)
    fit = fitter.refine(placement.pose, steps=2, freedom=0.6)
    return PosedPlacement.around(
        placement.gallery, fit.pose, tiny.shape, min(placement.uncertainty, fit.uncertainty)
    )


def _find(tiny: Floats, fitter: PoseFitter) -> list[PoseFit]:
    height, width = tiny.shape[:2]
    seen = _detected_poses(tiny)
    small = [pose for pose in seen if FACE_HEIGHT_MM * pose.scale <= LARGEST_FACE]
    fits = [fit for fit in map(fitter.refine, small) if fit.evidence > LEAST_EVIDENCE]
    is_settled = len(fits) > 1 or any(fit.evidence > _AMPLE_EVIDENCE for fit in fits)
    if max(height, width) <= _LARGEST_CROP_PIXELS and not is_settled:
        room = min(height, 1.3 * width)
        centre, size = np.array([width - 1, height - 1]) / 2, max(0.7 * room, min(room, 7), 4)
        best = fitter.best(PosePrior(centre, size, 0.3), fits)
        if best.evidence > LEAST_EVIDENCE or min(height, width) < _SMALLEST_TO_JUDGE_PIXELS:
            return [best]
    if not fits:
        which = (
            f"only faces over {LARGEST_FACE} pixels high were"
            if len(seen) > len(small)
            else "no face was"
        )
        raise NoFaceError(f"{which} found; {_MARK_IT}")
    return fits


def _detected_poses(tiny: Floats) -> list[Pose]:
    """The poses of the faces that the landmark network sees in the enlarged picture."""
    if min(tiny.shape[:2]) < _SMALLEST_TO_JUDGE_PIXELS:
        return []
    zoom = min(max(1, 1600 // max(tiny.shape)), 4)
    try:
        faces = find_faces(as_rgb(to_bytes(enlarge(tiny, zoom))))
    except TooManyFacesError as error:
        raise InputError(f"{error}; {_MARK_IT}") from error
    poses = [fit_face(shipped_model(), (face.points + 0.5) / zoom - 0.5).pose for face in faces]
    return [pose for pose in poses if FACE_HEIGHT_MM * pose.scale >= _SMALLEST_DETECTION_PIXELS]


def _flat_placement(tiny: Floats, gallery: Gallery, box: Floats | None) -> FlatPlacement:
    left, top, width, height = (0, 0, *tiny.shape[1::-1]) if box is None else map(round, box)
    window = Window(top, left, max(height, 1), max(width, 1)).grown(0, tiny.shape)
    rows, columns = gallery.arrays["crops"].shape[1:3]
    change = (window.height / window.width) / (rows / columns)
    placement = FlatPlacement(gallery, window, tiny.shape)
    is_tiny = 3 <= window.height <= 0.75 * rows and placement.face_height <= LARGEST_FACE
    if not is_tiny or not 1 / _LARGEST_ASPECT_CHANGE < change < _LARGEST_ASPECT_CHANGE:
        raise InputError(
            f"{window.width}x{window.height} pixels cannot be a tiny version of the gallery's "
            f"{columns}x{rows} crops; mark the face, framed as they are, with `box`"
        )
    return placement


def _check_size(height: float) -> None:
    if not SMALLEST_FACE <= height <= LARGEST_FACE:
        raise InputError(
            f"the face is {height:.0f} pixels high, and enface restores faces of "
            f"{SMALLEST_FACE} to {LARGEST_FACE}"
        )
