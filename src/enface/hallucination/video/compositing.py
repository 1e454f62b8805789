"""Each frame enlarged, with its small faces restored."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, Ints, ramp
from enface.core.threads import MOST_THREADS, map_ahead, usable_cores
from enface.face.geometry.framing import FACE_HEIGHT_MM
from enface.face.geometry.rigid import Pose
from enface.hallucination.alignment.placement import PosedPlacement
from enface.hallucination.gallery.heads import MIDDLE
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import Window, enlarge, luma, resize, to_bytes
from enface.hallucination.priors.solvers import Settings, make_prior
from enface.hallucination.video.compression import compression_error
from enface.hallucination.video.refinement import Patch, back_projected, temporally_filtered
from enface.hallucination.video.rules import VIDEO
from enface.hallucination.video.shot_tracks import FULL_MM, REACH_MM, ShotTrack, window_of
from enface.hallucination.video.transfer import SIZE_STEP, DetailTransfer
from enface.media.frame import Frame

_BRIGHTNESS_SHARE = 0.55  # of the compression error; the rest is in the colour
_LEAST_NOISE = 0.5  # grey levels, in a lossless file
_NOISE_EVERY_FRAMES = 25  # how often the noise level is estimated again
_LANCZOS_REACH = 4  # pixels


class _Draft(NamedTuple):
    patch: Patch
    photos: Ints
    shares: Floats


def lanczos(pixels: Image, scale: int) -> Image:
    return cv2.resize(pixels, None, None, scale, scale, cv2.INTER_LANCZOS4)


class Compositor:
    """Restores each of the faces from its own `photos`, and sums each photo's share in `shares`.

    `quantizer` says how strongly the video was compressed.
    """

    def __init__(
        self,
        gallery: Gallery,
        photos: Mapping[ShotTrack, Ints],
        camera: Camera,
        settings: Settings,
        quantizer: int | None,
    ) -> None:
        self._gallery, self._photos, self._camera = gallery, photos, camera
        self._settings, self._quantizer = settings, quantizer
        self._faces = defaultdict(list)
        for face in (face for face, own in photos.items() if len(own)):
            for number in face.poses:
                self._faces[number].append(face)
        self._transfer = lru_cache(2 * max(map(len, self._faces.values()), default=0) + 2)(
            self._new_transfer
        )
        self.shares: dict[ShotTrack, Floats] = defaultdict(lambda: np.zeros(len(gallery)))

    def frames(
        self, frames: Iterable[Frame], corners: Mapping[int, Floats] | None
    ) -> Iterator[Frame]:
        """Enlarged whole. With `corners`, those crops are, and other frames stay as they were."""
        scale, last = self._camera.scale, dict[ShotTrack, Patch]()

        def drafted(
            item: tuple[Frame, dict[ShotTrack, float]],
        ) -> tuple[Frame, Image, Ints, dict[ShotTrack, _Draft]]:
            frame, noises = item
            if corners is None:
                sharp, origin = lanczos(frame.pixels, scale), np.zeros(2, int)
            elif frame.index in corners:
                sharp, origin = _cropped(frame, corners[frame.index], scale)
            else:
                return frame, frame.pixels, np.zeros(2, int), {}
            drafts = {face: self._draft(frame, face, noise) for face, noise in noises.items()}
            return frame, sharp, origin, drafts

        workers = min(usable_cores(), MOST_THREADS)
        for frame, sharp, origin, drafts in map_ahead(
            drafted, self._with_noise(frames), workers=workers
        ):
            before, last = last, {}
            for face, (patch, photos, shares) in drafts.items():
                last[face] = (
                    temporally_filtered(patch, before[face], self._camera)
                    if face in before
                    else patch
                )
                _blend_in(last[face], face.poses[frame.index], sharp, origin, scale)
                np.add.at(self.shares[face], self._photos[face][photos], shares)
            yield replace(frame, picture=sharp)

    def _with_noise(
        self, frames: Iterable[Frame]
    ) -> Iterator[tuple[Frame, dict[ShotTrack, float]]]:
        noises: dict[ShotTrack, float] = {}
        for frame in frames:
            noises = {
                face: noises[face]
                if face in noises and frame.index % _NOISE_EVERY_FRAMES
                else self._noise(frame, face)
                for face in self._faces.get(frame.index, ())
            }
            yield frame, noises

    def _noise(self, frame: Frame, face: ShotTrack) -> float:
        if self._settings.noise is not None:
            return self._settings.noise
        if self._quantizer is None:
            return _LEAST_NOISE
        pixels = frame.picture[window_of(face.poses[frame.index], frame.picture.shape).slices()]
        return _BRIGHTNESS_SHARE * math.sqrt(compression_error(pixels, self._quantizer).mean())

    def _draft(self, frame: Frame, face: ShotTrack, noise: float) -> _Draft:
        pose, settings = face.poses[frame.index], self._settings
        window = window_of(pose, frame.picture.shape)
        pixels = frame.picture[window.slices()]
        transfer = self._transfer(face, round(math.log(pose.scale, SIZE_STEP)))
        tiny, camera = pixels.astype(np.float32), self._camera
        if settings.solver == "patches" and FACE_HEIGHT_MM * pose.scale >= VIDEO.least_face:
            detail, camera = transfer(tiny, window, pose), transfer.camera
            picture, photos, shares = detail.picture, detail.photos, detail.shares
        else:
            chosen = transfer.chosen(luma(tiny), inside := window.inside(pose))
            placement = PosedPlacement.around(transfer.gallery.select(chosen), inside, tiny.shape)
            own = replace(settings, noise=settings.noise or noise / _BRIGHTNESS_SHARE)
            prior, picture = (
                make_prior(tiny, placement, camera, own, 0.0),
                enlarge(tiny, camera.scale),
            )
            under = picture[prior.placement.window.slices(camera.scale)]
            under += prior.weight[..., None] * (prior.picture - under)
            photos, shares = chosen[prior.photos], prior.shares
        picture = resize(
            back_projected(picture, tiny, camera, noise), window.shape(self._camera.scale)
        )
        return _Draft(Patch(window, picture), photos, shares)

    def _new_transfer(self, face: ShotTrack, size: int) -> DetailTransfer:
        return DetailTransfer(
            self._gallery.select(self._photos[face]), self._camera, SIZE_STEP**size
        )


def _cropped(frame: Frame, corner: Floats, scale: int) -> tuple[Image, Ints]:
    """The enlarged crop, and its x and y in the whole enlarged picture, which is never made."""
    height, width = shape = frame.picture.shape[:2]
    origin = np.round(scale * corner).astype(int)
    left, top = (origin // scale).tolist()
    around = Window(top, left, height // scale + 1, width // scale + 1).grown(_LANCZOS_REACH, shape)
    x, y = origin - scale * np.array([around.left, around.top])
    return lanczos(frame.picture[around.slices()], scale)[
        y : y + height, x : x + width
    ].copy(), origin


def _blend_in(patch: Patch, pose: Pose, sharp: Image, origin: Ints, scale: int) -> None:
    """Fade a face into as much of the enlarged picture as lies from `origin` on."""
    top, left = scale * patch.window.top - origin[1], scale * patch.window.left - origin[0]
    shown = Window(top, left, *patch.picture.shape[:2]).grown(0, sharp.shape)
    if shown.height <= 0 or shown.width <= 0:
        return
    x, y, _ = patch.window.inside(pose).apply(MIDDLE)
    rows, columns = np.indices(patch.window.shape(), np.float32, sparse=True)
    fade = ramp(np.hypot(columns - x, rows - y) / pose.scale, REACH_MM, FULL_MM).astype(np.float32)
    own = shown.within(Window(top, left, 0, 0)).slices()
    share, under = resize(fade, patch.picture.shape[:2])[own][..., None], sharp[shown.slices()]
    sharp[shown.slices()] = to_bytes(under + share * (patch.picture[own] - under))
