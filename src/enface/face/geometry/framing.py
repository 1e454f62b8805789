"""A window on the picture that holds a whole head, and stays still unless the head would leave it.

A box is a row of left, top, right and bottom, in pixels from the picture's corner.
"""

import math

import numpy as np
import scipy  # it loads ndimage, which is slow to import, on first use

from enface.core.arrays import Floats
from enface.face.geometry.rigid import rotation_from_angles

# Ellipsoids in the head's frame, in millimetres: each has a centre, and a radius along each axis.
_HEAD = np.array([
    [[0, -38, 80], [95, 128, 118]],  # the skull, with ears and some hair
    [[0, 85, 25], [35, 28, 30]],  # the chin, when the mouth is open
    [[0, 15, -15], [20, 20, 20]],  # the nose
], float)  # fmt: skip
_FACE = np.array([
    [[0, 0, 35], [70, 76, 40]],  # from the forehead to the jaw
    [[0, 70, 20], [25, 17, 15]],  # the chin
    [[0, 15, -15], [13, 13, 13]],  # the nose
], float)  # fmt: skip
FACE_HEIGHT_MM = 160.0
"""From the top of the forehead to the chin."""
_FOLLOWING_SECONDS = 0.5
_SLACK = 0.1  # of the window
_PUSHES = 4


def head_boxes(angles: Floats, position: Floats, scale: Floats) -> Floats:
    """(t, 4): from the crown to the chin, for the rows of `Poses`."""
    return _boxes(_HEAD, angles, position, scale)


def face_boxes(angles: Floats, position: Floats, scale: Floats) -> Floats:
    """(t, 4): from the forehead to the chin, as a face detector draws them."""
    return _boxes(_FACE, angles, position, scale)


def _boxes(parts: Floats, angles: Floats, position: Floats, scale: Floats) -> Floats:
    to_picture = rotation_from_angles(angles)[:, :2] * scale[:, None, None]
    centres = position[:, None] + 0.5 + np.einsum("tij,pj->tpi", to_picture, parts[:, 0])
    reaches = np.sqrt(np.einsum("tij,pj->tpi", to_picture**2, parts[:, 1] ** 2))
    return np.hstack([(centres - reaches).min(axis=1), (centres + reaches).max(axis=1)])


def in_picture(boxes: Floats, shape: tuple[int, ...]) -> Floats:
    """The part of each box that a picture of this shape shows."""
    return np.clip(boxes, 0, [shape[1], shape[0]] * 2)


def steady_corners(
    heads: Floats,
    size: Floats,
    shape: tuple[int, ...],
    rate: float,
    *,
    place: tuple[float, float] = (0.5, 0.5),
) -> Floats:
    """(t, 2): the left and top of a window of this width and height, through one shot.

    `heads` are boxes, and NaN in frames without the head. `place` is where the head's middle would
    best lie, in shares of the window. The window stays in the picture, if that is large enough.
    """
    heads, spare = in_picture(heads, shape), np.array(shape[1::-1]) - size
    wanted = (heads[:, :2] + heads[:, 2:]) / 2 - size * place
    first, last = np.minimum(spare / 2, 0), np.maximum(spare / 2, spare)
    # A window that is smaller than the head may lie anywhere within it.
    edges = heads[:, 2:] - size, heads[:, :2]
    lows = np.clip(np.nan_to_num(np.minimum(*edges), nan=-np.inf), first, last)
    highs = np.clip(np.nan_to_num(np.maximum(*edges), nan=np.inf), first, last)
    paths = zip(lows.T, highs.T, wanted.T, _SLACK * size, strict=True)
    return np.column_stack([_steady_path(*axis, rate) for axis in paths])


def _steady_path(lows: Floats, highs: Floats, wanted: Floats, slack: float, rate: float) -> Floats:
    """A smooth path between the bounds. If it must move, it does so once it is `slack` behind."""
    if lows.max() <= highs.min():
        return np.full(len(lows), np.clip(np.nanmedian(wanted), lows.max(), highs.min()))
    room, is_seen = (highs - lows) / 4, ~np.isnan(wanted)  # the room is for the smoothing to use
    earliest, latest = (
        np.clip(wanted + shift, lows + room, highs - room) for shift in (-slack, slack)
    )
    path, place = np.empty(len(lows)), wanted[is_seen][0]
    for frame in range(len(path)):
        if is_seen[frame]:
            place = min(max(place, earliest[frame]), latest[frame])
        path[frame] = place
    path = scipy.ndimage.gaussian_filter1d(path, _FOLLOWING_SECONDS * rate, mode="nearest")
    # Cutting the path off at a bound would jolt it, so it is pushed back by ever narrower swells.
    for halvings in range(1, _PUSHES + 1):
        width = _FOLLOWING_SECONDS * rate / 2**halvings
        path += _swell(lows - path, width) - _swell(path - highs, width)
    return np.clip(path, lows, highs)


def _swell(excess: Floats, width: float) -> Floats:
    """A smooth curve that is nowhere below the excess, and is zero far from any."""
    reach = math.ceil(3 * width)
    widened = scipy.ndimage.maximum_filter1d(np.maximum(excess, 0), 2 * reach + 1)
    return scipy.ndimage.gaussian_filter1d(widened, width, mode="nearest", radius=reach)
