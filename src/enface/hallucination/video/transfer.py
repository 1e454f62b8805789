"""Transferring the detail of reference photos to a face in a video.

The photos that are most like the frame are turned to its pose and warped onto it. Each is then
weighted by how well it explains the input nearby. Where none does, as in a mouth that no photo
shows, no detail is added.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import cv2
import numpy as np

from enface.core.arrays import Floats, Image, Ints
from enface.face.geometry.framing import FACE_HEIGHT_MM
from enface.face.geometry.rigid import Pose
from enface.hallucination.gallery import heads
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import Window, enlarge, luma, resize, structure, with_channels
from enface.hallucination.video.optical_flow import blurred, enlarged_places, flow_aligned, sampled
from enface.hallucination.video.rules import VIDEO

SIZE_STEP = 1.2
"""A face that grows by this factor needs its photos prepared anew."""
# Photos are compared with a frame from the front, in cells of this size.
_CELL_MM = 4.0
_CELLS = 40  # on a side
_FRONT = Pose(1 / _CELL_MM, np.eye(3), (_CELLS - 1) / 2 - heads.FACE_CENTRE / _CELL_MM)
_FACE = np.s_[..., 4:-2, 6:-6]
_MOUTH = np.s_[..., 23:35, 12:-12]
_LIGHT_WIDTH = 4.0  # pixels of the input
_KEPT_TEXTURES = 32


@dataclass(frozen=True)
class Detail:
    """A sharp `picture` of a window, and each of the `photos`' share in it.

    `misfit` is the share of the face's contrast that it leaves unexplained.
    """

    picture: Floats
    photos: Ints
    shares: Floats
    misfit: float


class DetailTransfer:
    """Restores from one person's photos a face of about `size` input pixels a millimetre.

    Its `camera` enlarges no further than the photos have detail.
    """

    def __init__(self, gallery: Gallery, camera: Camera, size: float) -> None:
        useful = math.ceil(np.median(gallery.face_heights) / (FACE_HEIGHT_MM * size) - 0.2)
        self.camera = camera.at_scale(min(max(useful, 2), camera.scale))
        self.gallery, self._size = gallery, size
        self._textures = lru_cache(_KEPT_TEXTURES)(self._decoded)

    def __call__(self, tiny: Floats, window: Window, pose: Pose) -> Detail:
        """For the head at `pose` in a picture, of which `tiny` is the `window`."""
        pose, grey, camera = window.inside(pose), luma(tiny), self.camera
        photos, face = self.chosen(grey, pose), heads.render_reference(pose, grey.shape)[1]
        total = np.zeros((*window.shape(camera.scale), tiny.shape[2]), np.float32)
        weights, light = [], _LIGHT_WIDTH
        level = blurred(tiny, light) + 10
        for photo in photos.tolist():
            texture, soft = self._textures(photo, tiny.shape[2])
            places = heads.texture_places(
                self.gallery.arrays["vertices"][photo], len(texture), pose, grey.shape
            )
            places = flow_aligned(grey, soft, places, VIDEO.flow_widths)
            # OpenCV interpolates floats nearly twice as fast as bytes.
            places = enlarged_places(places, camera.scale)
            sharp = sampled(texture.astype(np.float32), places, cv2.INTER_CUBIC)
            small = camera.shrink(sharp)
            gain = level / (blurred(small, light) + 10)
            weights.append(
                (_variance(luma(tiny - gain * small)) + VIDEO.least_miss) ** -VIDEO.steepness
            )
            weighed = cv2.resize(
                gain * weights[-1][..., None], None, None, camera.scale, camera.scale
            )
            cv2.accumulateProduct(weighed, sharp, total)
        whole = np.sum(weights, axis=0)
        picture = total / cv2.resize(whole, None, None, camera.scale, camera.scale)[..., None]

        small = camera.shrink(picture)
        miss, contrast = _variance(luma(tiny - small)), _variance(grey) + 4 * VIDEO.least_miss
        doubt = 1 - VIDEO.detail_share / (1 + (miss / (VIDEO.useless_share * contrast)) ** 2)
        picture += enlarge(doubt, camera.scale)[..., None] * (enlarge(tiny, camera.scale) - picture)
        shares = np.tensordot(weights / whole, face, 2) / (face.sum() + 1e-6)
        misfit = np.sum(face * np.sqrt(miss)) / (np.sum(face * np.sqrt(contrast)) + 1e-6)
        return Detail(picture, photos, shares, float(misfit))

    def distance(self, tiny: Floats, window: Window, pose: Pose) -> float:
        """A quick guess at how unlike the face the nearest photo is."""
        return float(self._distances(luma(tiny), window.inside(pose))[0].min())

    def chosen(self, grey: Floats, pose: Pose) -> Ints:
        """The photos that are most like the face at `pose` in a picture."""
        whole, mouth = self._distances(grey, pose)
        best, by_mouth = np.argsort(whole)[: VIDEO.by_face], np.argsort(mouth + whole / 2)
        return np.append(best, by_mouth[~np.isin(by_mouth, best)][: VIDEO.by_mouth])

    def _distances(self, grey: Floats, pose: Pose) -> tuple[Floats, Floats]:
        """Of each photo's whole face, and of its mouth."""
        places = pose.apply(_front_points())[..., :2].astype(np.float32)
        seen = structure(sampled(grey, places, cv2.INTER_CUBIC))
        shifted = np.array([np.roll(seen, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1)])

        def distances(part: Any) -> Floats:
            own, others = (v[part].reshape(len(v), -1) for v in (shifted, self._fronts))
            squares = (
                np.sum(others**2, axis=1)[:, None] - 2 * others @ own.T + np.sum(own**2, axis=1)
            )
            return squares.min(axis=1) / own.shape[1]

        return distances(_FACE), distances(_MOUTH)

    @cached_property
    def _fronts(self) -> Floats:
        """Each photo's `structure` from the front, as soft as the input."""
        fronts = []
        for photo, vertices in enumerate(self.gallery.arrays["vertices"]):
            _, soft = self._textures(photo, 1)
            fronts.append(
                sampled(soft, heads.texture_places(vertices, len(soft), _FRONT, (_CELLS, _CELLS)))
            )
        return structure(np.array(fronts))

    def _decoded(self, photo: int, channels: int) -> tuple[Image, Floats]:
        """A texture that is no finer than the result, and in grey as the camera would blur it."""
        wanted = heads.SIDE_MM * self._size * self.camera.scale
        texture = with_channels(self.gallery.texture(photo, least_side=wanted), channels)
        if len(texture) > 1.2 * wanted:
            texture = resize(texture, (round(1.1 * wanted),) * 2)
        spread = self.camera.spread * len(texture) / wanted
        return texture, cv2.GaussianBlur(luma(texture), (0, 0), spread)


@cache
def _front_points() -> Floats:
    return heads.render_reference(_FRONT, (_CELLS, _CELLS))[0]


def _variance(values: Floats) -> Floats:
    """Around each pixel."""
    return np.maximum(
        blurred(values**2, VIDEO.miss_width) - blurred(values, VIDEO.miss_width) ** 2, 0
    )
