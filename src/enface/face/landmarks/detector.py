"""Where the faces are, by MediaPipe's two BlazeFace detectors (Bazarevsky et al., 2019)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from enface.core.arrays import Floats, Picture
from enface.face.geometry.sampling import sample_affine
from enface.face.landmarks import weights
from enface.face.landmarks.crop import MARGIN, Crop
from enface.face.landmarks.exposure import brightened
from enface.face.landmarks.runtime import Network

_SAME_BOX_OVERLAP = 0.3
# A tile this small already shows the detector every face that has lips to see.
_SMALLEST_TILE = 240


@dataclass(frozen=True)
class Range:
    """One detector: its weights, input size, (stride, repeats) anchor grids and lowest score."""

    weights: str
    size: int
    grids: tuple[tuple[int, int], ...]
    threshold: float


NEAR = Range(weights.NEAR_DETECTOR, 128, ((8, 2), (16, 6)), 0.5)
"""Finds faces from about 12% of the window's side up."""
FAR = Range(weights.FAR_DETECTOR, 192, ((4, 1),), 0.6)
"""Finds faces from about 6% of the window's side up."""


class Detector:
    """One of the detectors. Threads must not share it."""

    def __init__(self, reach: Range) -> None:
        self._range = reach
        self._network = Network(weights.load_weights(reach.weights))
        self._anchors = np.concatenate(
            [_cell_centres(reach.size, stride).repeat(n, axis=0) for stride, n in reach.grids]
        )

    def __call__(self, picture: Picture, window: Crop) -> list[Crop]:
        """Crops for the mesh network, one for each face upright in the window, the surest first."""
        size, threshold = self._range.size, self._range.threshold
        quarters = round(window.angle / (math.pi / 2))
        to_picture = replace(window, angle=0).to_picture(size)
        step, origin = to_picture[0, 0], to_picture[:, 2]
        view = sample_affine(picture, to_picture, (size, size))
        x, y = origin[:, None] + step * np.arange(size)
        view[:, (x < -0.5) | (x > picture.shape[1] - 0.5)] = 0
        view[(y < -0.5) | (y > picture.shape[0] - 0.5)] = 0
        self._network.inputs[0][:] = np.rot90(brightened(view), quarters) * np.float32(2 / 255) - 1
        values, logits = self._network.run()

        keep = (logits[:, 0] > math.log(threshold / (1 - threshold))) & (values[:, 2:4] > 0).all(1)
        boxes = values[keep].reshape(-1, 8, 2)[:, :4] * step  # centre, size, the two eyes
        boxes[:, [0, 2, 3]] += ((self._anchors[keep] - 0.5) * step + origin)[:, None]
        crops = []
        for centre, extent, left_eye, right_eye in _merge(
            boxes, 1 / (1 + np.exp(-logits[keep, 0]))
        ):
            angle = math.atan2(right_eye[1] - left_eye[1], right_eye[0] - left_eye[0])
            crops.append(Crop(float(centre[0]), float(centre[1]), MARGIN * max(extent), angle))
        return [_turned_about(crop, window) for crop in crops] if quarters else crops


def _turned_about(crop: Crop, window: Crop) -> Crop:
    cos, sin, x, y = (
        math.cos(window.angle),
        math.sin(window.angle),
        crop.x - window.x,
        crop.y - window.y,
    )
    return Crop(
        window.x + cos * x - sin * y,
        window.y + sin * x + cos * y,
        crop.side,
        crop.angle + window.angle,
    )


def turned_windows(window: Crop) -> list[Crop]:
    """The window for faces that are upside down, or on either side."""
    return [replace(window, angle=quarters * math.pi / 2) for quarters in (2, 1, -1)]


def whole_window(shape: tuple[int, ...]) -> Crop:
    """The square that holds all of a picture."""
    height, width = shape[:2]
    return Crop((width - 1) / 2, (height - 1) / 2, max(height, width))


def tile_windows(shape: tuple[int, ...]) -> list[list[Crop]]:
    """Overlapping windows for faces too small to see in the whole, at up to two zooms."""
    height, width = shape[:2]
    levels = []
    for side in (max(height, width) / 2.3, max(height, width) / 5.3):
        if side >= _SMALLEST_TILE:
            xs, ys = (_tile_centres(length, side) for length in (width, height))
            levels.append([Crop(x, y, side) for y in ys for x in xs])
    return levels


def _tile_centres(length: int, side: float) -> list[float]:
    if length <= side:
        return [length / 2]
    # Tiles overlap by more than a face that the zoom before would have missed.
    count = math.ceil((length - side) / (0.8 * side)) + 1
    return np.linspace(side / 2, length - side / 2, count).tolist()


def _cell_centres(size: int, stride: int) -> Floats:
    centres = np.arange(stride / 2, size, stride)
    return np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2)


def _merge(boxes: Floats, scores: Floats) -> list[Floats]:
    """Weighted non-maximum suppression: each group of overlapping boxes gives its mean."""
    merged = []
    while len(boxes):
        best = scores.argmax()
        low, high = boxes[:, 0] - boxes[:, 1] / 2, boxes[:, 0] + boxes[:, 1] / 2
        shared = np.clip(np.minimum(high, high[best]) - np.maximum(low, low[best]), 0, None).prod(1)
        areas = boxes[:, 1].prod(axis=1)
        group = shared > _SAME_BOX_OVERLAP * (areas + areas[best] - shared)
        group[best] = True
        merged.append(np.average(boxes[group], axis=0, weights=scores[group]))
        boxes, scores = boxes[~group], scores[~group]
    return merged
