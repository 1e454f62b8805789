"""What the pixels of a frontal view say of the lips, as a check on the landmark network."""

import cv2
import numpy as np

from enface.core.arrays import Floats, Image
from enface.face.render.views import View
from enface.phonetics.rules import LIP

_DARKEST = 8  # grey levels added to each pixel, so that ratios in the dark stay bounded
_ROW_MM = 0.5
_SEAM_REACH_MM = 3.5
_WIDEST_SEAM_MM = 9.0
_CENTRAL_COLUMNS = 8  # to each side of the middle
# An edge is looked for along these steps, from on the lip into the mouth.
_STEPS_MM = np.arange(-2, 7.1, 0.25)
_EDGE_STEPS = 6
_REDNESS_WEIGHT = 3.0
_EDGE_POWER = 3
_FAINT_SHARE = 0.3


class Mouth:
    """A mouth in a `view`, with the network's `seam` and `gap` at each `x`, in millimetres."""

    def __init__(self, face: Image, view: View, x: Floats, seam: Floats, gap: Floats) -> None:
        self._face, self._view, self._x, self._seam, self._gap = face, view, x, seam, gap
        self._opening = float(gap[len(x) // 2])
        self._central = slice(len(x) // 2 - _CENTRAL_COLUMNS, len(x) // 2 + _CENTRAL_COLUMNS + 1)

    def darkness(self) -> Floats:
        """For each column, the width of a black line that takes as much light as the seam does."""
        return cv2.blur(self._valley(_SEAM_REACH_MM, _WIDEST_SEAM_MM)[None], (7, 1))[0]

    def slit(self) -> float:
        """How long the dark part of the mouth is: that of an even line with the same spread.

        Shut or spread lips draw a long line. Rounded ones gather it into a hole in the middle.
        """
        darkness = self._valley(self._opening / 2 + 1.5, self._opening + 6.5)
        weights = np.maximum(darkness - _FAINT_SHARE * darkness.max(), 0) + 1e-6
        return float(np.sqrt(12 * np.average((self._x - self._x.mean()) ** 2, weights=weights)))

    def contrast(self, lower_lip_mm: float) -> float:
        """How unlike a lower lip of this thickness the opening is, as a share of its colour."""
        inside = self._colours(self._seam + self._gap * np.linspace(-0.3, 0.3, 7)[:, None])
        lip = self._colours((self._seam + (self._gap + lower_lip_mm) / 2)[None])
        return float(np.abs(inside - lip)[:, self._central].mean() / lip[:, self._central].mean())

    def overlaps(self) -> Floats:
        """How far the network's upper and lower edge lie on the lips, in millimetres.

        It is the mean place of the changes in brightness and redness, of which the strong and the
        near ones count most. Taking the one strongest would make the edge jump between frames.
        """
        places = _STEPS_MM[_EDGE_STEPS // 2 : -_EDGE_STEPS // 2]
        prior = np.exp(-0.5 * (places / LIP.edge_error_mm) ** 2) * (places < self._opening / 2)
        found = []
        for inwards in (1, -1):
            y = self._seam + inwards * (_STEPS_MM[:, None] - self._gap / 2)
            colour = np.log(self._colours(y)[:, self._central].mean(axis=1))
            change = colour[_EDGE_STEPS:] - colour[:-_EDGE_STEPS]
            size = np.hypot(change.mean(axis=1), _REDNESS_WEIGHT * (change[:, 0] - change[:, 1]))
            found.append(np.average(places, weights=prior * (size**_EDGE_POWER + 1e-12)))
        return np.array(found)

    def _valley(self, reach_mm: float, widest_mm: float) -> Floats:
        """For each column, the light that is missing near the seam, in valleys up to some width."""
        rows = round((reach_mm + widest_mm / 2) / _ROW_MM)
        below = np.arange(-rows, rows + 1) * _ROW_MM
        red = self._colours(self._seam + below[:, None])[..., 0]  # lips are brightest in red
        window = np.ones((round(widest_mm / _ROW_MM) | 1, 1), np.uint8)
        missing = 1 - red / cv2.morphologyEx(red, cv2.MORPH_CLOSE, window)
        return missing[np.abs(below) <= reach_mm].sum(axis=0) * _ROW_MM

    def _colours(self, y: Floats) -> Floats:
        places = self._view.project(np.stack(np.broadcast_arrays(self._x, y, 0), axis=-1))[..., :2]
        colours = cv2.remap(self._face, places.astype(np.float32), None, cv2.INTER_LINEAR)
        return colours + np.float32(_DARKEST)
