"""Restoring the tiny faces of a video, a few frames at a time."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from enface.core.arrays import Floats, Image
from enface.core.errors import InputError, NoFaceError
from enface.core.progress import Progress, counted
from enface.core.threads import MOST_THREADS, map_ahead, usable_cores
from enface.hallucination.alignment.dictionary import align_views
from enface.hallucination.alignment.hints import Hint
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.imaging.consistency import interpolate
from enface.hallucination.pictures import enlarge, to_bytes
from enface.hallucination.priors.solvers import Prior, Settings, make_prior, registered_prior
from enface.hallucination.restore import RestoredFace, describe, paste, rms_on_face
from enface.hallucination.video.compression import compression_error, matching_quantizer
from enface.hallucination.video.following import FollowedFace, follow
from enface.hallucination.video.fusion import Draft, fuse
from enface.hallucination.video.rules import VIDEO
from enface.media.frame import Frame
from enface.media.rewrite import rewrite
from enface.media.video import MAX_FRAME_PIXELS, Video

# The neighbouring frames make up for the views that a still picture would draw on.
_VIEWS, _PATCH_NEIGHBOURS, _MIXED_PHOTOS = 15, 40, 8
_NOISE_EVERY = 25
# A larger picture around the faces gets a quicker interpolation.
_CAREFUL_PIXELS = 64 * 64


@dataclass(frozen=True)
class _Drafted:
    tiny: Floats
    background: Image
    drafts: dict[int, Draft]


def restore_video(
    video: Video,
    target: Path,
    gallery: Gallery,
    camera: Camera,
    settings: Settings,
    hint: Hint,
    progress: Progress,
) -> list[RestoredFace]:
    """Write it enlarged, with all else that it holds. Returns each face as it was first seen."""
    height, width = (side * camera.scale for side in video.shape)
    if height * width > MAX_FRAME_PIXELS:
        raise InputError(
            f"{video.path}: enlarged {camera.scale} times it would be {width}x{height}, which is "
            f"over the limit of {MAX_FRAME_PIXELS / 1e6:.1f} megapixels; crop it around the faces"
        )
    times: deque[float] = deque()
    quantizer = matching_quantizer(video) if settings.noise is None else None

    def pictures() -> Iterator[Image]:
        for frame in video:
            times.append(frame.time)
            yield frame.pixels

    faces: dict[int, RestoredFace] = {}

    def restored() -> Iterator[Frame]:
        frames = restore_frames(pictures(), gallery, camera, settings, hint, quantizer)
        for index, (sharp, priors) in enumerate(frames):
            faces.update(
                {face: describe(prior) for face, prior in priors.items() if face not in faces}
            )
            yield Frame(index, times.popleft(), sharp)
        if not faces:
            raise NoFaceError(
                f"{video.path}: no tiny face was found; mark one in the first frame with `box`"
            )

    rewrite(
        video,
        target,
        frames=counted(restored(), progress, "restoring frames", video.expected_frames),
    )
    return list(faces.values())


def restore_frames(
    frames: Iterable[Image],
    gallery: Gallery,
    camera: Camera,
    settings: Settings,
    hint: Hint,
    quantizer: int | None = None,
) -> Iterator[tuple[Image, dict[int, Prior]]]:
    """Each RGB frame enlarged, and the prior of each of its faces, by the face's number.

    `quantizer` says how strongly the frames were compressed.
    """
    workers = min(usable_cores(), MOST_THREADS)

    def with_noise(
        seen: Iterable[tuple[Floats, list[FollowedFace]]],
    ) -> Iterator[tuple[Floats, list[FollowedFace], Settings]]:
        own = settings
        for index, (tiny, faces) in enumerate(seen):
            if (
                settings.noise is None
                and faces
                and (own.noise is None or index % _NOISE_EVERY == 0)
            ):
                errors = None if quantizer is None else compression_error(to_bytes(tiny), quantizer)
                least = rms_on_face(errors, faces[0].placement)
                found = _prior(tiny, faces[0], camera, settings).noise
                own = replace(settings, noise=max(found, least))
            yield tiny, faces, own

    def draft(item: tuple[Floats, list[FollowedFace], Settings]) -> _Drafted:
        tiny, faces, own = item
        background, drafts = _enlarged(tiny, camera, own.noise or 0.0), {}
        for face in faces:
            prior, sharp = _prior(tiny, face, camera, own), background.copy()
            paste(prior, sharp, tiny, camera, own)
            drafts[face.face] = Draft(
                prior, sharp[prior.placement.window.slices(camera.scale)].copy()
            )
        return _Drafted(tiny, background, drafts)

    def finish(window: tuple[_Drafted, list[_Drafted]]) -> tuple[Image, dict[int, Prior]]:
        frame, others = window
        sharp, priors = frame.background, {}
        for face, own in frame.drafts.items():
            neighbours = [other.drafts[face] for other in others if face in other.drafts]
            priors[face] = fuse(own, neighbours, frame.tiny, camera)
            paste(priors[face], sharp, frame.tiny, camera, settings)
        return sharp, priors

    seen = follow((frame.astype(np.float32) for frame in frames), gallery, camera, hint)
    drafted = map_ahead(draft, with_noise(seen), workers=workers, ahead=2)
    return map_ahead(finish, _with_neighbours(drafted), workers=workers, ahead=1)


def _prior(tiny: Floats, face: FollowedFace, camera: Camera, settings: Settings) -> Prior:
    if settings.solver == "paper":
        return make_prior(tiny, face.placement, camera, settings, 0.0)
    dictionary = align_views(tiny, face.placement, camera, face.views[:_VIEWS])
    return registered_prior(
        dictionary, camera, settings, 0.0, neighbours=_PATCH_NEIGHBOURS, mixed=_MIXED_PHOTOS
    )


def _enlarged(tiny: Floats, camera: Camera, noise: float) -> Image:
    if tiny.shape[0] * tiny.shape[1] <= _CAREFUL_PIXELS:
        return interpolate(tiny, camera, noise)
    lost = tiny - camera.at_scale(2).shrink(enlarge(tiny, 2))
    return to_bytes(enlarge(tiny + lost, camera.scale))


def _with_neighbours(frames: Iterable[_Drafted]) -> Iterator[tuple[_Drafted, list[_Drafted]]]:
    reach = VIDEO.reach_frames
    window: deque[_Drafted | None] = deque([None] * reach, 2 * reach + 1)
    for frame in itertools.chain(frames, [None] * reach):
        window.append(frame)
        if len(window) == window.maxlen and (middle := window[reach]):
            yield middle, [other for other in window if other and other is not middle]
