"""Where the gallery is laid over the input: at a pose in 3D, or flat in a box.

A gallery of n photos has 2n views: view k is photo k, and view n + k is its mirror image.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from enface.core.arrays import Floats, Image, Ints, Mask
from enface.face.geometry.framing import FACE_HEIGHT_MM
from enface.face.geometry.rigid import Pose
from enface.hallucination.gallery import heads
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.pictures import Window, resize, with_channels

# The gallery's detail fades out between these two distances from the middle of the head.
_FADE_START_MM = 120.0
_FADE_END_MM = 150.0
# θ: the share of the face that may move to other bands of brightness when a head is turned.
_LARGEST_HISTOGRAM_CHANGE = 0.25
_MIRROR = np.array([-1, 1, 1], np.float16)


class Placement(Protocol):
    """A window of the tiny picture, and the gallery's views as they would look in it."""

    @property
    def gallery(self) -> Gallery: ...

    @property
    def window(self) -> Window: ...

    @property
    def uncertainty(self) -> float:
        """From 0 to 1, the risk that the face is not where the placement has it."""

    @property
    def face_height(self) -> float:
        """In tiny pixels."""

    @property
    def box(self) -> tuple[float, float, float, float]:
        """The face's x, y, width and height in the tiny picture."""

    def previews(self, views: Ints, scale: int) -> Image:
        """Quick grey pictures, (n, height, width), of the window enlarged `scale` times."""

    def pictures(self, views: Ints, scale: int, channels: int) -> Iterator[Image]:
        """The same in full quality, one (height, width, channels) picture at a time."""

    def face(self, scale: int) -> Floats:
        """From 0 to 1, how far each pixel is on the face: the paper's mask."""

    def support(self, scale: int) -> Floats:
        """From 0 to 1, the weight of the gallery's detail in each pixel."""

    def accepts(self, views: Ints, previews: Image, scale: int) -> Mask:
        """Which views were not distorted too much by being turned to this pose."""


def preview_scale(face_height: float) -> int:
    """The enlargement at which previews show as much as a thumbnail holds."""
    return max(2, round(heads.THUMBNAIL_PIXELS * FACE_HEIGHT_MM / heads.SIDE_MM / face_height))


@dataclass(frozen=True)
class PosedPlacement:
    """The paper's 3D dictionary alignment: every head under the one pose of the input."""

    gallery: Gallery
    window: Window
    pose: Pose
    uncertainty: float = 0.0

    @classmethod
    def around(
        cls, gallery: Gallery, pose: Pose, shape: tuple[int, ...], uncertainty: float = 0.0
    ) -> "PosedPlacement":
        """The placement for a head at `pose` in a tiny picture of `shape`."""
        window = Window.around(pose.apply(heads.MIDDLE), _FADE_END_MM * pose.scale + 1, shape)
        return cls(gallery, window, pose, uncertainty)

    @property
    def face_height(self) -> float:
        return FACE_HEIGHT_MM * self.pose.scale

    @property
    def box(self) -> tuple[float, float, float, float]:
        x, y, _ = self.pose.apply(heads.FACE_CENTRE).tolist()
        height, width = self.face_height, self.face_height / heads.BOX_ASPECT
        return x - (width - 1) / 2, y - (height - 1) / 2, width, height

    def previews(self, views: Ints, scale: int) -> Image:
        pose, shape = self.window.inside(self.pose, scale), self.window.shape(scale)
        thumbnails = self.gallery.arrays["thumbnails"]
        return np.stack([
            heads.render(self._vertices(view, 2), thumbnails[view % len(thumbnails)], pose, shape)
            for view in views
        ])  # fmt: skip

    def pictures(self, views: Ints, scale: int, channels: int) -> Iterator[Image]:
        pose, shape = self.window.inside(self.pose, scale), self.window.shape(scale)
        textures: dict[int, Image] = {}  # a photo and its mirror image share one
        for view in views:
            if (texture := textures.pop(photo := view % len(self.gallery), None)) is None:
                texture = self.gallery.texture(photo, least_side=1.2 * heads.SIDE_MM * pose.scale)
                texture = with_channels(texture, channels)
                if np.count_nonzero(views % len(self.gallery) == photo) > 1:
                    textures[photo] = texture
            yield heads.render(self._vertices(view, 1), texture, pose, shape)

    def face(self, scale: int) -> Floats:
        pose = self.window.inside(self.pose, scale)
        return heads.render_reference(pose, self.window.shape(scale))[1]

    def support(self, scale: int) -> Floats:
        pose = self.window.inside(self.pose, scale)
        x, y, _ = pose.apply(heads.MIDDLE)
        rows, columns = np.indices(self.window.shape(scale), sparse=True)
        distance = np.hypot(columns - x, rows - y) / pose.scale
        return _ramp((_FADE_END_MM - distance) / (_FADE_END_MM - _FADE_START_MM))

    def accepts(self, views: Ints, previews: Image, scale: int) -> Mask:
        """The paper's histogram test: a head that is turned too far shows the wrong pixels."""
        own = self.gallery.arrays["histograms"][views % len(self.gallery)]
        change = np.abs(heads.histograms(previews, self.face(scale)) - own).sum(axis=1) / 2
        return change < _LARGEST_HISTOGRAM_CHANGE

    def _vertices(self, view: int, stride: int) -> Floats:
        mirrored, photo = divmod(view, len(self.gallery))
        vertices = self.gallery.arrays["vertices"][photo, ::stride, ::stride]
        return vertices * _MIRROR if mirrored else vertices


@dataclass(frozen=True)
class FlatPlacement:
    """Ready crops, scaled to cover a window of a tiny picture of `shape`."""

    gallery: Gallery
    window: Window
    shape: tuple[int, ...]
    uncertainty: float = 0.0

    @property
    def face_height(self) -> float:
        return 0.85 * self.window.height

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.window.left, self.window.top, self.window.width, self.window.height

    def previews(self, views: Ints, scale: int) -> Image:
        return np.stack([picture[..., 0] for picture in self.pictures(views, scale, 1)])

    def pictures(self, views: Ints, scale: int, channels: int) -> Iterator[Image]:
        crops, shape = self.gallery.arrays["crops"], self.window.shape(scale)
        step = min(crops.shape[1] / shape[0], crops.shape[2] / shape[1])
        rows, columns = (
            slice(start := (size - round(step * part)) // 2, start + round(step * part))
            for size, part in zip(crops.shape[1:3], shape, strict=True)
        )
        for view in views:
            mirrored, photo = divmod(view, len(crops))
            picture = with_channels(resize(crops[photo, rows, columns], shape), channels)
            yield picture[:, ::-1] if mirrored else picture

    def face(self, scale: int) -> Floats:
        return np.ones(self.window.shape(scale), np.float32)

    def support(self, scale: int) -> Floats:
        """Full, but for a fade along each side that has more of the picture beyond it."""
        fades = []
        for span, size in zip(self.window.slices(), self.shape, strict=False):
            position = span.start + (np.arange((span.stop - span.start) * scale) + 0.5) / scale
            before = position - span.start if span.start > 0 else np.inf
            after = span.stop - position if span.stop < size else np.inf
            fades.append(_ramp(np.minimum(before, after) / 1.5 + np.zeros_like(position)))
        return np.outer(*fades)

    def accepts(self, views: Ints, previews: Image, scale: int) -> Mask:
        return np.ones(len(views), bool)


def _ramp(share: Floats) -> Floats:
    return (np.sin(share.clip(0, 1) * np.pi / 2) ** 2).astype(np.float32)
