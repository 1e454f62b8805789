"""The tuned values of removing another voice."""

import math
from dataclasses import dataclass

from enface.core.rules import ALWAYS, NEVER, switchable


@dataclass(frozen=True)
class RemovalRules:
    """Each pair is where a test starts to pass, and where it passes fully. Evidence is in nats.

    `scripts/tune.py removal` scores these on validation clips, alone and mixed with each other.
    """

    second_voice_chance: tuple[float, float] = switchable((0.2, 0.45), off=ALWAYS)
    """The network's probability of a second voice."""
    unexplained_db: tuple[float, float] = switchable((-25.0, -19.0), off=ALWAYS)
    """The part of the speech that its own predicted lips leave unexplained."""
    lead_over_removed: tuple[float, float] = switchable((-0.1, 0.1), off=ALWAYS)
    """In each step, the lips' evidence for the kept part less that for the removed part."""
    lead_over_whole: tuple[float, float] = switchable((0.01, 0.06), off=NEVER)
    """In each step, their evidence for the kept part less that for all the speech."""
    overlap_chance: tuple[float, float] = switchable((0.1, 0.25), off=NEVER)
    """The probability of two voices at once through a second. It may stand in for that lead."""
    window_seconds: float = 1.0
    """The width of the Gaussian window over which those leads are taken."""
    talking_chance: tuple[float, float] = switchable((0.4, 0.7), off=ALWAYS)
    """The network's probability that the seen person speaks."""
    mismatch_chance: tuple[float, float] = switchable((0.2, 0.5), off=NEVER)
    """Its probability that the picture belongs to other sound, which forbids removal."""
    turn_seconds: float = 2.2
    """The window around a word that counts as the speaker's turn."""
    sync_context_seconds: float = 10.0
    """The window whose verdict on the picture still lips take."""
    sure_offset_evidence: float = switchable(8.0, off=math.inf)
    """With less, the offset that is found in a mixture may be some frames off."""
    proposal_lags: tuple[int, ...] = switchable((-5, 0, 5), off=(0,))
    """In frames: the lags at which the network then proposes voices."""
    usual_lag_frames: float = 4.5
    """The spread of the offsets that recordings usually have."""
    choice_seconds: float = 2.0
    """The width of the Gaussian window in which the lips choose among the proposed voices."""
    seen_lips_weight: float = switchable(0.5, off=0.0)
    """How much of the seen lips is added to the chosen voice's predicted ones, in the last pass."""
    chosen_weight: float = switchable(2 / 3, off=0.0)
    """The weight of the chosen voice against the network's answer to the seen lips alone."""


REMOVAL = RemovalRules()
