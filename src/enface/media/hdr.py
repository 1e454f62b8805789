"""High dynamic range video, which phones record by default, in ordinary colours (ITU-R BT.2100)."""

import cv2
import numpy as np

from enface.core.arrays import Image, Picture

_WHITE_NITS = 203  # diffuse white, by ITU-R BT.2408
_KNEE = 0.8  # brighter light is eased into what range is left, not clipped
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)

_signal = np.linspace(0, 1, 256)
_pq = _signal ** (1 / 78.84375)
_hlg = np.where(
    _signal <= 0.5, _signal**2 / 3, (np.exp((_signal - 0.55991) / 0.17883) + 0.28467) / 12
)
NITS = {
    16: 10000 * (np.maximum(_pq - 0.8359375, 0) / (18.8515625 - 18.6875 * _pq)) ** 6.27739,
    18: 1000 * _hlg**1.2,
}
"""The light of each 8-bit level, by FFmpeg's number for the transfer: PQ and HLG."""


class ToneMappedPicture:
    """Maps only the region that is sliced; FFmpeg would take 50 ms on a whole HD frame."""

    def __init__(self, stored: Picture, transfer: int) -> None:
        self.shape = stored.shape
        self.stored, self._light = stored, (NITS[transfer] / _WHITE_NITS).astype(np.float32)

    def __getitem__(self, region: tuple[slice, slice], /) -> Image:
        light = cv2.transform(cv2.LUT(self.stored[region], self._light), _BT2020_TO_BT709)
        excess = np.maximum(light - _KNEE, 0)
        light = np.clip(light, 0, _KNEE) + excess / (1 + excess / (1 - _KNEE))
        return cv2.convertScaleAbs(cv2.pow(light, 1 / 2.4), alpha=255)
