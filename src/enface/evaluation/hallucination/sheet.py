"""The contact sheet: a row for each solver, and a column for each of a few probes."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from enface.core.arrays import Image
from enface.media.image import as_rgb

COLUMNS = 10
_LABEL_WIDTH_PIXELS = 190
_TILE_HEIGHT_PIXELS = 112


def contact_sheet(rows: Mapping[str, Sequence[Image]]) -> Image:
    """Lay out labelled rows of pictures. The first row sets the tiles' size."""
    height, width = next(iter(rows.values()))[0].shape[:2]
    zoom = max(1, round(_TILE_HEIGHT_PIXELS / height))
    size, lines = (width * zoom, height * zoom), []
    for label, pictures in rows.items():
        margin = np.full((size[1], _LABEL_WIDTH_PIXELS, 3), 255, np.uint8)
        cv2.putText(
            margin,
            label,
            (6, size[1] // 2),
            cv2.FONT_HERSHEY_SIMPLEX,
            0.5,
            (0, 0, 0),
            1,
            cv2.LINE_AA,
        )
        tiles = [
            cv2.resize(as_rgb(p), size, interpolation=cv2.INTER_NEAREST_EXACT) for p in pictures
        ]
        lines.append(np.hstack([margin, *tiles]))
    return np.vstack(lines).astype(np.uint8)
