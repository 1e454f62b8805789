"""The tuned values of restoring video."""

from dataclasses import dataclass

from enface.core.rules import switchable


@dataclass(frozen=True)
class VideoRules:
    """`scripts/tune.py video` scores these.

    A miss is the local variance of the difference between the input and a photo that was shrunk to
    match it, in grey levels squared.
    """

    least_face: float = switchable(26.0, off=0.0)
    """A face of fewer pixels has too few for optical flow, and is restored as in a photo."""
    by_face: int = 5
    """How many photos are chosen for a frame by its whole face."""
    by_mouth: int = switchable(3, off=0)
    """How many more photos are chosen by the frame's mouth."""
    flow_widths: tuple[float, ...] = switchable((9.0, 5.0, 3.0, 2.0), off=(9.0,))
    """In pixels of the input: the window of each step of optical flow."""
    stiffness: float = 10.0
    """A squared slope, in grey levels a pixel, below which a photo is hardly warped."""
    miss_width: float = 1.2
    """The width, in pixels of the input, of the window in which a photo's miss is taken."""
    least_miss: float = 1.0
    """No match counts as better than this."""
    steepness: float = 2.0
    """A photo's weight falls with this power of its miss."""
    useless_share: float = switchable(0.3, off=1e3)
    """Where the miss is this share of the input's own contrast, half of the detail is held back."""
    detail_share: float = switchable(0.85, off=1.0)
    """How much of the photos' detail is used. Its errors flicker, and the input's blur does not."""
    foreign_misfit: tuple[float, float] = (0.3, 0.42)
    """Photos that leave this share of a face's contrast unexplained are someone else's: for a face
    of 12 pixels, where all look alike, and for one of 60."""
    rival_misfit: float = 1.2
    """Photos that leave this many times as much unexplained as the best group are rejected too."""
    voice_factor: float = switchable(1.15, off=1.0)
    """`foreign_misfit` is so many times as high for the same voice, and as low for another."""
    memory: float = switchable(0.65, off=0.0)
    """The share of the last frame's face that stays, where that still explains the input."""
    tolerated_change: float = 30.0
    """The miss at which only half of `memory` is kept."""
    compression_factor: float = switchable(1.1, off=0.0)
    """The ratio of a file's compression error to the error of compressing it a second time."""


VIDEO = VideoRules()
