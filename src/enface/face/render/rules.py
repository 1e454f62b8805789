"""The tuned values of the frontal views."""

from dataclasses import dataclass

from enface.core.rules import NEVER, switchable


@dataclass(frozen=True)
class ViewRules:
    """Each pair is where an effect begins and where it is whole. Yaws are given as sines.

    `scripts/tune.py views` scores these on series 2 of Pointing'04 and on synthetic heads.
    """

    ridge_mm: float = switchable(5.0, off=0.0)
    """The network puts the midline too far forward, from nose to chin. This takes it back."""
    mirror_yaws: tuple[float, float] = switchable((0.09, 0.15), off=NEVER)
    """The far side is filled from the near one. A nearly frontal face stays as it was seen."""
    donor_yaws: tuple[float, float] = switchable((0.2, 0.3), off=NEVER)
    """It is filled from another frame. At smaller turns only a rim is hidden."""
    even_light_yaws: tuple[float, float] = switchable((0.14, 0.75), off=NEVER)
    """The two sides get the same light. At small turns most of their difference is the room's."""
    rim_mm: tuple[float, float] = (6.0, 1.0)
    """So near to the mesh's far silhouette, the picture is not trusted to show the face."""
    unsure_band_mm: tuple[float, float] = (20.0, 14.0)
    """The network often draws the far cheek too wide. This far in, colour decides."""
    background_odds: tuple[float, float] = switchable((0.45, 0.65), off=NEVER)
    """A colour there that is so much nearer to the background's than to the skin's is filled."""
    light_mm: float = 14.0
    """The width of the surroundings whose brightness a filled patch takes on."""
    shading_mm: float = 7.0
    """The width of the differences in light that are evened out."""


VIEW = ViewRules()
