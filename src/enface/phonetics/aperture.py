"""The opening between the lips, from the network and from the pixels."""

import numpy as np

from enface.core.arrays import Floats, ramp
from enface.phonetics.rules import LIP
from enface.phonetics.sighting import MIDDLE

_MOST_SEEN_MM = 3.0  # in a wider opening, the teeth take the place of darkness
_OPEN_MM = (0.5, 1.5)
_LEAST_TRUST = 0.2


def find_gaps(gap: Floats, darkness: Floats) -> tuple[Floats, Floats]:
    """The opening in each column of each frame, and by how much the pixels contradict the network.

    The arguments are those of all of a video's `Sighting`s, of shape (t, COLUMNS).
    """
    middle = gap[:, MIDDLE]
    if (is_shut := middle < LIP.shut_mm).sum() < 2:
        return gap, np.zeros(len(gap))
    shut = np.quantile(darkness[is_shut], LIP.shut_quantile, axis=0)
    seen = np.clip(LIP.gap_for_darkness * (darkness - shut), 0, _MOST_SEEN_MM)
    # The shadows in the corners are no opening: lips part from the middle outwards.
    for half in (seen[:, MIDDLE:], seen[:, MIDDLE::-1]):
        np.minimum.accumulate(half, axis=1, out=half)
    change = ramp(middle, *LIP.narrow_mm)[:, None] * (seen - gap)
    return gap + LIP.pixel_share * change, np.abs(change[:, MIDDLE])


def within_edges(gap: Floats, overlaps: Floats) -> tuple[Floats, Floats, Floats]:
    """Wide openings, with their edges moved off the lips by (t, 2) `overlaps`.

    Returns the (t, COLUMNS) openings, how far their middles move down, and by how much the pixels
    still differ in each frame.
    """
    middle = gap[:, MIDDLE]
    upper, lower = ramp(middle, *LIP.wide_mm) * overlaps.T
    shape = LIP.edge_share * gap / np.maximum(middle, LIP.wide_mm[0])[:, None]
    return (
        gap - (upper + lower)[:, None] * shape,
        (upper - lower)[:, None] / 2 * shape,
        (1 - LIP.edge_share) * np.abs(upper + lower),
    )


def aperture_lengths(gaps: Floats, x: Floats) -> dict[str, Floats]:
    """The measures of (t, COLUMNS) openings at the places `x`."""
    return {
        "opening": gaps[:, MIDDLE],
        "area": np.asarray(np.trapezoid(gaps, x)),
        "aperture_width": np.asarray(np.trapezoid(ramp(gaps, *_OPEN_MM), x)),
    }


def trust(opening: Floats, doubt: Floats, contrast: Floats) -> Floats:
    """The confidence in the opening, from 0.2 to 1.

    `doubt` is by how many millimetres the separate estimates of the opening differ.
    """
    is_filled = ramp(contrast, *LIP.least_contrast) * ramp(opening, *LIP.narrow_mm[::-1])
    return 1 - (1 - _LEAST_TRUST) * np.maximum(ramp(doubt, *LIP.doubt_mm), is_filled)
