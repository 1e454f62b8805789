"""How much a JPEG file's compression has changed it. That error looks too much like a face's own
detail to be estimated as noise, but the file says how it was made."""

import io

import numpy as np
import PIL.Image
import PIL.JpegImagePlugin

from enface.core.arrays import Floats, Image
from enface.core.files import PathLike

# Compressing a picture again changes it little unless it is first moved off the grid of 8x8 blocks.
_SHIFT_PIXELS = 3
# The ratio of the first compression's error to the second's, which finds less detail to lose.
_FIRST_OVER_SECOND = 1.3


def compression_error(path: PathLike, rgb: Image) -> Floats | None:
    """A guess at each pixel's squared error, for the picture read from `path`; None if no JPEG."""
    with PIL.Image.open(path) as stored:
        if not isinstance(stored, PIL.JpegImagePlugin.JpegImageFile):
            return None
        tables, sampling = stored.quantization, PIL.JpegImagePlugin.get_sampling(stored)
    moved, again = (
        np.pad(rgb, ((_SHIFT_PIXELS, 0), (_SHIFT_PIXELS, 0), (0, 0)), "symmetric"),
        io.BytesIO(),
    )
    PIL.Image.fromarray(moved).save(again, "JPEG", qtables=tables, subsampling=sampling)
    change = np.asarray(PIL.Image.open(again), np.float32)[_SHIFT_PIXELS:, _SHIFT_PIXELS:] - rgb
    return _FIRST_OVER_SECOND**2 * np.mean(change**2, axis=2)
