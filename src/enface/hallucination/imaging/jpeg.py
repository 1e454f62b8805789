"""How much a JPEG file's compression has changed it. That error looks too much like a face's own
detail to be estimated as noise, but the file says how it was made."""

import io

import numpy as np
import PIL.Image
import PIL.JpegImagePlugin

from enface.core.arrays import Floats, Image
from enface.core.files import PathLike

# Off the grid of 8x8 blocks, a second compression does fresh harm.
_OFFSET = 3
# The first compression left less detail to harm, so the second does less than the first did.
_FIRST_OVER_SECOND = 1.3


def compression_error(path: PathLike, rgb: Image) -> Floats | None:
    """A guess at each pixel's squared error, for the picture read from `path`; None if no JPEG."""
    with PIL.Image.open(path) as stored:
        if not isinstance(stored, PIL.JpegImagePlugin.JpegImageFile):
            return None
        tables, sampling = stored.quantization, PIL.JpegImagePlugin.get_sampling(stored)
    moved, again = np.pad(rgb, ((_OFFSET, 0), (_OFFSET, 0), (0, 0)), "symmetric"), io.BytesIO()
    PIL.Image.fromarray(moved).save(again, "JPEG", qtables=tables, subsampling=sampling)
    change = np.asarray(PIL.Image.open(again), np.float32)[_OFFSET:, _OFFSET:] - rgb
    return _FIRST_OVER_SECOND**2 * np.mean(change**2, axis=2)
