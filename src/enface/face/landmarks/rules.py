"""The tuned values of noticing a covered mouth."""

import math
from dataclasses import dataclass

from enface.core.rules import ALWAYS, switchable


@dataclass(frozen=True)
class CoverRules:
    """`scripts/tune.py covers` scores these on validation clips, bare and under painted covers."""

    mask_redness_range: float = switchable(0.06, off=0.0)
    """A mask's redness varies by less than this from above the mouth to below it."""
    mask_brightness_range: float = switchable(0.23, off=0.0)
    """Its brightness varies by less than this share, unless it is pale."""
    mask_paleness: float = switchable(0.06, off=math.inf)
    """A pale mask has this much less redness than the brow."""
    least_bare_share: float = switchable(0.15, off=0.0)
    """With fewer bare frames, they are odd frames of a mask."""
    alike_mouths: float = 0.65
    """The likeness of two frames' textures that puts them in one group."""
    still_lips_mm: float = 0.5
    """The spread of the opening of lips that the network invents."""
    trusted_likeness: tuple[float, float] = switchable((0.45, 0.65), off=ALWAYS)
    """The likeness to the person's usual mouth at which trust is gone, and whole."""
    speech_sound_seconds: float = switchable(0.28, off=0.0)
    """Pressed or rounded lips look unusual too, but for no longer than this."""


COVERS = CoverRules()
