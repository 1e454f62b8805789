"""Bringing a dark or washed-out face into the range that the networks were trained on.

The landmark network reads such lips as more shut than they are. A face that is well exposed is left
exactly as it is, and so are the views that users get.
"""

from typing import NamedTuple

import cv2
import numpy as np

from enface.core.arrays import Image

# In grey levels. Most well-lit faces, of any skin, are above these.
_LEAST_BRIGHTNESS = 100.0
_LEAST_CONTRAST = 22.0
_LEAST_HIGHLIGHTS = 100.0
_MOST_GAIN = 12.0
_SAMPLED_EVERY = 2


class Exposure(NamedTuple):
    """A region's mean `brightness` and its standard deviation, in grey levels.

    `colour` is the spread of its mean red, green and blue, as a share of the brightness.
    """

    brightness: float
    contrast: float
    colour: float

    @classmethod
    def of(cls, region: Image) -> "Exposure":
        sample = np.ascontiguousarray(region[::_SAMPLED_EVERY, ::_SAMPLED_EVERY])
        mean, deviation = cv2.meanStdDev(cv2.cvtColor(sample, cv2.COLOR_RGB2GRAY))
        channels = cv2.mean(sample)[:3]
        spread = (max(channels) - min(channels)) / (mean.item() + 1)
        return cls(mean.item(), deviation.item(), spread)

    @classmethod
    def of_face(cls, view: Image) -> "Exposure":
        """That of the middle of a face's crop, from the brows to the chin."""
        side = len(view)
        return cls.of(view[side * 7 // 24 : side * 19 // 24, side * 7 // 24 : side * 17 // 24])

    def normalise(self, pixels: Image) -> Image:
        """A picture with this exposure, brightened and stretched as far as it needs."""
        wanted = (
            _LEAST_BRIGHTNESS / (self.brightness + 1e-3),
            _LEAST_CONTRAST / (self.contrast + 1e-3),
        )
        gain = min(max(*wanted, 1.0), _MOST_GAIN)
        if gain == 1:
            return pixels
        # A washed-out face is darkened as it is stretched, which takes the haze off.
        brightness = min(gain * self.brightness, max(self.brightness / gain, _LEAST_BRIGHTNESS))
        offset = brightness - gain * self.brightness
        return np.asarray(cv2.addWeighted(pixels, gain, pixels, 0, offset), np.uint8)


def brightened(scene: Image) -> Image:
    """A whole scene for the detector, made brighter if even its highlights are dark."""
    levels = np.sort(scene[::4, ::4], axis=None)
    gain = min(_LEAST_HIGHLIGHTS / (float(levels[len(levels) * 99 // 100]) + 1), _MOST_GAIN)
    return np.asarray(cv2.convertScaleAbs(scene, alpha=gain), np.uint8) if gain > 1 else scene
