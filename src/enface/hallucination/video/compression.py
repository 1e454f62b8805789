"""Estimating how much a video's compression has changed it.

As in a JPEG file, that error looks too much like a face's own detail to be estimated as noise. So
it is estimated from the bit rate: H.264 at the quantizer that gives the same file size is assumed
to cause about the same error.
"""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from itertools import islice

import av
import numpy as np

from enface.core.arrays import Floats, Image
from enface.hallucination.video.rules import VIDEO
from enface.media.container import open_input, picture_stream
from enface.media.video import Video

_SAMPLE_FRAMES = 50  # that are compressed to find the quantizer
_MOST_SAMPLE_PIXELS = 4_000_000  # in all of those frames together
_QUANTIZERS = range(10, 47, 3)
_ENCODER_NOTE_BYTES = 700  # x264 writes its settings into the first packet
# Compressing a frame again changes it little unless it is first moved off the grid of blocks.
_SHIFT_PIXELS = 3


def matching_quantizer(video: Video) -> int | None:
    """H.264's quantizer for the size of the video's first frames.

    None for a file with full colour resolution, which is how lossless ones are stored.
    """
    if not video.is_file:
        return None
    with open_input(video.path) as container:
        stream = picture_stream(container)
        assert stream is not None
        if stream.format is None or stream.format.chroma_width(2) == 2:
            return None
        count = min(_SAMPLE_FRAMES, 1 + _MOST_SAMPLE_PIXELS // (video.shape[0] * video.shape[1]))
        frames = [frame.pixels for frame in islice(video, count)]
        size = sum(packet.size for packet in islice(container.demux(stream), len(frames)))

    def is_small_enough(quantizer: int) -> bool:
        return (
            sum(packet.size for packet in _encoded(frames, quantizer)) <= size + _ENCODER_NOTE_BYTES
        )

    place = bisect_left(_QUANTIZERS, True, key=is_small_enough, hi=len(_QUANTIZERS) - 1)
    return _QUANTIZERS[place]


def compression_error(frame: Image, quantizer: int) -> Floats:
    """A guess at each pixel's squared error."""
    decoder = av.CodecContext.create("h264", "r")
    (again,) = (
        f for packet in [*_encoded([frame], quantizer), None] for f in decoder.decode(packet)
    )
    height, width = frame.shape[:2]
    change = (
        again.to_ndarray(format="rgb24")[_SHIFT_PIXELS:, _SHIFT_PIXELS:][:height, :width].astype(
            np.float32
        )
        - frame
    )
    return VIDEO.compression_factor**2 * np.mean(change**2, axis=2)


def _encoded(frames: Sequence[Image], quantizer: int) -> "list[av.Packet[av.VideoStream]]":
    margins = [
        (_SHIFT_PIXELS, (side + _SHIFT_PIXELS) % 2) for side in frames[0].shape[:2]
    ]  # sides are even
    moved = [np.pad(frame, [*margins, (0, 0)], "symmetric") for frame in frames]
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = moved[0].shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", Fraction(1, 25), 1
    encoder.options = {"qp": str(quantizer), "preset": "faster"}
    pictures = (av.VideoFrame.from_ndarray(frame, format="rgb24") for frame in moved)
    return [packet for picture in [*pictures, None] for packet in encoder.encode(picture)]
