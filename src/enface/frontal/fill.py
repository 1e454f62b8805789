"""What the camera did not see of a turned face, and filling it from the other side."""

from typing import cast

import cv2
import numpy as np

from enface.arrays import Floats, Image
from enface.frontal.surface import Surface
from enface.frontal.views import View
from enface.geometry.raster import rasterize

# Visibility is worked out on a coarse grid, which also feathers the seam.
_CELL_MM = 2.5
_BUFFER_CELLS = 96
# Sines of the yaw over which filling fades in. A nearly frontal face is left as it is.
_FADE_IN = (0.18, 0.36)
# Surface that the camera sees shrunk to these shares of its frontal area: lost, and still usable.
_GRAZING = (0.1, 0.35)
# Millimetres behind the nearest surface: surely seen, and surely hidden.
_BEHIND = (5.0, 12.0)
# Millimetres inside the far silhouette: maybe background, and surely face.
_RIM = (1.0, 5.0)
_LIGHT_MM = 8.0


def ramp(values: Floats | float, zero: float, one: float) -> Floats:
    """0 at `zero`, 1 at `one`, linear between and level outside."""
    return np.minimum(np.maximum((values - zero) / (one - zero), 0), 1)


def unseen_share(view: View, surface: Surface, vertices: Floats, rotation: Floats) -> Floats | None:
    """On a coarse grid over the view: 1 where the picture shows something else, 0 where not."""
    sideways = float(rotation[2, 0])  # positive when the image's right is the far side
    strength = float(ramp(abs(sideways), *_FADE_IN))
    if strength == 0:
        return None
    coarse = view.resized(round(view.size / view.zoom / _CELL_MM))
    seen_from_camera = vertices @ rotation.T
    seen_from_camera[:, :2] = seen_from_camera[:, :2] / _CELL_MM + _BUFFER_CELLS / 2
    shape = (coarse.size, coarse.size)
    _, drawn = rasterize(coarse.project(vertices), surface.triangles, shape, seen_from_camera)
    x, y, z = cv2.split(drawn)

    # The z-buffer of equation 53: a point behind the nearest surface on its ray is hidden.
    nearest, _ = rasterize(seen_from_camera, surface.face_triangles, (_BUFFER_CELLS,) * 2)
    hidden = ramp(z - cv2.remap(nearest, x, y, cv2.INTER_NEAREST), *_BEHIND)

    (dx_down, dx_across), (dy_down, dy_across) = np.gradient(x), np.gradient(y)
    area = (dx_across * dy_down - dx_down * dy_across) * (_CELL_MM * coarse.zoom) ** 2
    grazing = ramp(area, *_GRAZING[::-1])

    # The mesh's silhouette is never exact, so background may lie just inside it.
    inside = cv2.distanceTransform(np.isfinite(nearest).view(np.uint8), cv2.DIST_L2, 3)
    rim = ramp((cv2.remap(inside, x, y, cv2.INTER_LINEAR) - 0.5) * _CELL_MM, *_RIM[::-1])
    across = (np.arange(coarse.size, dtype=np.float32) - (coarse.size - 1) / 2) / coarse.zoom
    far_side = ramp(across * np.sign(sideways), 5, 30)

    unseen = np.maximum(np.maximum(hidden, grazing), rim * far_side)
    return (strength * unseen).astype(np.float32)


def fill_from_mirror(pixels: Image, unseen: Floats) -> tuple[Image, Floats]:
    """Fill the unseen part of a view that is centred on the face's midline.

    Light is not symmetric, so the mirrored side takes the brightness of what is seen nearby.
    Returns the view, and the share of each pixel that was filled.
    """
    unseen = cast(Floats, cv2.GaussianBlur(unseen, (3, 3), 0))
    share = np.maximum(unseen - unseen[:, ::-1], 0)
    small = cv2.resize(pixels, unseen.shape, interpolation=cv2.INTER_AREA).astype(np.float32)
    both_seen = ((1 - unseen) * (1 - unseen[:, ::-1]))[..., None] ** 2
    light = cv2.GaussianBlur((small + 4) * both_seen, (0, 0), _LIGHT_MM / _CELL_MM) + 0.05
    size = pixels.shape[1::-1]
    gain = cv2.resize(np.clip(light / light[:, ::-1], 0.5, 2), size)
    mirrored = cv2.multiply(cv2.flip(pixels, 1), gain, dtype=cv2.CV_8U)
    share = cast(Floats, cv2.resize(share, size))
    return cast(Image, cv2.blendLinear(mirrored, pixels, share, 1 - share)), share
