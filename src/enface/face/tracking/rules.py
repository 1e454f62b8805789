"""The tuned values of finding shots and freezes, and of telling people apart."""

import math
from dataclasses import dataclass

from enface.core.rules import switchable


@dataclass(frozen=True)
class ShotRules:
    """A change is the mean difference of two tiny frames, in grey levels.

    `scripts/tune.py shots` scores these on validation clips that are joined by cuts and dissolves.
    """

    cut_ratio: float = switchable(2.5, off=0.0)
    """A cut changes the picture so many times more than the frames around it do."""
    least_cut_change: float = switchable(0.6, off=0.0)
    """It does so by this much on top."""
    new_scene_change: float = 5.5
    """A smaller change leaves the scene as it was, as a jump cut does."""
    dissolve_frames: int = 6
    """In a dissolve, a frame is the mean of those so far before and after it."""
    dissolve_miss: float = switchable(0.15, off=0.0)
    """It misses that mean by at most this share of their difference. Motion leaves far more."""
    after_dissolve_seconds: float = 0.6
    """A tracklet breaks up to so long after its face has dissolved into another."""
    flash_frames: int = switchable(5, off=0)
    """The longest flash."""
    left_by_flash: float = 0.5
    """The largest share of a flash's change that remains after it."""


@dataclass(frozen=True)
class PeopleRules:
    """Likenesses are cosines, and places are in sides of a face's box.

    `scripts/tune.py people` scores these on the validation clips and on Pointing'04.
    """

    same_person: float = 0.62
    """The likeness of whole faces that makes them one person."""
    same_speaker: float = 0.66
    """That for two recordings of a corpus, where there are far more strangers to mistake."""
    same_side: float = 0.55
    """That which keeps two speakers in one split. A mistake there is harmless."""
    one_in_folder: float = 0.4
    """The mean likeness in a folder that is one person's. That of strangers is under 0.3."""
    same_upper_face: float = switchable(0.75, off=math.inf)
    """That of the faces above the mouth: just over the most alike two people of the photo sets."""
    colour_weight: float = switchable(0.1, off=0.0)
    """Colours that are more alike than usual add to the likeness, and others take from it."""
    usual_colours: float = 0.6
    """The likeness of two strangers' colours."""
    in_place_seconds: float = switchable(10.0, off=0.0)
    """Within a scene, a face that is back in its place so soon is the same, however it looks."""
    in_place_sides: float = 0.3
    """How far it may have moved."""
    in_place_zoom: float = 1.35
    """By what factor its size may have changed."""
    in_place_colours: tuple[float, float] = switchable((0.88, 0.78), off=(-1.0, -1.0))
    """The least likeness of its colours at the break, and in the seconds around it."""
    undetected_head_seconds: float = switchable(0.7, off=0.0)
    """A head without landmarks is followed until the detector has missed it for so long."""
    same_head_detail: float = switchable(0.6, off=-1.0)
    """The least correlation of such a head's details from one frame to the next."""
    glimpse_seconds: float = 0.3
    """Someone seen for less, beside others who stay, is a false alarm or a blur."""
    made_up_share: float = switchable(0.7, off=1.0)
    """With more doubtful frames, the network has read a face into a close-up of a mouth."""


@dataclass(frozen=True)
class StillnessRules:
    """`scripts/tune.py stillness` scores these on validation clips, frozen or beside portraits."""

    refreshed_change: float = 0.35
    """Compression changes no part of a frozen face by more than this share of its contrast."""
    repeated_change: float = 0.05
    """A frame that differs by less from the one before is a repeat."""
    repeated_share: float = switchable(0.7, off=0.0)
    """The least share of repeats in a freeze."""
    freeze_seconds: float = 0.4
    """A picture that is shown for so long is frozen. Footage at a low frame rate stays under it."""
    listening_seconds: float = 2.0
    """A face that stands still for longer, while another moves, is a listener's and not frozen."""
    lively_change: float = switchable(0.7, off=0.0)
    """Within 0.2 s, a part of a living face often changes by this share of its contrast."""
    lively_share: float = 0.2
    """It does so at least this often."""


SHOTS = ShotRules()
PEOPLE = PeopleRules()
STILLNESS = StillnessRules()
