"""How often the landmark network has to run. Optical flow carries a face through the other frames.

`benchmarks/stride.py` shows what that costs. Results that hold the lips of each frame, such as a
track, have the network run on every frame.
"""

from fractions import Fraction

VIEW_RATE_HZ = 8
"""Enough for views and poses. The lips in a view are the picture's own pixels, in every frame."""
SPEECH_RATE_HZ = 23
"""Enough for holding lips against sound. The models for that were trained at 25 frames a second."""
LONGEST_STRIDE_FRAMES = 4


def stride_for(frame_rate: Fraction, least_rate_hz: float) -> int:
    """The network runs on one frame in so many."""
    return min(max(int(frame_rate / least_rate_hz), 1), LONGEST_STRIDE_FRAMES)
