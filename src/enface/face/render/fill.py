"""Filling the unseen side of a turned face from the near side, and evening out the light."""

import numpy as np

from enface.core.arrays import Floats, Image, kernel
from enface.face.geometry.grids import between, blurred, cell_means, enlarged
from enface.face.render.rules import VIEW
from enface.face.render.visibility import CELL_MM, Visibility

DARKEST = 12
"""Added to the sum of the channels, so that ratios in the dark stay tame."""
_COLOUR_NOISE = 10.0  # grey levels, summed over the channels
_LIGHT_PRIOR = 0.01  # of the mean brightness
_SEAM_CELLS = 0.7
_HALF = np.float32(0.5)
_WHITE = np.float32(255)
_EDGE_CELLS = 3  # in a row, on each side of the background, that mix it with skin

Bounds = tuple[float, float]


def fill_from_mirror(
    pixels: Image, seen: Visibility, background: Image, strength: float, pixel_mm: float
) -> tuple[Image, Floats]:
    """Fill a view that is centred on the face's midline. Returns it, and each pixel's filled share.

    `background` has, for each cell of `seen`, the colour just beyond the far silhouette. The
    picture blurs that edge by its pixels' size, `pixel_mm`. Light is not symmetric, so the mirrored
    side takes on the brightness and the tint of what is seen nearby.
    """
    rim = VIEW.rim_mm[0] + 2 * pixel_mm, VIEW.rim_mm[1] + 2 * pixel_mm
    return _mirrored(
        pixels, seen.hidden, seen.clearance, seen.far_side, background, strength,
        rim, VIEW.unsure_band_mm, VIEW.background_odds, VIEW.light_mm / CELL_MM,
    )  # fmt: skip


def even_light(pixels: Image, zoom: float, share: float) -> Image:
    """Remove a share of the broad difference in brightness and tint between a view's two sides.

    A head that turns moves one cheek into the light and the other out of it, which is head motion
    in the view all the same. `zoom` is pixels a millimetre. Nothing moves, and detail is kept.
    """
    cells = round(len(pixels) / zoom / CELL_MM)
    return _evened(pixels, cells, VIEW.shading_mm / CELL_MM, share) if share else pixels


@kernel
def _mirrored(
    pixels: Image, hidden: Floats, clearance: Floats, far_side: Floats, background: Image,
    strength: float, rim: Bounds, band: Bounds, odds: Bounds, light_cells: float,
) -> tuple[Image, Floats]:  # fmt: skip
    cells, size = len(hidden), len(pixels)
    colours = cell_means(pixels, cells)
    brightness = np.empty_like(hidden)
    unseen, unsure, doubted = np.empty_like(hidden), np.empty_like(hidden), np.empty_like(hidden)
    for i in range(cells):
        for j in range(cells):
            brightness[i, j] = colours[i, j, 0] + colours[i, j, 1] + colours[i, j, 2] + DARKEST
            unseen[i, j] = max(hidden[i, j], between(clearance[i, j], rim) * far_side[j])
            unsure[i, j] = between(clearance[i, j], band) * far_side[j]
            doubted[i, j] = max(unseen[i, j], unsure[i, j])
    gain = _gain(brightness, doubted, light_cells)
    _add_outside(
        unseen, _like_background(colours, gain, background, unsure, odds), far_side[-1] > 0
    )
    unseen = blurred(unseen, _SEAM_CELLS)

    lacking = np.empty_like(unseen)
    for i in range(cells):
        for j in range(cells):
            lacking[i, j] = strength * max(unseen[i, j] - unseen[i, cells - 1 - j], 0)
    share, result = enlarged(lacking, size), pixels.copy()
    for c in range(3):
        light = colours[:, :, c] + np.float32(DARKEST / 3)
        gain = enlarged(_gain(light, unseen, light_cells), size)
        for y in range(size):
            for x in range(size):
                if share[y, x]:
                    own = np.float32(pixels[y, x, c])
                    filling = min(np.float32(pixels[y, size - 1 - x, c]) * gain[y, x], _WHITE)
                    result[y, x, c] = np.int32(own + share[y, x] * (filling - own) + _HALF)
    return result, share


@kernel
def _like_background(
    colours: Floats, gain: Floats, background: Image, unsure: Floats, odds: Bounds
) -> Floats:
    """How surely each unsure cell has the background's colour, and not the mirrored skin's."""
    cells, likeness = len(unsure), np.zeros_like(unsure)
    for i in range(cells):
        for j in range(cells):
            if unsure[i, j]:
                from_skin = from_background = 0.0
                for c in range(3):
                    from_skin += abs(colours[i, j, c] - colours[i, cells - 1 - j, c] * gain[i, j])
                    from_background += abs(colours[i, j, c] - background[i, j, c])
                share = from_skin / (from_skin + from_background + _COLOUR_NOISE)
                likeness[i, j] = between(share, odds) * unsure[i, j]
    return likeness


@kernel
def _add_outside(unseen: Floats, likeness: Floats, is_right_far: bool) -> None:
    """Once a row has left the face it stays out, and the mixed cells at the edge go with it."""
    last = len(unseen) - 1
    for i in range(last + 1):
        up, down, outside = max(i - 1, 0), min(i + 1, last), 0.0
        for step in range(-_EDGE_CELLS, last + 1):
            ahead = min(step + _EDGE_CELLS, last)
            j = ahead if is_right_far else last - ahead
            outside = max(outside, (likeness[up, j] + likeness[i, j] + likeness[down, j]) / 3)
            if step >= 0 and outside:
                j = step if is_right_far else last - step
                for row in range(up, down + 1):
                    unseen[row, j] = max(unseen[row, j], outside)


@kernel
def _gain(brightness: Floats, unseen: Floats, light_cells: float) -> Floats:
    """How much brighter each cell's surroundings are than their mirror image, as far as seen."""
    cells, seen_light, total = len(unseen), np.empty_like(unseen), 0.0
    for i in range(cells):
        for j in range(cells):
            both_seen = (1 - unseen[i, j]) * (1 - unseen[i, cells - 1 - j])
            seen_light[i, j] = brightness[i, j] * both_seen * both_seen
            total += brightness[i, j]
    light, gain = blurred(seen_light, light_cells), np.empty_like(unseen)
    prior = _LIGHT_PRIOR * total / cells**2
    for i in range(cells):
        for j in range(cells):
            ratio = (light[i, j] + prior) / (light[i, cells - 1 - j] + prior)
            gain[i, j] = min(max(ratio, 0.5), 2)
    return gain


@kernel
def _evened(pixels: Image, cells: int, shading_cells: float, share: float) -> Image:
    colours, result = cell_means(pixels, cells), np.empty_like(pixels)
    before, after, coarse = pixels.ravel(), result.ravel(), np.ones((cells, cells), np.float32)
    for c in range(3):
        light = blurred(colours[:, :, c] + np.float32(8), shading_cells)
        for i in range(cells):
            for j in range(cells // 2):
                coarse[i, j] = (light[i, cells - 1 - j] / light[i, j]) ** np.float32(share / 2)
                coarse[i, cells - 1 - j] = 1 / coarse[i, j]
        gain = enlarged(coarse, len(pixels)).ravel()
        for k in range(len(gain)):
            level = np.float32(before[3 * k + c]) * gain[k] + _HALF
            after[3 * k + c] = np.int32(min(level, _WHITE))
    return result
