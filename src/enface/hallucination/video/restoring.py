"""Restoring the small faces of a video, from its own close-ups and from any gallery."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats, Ints
from enface.core.errors import InputError, NoFaceError, UsageError, naming
from enface.core.progress import Progress, counted
from enface.face.tracking.choice import FacesChoice
from enface.hallucination.alignment.hints import Hint
from enface.hallucination.alignment.placement import PosedPlacement
from enface.hallucination.gallery.building import close_ups
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.priors.solvers import Settings
from enface.hallucination.restore import RestoredFace, restore, sources_of
from enface.hallucination.video.compositing import Compositor
from enface.hallucination.video.compression import matching_quantizer
from enface.hallucination.video.framing import crop_corners
from enface.hallucination.video.references import LEAST_LARGER, Group, select_references
from enface.hallucination.video.shot_tracks import ShotTrack, searched, tracked
from enface.media.frame import Frame
from enface.media.rewriting import rewrite
from enface.media.video import MAX_FRAME_PIXELS

LABEL = "Small faces were reconstructed by enface. They are no evidence of who someone is."
_LARGEST_FACE = 200  # pixels high

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class VideoJob:
    """The options of `hallucinate_each`, once they are checked."""

    gallery: Gallery | None
    camera: Camera
    settings: Settings
    hint: Hint
    face: FacesChoice
    punch_in: bool


def restore_video(
    clip: Clip, target: Path, job: VideoJob, progress: Progress
) -> list[RestoredFace]:
    """Write it enlarged, with all else that it holds. Returns each small face of each shot."""
    video, camera = clip._require_file(), job.camera
    height, width = (side * camera.scale for side in video.shape)
    if height * width > MAX_FRAME_PIXELS and not job.punch_in:
        raise InputError(
            f"{video.path}: enlarged {camera.scale} times it would be {width}x{height}, which is "
            f"over the limit of {MAX_FRAME_PIXELS / 1e6:.1f} megapixels; "
            "give `face` and `punch_in=True`"
        )

    def write(frames: Iterable[Frame]) -> None:
        shown = counted(frames, progress, "restoring frames", video.expected_frames)
        rewrite(video, target, frames=shown, comment=LABEL)

    if job.gallery and job.gallery.is_aligned:
        faces: list[RestoredFace] = []
        write(_from_crops(clip, job.gallery, job, faces))
        return faces
    clip._expect_views(["face"])
    gallery, everyone, photos = _planned(clip, job)
    corners = None
    if job.face != "all":
        (number,) = clip.faces(job.face)
        everyone = [
            face for face in everyone if number in (face.face, _number(face, gallery, photos))
        ]
        photos = {face: own for face, own in photos.items() if face in everyone}
    if job.punch_in and not (
        corners := crop_corners(everyone, video.shape, camera.scale, float(clip.rate))
    ):
        raise InputError(
            f"{video.path}: that head is too large for the crop in every shot; give a smaller "
            "`scale` or another `face`. A run without `face` lists the small faces' numbers"
        )
    if corners:
        nothing = np.zeros(0, int)
        photos = {
            face: photos.get(face, nothing) for face in everyone if face.shot.start in corners
        }
    if not photos:
        raise NoFaceError(
            f"{video.path}: no tiny face was found, or none with larger photos to draw on; "
            "mark one in the first frame with `box`, or give a `gallery`"
        )
    quantizer = matching_quantizer(video) if job.settings.noise is None else None
    compositor = Compositor(gallery, photos, camera, job.settings, quantizer)
    write(compositor.frames(video, corners))
    clip._log_notices()
    found = [
        _described(clip, face, _number(face, gallery, photos), gallery, compositor.shares[face])
        for face in photos
    ]
    return sorted(found, key=lambda face: (face.span, face.box))


def _planned(clip: Clip, job: VideoJob) -> tuple[Gallery, list[ShotTrack], dict[ShotTrack, Ints]]:
    """All photos, everyone's tracks, and the photos of those that are small."""
    is_marked = job.hint.box is not None or job.hint.points is not None
    everyone, shots = list(tracked(clip)), clip._shots
    empty = shots[:1] if is_marked else [s for s in shots if all(f.shot != s for f in everyone)]
    smallest = 0 if empty else min(face.height for face in everyone)
    own, own_groups = close_ups(clip, shots, LEAST_LARGER * smallest)
    gallery = own.joined(job.gallery) if own and job.gallery else own or job.gallery
    if gallery is None and job.punch_in:
        return Gallery((), (), {}), everyone, {}
    if gallery is None:
        raise InputError(
            f"{clip.name}: has no close-up that is larger than its other faces; give a `gallery`"
        )
    with naming(clip.name):
        missed = list(searched(clip, empty, gallery, job.camera, job.hint))
    everyone = missed if is_marked else everyone + missed
    largest = min(gallery.face_heights.max() / LEAST_LARGER, _LARGEST_FACE)
    small = [face for face in everyone if face.height <= largest]
    groups: list[Group] = [*own_groups, *(job.gallery.people if job.gallery else ())]
    return gallery, everyone, select_references(clip, small, gallery, groups, job.camera)


def _number(face: ShotTrack, gallery: Gallery, photos: Mapping[ShotTrack, Ints]) -> int | None:
    """The face number of the close-ups that fit this face.

    The tracker may not recognize so small a face, and so give it another number.
    """
    owners = {gallery.people[k] for k in photos.get(face, ())}
    numbers = sorted(int(name[5:]) for name in owners if re.fullmatch(r"face \d+", name))
    return face.face if face.face in numbers or not numbers else numbers[0]


def _described(
    clip: Clip, face: ShotTrack, number: int | None, gallery: Gallery, shares: Floats
) -> RestoredFace:
    first, last = min(face.poses), max(face.poses)
    span = round(float(clip.times[first]), 2), round(float(clip.times[last] + 1 / clip.rate), 2)
    placement = PosedPlacement.around(gallery, face.poses[first], clip.shape)
    if not shares.any():
        message = "%s: the face at %.1f-%.1f s fits nobody clearly, so it gets no one's features"
        logger.warning(message, clip.name, *span)
    sources = sources_of(gallery, shares / max(shares.sum(), 1e-9))
    return RestoredFace(
        placement.box,
        tuple(placement.pose.angles.tolist()),
        sources,
        float(not sources),
        number,
        span,
    )


def _from_crops(
    clip: Clip, gallery: Gallery, job: VideoJob, faces: list[RestoredFace]
) -> Iterator[Frame]:
    """Ready crops have no pose, so each frame is restored as a photo. The first goes in `faces`."""
    if job.face != "all":
        raise UsageError("`face` needs a gallery built without `aligned=True`; give `box`")
    for frame in clip._require_file():
        with naming(clip.name):
            restoration = restore(frame.pixels, gallery, job.camera, job.settings, job.hint)
        faces += [] if faces else restoration.faces
        yield replace(frame, picture=restoration.image)
